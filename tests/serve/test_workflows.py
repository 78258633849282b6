"""Sensors, retries, alerts, edits and streams, under the real server."""

import os
import socket
import subprocess
import time

import pytest

from support import WINDOWS, shell
from support.server import Server, StandIn, wait_until

PING = {"on": [{"event": "ping"}]}


@pytest.fixture
def webhook():
    """It fails once, and then keeps what it is sent."""

    def answer(path, headers, body):
        service.calls += 1
        if service.calls > 1:
            service.posts.append(body)
        return (200 if service.calls > 1 else 503), b"ok"

    with StandIn(answer) as service:
        service.calls, service.posts, service.env = 0, [], {"HOOK": f"{service.url}/private-path"}
        yield service


def wait_for_poll(server, name, words):
    wait_until(lambda: words in (server.workflow(name)["sensor"]["detail"] or ""))


def test_a_release_window_runs_once_when_its_data_appears(project):
    project.write("data/1.csv", "month\n1\n")
    project.write("sources/crux.yaml", {"from": "data/*.csv"})
    project.model("report", 'SELECT count(*) AS n FROM ${ref("crux")}')
    sensor = {"sql": "SELECT max(month) = 2 FROM bronze.crux;", "every": "5m", "timeout": "3h"}
    on = [{"cron": "0 8,12,16 8-14 * *"}]
    project.write(
        "workflows/w.yaml", {"on": on, "waitFor": sensor, "oncePer": "month", "run": {"actions": "report"}}
    )
    with Server(project, clock="2025-03-08T07:00Z") as server:
        wait_until((project.folder / "lake/_tarn/schedule/default/workflows/w.json").exists)
        server.set_clock("2025-03-08T08:00Z")
        wait_for_poll(server, "w", "gave false")
        server.set_clock("2025-03-08T11:01Z")
        assert server.settled("w", 0) == []

        project.write("data/2.csv", "month\n2\n")
        server.set_clock("2025-03-08T12:00Z")
        assert [run["status"] for run in server.settled("w", 1)] == ["succeeded"]
        assert project.rows("silver.report") == [(2,)]
        server.set_clock("2025-03-08T16:00Z")
        wait_until(lambda: "already run for 2025-03" in server.log)

        project.write("data/3.csv", "month\n3\n")
        server.set_clock("2025-04-14T16:00Z")
        wait_for_poll(server, "w", "gave false")
        server.set_clock("2025-04-14T19:01Z")
        assert [run["message"] for run in server.settled("w", 2)] == [
            None,
            "gave up waiting: the query gave false",
        ]
        assert sum(run["trigger"] == "sensor:w" for run in server.runs()) == 3


@pytest.mark.parametrize(
    ("sensor", "status", "words"),
    [
        ({"file": "drop/_SUCCESS"}, 0, "found drop/_SUCCESS"),
        ({"file": "drop/*.csv"}, 1, "no file matches"),
        (
            {"command": shell("test -f drop/_SUCCESS", "if not exist drop\\_SUCCESS exit 1")[-1]},
            0,
            "status 0",
        ),
        (
            {"command": [*shell("echo $0 >&2; exit 3", "echo a b>&2& exit 3"), *["a b"] * (not WINDOWS)]},
            1,
            "status 3: a b",
        ),
        (
            {"command": shell("exec sleep 60", "for /l %i in (0,0,1) do @rem"), "timeout": "100ms"},
            1,
            "longer than the timeout",
        ),
        ({"sql": "SELECT NULL::BOOLEAN"}, 1, "gave null"),
        ({"sql": "SELECT 1"}, 2, "true or false"),
        ({"sql": "SELECT true FROM bronze.nothing"}, 1, '"bronze.nothing" does not exist'),
    ],
)
def test_one_poll(project, sensor, status, words):
    project.write("drop/_SUCCESS", "")
    project.write("workflows/w.yaml", {"waitFor": sensor, "notify": "${env:NOT_SET}"})
    assert words in project.tarn("sense", "w", status=status).stderr


@pytest.mark.parametrize(
    ("period", "first", "last", "following"),
    [
        ("hour", "2031-01-06T10:01", "2031-01-06T10:50", "2031-01-06T11:00"),
        ("day", "2031-01-06T00:01", "2031-01-06T23:50", "2031-01-07T00:00"),
        ("week", "2031-01-06T00:01", "2031-01-12T23:50", "2031-01-13T00:00"),
    ],
    ids=["hour", "day", "week"],
)
def test_once_per_goes_by_the_workflows_time_zone(recording, period, first, last, following):
    recording.write("workflows/load.yaml", PING | {"oncePer": period, "timezone": "Asia/Kolkata"})
    with Server(recording, clock=f"{first}+05:30") as server:
        for name, when in [("first", first), ("last", last), ("following", following)]:
            server.set_clock(f"{when}+05:30")
            server.post(f"/api/events/ping?id={name}")
        assert [run["event"] for run in server.settled("load", 2)] == ["first", "following"]


