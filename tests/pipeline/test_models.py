"""Tables, views, assertions and operations."""

import json
import unicodedata
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest


def test_types_that_delta_lacks_keep_their_values(project):
    project.model("t", """
        SELECT sum(9007199254740993) AS total, 18446744073709551615::UBIGINT AS big, 4294967295::UINTEGER AS u,
               'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID AS id, TIME '01:02:03.5' AS clock,
               '{"a": 1}'::JSON AS doc, 'b'::ENUM('a', 'b') AS kind, INTERVAL 3 DAY AS wait,
               [255::UTINYINT] AS bytes, [1, 2]::INT[2] AS pair, TIMESTAMP_NS '2024-01-02 03:04:05.000006' AS at""")  # fmt: skip
    project.run()
    assert project.rows("silver.t") == [(
        Decimal(9007199254740993), Decimal(18446744073709551615), 4294967295, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "01:02:03.5", '{"a": 1}', "b", "3 days", [255], [1, 2], datetime(2024, 1, 2, 3, 4, 5, 6),
    )]  # fmt: skip


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT TIMESTAMP_NS '2024-01-02 03:04:05.000000006' AS t", '"t" has nanoseconds'),
        ("SELECT [TIMESTAMP_NS '2024-01-02 03:04:05.000000006'] AS t", '"t" has nanoseconds'),
        ("SELECT 1 AS a, 2 AS A", 'two columns called "A"'),
        ("SELECT 1 AS a, NULL AS b", "bare NULL"),
        ("SELECT 1 AS a; SELECT 2 AS a", "more than one statement"),
    ],
)
def test_what_a_table_cannot_hold_is_refused(project, sql, message):
    project.model("t", sql)
    assert message in project.tarn("run", status=1).stderr
    assert not (project.path("silver.t") / "_delta_log").exists()


def test_trim_drop_prefix_and_loaded_at(project):
    config = {"trimStrings": True, "dropPrefix": "_", "loadedAt": "at"}
    project.model("t", 'SELECT \' a b \' AS "it\'s ""text""", 1 AS _inner -- the end', tarn=config)
    before = datetime.now(UTC)
    project.run()
    table = project.delta("silver.t").to_pyarrow_table()
    assert table.column_names == ['it\'s "text"', "at"]
    assert table[0].to_pylist() == ["a b"] and before <= table["at"][0].as_py() <= datetime.now(UTC)


def test_trimming_agrees_with_sql(project):
    spaces = [chr(c) for c in range(0x10000) if unicodedata.category(chr(c)) == "Zs"]
    others = ["", "\t", "\n", "a", "\u200b", "\u00e0", "\u2020", "\u3001", "\U0001f600", "a longer text"]
    texts = [None] + [f"{a}{b}{c}{a}" for a in spaces + others for b in others for c in spaces + others]
    project.write("in.parquet", {"dirty": texts, "clean": [t and f"<{t}>" for t in texts]})
    project.model("t", "FROM 'in.parquet'", tarn={"trimStrings": True})
    project.run()
    expected = project.query("SELECT trim(dirty), clean FROM 'in.parquet'")
    assert Counter(project.rows("silver.t")) == Counter(expected)


def test_order_by_holds_within_each_file(project):
    sql = "SELECT range % 3 AS p, hash(range)::VARCHAR AS h FROM range(400000) ORDER BY h"
    project.model("t", sql, tarn={"partitionBy": ["p"]})
    project.run("--threads", 4)
    columns = [
        pq.ParquetFile(path).read()["h"].to_pylist()
        for path in project.path("silver.t").glob("p=*/*.parquet")
    ]
    assert sum(map(len, columns)) == 400000 and all(column == sorted(column) for column in columns)


def test_pivot(project):
    project.model("t", "PIVOT (FROM (VALUES (1, 'a', 5), (1, 'b', 6)) v(id, k, n)) ON k USING max(n)")
    project.run()
    assert project.rows("silver.t") == [(1, 5, 6)]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("nmae", '"nmae"'), ("CAST('x' || n AS INT)", "x1"), ("(FROM silver.ordrs)", 'mean "silver.orders"')],
)
def test_an_sql_error_points_at_the_users_line(project, fault, message):
    project.model("orders", "SELECT 1 AS n")
    project.write("definitions/bad.sqlx", f"""
        config {{
          type: "table", tarn: {{ trimStrings: true, checks: [{{ expect: "true" }}] }}
        }}

        SELECT
          n,
          {fault} AS broken
        FROM ${{ref("orders")}}
        """)  # fmt: skip
    errors = project.tarn("run", status=1).stderr
    assert "definitions/bad.sqlx:7:" in errors and message in errors


