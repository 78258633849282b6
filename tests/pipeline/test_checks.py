"""Checks decide what is published, before it is."""

import json
from datetime import datetime, timedelta

import pytest

FARES = {"id": [1, 2, 3, 4], "fare": [5.0, -1.0, None, 7.5], "kind": ["cash", "card", None, "gift"]}


def source(project, checks, data=FARES):
    project.write("data/a.parquet", data)
    project.write("sources/trips.yaml", {"from": "data/*.parquet", "checks": checks})


def summary(project, table):
    newest = max(project.folder.glob("artifacts/dq_summary_*.json"))
    return next(t for t in json.loads(newest.read_text())["tables"] if t["table"] == table)


def data_files(project):
    return set(project.folder.glob("lake/**/*.parquet"))


def test_a_failure_says_what_failed_and_holds_back_dependents(project):
    source(project, [{"name": "fare_ok", "expect": "fare >= 0", "tolerate": 1}])
    project.model("clean", 'FROM ${ref("trips")}')
    project.model("apart", "SELECT 1 AS x")
    done = project.tarn("run", "--json", status=1)
    statuses = {a["name"]: a["status"] for a in json.loads(done.stdout)["actions"]}
    assert statuses == {"bronze.trips": "failed", "silver.clean": "blocked", "silver.apart": "built"}
    for part in ("fare_ok", "fare >= 0", "2 of 4 rows in data/a.parquet", "the limit is 1", "-1.0"):
        assert part in done.stderr
    assert not list(project.path("bronze.trips").rglob("*.parquet"))
    (check,) = summary(project, "bronze.trips")["checks"]
    assert (check["failing_rows"], check["tolerate"], check["status"]) == (2, 1, "failed")
    assert sorted(row["id"] for row in check["sample"]) == [2, 3]


def test_a_blocked_load_leaves_the_published_version_and_consumes_nothing(project):
    source(project, [{"expect": "fare >= 0"}], {"id": [1], "fare": [1.0]})
    project.run()
    before = data_files(project)
    project.write("data/b.parquet", {"id": [2], "fare": [-1.0]})
    project.write("data/c.parquet", {"id": [3], "fare": [3.0]})
    project.run(status=1)
    assert project.delta("bronze.trips").version() == 0
    assert data_files(project) == before
    project.write("data/b.parquet", {"id": [2], "fare": [2.0]})
    project.run()
    assert project.rows("bronze.trips", "id") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("check", "failing", "passes"),
    [
        ({"expect": "fare >= 0", "tolerate": 2}, 2, True),
        ({"expect": "fare >= 0", "tolerate": "50%"}, 2, True),
        ({"expect": "fare >= 0", "tolerate": "49%"}, 2, False),
        ({"expect": "fare >= 0 -- a comment", "onFail": "warn"}, 2, True),
        ({"expect": "fare >= 0", "onFail": "quarantine"}, 2, False),
        ({"notNull": ["fare", "kind"]}, 1, False),
        ({"accepted": {"column": "kind", "values": ["cash", "card", "it's"]}}, 1, False),
        ({"accepted": {"column": "id", "values": [1, 2, 3, 4]}}, 0, True),
        ({"references": {"column": "id", "table": "silver.known", "to": "n"}}, 1, False),
        ({"unique": ["id"]}, 0, True),
        ({"unique": ["_source_file"]}, 4, False),
        ({"columns": ["ID", "fare"]}, 0, True),
        ({"columns": ["id", "tip"]}, 0, False),
        ({"rowCount": {"min": 4, "max": 4}}, 0, True),
        ({"rowCount": {"min": 5}}, 0, False),
        ({"rowCount": {"max": 3}}, 0, False),
        ({"sql": "FROM this WHERE id NOT IN (FROM silver.known)"}, 1, False),
        ({"sql": "FROM bronze.trips WHERE id > 4"}, 0, True),
        ("notEmpty", 0, True),
    ],
)
def test_each_kind_of_check(project, check, failing, passes):
    source(project, [check])
    if "known" in str(check):
        project.model("known", "SELECT range AS n FROM range(4)")
    assert project.run(status=0 if passes else 1)["bronze.trips"] == ("built" if passes else "failed")
    (result,) = summary(project, "bronze.trips")["checks"]
    assert result["failing_rows"] == failing
    assert (result["status"] == "failed") != passes


def test_tolerance_is_per_file_for_a_source(project):
    source(project, [{"expect": "fare >= 0", "tolerate": "10%"}], {"fare": [1.0] * 1000})
    project.write("data/small.parquet", {"fare": [1.0, -1.0]})
    assert "data/small.parquet" in project.tarn("run", status=1).stderr