def test_a_wait_outlives_a_kill_and_can_be_skipped_or_cancelled(recording):
    *_, line = shell('test -f "$TARN_EVENT_ID"', "if not exist %TARN_EVENT_ID% exit 1")
    recording.write("workflows/load.yaml", PING | {"waitFor": {"command": line}})
    with Server(recording) as server:
        for name in "abc":
            server.post(f"/api/events/ping?id={name}")
        wait_for_poll(server, "load", "status 1")
        server.kill()
    recording.write("c", "")
    with Server(recording) as server:
        wait_for_poll(server, "load", "status 1")
        server.finished(server.post("/api/workflows/load/run")["run"])
        wait_until(lambda: server.workflow("load")["status"] == "waiting")
        server.post("/api/workflows/load/cancel")
        runs = server.settled("load", 3)
        ends = [("a", "succeeded"), ("b", "cancelled"), ("c", "succeeded")]
        assert [(run["event"], run["status"]) for run in runs] == ends
        again = server.finished(server.post(f"/api/runs/{runs[1]['run']}/retry")["run"])
        assert (again["status"], again["event_name"], again["event"]) == ("succeeded", "ping", "b")


def test_retries_back_off_and_the_webhook_hears_of_failure_and_recovery(project, webhook):
    file, escaped = ("&orders.csv", "&amp;orders.csv") if WINDOWS else ("<orders>.csv", "&lt;orders&gt;.csv")
    project.write("sources/orders.yaml", {"from": file})
    project.model("seen", 'SELECT e.* FROM tarn.event e, ${ref("orders")}', type="incremental")
    project.write("workflows/w.yaml", PING | {"retries": 2, "retryDelay": "10m", "notify": "${env:HOOK}"})

    def retry_time(attempt):
        now = server.workflow("w")
        return now["attempt"] == attempt and now["retry_at"]

    with Server(project, env=webhook.env, clock="2025-01-01T00:00Z") as server:
        server.post("/api/events/ping?id=1")
        assert wait_until(lambda: retry_time(1)).startswith("2025-01-01T00:10")
        server.set_clock("2025-01-01T01:00Z")
        assert wait_until(lambda: retry_time(2)).startswith("2025-01-01T01:20")
        assert webhook.calls == 0
        server.set_clock("2025-01-01T02:00Z")
        runs = server.settled("w", 3)
        assert [(run["attempt"], run["status"]) for run in runs] == [(n, "failed") for n in (1, 2, 3)]

        project.write(file, "id\n1\n")
        server.post(f"/api/runs/{runs[-1]['run']}/retry")
        wait_until(lambda: len(webhook.posts) == 2)
    assert [post["status"] for post in webhook.posts] == ["failed", "recovered"]
    assert escaped in webhook.posts[0]["text"]
    assert project.rows("silver.seen", "id") == [("1",)]
    assert "status 503" in server.log and "private-path" not in server.log


def test_a_busy_webhook_gets_the_pause_that_it_asks_for(project):
    times = []

    def answer(*_):
        times.append(time.monotonic())
        return (200, b"ok") if len(times) > 1 else (429, b"", ("Retry-After", "2"))

    project.model("broken", "SELECT error('no') AS n")
    for name in "ab":
        project.write(f"workflows/{name}.yaml", PING | {"notify": "${env:HOOK}"})
    with StandIn(answer) as hook, Server(project, env={"HOOK": hook.url}) as server:
        server.post("/api/events/ping")
        wait_until(lambda: len(times) == 3)
    assert times[1] - times[0] >= 2


def test_the_webhook_hears_when_a_table_goes_stale(project, webhook):
    project.write("a.csv", f"at\n{time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime())}\n")
    project.write(
        "sources/a.yaml", {"from": "*.csv", "checks": [{"fresh": {"column": "at", "within": "1s"}}]}
    )
    project.run("--warn-only")
    project.write("workflows/watch.yaml", {"notify": "${env:HOOK}"})
    with Server(project, env=webhook.env) as server:
        wait_until(lambda: webhook.posts)
        project.write("b.csv", "at\n2999-01-01 00:00:00\n")
        project.run()
        wait_until(lambda: len(webhook.posts) == 2)
        assert server.runs("watch") == []
    assert [post["status"] for post in webhook.posts] == ["stale", "fresh"]
    assert "bronze.a" in webhook.posts[0]["text"]


