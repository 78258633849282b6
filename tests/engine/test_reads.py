"""DuckDB says which tables a statement reads, however the statement names them."""

import pytest

from support import Project, lakes


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """bronze.events, with the ids 1 to 3 in a file each."""
    project = Project(tmp_path_factory.mktemp("reads"))
    project.write("tarn.yaml", "")
    lakes.source(project)
    lakes.load(project, [1], [2], [3])
    return project


NARROWED = "SELECT id FROM bronze.events WHERE id = 1"


@pytest.mark.parametrize(
    "script",
    [
        "SELECT max(id) FROM query_table('bronze.ev' || 'ents')",
        "CREATE MACRO m() AS (SELECT max(id) FROM bronze.events); SELECT m()",
        f"PREPARE p AS SELECT max(id) FROM bronze.events; {NARROWED} AND false; SET VARIABLE v = 0; "
        "CREATE TEMP TABLE t AS SELECT max(id) FROM bronze.events; FROM t",
        "SET VARIABLE v = (SELECT max(id) FROM bronze.events); SELECT getvariable('v')",
        f"BEGIN; {NARROWED} AND false; ROLLBACK; SELECT max(id) FROM bronze.events",
        'SELECT "3" * 3 FROM (PIVOT (SELECT id FROM bronze.events) ON id USING count(*))',
    ],
)
def test_a_statement_sees_every_file_after_one_that_saw_few(events, script):
    assert events.query(f"{NARROWED}; {script}") == [(1,), (3,)]


def test_a_name_in_a_comment_or_a_string_reads_nothing(project):
    lakes.source(project)
    lakes.load(project, [1], [2])
    for path in project.path("bronze.events").rglob("part-*.parquet"):
        path.unlink()
    sql = "SELECT 'query events' AS \"pivot\" -- events"
    assert project.query(f"FROM bronze.events WHERE id > 9; {sql}") == [("query events",)]


def test_a_model_finds_nothing_of_the_one_before(project):
    """Each is built straight after one that has read silver.first, and may be given its catalog."""
    project.model("first", "SELECT 1 AS x")
    project.model("reads", 'FROM ${ref("first")}')
    views = "SELECT count(*) AS n FROM query('FROM duckdb' || '_views() WHERE NOT internal')"
    project.model("looks", views, dependencies=["reads"])
    project.model("reads_again", 'FROM ${ref("first")}', dependencies=["looks"])
    project.model(
        "makes", "pre_operations { CREATE SCHEMA silver } SELECT 2 AS x", dependencies=["reads_again"]
    )
    assert set(project.run("--threads", 1).values()) == {"built"}
    assert project.rows("silver.looks") == [(0,)]