def test_quarantine_keeps_each_row_once_with_the_rules_it_broke(project):
    rules = {"even": "n % 2 = 0", "small": "_size < 7"}
    checks = [{"name": k, "expect": v, "onFail": "quarantine", "tolerate": "100%"} for k, v in rules.items()]
    sql = "SELECT range AS n, range AS _size FROM range(10)"
    project.model("t", sql, tarn={"checks": checks, "dropPrefix": "_"})
    project.run()
    assert project.rows("silver.t") == [(0,), (2,), (4,), (6,)]
    assert project.rows("silver.t_quarantine") == [
        (1, 1, ["even"]), (3, 3, ["even"]), (5, 5, ["even"]),
        (7, 7, ["even", "small"]), (8, 8, ["small"]), (9, 9, ["even", "small"]),
    ]  # fmt: skip
    table = summary(project, "silver.t")
    assert (table["rows_read"], table["rows_published"], table["rows_quarantined"]) == (10, 4, 6)

    project.model("t", "SELECT 2 AS n, 1 AS _size", tarn={"checks": checks})
    project.run()
    assert project.rows("silver.t_quarantine") == []


def test_a_query_that_is_not_repeatable_still_accounts_for_every_row(project):
    check = {"expect": "r < 0.5", "onFail": "quarantine", "tolerate": "100%"}
    project.model("t", "SELECT range AS n, random() AS r FROM range(50000)", tarn={"checks": [check]})
    project.run()
    kept, held = project.rows("silver.t"), project.rows("silver.t_quarantine", "n", "r")
    assert sorted(n for n, _ in kept + held) == list(range(50000))
    assert all(r < 0.5 for _, r in kept) and all(r >= 0.5 for _, r in held)


def test_table_checks_see_columns_before_drop_prefix(project):
    config = {"dropPrefix": "_", "checks": [{"unique": ["_key"]}, {"columns": ["_other"]}]}
    project.model("t", "SELECT 1 AS n, 1 AS _key, 0 AS _other FROM range(2)", tarn=config)
    project.run(status=1)
    project.model("t", "SELECT 1 AS n, range AS _key, 0 AS _other FROM range(2)", tarn=config)
    project.run()
    assert project.query("FROM 'lake/silver/t/*.parquet'") == [(1,), (1,)]
    project.tarn("check")


def test_table_checks_judge_old_and_new_rows_together(project):
    source(project, [{"unique": ["id"]}])
    project.run()
    project.write("data/b.parquet", {"id": [4, 5]})
    project.run(status=1)
    assert len(project.rows("bronze.trips")) == 4


def test_max_drop_and_not_empty(project):
    checks = {"checks": ["notEmpty", {"rowCount": {"maxDrop": "20%"}}]}
    for rows, status, published in [(10, 0, 10), (7, 1, 10), (8, 0, 8), (0, 1, 8)]:
        project.model("t", f"FROM range({rows})", tarn=checks)
        project.run(status=status)
        assert len(project.rows("silver.t")) == published


def test_fresh_is_judged_when_nothing_is_rebuilt(project):
    at = datetime.now() - timedelta(days=3)
    source(project, [{"fresh": {"column": "at", "within": "5d"}}], {"at": [at]})
    project.model("t", "SELECT 1 AS x", tarn={"checks": [{"fresh": {"within": "1500ms"}}]})
    project.model("after", 'FROM ${ref("t")}')
    project.run()
    while (done := project.tarn("run", status=None)).returncode == 0:
        pass
    assert "silver.t: fresh" in done.stderr and "Blocked silver.after" in done.stderr
    source(project, [{"fresh": {"column": "at", "within": "2d"}}], {"at": [at]})
    assert project.run(status=1)["bronze.trips"] == "failed"


def test_a_waiver_holds_dependents_until_the_table_passes(project):
    source(project, [{"expect": "fare >= 0"}])
    project.model("clean", 'FROM ${ref("trips")}')
    assert project.run("--warn-only") == {"bronze.trips": "built", "silver.clean": "built"}
    assert summary(project, "bronze.trips")["checks"][0]["status"] == "waived"
    assert project.run(status=1) == {"bronze.trips": "failed", "silver.clean": "blocked"}

    project.write("data/b.parquet", {"id": [9], "fare": [1.0]})
    assert project.run(status=1)["bronze.trips"] == "failed"
    project.model("clean", 'SELECT id FROM ${ref("trips")}')
    assert "--warn-only" in project.tarn("run", "-s", "clean", status=1).stderr

    project.write("data/a.parquet", {"id": [1], "fare": [1.0]})
    assert project.run() == {"bronze.trips": "built", "silver.clean": "built"}
    assert set(project.run().values()) == {"unchanged"}


def test_a_waiver_also_holds_back_what_is_further_downstream(project):
    source(project, [{"expect": "fare >= 0"}])
    project.model("b", 'FROM ${ref("trips")}')
    project.model("c", 'FROM ${ref("b")}')
    project.run("--warn-only", "-s", "+b")
    assert '"bronze.trips" was published with' in project.tarn("run", "-s", "c", status=1).stderr
    source(project, [])
    assert project.run()["silver.c"] == "built"


