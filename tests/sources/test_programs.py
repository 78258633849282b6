"""Users' own programs: a source's command, a workflow's before and after, and a model's plugins."""

from decimal import Decimal

import pytest

from support import BUILD, WINDOWS, shell, shown
from support.server import Server


def line(for_sh, for_cmd):
    return for_cmd if WINDOWS else for_sh


def test_a_commands_output_is_published_only_if_it_succeeds(project):
    def script(for_sh, for_cmd):
        project.write("fetch.sh", for_sh)
        project.write("fetch.cmd", f"@echo off\r\n{for_cmd}\r\n".encode())

    program = ["./fetch.cmd"] if WINDOWS else ["sh", "fetch.sh"]
    project.write("sources/t.yaml", {"command": [*program, "$HOME; *"]})
    script('printf "id,word\\n1,%s\\n" "$1"', "echo id,word& echo 1,%~1")
    project.run()
    assert project.run() == {"bronze.t": "unchanged"}
    script(
        "printf 'id,word\\n2,half\\n'; echo out of quota >&2; exit 3",
        "echo id,word& echo 2,half& echo out of quota>&2& exit 3",
    )
    said = project.tarn("run", status=1).stderr
    assert "exited with status 3" in said and "out of quota" in said
    assert project.rows("bronze.t", "id", "word") == [(1, "$HOME; *")]
    row = '{"id": 2, "word": "new"}'
    script(f"touch ran; echo '{row}'", f"echo yes> ran& echo {row}")
    project.tarn("run", "--dry-run")
    assert not (project.folder / "ran").exists()
    project.run()
    assert project.rows("bronze.t", "id", "word") == [(2, "new")]


def test_a_workflows_commands_run_around_it_however_it_is_started(project):
    project.write("sources/t.yaml", {"from": "a.csv"})
    workflow = {
        "before": [line("printf 'id\\n1\\n' > a.csv", "(echo id& echo 1)> a.csv")],
        "after": [shell("ls lake/bronze >> after", r"dir /b lake\bronze>> after")],
    }
    project.write("workflows/w.yaml", workflow)
    assert project.run("--workflow", "w") == {"before-1": "built", "bronze.t": "built", "after-1": "built"}
    with Server(project) as server:
        server.post("/api/workflows/w/run")
        server.settled("w", 1)
    assert (project.folder / "after").read_text() == "t\nt\n"


def test_a_command_is_tried_again_and_stopped_at_its_timeout(project):
    project.model("t", "SELECT 1 AS n")
    second_time = {
        "command": line(
            "test -e tried || { touch tried; exit 1; }", "if not exist tried (echo yes> tried& exit 1)"
        ),
        "retries": 1,
        "retryDelay": "100ms",
    }
    slow = {"command": "echo working; sleep 60", "timeout": "200ms"}
    if WINDOWS:  # where a program is slow to start
        slow = {"command": f'echo working& "{shown(BUILD / "bystander.exe")}" linger', "timeout": "5s"}
    project.write("workflows/w.yaml", {"before": [second_time, slow], "after": ["echo yes> after"]})
    statuses = project.run("--workflow", "w", status=1)
    assert statuses == {
        "before-1": "built",
        "before-2": "failed",
        "silver.t": "blocked",
        "after-1": "blocked",
    }
    assert any("working" in log.read_text() for log in project.folder.glob("logs/*/step_before-2*"))
    assert not (project.folder / "after").exists()


@pytest.mark.posix("needs pyarrow for Windows")
def test_a_python_step_sits_between_two_models(project):
    project.model("a", "SELECT 1.50 AS price")
    project.model("b", 'SELECT * FROM ${ref("a")}', tarn={"plugins": ["tag"]})
    project.model("c", 'SELECT price, tag FROM ${ref("b")}')
    for tag in ("first", "second"):
        project.write("plugins/tag.py", f"def apply(df):\n    return df.assign(tag='{tag}')")
        project.run()
        assert project.rows("silver.c") == [(Decimal("1.50"), tag)]
    assert set(project.run().values()) == {"unchanged"}


def test_a_file_in_definitions_that_is_not_run_is_named(project):
    project.model("a", "SELECT 1 AS n")
    project.write("definitions/b.sql", "SELECT 2")
    project.write("definitions/c.py", "print(3)")
    said = project.tarn("run").stderr
    assert "definitions/b.sql is not run" in said and "definitions/c.py is not run" in said