def test_a_workflow_never_overlaps_itself_and_times_out(slow):
    slow.write("workflows/w.yaml", PING | {"timeout": "1s"})
    with Server(slow, "--threads", 1) as server:
        server.post("/api/events/ping")
        server.post("/api/events/ping")
        wait_until(lambda: server.workflow("w")["status"] == "running")
        server.post("/api/workflows/w/run", status=409)
        assert len(server.runs()) == 1
        assert [run["message"] for run in server.settled("w", 2)] == ["it took longer than its timeout"] * 2


def test_a_run_that_a_stop_interrupts_is_taken_up_again(slow):
    slow.write("workflows/w.yaml", PING)
    with Server(slow, "--threads", 1) as server:
        server.post("/api/events/ping")
        [run] = wait_until(lambda: server.get("/api/runs?status=running")["runs"])
    assert slow.query("SELECT status FROM tarn.runs") == [("interrupted",)]
    slow.model("endless", "SELECT 1 AS n")
    with Server(slow) as server:
        assert [(again["run"], again["status"]) for again in server.settled("w", 1)] == [
            (run["run"], "succeeded")
        ]


def test_edits_are_picked_up_and_a_broken_one_is_not(project):
    def value_after_a_run():
        assert server.finished(server.post("/api/workflows/w/run")["run"])["status"] == "succeeded"
        return project.rows("silver.m")

    project.model("m", "SELECT 1 AS n")
    project.write("workflows/w.yaml", {"run": {"actions": "m"}})
    with Server(project) as server:
        project.model("m", 'SELECT 2 AS n FROM ${ref("nothing")}')
        assert wait_until(lambda: server.get("/api/status")["error"])["file"] == "definitions/m.sqlx"
        project.write("tarn.yaml", "{")
        assert value_after_a_run() == [(1,)]

        project.write("tarn.yaml", "")
        project.model("m", "SELECT 3 AS n")
        wait_until(lambda: not server.get("/api/status")["error"])
        assert value_after_a_run() == [(3,)]

        project.write("workflows/w.yaml", {"run": {"actions": "mm"}})
        assert wait_until(lambda: server.get("/api/status")["error"])["file"] == "workflows/w.yaml"
    assert "workflows/w.yaml" in project.tarn("serve", "--port", 0, status=2).stderr
    assert not list(project.folder.glob(".tarn/editions/*"))


@pytest.mark.long
@pytest.mark.posix("needs git for Windows")
def test_a_git_ref_is_followed(project):
    def commit():
        for command in [
            "init -qb main",
            "add tarn.yaml workflows",
            "-c user.name=t -c user.email=t commit -qm edit",
        ]:
            subprocess.run(["git", *command.split()], cwd=project.folder, check=True)

    project.write("tarn.yaml", {"defaultEnv": "prod", "environments": {"prod": {"gitRef": "main"}}})
    project.write("workflows/first.yaml", PING)
    commit()
    project.write("workflows/second.yaml", PING)
    with Server(project) as server:
        assert len(server.get("/api/workflows")["workflows"]) == 1
        commit()
        wait_until(lambda: len(server.get("/api/workflows")["workflows"]) == 2)


def test_a_paused_server_runs_only_what_it_is_asked_to(recording):
    with Server(recording, "--paused") as server:
        server.post("/api/events/ping?id=1")
        wait_until(lambda: server.workflow("load")["pending_events"])
        server.finished(server.post("/api/workflows/load/run")["run"])
        wait_until(lambda: server.workflow("load")["status"] == "idle")
        assert [run["trigger"] for run in server.runs()] == ["api"]

        assert server.request("DELETE", "/api/events/ping/1").json()["pending"] is False
        assert server.get("/api/events")["events"] == []
        assert server.post("/api/events/ping?id=1", status=200)["repeat"]


def test_a_stream_is_kept_running(project):
    def receive(line):
        connection, _ = source.accept()
        connection.sendall(f"{line}\n".encode())
        wait_until(lambda: line in project.tarn("query", "FROM bronze.lines", status=None).stdout)
        return connection

    with socket.create_server(("127.0.0.1", 0)) as source:
        source.settimeout(60)
        address = f"tcp://127.0.0.1:{source.getsockname()[1]}"
        project.write("sources/lines.yaml", {"from": address, "format": "text", "every": "100ms"})
        with Server(project) as server:
            with receive("before"):
                [child] = server.children()
                os.kill(child, 9)
            with receive("after"):
                [stream] = server.get("/api/status")["streams"]
    assert (stream["status"], stream["restarts"]) == ("running", 1)
    assert project.rows("bronze.lines", "line") == [("after",), ("before",)]