def test_a_view_that_fails_holds_back_its_readers(project):
    source(project, [], {"fare": [1]})
    project.model("v", 'FROM ${ref("trips")}', type="view", assertions={"rowConditions": ["fare > 0"]})
    project.model("total", 'SELECT sum(fare)::INT AS fare FROM ${ref("v")}')
    project.run()
    project.write("data/b.parquet", {"fare": [-100]})
    assert "nothing was published" not in project.tarn("run", status=1).stderr
    assert 'view "silver.v" has failed' in project.tarn("run", "-s", "total", status=1).stderr
    project.write("data/b.parquet", {"fare": [2]})
    project.run()
    assert project.rows("silver.total") == [(3,)]


def test_a_post_operation_is_not_judged_by_a_dropped_column(project):
    sql = "SELECT 1 AS n, 1 AS _raw post_operations { UPDATE ${self()} SET n = 2 }"
    project.model("t", sql, tarn={"dropPrefix": "_", "checks": [{"expect": "_raw > 0"}]})
    project.run()
    assert project.rows("silver.t") == [(2,)]


@pytest.mark.parametrize(
    ("value", "accepted", "status"),
    [
        ("1", [0.5, 1.4], 1),
        ("0.3", [0.25], 1),
        ("1::SMALLINT", [1, 100000], 0),
        ("0.1::FLOAT", [0.1], 0),
        ("'007'", [7], 1),
    ],
)
def test_accepted_values_are_not_rounded(project, value, accepted, status):
    project.model(
        "t", f"SELECT {value} AS v", tarn={"checks": [{"accepted": {"column": "v", "values": accepted}}]}
    )
    assert ("1 of 1 row fails" in project.tarn("run", status=status).stderr) == bool(status)


@pytest.mark.parametrize(
    ("kind", "check", "message"),
    [
        ("table", {"unique": ["index_row_count"]}, "2 of 2 rows fail"),
        (
            "table",
            {"references": {"column": "n", "table": "silver.t", "to": "n"}},
            "NOT IN (SELECT n FROM this)",
        ),
        ("view", {"rowCount": {"maxDrop": "10%"}}, "needs a table's history"),
        ("view", {"fresh": {"within": "1d"}}, "needs a table's history"),
    ],
)
def test_a_check_is_judged_or_refused(project, kind, check, message):
    project.model(
        "t", "SELECT 0 AS index_row_count, range AS n FROM range(2)", type=kind, tarn={"checks": [check]}
    )
    assert message in project.tarn("run", status=1).stderr


def test_published_rows_that_a_quarantine_check_would_refuse_are_told_of(project):
    project.model("known", "SELECT range AS id FROM range(100)")
    check = {"references": {"column": "id", "table": "silver.known", "to": "id"}, "onFail": "quarantine"}
    source(project, [check], {"id": list(range(100))})
    project.run()
    project.model("known", "SELECT range AS id FROM range(98)")
    assert "published earlier fail" in project.tarn("run").stderr
    assert summary(project, "bronze.trips")["checks"][0]["status"] == "warned"


def test_a_new_check_judges_the_rows_already_published(project):
    source(project, [])
    project.run()
    source(project, [{"expect": "fare >= 0"}])
    assert project.run(status=1) == {"bronze.trips": "failed"}
    assert "2 of 4 rows" in project.tarn("check", status=1).stderr
    source(project, [{"expect": "fare >= 0", "tolerate": 2}])
    project.run()
    report = json.loads(project.tarn("check", "--json").stdout)
    assert report["tables"][0]["checks"][0]["failing_rows"] == 2


def test_references_are_judged_again_when_the_other_table_changes(project):
    source(project, [{"references": {"column": "id", "table": "silver.known", "to": "n"}}])
    project.model("known", "SELECT range AS n FROM range(5)")
    project.run()
    project.model("known", "SELECT range AS n FROM range(3)")
    assert project.run(status=1)["bronze.trips"] == "failed"


def test_built_in_assertions_block_and_let_null_pass(project):
    assertions = {"rowConditions": ["x > 0"], "uniqueKey": ["id"], "nonNull": ["id"]}
    for values, status in [
        ("(1, 1), (2, NULL)", 0),
        ("(1, 0)", 1),
        ("(1, 1), (1, 1)", 1),
        ("(NULL::INT, 1)", 1),
    ]:
        project.model("t", f"FROM (VALUES {values}) v(id, x)", assertions=assertions)
        project.run(status=status)
        assert project.rows("silver.t") == [(1, 1), (2, None)]


def test_a_view_that_fails_its_checks_is_not_replaced(project):
    project.model("v", "SELECT 1 AS x", type="view", assertions={"rowConditions": ["x > 0"]})
    project.run()
    project.model("v", "SELECT -1 AS x", type="view", assertions={"rowConditions": ["x > 0"]})
    project.run(status=1)
    assert project.query("FROM silver.v") == [(1,)]


def test_a_broken_check_is_blamed_at_its_own_line(project):
    project.write("data/a.parquet", FARES)
    project.write("sources/trips.yaml", "from: data/a.parquet\nchecks:\n  - notEmpty\n  - expect: faer > 0\n")
    errors = project.tarn("run", status=1).stderr
    assert "sources/trips.yaml:4" in errors and '"faer"' in errors
