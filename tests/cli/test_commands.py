"""The command line as a person meets it."""

import json
import os
import pty
import re
import signal
import time

import pyarrow.parquet as pq
import pytest

ENDLESS = "SELECT range AS n, hash(range) AS h FROM range(1000000000000)"


def test_every_command_has_help_with_an_example(folder):
    commands = re.findall(r"^  (\w+) ", folder.tarn("--help").stdout, re.MULTILINE)
    assert {"init", "run", "check", "query", "tables", "drop", "clean", "why"} <= set(commands)
    for command in commands:
        assert re.search(rf"Example:\n  .*tarn {command}", folder.tarn(command, "--help").stdout)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["rnu"], 'mean "run"'),
        (["run", "--dry-rnu"], 'mean "--dry-run"'),
        (["run", "--threads", "0"], "from 1 to"),
        (["run", "--memory"], "needs a value"),
        (["drop"], "needs TABLE"),
        (["-C", "nowhere", "run"], "nowhere"),
        (["init", "--example", "nope", "x"], "taxi"),
    ],
)
def test_misuse_exits_with_2(project, args, message):
    assert message in project.tarn(*args, status=2).stderr


def test_init_makes_a_project_that_runs_and_overwrites_nothing(folder):
    folder.tarn("init")
    folder.run()
    assert folder.query("SELECT item, sold FROM gold.sales ORDER BY 1") == [
        ("oil", 4),
        ("rice", 4),
        ("tea", 2),
    ]
    assert "exists already" in folder.tarn("init", status=2).stderr


def test_a_run_leaves_artifacts_and_logs_and_no_escapes_in_a_pipe(project):
    project.model("t", "FROM range(1234)")
    done = project.tarn("run", "--json")
    assert "Built silver.t (1,234 rows)" in done.stderr and "\x1b" not in done.stderr
    report = json.loads(done.stdout)
    assert report == json.loads((project.folder / f"artifacts/run_{report['run']}.json").read_text())
    assert report["actions"][0]["rows"] == 1234
    assert "committed version 0" in (project.folder / f"logs/{report['run']}/step_silver.t.log").read_text()