def test_views_live_in_the_lake_and_can_trade_places_with_tables(project):
    project.model("a", "SELECT 1 AS x")
    project.model("b", 'SELECT x + 1 AS x FROM ${ref("a")}', type="view")
    project.model("c", 'SELECT x * 10 AS x FROM ${ref("b")}', type="view")
    project.run()
    (project.folder / "definitions").rename(project.folder / "elsewhere")
    assert project.query("FROM Silver.C") == [(20,)]
    (project.folder / "elsewhere").rename(project.folder / "definitions")

    project.model("a", "SELECT 2 AS x", type="view")
    project.model("b", 'SELECT x + 1 AS x FROM ${ref("a")}')
    project.run()
    assert project.query("FROM silver.c") == [(30,)]
    kinds = {t["name"]: t["type"] for t in json.loads(project.tarn("tables", "--json").stdout)}
    assert kinds == {"silver.a": "view", "silver.b": "table", "silver.c": "view"}
    assert set(project.run().values()) == {"unchanged"}


def test_an_assertion_runs_after_the_commit_and_blocks_only_those_that_ask(project):
    project.model("t", "SELECT -1 AS x")
    project.model("positive", 'FROM ${ref("t")} WHERE x < 0', type="assertion", schema="checks")
    project.model("careless", 'FROM ${ref("t")}')
    project.model("careful", 'FROM ${ref("t")}', dependOnDependencyAssertions=True)
    expected = {
        "silver.t": "built",
        "checks.positive": "failed",
        "silver.careless": "built",
        "silver.careful": "blocked",
    }
    assert project.run(status=1) == expected
    assert project.run(status=1)["checks.positive"] == "failed"
    assert project.query("FROM checks.positive") == [(-1,)]


def test_disabled_actions_count_as_done(project):
    project.model("off", "SELECT error('ran') AS x", disabled=True)
    project.model("on", "SELECT 1 AS x", dependencies=["off"])
    assert project.run() == {"silver.off": "unchanged", "silver.on": "built"}


def test_a_protected_table_is_never_rebuilt(project):
    config = {"type": "incremental", "protected": True}
    project.model("t", "SELECT ${when(incremental(), 2, 1)} AS x", **config)
    project.run()
    assert "protected" in project.tarn("run", "--full-refresh").stderr
    assert project.delta("silver.t").version() == 0


def test_an_operation_with_output_commits_its_table(project):
    project.model("op", """
        CREATE TABLE IF NOT EXISTS ${self()} (n INT, note TEXT)
        ---
        BEGIN; INSERT INTO ${self()} FROM ${ref("input")};
        UPDATE ${self()} SET note = 'big;' WHERE n > 1; DELETE FROM ${self()} WHERE n = 0; COMMIT""",
        type="operations", hasOutput=True)  # fmt: skip
    project.model("input", "SELECT range AS n, 'new' AS note FROM range(3)")
    project.model("after", 'SELECT count(*) AS n FROM ${ref("op")}')
    project.run()
    assert project.rows("silver.op") == [(1, "new"), (2, "big;")]
    assert set(project.run().values()) == {"unchanged"}
    project.model("input", "SELECT 7 AS n, 'x' AS note")
    project.run()
    assert project.rows("silver.after") == [(3,)] and project.delta("silver.op").version() == 1


@pytest.mark.parametrize(
    "statement",
    [
        'DELETE FROM ${ref("t")}',
        'WITH a AS (SELECT 2), b(y) AS (FROM a) INSERT INTO ${ref("t")} FROM b',
        "UPDATE silver.t SET x = 2",
        "CREATE TABLE silver.other AS SELECT 1",
        "CREATE TABLE scratch AS SELECT 1",
        "DROP TABLE IF EXISTS silver.t",
    ],
)
def test_an_operation_cannot_appear_to_change_another_table(project, statement):
    project.model("t", "SELECT 1 AS x")
    project.model("op", f"SELECT 1;\n{statement}", type="operations")
    errors = project.tarn("run", status=1).stderr
    assert "definitions/op.sqlx:3" in errors and "cannot change table" in errors and "hint:" in errors
    assert project.rows("silver.t") == [(1,)]


