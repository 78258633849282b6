"""tarn as a Windows process: killed, interrupted, serving, running other programs and meeting them."""

import random
import shutil
import signal
import subprocess
import time

import pyarrow as pa
import pytest

from support import BUILD, environment, lakes, shown, streams, wine
from support.server import Server, wait_until
from support.sql_clients import SqlServer

pytestmark = pytest.mark.windows
BYSTANDER = shown(BUILD / "bystander.exe")
ENDLESS = "SELECT sum(hash(i) % 7)::BIGINT AS n FROM range(100000000000000) t(i)"


def running(project):
    return wine.processes_in(project.folder)


def test_a_run_that_is_killed_at_any_moment_loses_and_repeats_nothing(project):
    lakes.source(project)
    project.model("copy", 'SELECT id FROM ${newRows("events")}', type="incremental")
    lakes.deliver(project, "first", [0])
    started = time.monotonic()
    project.run()
    seconds, moments, killed = time.monotonic() - started, random.Random(1), 0
    for n in range(1, 13):
        lakes.deliver(project, f"more{n}", [n])
        with project.start("run") as process:
            time.sleep(moments.uniform(0, seconds) * (n > 1))
            process.kill()
            killed += process.wait() == -signal.SIGKILL
        for table in "bronze.events", "silver.copy":
            ids = lakes.ids(project, table)
            assert ids == list(range(len(ids)))
    for point in "store.name:1", "store.sync_folder:2", "commit.before_log:1", "publish.after_commit:1":
        n += 1
        lakes.deliver(project, f"more{n}", [n])
        project.tarn("run", fault=f"kill:{point}", status=-signal.SIGKILL)
    project.run()
    assert killed and lakes.ids(project, "bronze.events") == list(range(n + 1))
    assert lakes.ids(project, "silver.copy") == list(range(n + 1))
    assert not list(project.folder.rglob("tarn-process-*"))


def test_ctrl_c_stops_a_run_and_all_that_its_command_has_started(project):
    project.write("sources/slow.yaml", {"command": [BYSTANDER, "linger", "2"]})
    for how, status in (signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL):
        with project.start("run") as process:
            try:
                wait_until(lambda: len(running(project)) == 4)
            finally:
                process.send_signal(how)
            assert process.wait(60) == status
        wait_until(lambda: not running(project))


def echoed(project, command, **options):
    project.write("sources/said.yaml", {"command": command, "format": "json"})
    project.run(**options)
    return [text[1:-1] for _, text in project.rows("bronze.said", "n", "text")]


def test_arguments_reach_a_program_as_they_are(project):
    texts = ["", "a b", 'a"b', "a\\", "a b\\", '\\"', "%PATH%", "*", "a&b", "été 東京 🦆", "two\nlines"]
    assert echoed(project, [BYSTANDER, "echo", *texts]) == texts


def test_arguments_of_a_batch_file_are_never_commands(project):
    project.write("my tools/say.cmd", f'@"{BYSTANDER}" echo %*\r\n'.replace("/", "\\").encode())
    path = {"WINEPATH": shown(project.folder / "my tools")}
    texts = ["plain", "", "a b", "a&echo>made", "a|b", "(a)", "a,b;c=d", "!OS!"]
    assert echoed(project, ["say", *texts], env=path) == texts
    for text in '"&echo>made', "%OS%", "a\necho>made":
        project.write("sources/said.yaml", {"command": ["my tools\\say", text]})
        assert 'cannot run batch file "say.cmd" with a quote' in project.tarn("run", status=1).stderr
    assert not (project.folder / "made").exists()


def test_a_bare_name_is_not_looked_for_in_the_project(project):
    shutil.copy(BUILD / "bystander.exe", project.folder / "here.exe")
    assert echoed(project, ["./here", "echo", "a"]) == ["a"]
    project.write("sources/said.yaml", {"command": ["here", "echo", "a"]})
    assert "not a program on PATH" in project.tarn("run", status=1).stderr


def test_a_file_that_another_program_holds_is_kept_and_named(project):
    out = project.write("out.csv", "old\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [BUILD / "bystander", "hold", shown(out)]
    with subprocess.Popen(command, env=environment(), text=True, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        said = project.tarn("query", "SELECT 1 AS new", "--output", "out.csv", status=1).stderr
        assert 'out.csv": another program has it open' in said
        assert out.read_text() == "old\n" and not list(project.folder.glob(".*.tmp"))
    project.tarn("query", "SELECT 1 AS new", "--output", "out.csv")
    assert out.read_bytes() == b"new\n1\n"


def test_standard_streams_and_variables_keep_their_bytes(project):
    sql = "SELECT 'é\r\n\x1a東' AS v".encode()
    command = [BUILD / "tarn", "query", "--format", "csv"]
    done = subprocess.run(command, input=sql, cwd=project.folder, env=environment(), capture_output=True)
    assert done.stdout == 'v\n"é\r\n\x1a東"\n'.encode(), done.stderr
    assert echoed(project, [BYSTANDER, "echo", "${env:Place}"], env={"PLACE": "東é"}) == ["東é"]


def test_files_are_skipped_by_every_digit_on_every_thread(project):
    lakes.source(project)
    for n in range(4):
        project.write(f"data/{n}.parquet", {"id": pa.array([2**62 + n])})
        project.run()
    for name in "abc":
        project.model(name, f'SELECT id FROM ${{ref("events")}} WHERE id > {2**62} AND id < {2**62 + 3}')
    project.run("--threads", "3")
    assert all(lakes.ids(project, f"silver.{name}") == [2**62 + 1, 2**62 + 2] for name in "abc")


def test_a_stream_commits_what_it_has_received_at_ctrl_c(project):
    streams.source(project, "piped", every="1h")
    streams.source(project, "sent", every="1h", listen=True, **{"from": "tcp://127.0.0.1:0"})
    with streams.Running(project) as tarn, tarn.connect() as sender:
        tarn.send('{"n": 1}\n')
        sender.sendall(b'{"n": 2}\n')
        tarn.stop()
    assert (project.rows("bronze.piped", "n"), project.rows("bronze.sent", "n")) == ([(1,)], [(2,)])


def test_the_server_runs_workflows_and_answers_queries(project):
    project.model("one", "SELECT 'é' AS v")
    project.write("workflows/load.yaml", {"on": [{"event": "ping"}], "after": ['echo "a b"> done.txt']})
    with Server(project) as server:
        server.post("/api/events/ping")
        assert [run["status"] for run in server.settled("load", 1)] == ["succeeded"]
        assert (project.folder / "done.txt").read_text() == '"a b"\n'
        assert server.post("/api/sql", {"sql": "FROM silver.one"}, 200)["rows"] == [["é"]]
        port = server.url.rpartition(":")[2]
        assert "could not listen" in project.tarn("explore", "done.txt", "--port", port, status=2).stderr
    with SqlServer(project) as server, server.connect() as db:
        assert db.execute("SELECT v FROM silver.one").fetchall() == [("é",)]
    assert not running(project)


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_no_run_outlives_the_server(project, end):
    project.model("endless", ENDLESS)
    with Server(project) as server:
        run = server.post("/api/runs", {})["run"]
        wait_until(lambda: server.get(f"/api/runs/{run}")["actions"])
        end(server)
        wait_until(lambda: not running(project))
    with Server(project) as server:
        assert server.get(f"/api/runs/{run}")["status"] == "interrupted"