@pytest.mark.posix("Wine's console redraws a terminal, and has no Ctrl-D")
def test_independent_actions_run_side_by_side_with_live_lines_and_stop_on_ctrl_c(project):
    project.model("a", ENDLESS)
    project.model("b", ENDLESS)
    reader, writer = pty.openpty()
    with project.start("run", "--threads", 2, stderr=writer, env={"TERM": "xterm"}) as process:
        os.close(writer)
        shown = b""
        while not re.search(
            rb"Building silver.a +[\d,]+ rows[^\n]*\n[^\n]*Building silver.b +[\d,]+ rows", shown
        ):
            shown += os.read(reader, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(reader)
    assert [path for path in (project.folder / "lake").rglob("*") if path.is_file()] == []


def test_query_formats(folder):
    sql = "SELECT 12345678901234567890.5 AS n, 'a,\"b\"' || chr(27) AS t, NULL AS z, [0.1, 2] AS l"
    assert folder.tarn("query", sql).stdout.splitlines()[2].split() == [
        "12345678901234567890.5",
        'a,"b"\\x1b',
        "NULL",
        "[0.1,2.0]",
    ]
    assert folder.tarn("query", "--format", "json", sql).stdout.startswith('{"n":12345678901234567890.5,')
    assert (
        folder.tarn(
            "query", "--format", "csv", input="SET VARIABLE v = 2; SELECT getvariable('v') AS a;"
        ).stdout
        == "a\n2\n"
    )
    folder.tarn("query", "FROM range(3)", "-o", "r.parquet")
    assert pq.read_table(folder.folder / "r.parquet")["range"].to_pylist() == [0, 1, 2]
    assert folder.query("SELECT sum(range) FROM 'r.parquet'") == [(3,)]


def test_query_cannot_appear_to_change_the_lake(project):
    project.model("t", "SELECT 1 AS x")
    project.run()
    for sql in ("DELETE FROM silver.t", "CREATE TABLE silver.u AS SELECT 1"):
        assert "cannot change" in project.tarn("query", sql, status=2).stderr
    assert 'mean "silver.t"' in project.tarn("query", "FROM t", status=1).stderr


def test_query_sees_the_list_of_tables(project):
    project.model("t", "SELECT 1 AS x")
    project.model("v", 'SELECT x AS y FROM ${ref("t")}', type="view")
    project.write("lake/silver/damaged/_delta_log/00000000000000000000.json", "{")
    project.run()
    assert project.query("SHOW TABLES") == [("silver.t",), ("silver.v",)]
    columns = "SELECT table_name, column_name FROM information_schema.columns ORDER BY 1"
    assert project.query(columns) == [("t", "x"), ("v", "y")]
    assert project.query("PRAGMA table_info('silver.v')")[0][1:3] == ("y", "INTEGER")


def test_query_finds_a_table_among_a_functions_arguments(project):
    project.model("t", "SELECT 7 AS x")
    project.run()
    assert project.query("SELECT count FROM histogram(silver.t, x)") == [(1,)]
    assert project.query("FROM query_table(['silver.t', '\"silver\".t'])") == [(7,), (7,)]
    assert "only inside text" in project.tarn("query", "FROM query('FROM silver.t')", status=1).stderr


@pytest.mark.posix("Wine's console redraws a terminal, and has no Ctrl-D")
def test_the_prompt_survives_an_error(project):
    reader, writer = pty.openpty()
    with project.start("query", stdin=writer) as process:
        os.write(reader, b"SELECT nope;\nSELECT\n 40 + 2 AS answer;\n\x04")
        out, errors = process.communicate(timeout=60)
    os.close(reader), os.close(writer)
    assert "nope" in errors and "42" in out and process.returncode == 0


def test_query_shows_rows_or_refuses_the_statement(folder):
    assert folder.query("/* three */ CALL range(3)") == [(0,), (1,), (2,)]
    assert "MACRO" in folder.tarn("query", "PREPARE p AS SELECT 42; EXECUTE p", status=2).stderr
    table = "CREATE TEMP TABLE t AS SELECT 1 AS returning;"
    assert (
        "RETURNING" in folder.tarn("query", f"{table} INSERT INTO t VALUES (2) RETURNING *", status=2).stderr
    )
    assert folder.query(f"{table} FROM t") == [(1,)]


@pytest.mark.parametrize(
    "sql", ["SELECT 1; SELECT 2", "PRAGMA version; CALL range(1)", "FROM range(1); PRAGMA version"]
)
def test_query_writes_no_file_for_two_results(folder, sql):
    assert "several results" in folder.tarn("query", sql, "-o", "two.csv", status=2).stderr
    assert not (folder.folder / "two.csv").exists()


@pytest.mark.parametrize("comment", ["-- a comment", "--", "-- a=b", "--------"])
def test_sql_may_start_with_a_comment(folder, comment):
    assert folder.tarn("query", f"{comment}\nSELECT 1 AS a", "--format", "csv").stdout == "a\n1\n"


def test_an_errors_line_counts_from_the_start_of_the_script(folder):
    errors = folder.tarn("query", input="SELECT 1;\n" * 10 + "-- next\nSELECT\n 1, nope;", status=1).stderr
    quoted, caret = errors.splitlines()[-2:]
    assert "LINE 13:" in quoted and caret.index("^") == quoted.index("nope")


@pytest.mark.posix("Wine's console redraws a terminal, and has no Ctrl-D")
def test_a_view_made_at_the_prompt_follows_its_table(project):
    project.model("t", "SELECT 1 AS x")
    project.run()
    reader, writer = pty.openpty()
    with project.start("query", "--json", stdin=writer) as process:
        os.write(reader, b"CREATE TEMP VIEW v AS FROM silver.t;\nFROM v;\n")
        before = process.stdout.readline()
        project.model("t", "SELECT 2 AS x")
        project.run()
        os.write(reader, b"FROM v;\n\x04")
        after, _ = process.communicate(timeout=60)
    os.close(reader), os.close(writer)
    assert (before, after) == ('{"x":1}\n', '{"x":2}\n')


def test_drop_asks_first_and_takes_the_quarantine_too(project):
    project.model("t", "SELECT 1 AS x", tarn={"checks": [{"expect": "x > 0", "onFail": "quarantine"}]})
    project.run()
    assert "--yes" in project.tarn("drop", "t", status=2).stderr
    project.tarn("drop", "t_quarantine", "--yes", status=2)
    assert project.rows("silver.t") == [(1,)]
    project.tarn("drop", "t", "--yes")
    assert json.loads(project.tarn("tables", "--json").stdout) == []


def test_clean_removes_only_what_a_run_can_rebuild(project):
    for name in ("whole", "orphan"):
        project.write(f"logs/{name}.parquet", {"x": [1]})
        project.write(f"sources/{name}.yaml", f"from: logs/{name}*.parquet")
    project.model("derived", 'FROM ${ref("orphan")}')
    project.model("history", "SELECT now() AS at", type="incremental")
    project.model("retired", "SELECT 1 AS x")
    project.run()
    (project.folder / "logs/orphan.parquet").unlink()
    (project.folder / "definitions/retired.sqlx").unlink()

    assert "To remove bronze.whole" in project.tarn("clean", status=2).stderr
    assert "Keeping bronze.orphan" in project.tarn("clean", "--yes").stderr
    left = [t["name"] for t in json.loads(project.tarn("tables", "--json").stdout)]
    assert left == ["bronze.orphan", "silver.history", "silver.retired"]
    assert [path.name for path in (project.folder / "logs").iterdir()] == ["whole.parquet"]
    project.run()
    assert project.rows("silver.derived", "x") == [(1,)]


def test_clean_keeps_out_of_a_running_project(project):
    project.model("a", ENDLESS)
    with project.start("run", "--threads", 1) as process:
        while not (project.folder / ".tarn/scratch").exists():
            time.sleep(0.01)
        assert "another tarn command" in project.tarn("clean", "--yes", status=2).stderr
        process.terminate()