def test_functions_from_an_operation_reach_its_dependents(project):
    project.model("fn", "CREATE OR REPLACE MACRO bump(x) AS x + 1", type="operations")
    project.model("t", "SELECT bump(1) AS x", dependencies=["fn"])
    project.model("v", "SELECT bump(2) AS y", type="view", dependencies=["fn"])
    project.run()
    project.model("fn", "CREATE OR REPLACE MACRO bump(x) AS x + 10", type="operations")
    project.run()
    assert project.query("FROM silver.t, silver.v") == [(11, 12)]


def test_pre_and_post_operations_share_the_session(project):
    project.model("t", """
        pre_operations { SET VARIABLE top = 3; CREATE TEMP TABLE seeds AS FROM range(5) }
        SELECT range AS n FROM seeds
        post_operations { DELETE FROM ${self()} WHERE n > getvariable('top') }""")  # fmt: skip
    project.run()
    assert project.rows("silver.t") == [(0,), (1,), (2,), (3,)]
    assert project.run() == {"silver.t": "unchanged"}


@pytest.mark.parametrize("kind", ["table", "view"])
def test_exports_follow_the_table(project, kind):
    project.model("t", "SELECT 1 AS x, {'a': 'b,c'} AS s", type=kind, tarn={"export": ["out/t.csv"]})
    project.run()
    export = project.folder / "out/t.csv"
    assert export.read_text() == 'x,s.a\n1,"b,c"\n'
    assert project.run() == {"silver.t": "unchanged"}
    for spoil in (export.unlink, lambda: export.write_text("junk")):
        spoil()
        project.run()
        assert export.read_text() == 'x,s.a\n1,"b,c"\n'


def test_an_export_follows_its_target_from_the_environment(project):
    project.model("t", "SELECT 1 AS x", tarn={"export": ["${env:PLACE}/t.csv"]})
    project.write("second-place/t.csv", "stale")
    for place in ("first-place", "second-place"):
        project.run(env={"PLACE": place})
        assert (project.folder / place / "t.csv").read_text() == "x\n1\n"


@pytest.mark.parametrize(
    ("define", "use"), [("SET VARIABLE k = %d", "getvariable('k')"), ("CREATE TEMP MACRO k() AS %d", "k()")]
)
def test_a_view_and_its_readers_cannot_give_one_name_two_meanings(project, define, use):
    for name, value in (("one", 1), ("also_one", 1), ("two", 2)):
        spelt = (define.lower() if name == "also_one" else define) % value
        project.model(name, f"pre_operations {{ {spelt} }} SELECT {use} AS {name}", type="view")
    project.model("agree", 'FROM ${ref("one")}, ${ref("also_one")}')
    project.model("differ", 'FROM ${ref("one")}, ${ref("two")}')
    project.model("own", f'pre_operations {{ {define % 3} }} SELECT {use} AS k FROM ${{ref("one")}}')
    errors = project.tarn("run", status=1).stderr
    assert errors.count('"k" is defined one way by view') == 2
    assert project.rows("silver.agree") == [(1, 1)]


def test_a_view_cannot_keep_a_setting(project):
    project.model("v", "pre_operations { SET TimeZone = 'Asia/Tokyo' } SELECT 1 AS n", type="view")
    assert "a view cannot keep" in project.tarn("run", status=1).stderr


def test_an_operation_can_replace_its_view(project):
    for n in (1, 2):
        sql = f"CREATE OR REPLACE VIEW ${{self()}} AS SELECT {n} AS n"
        project.model("op", sql, type="operations", hasOutput=True)
        project.run()
        assert project.rows("silver.op") == [(n,)]


def test_a_name_cannot_change_only_in_case(project):
    project.model("a", "SELECT 1 AS n")
    project.run()
    (project.folder / "definitions/a.sqlx").rename(project.folder / "definitions/A.sqlx")
    assert "differs only by case" in project.tarn("run", status=1).stderr
    assert not project.path("silver.A").exists()
