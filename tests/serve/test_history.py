"""The history of runs, as SQL reads it."""

import sqlite3

from support.server import wait_until


def test_runs_steps_and_checks_are_tables(project):
    assert project.query("SELECT count(*) FROM tarn.runs, tarn.steps, tarn.checks, tarn.event") == [(0,)]
    project.write("a.csv", "n\n1\n-1\n")
    project.write("sources/a.yaml", {"from": "a.csv", "checks": [{"name": "positive", "expect": "n > 0"}]})
    project.model("b", 'FROM ${ref("a")}')
    project.run(status=1)
    project.run("--warn-only")
    project.run("--dry-run", status=None)
    assert project.query("SELECT status, trigger, now() - started < INTERVAL 1 HOUR FROM tarn.runs") == [
        ("failed", "cli", True),
        ("succeeded", "cli", True),
    ]
    assert project.query("SELECT name, status, rows FROM tarn.steps") == [
        ("bronze.a", "failed", 0),
        ("silver.b", "blocked", 0),
        ("bronze.a", "built", 2),
        ("silver.b", "built", 2),
    ]
    assert project.query("SELECT table_name, status, failing_rows, sample ->> '$[0].n' FROM tarn.checks") == [
        ("bronze.a", "failed", 1, "-1"),
        ("bronze.a", "waived", 1, "-1"),
    ]


def test_a_run_is_seen_while_it_runs_and_after_it_is_killed(slow):
    states = "SELECT r.status, s.status AS step FROM tarn.runs r JOIN tarn.steps s USING (run)"
    with slow.start("run", "--threads", 1) as process:
        try:
            wait_until(lambda: slow.query(states) == [("running", "running")])
        finally:
            process.kill()
    assert slow.query(states) == [("interrupted", "failed")]


def test_old_runs_are_forgotten(project):
    project.model("m", "SELECT 1 AS n")
    project.run()
    with sqlite3.connect(project.folder / ".tarn/history.db") as history:
        history.execute("UPDATE runs SET started = started - 31 * 86400000000")
    project.run()
    assert project.query("SELECT status FROM tarn.steps") == [("unchanged",)]


def test_old_logs_and_artifacts_are_removed(project):
    project.model("m", "SELECT 1 AS n")
    run = "20200101T000000Z-000000"
    old = [project.write(f"logs/{run}/output.log", ""), project.write(f"artifacts/run_{run}.json", "")]
    project.write("tarn.yaml", {"keepRuns": "36500d"})
    project.run()
    assert all(path.exists() for path in old)
    project.write("tarn.yaml", "")
    project.run()
    assert not any(path.exists() for path in old)
    assert list((project.folder / "artifacts").glob("run_*"))


def test_secrets_stay_out_of_it(project):
    project.write("tarn.yaml", {"vars": {"key": "${env:KEY}"}})
    project.model("m", "SELECT '${dataform.projectConfig.vars.key}'::INT AS n")
    project.run(env={"KEY": "hunter2hunter2"}, status=1)
    stored = b"".join(path.read_bytes() for path in project.folder.glob(".tarn/history.db*"))
    assert b"${env:KEY}" in stored and b"hunter2" not in stored


def test_a_damaged_history_fails_no_run(project):
    project.model("m", "SELECT 1 AS n")
    project.write(".tarn/history.db", b"not a database" * 100)
    assert "history" in project.tarn("run").stderr
    assert "Delete the file" in project.tarn("query", "FROM tarn.runs", status=1).stderr
