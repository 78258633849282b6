"""How a newRows() or changedPartitions() model takes in a change, and that it then equals its rebuild.

Each case is a model beside a plain table of the same query. All of a list share one project.
"""

import json
import re

import pytest

from support import Project

LATEST = "QUALIFY row_number() OVER (PARTITION BY k ORDER BY seq DESC) = 1"
KEYED = {"uniqueKey": ["k"]}
SELF = "${when(incremental(), `UNION ALL SELECT k, n FROM ${self()} SEMI JOIN fresh USING (k)`)}"
QUARANTINE = {"checks": [{"expect": "n < 9", "onFail": "quarantine", "tolerate": "100%"}]}

NEW_ROWS = [
    ("append", "SELECT k, n * 2 AS twice FROM FEED WHERE n > 1"),
    ("append", "WITH x AS (FROM FEED) SELECT k, unnest([n, -n]) AS n FROM x UNION ALL SELECT k, 0 FROM x"),
    ("append", "SELECT f.k, name FROM FEED f LEFT JOIN NAMES USING (k)"),
    ("append", "SELECT k FROM FEED WHERE n > (SELECT count(*) FROM NAMES) AND k IN (SELECT k FROM NAMES)"),
    ("append", "SELECT k, (SELECT sum(i) FROM range(9) r(i) WHERE i < n) AS below FROM FEED"),
    ("append", "UNPIVOT (SELECT k, n, seq FROM FEED) ON COLUMNS(* EXCLUDE (k)) INTO NAME what VALUE v"),
    ("append", "FROM FEED UNION ALL BY NAME FROM OTHER"),
    (
        "append",
        "SELECT k, seq FROM FEED ${when(incremental(), `WHERE seq > (SELECT max(seq) FROM ${self()})`)}",
    ),
    ("append", "pre_operations { CREATE TEMP TABLE x AS FROM FEED WHERE n > 1 } SELECT k FROM x"),
    ("append", "SELECT k, n FROM FEED post_operations { DELETE FROM ${self()} WHERE n = 3 }"),
    ("upsert", "SELECT seq, k FROM FEED", {"uniqueKey": ["seq"]}),
    (
        "upsert",
        "SELECT seq FROM FEED ${when(incremental(), `WHERE seq > (SELECT max(seq) FROM ${self()})`)}",
        {"uniqueKey": ["seq"]},
    ),
    ("fold", "SELECT DISTINCT k FROM FEED"),
    ("fold", "SELECT k FROM FEED UNION SELECT k FROM OTHER"),
    ("fold", "SELECT count(*) AS rows, sum(n) AS n, min(k) AS low, bool_and(n > 0) AS fine FROM FEED"),
    ("fold", "SELECT k, sum(n) AS n, max(seq) FROM FEED GROUP BY k", KEYED),
    ("fold", "SELECT seq % 2 AS odd, count(k) FILTER (n > 1) AS some FROM FEED GROUP BY 1 ORDER BY 1"),
    ("fold", "SELECT k, sum(price)::DECIMAL(9, 2) AS total FROM FEED GROUP BY ALL"),
    (
        "fold",
        "WITH fresh AS (SELECT k, count(*) AS n FROM FEED GROUP BY ALL) "
        f"SELECT k, CAST(sum(n) AS BIGINT) AS n FROM (FROM fresh {SELF}) GROUP BY ALL",
        KEYED,
    ),
    ("fold", "SELECT k, sum(n)::INT AS n FROM FEED GROUP BY k", {"tarn": QUARANTINE}),
    ("fold", f"SELECT k, seq, n FROM FEED {LATEST}", KEYED),
    ("fold", "SELECT DISTINCT ON (k) k, seq, n FROM FEED ORDER BY k, seq DESC"),
    (
        "fold",
        "SELECT k, seq FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY seq) AS i FROM FEED) WHERE i = 1",
    ),
    ("keys", f"SELECT k, n FROM FEED {LATEST}", KEYED),
    ("keys", "SELECT k AS key, count(DISTINCT day) AS days, median(n) AS middle FROM FEED GROUP BY k"),
    ("keys", "SELECT k, sum(n) AS n FROM FEED GROUP BY k HAVING sum(n) BETWEEN 2 AND 6"),
    ("keys", "SELECT k, sum(price)::INT AS rounded FROM FEED GROUP BY k"),
    ("keys", "SELECT k, seq, sum(n) OVER (PARTITION BY k ORDER BY seq) AS running FROM FEED"),
    ("keys", "SELECT k, a.n, b.n AS m FROM FEED a JOIN OTHER b USING (k)"),
    ("keys", "SELECT k, n FROM FEED a WHERE n = (SELECT max(n) FROM FEED b WHERE a.k = b.k)"),
    ("keys", "SELECT k FROM FEED EXCEPT SELECT k FROM OTHER"),
    ("rebuild", "SELECT k, n FROM FEED ORDER BY seq DESC LIMIT 2"),
    ("rebuild", "SELECT avg(n) AS n FROM FEED"),
    ("rebuild", "SELECT count(*) AS rows FROM FEED GROUP BY k"),
    ("rebuild", "SELECT k, sum(n) AS n FROM FEED GROUP BY ROLLUP (k)"),
    ("rebuild", "SELECT k, row_number() OVER (ORDER BY seq) AS i FROM FEED"),
    ("rebuild", "SELECT k FROM FEED UNION ALL SELECT 'always'"),
    ("rebuild", "SELECT name, n FROM NAMES LEFT JOIN FEED USING (k)"),
    ("rebuild", "SELECT name FROM NAMES WHERE k IN (SELECT k FROM FEED)"),
    ("rebuild", "SELECT a.k, b.k AS other FROM FEED a JOIN FEED b ON a.n = b.seq"),
    ("rebuild", "PIVOT (SELECT k, day, n FROM FEED) ON day USING sum(n)"),
    (
        "rebuild",
        "pre_operations { CREATE TEMP MACRO mean(x) AS sum(x) / count(*) } SELECT mean(n) AS n FROM FEED",
    ),
    (
        "rebuild",
        "pre_operations { SET VARIABLE top = (SELECT max(n) FROM FEED) } SELECT n - getvariable('top') AS n FROM FEED",
    ),
    ("rebuild", "SELECT k, n FROM FEED post_operations { UPDATE ${self()} SET n = n * 2 }"),
    ("rebuild", "SELECT upper(k) COLLATE nocase AS k, count(*) AS n FROM FEED GROUP BY ALL"),
    (
        "fold",
        "SELECT k, sum(n // 2 + nullif(seq % 3, 1) + floor(price) + year(DATE '2024-01-01'))::INT AS n FROM FEED GROUP BY k",
    ),
    ("fold", "SELECT k, round(sum(price), 2) AS total FROM FEED GROUP BY k"),
    (
        "fold",
        "SELECT k, sum(n) AS n, count(*) AS rows, round(sum(n) / count(*), 2) AS mean FROM FEED GROUP BY k",
    ),
    ("keys", "SELECT k, sum(n) AS n, count(*) AS rows, sum(n) // count(*) AS mean FROM FEED GROUP BY k"),
    ("keys", "SELECT k, round(sum(price)) AS total FROM FEED GROUP BY k"),
    (
        "fold",
        "SELECT k, sum(m)::INT AS n FROM (SELECT k, n + 1 AS m FROM FEED UNION ALL SELECT k, -n FROM OTHER) GROUP BY k",
    ),
    ("upsert", "SELECT DISTINCT seq, k FROM FEED", {"uniqueKey": ["seq"]}),
    ("upsert", "SELECT seq, k FROM FEED UNION SELECT 0, 'none'", {"uniqueKey": ["seq"]}),
    ("keys", "SELECT k, seq FROM FEED QUALIFY row_number(ORDER BY seq DESC) OVER (PARTITION BY k) = 1"),
    ("keys", "SELECT DISTINCT ON (k) k, seq FROM (FROM FEED ORDER BY seq)"),
    ("keys", 'FROM (SELECT k, sum(n) FROM FEED GROUP BY k) WHERE "sum(n)" > 3'),
    ("keys", "SELECT k, median(m) AS m FROM (SELECT k, n AS k, seq AS m FROM FEED) GROUP BY k"),
    (
        "rebuild",
        "SELECT k_1, median(m) AS m FROM (SELECT n, 1 AS k, 2 AS k, k AS k_1, seq AS m FROM FEED) GROUP BY 1",
    ),
    ("rebuild", "SELECT n, median(seq) AS m FROM (SELECT COLUMNS('^n$') % 2, n, seq FROM FEED) GROUP BY n"),
    ("rebuild", "SELECT (SELECT max(f.n)) AS top FROM FEED f"),
    ("rebuild", "SELECT 1 AS one FROM FEED GROUP BY ()"),
    ("rebuild", "SELECT max((n * 3)::BIGNUM) AS top FROM FEED"),
    (
        "rebuild",
        "pre_operations { CREATE TEMP MACRO same(x) AS x::TEXT COLLATE nocase } "
        "SELECT DISTINCT same(if(n = 1, upper(k), k)) = 'a' AS a FROM FEED",
    ),
    (
        "rebuild",
        "pre_operations { SET default_order = 'DESC' } SELECT DISTINCT ON (k) k, seq FROM FEED ORDER BY k, seq",
    ),
    (
        "rebuild",
        "pre_operations { CREATE TEMP TABLE x AS FROM FEED } SELECT k, n FROM x "
        "post_operations { DELETE FROM ${self()} WHERE n = (SELECT max(n) FROM x) }",
    ),
    (
        "rebuild",
        "pre_operations { CREATE TEMP TABLE x AS SELECT 0 AS n; CREATE TEMP VIEW v AS SELECT max(n) AS top FROM x; "
        "CREATE OR REPLACE TEMP TABLE x AS FROM FEED } SELECT n, top FROM x, v",
    ),
]

PARTITIONS = [
    ("partitions", "SELECT * EXCLUDE (_source_file) FROM FEED WHERE n > 1"),
    ("partitions", "SELECT day AS d, k, median(n) AS n FROM FEED GROUP BY 1, k"),
    ("partitions", "SELECT DISTINCT day, k FROM FEED"),
    ("partitions", "SELECT day, k, sum(n) AS n FROM FEED GROUP BY day, ROLLUP (k)"),
    ("partitions", "SELECT day, a.n, b.n AS m FROM FEED a FULL JOIN OTHER b USING (day)"),
    ("partitions", "SELECT a.day, b.n FROM FEED a, OTHER b WHERE a.day = b.day"),
    (
        "partitions",
        "SELECT day, n FROM FEED a WHERE NOT EXISTS (FROM OTHER b WHERE b.day = a.day AND b.n > a.n)",
    ),
    ("partitions", "SELECT day, name FROM NAMES JOIN FEED USING (k)"),
    (
        "partitions",
        "pre_operations { CREATE TEMP VIEW x AS FROM FEED } SELECT day, max(n) AS n FROM x GROUP BY ALL",
    ),
    ("rebuild", "SELECT day, sum(n) AS n FROM FEED GROUP BY ROLLUP (day)"),
    ("rebuild", "SELECT day, sum(sum(n)) OVER (ORDER BY day) AS running FROM FEED GROUP BY day"),
    ("rebuild", "SELECT * REPLACE (day + 1 AS day) FROM FEED"),
    ("partitions", "SELECT seq AS day, day AS seq FROM FEED"),
    ("rebuild", "SELECT b.day, a.n FROM FEED a LEFT JOIN OTHER b ON a.day = b.day"),
    ("rebuild", "SELECT a.day, b.n FROM FEED a JOIN OTHER b USING (k)"),
    ("rebuild", "SELECT day, n FROM FEED UNION ALL SELECT n, day FROM OTHER"),
    ("rebuild", "SELECT k, n FROM FEED"),
    (
        "rebuild",
        "WITH RECURSIVE r AS (SELECT day, n FROM FEED UNION SELECT day + 1, n FROM r WHERE day < 3) FROM r",
    ),
]

# (day, k, n, seq): a null key, rows that come late, and a total that passes through the quarantine.
DELIVERIES = [
    [(1, "a", 1, 10), (1, "b", 2, 11), (2, None, 3, 12), (2, "a", 4, 13)],
    [(2, "a", 5, 5), (3, None, 2, 14), (3, "c", 3, 15)],
    [(1, "a", -6, 16), (None, "b", 3, 4), (3, None, 1, 3)],
]


def deliver(project, number):
    rows = DELIVERIES[number]
    for name, kept in (("events", rows), ("others", [(d, k, n + 1, s) for d, k, n, s in rows[1:]])):
        lines = [f"{d or ''},{k or ''},{n},{seq},{n}.4" for d, k, n, seq in kept]
        project.write(f"{name}/{number}.csv", "\n".join(["day,k,n,seq,price", *lines, ""]))


def methods_used(project):
    report = json.loads(project.tarn("run", "--json").stdout)
    used = {}
    for log in (project.folder / "logs" / report["run"]).glob("step_silver.model_*.log"):
        found = re.search(r"method: (.*)", log.read_text())
        used[int(re.search(r"\d+", log.name)[0])] = found[1] if found else "rebuild"
    return used


@pytest.mark.parametrize(("feed", "cases"), [("newRows", NEW_ROWS), ("changedPartitions", PARTITIONS)])
@pytest.mark.long
def test_each_query_has_its_method_and_equals_its_rebuild(tmp_path, feed, cases):
    project = Project(tmp_path)
    project.write("tarn.yaml", "")
    for name in ("events", "others"):
        project.write(
            f"sources/{name}.yaml", {"from": name, "partitionBy": "day", "columns": {"price": "decimal(9,1)"}}
        )
    project.model("names", "FROM (VALUES ('a', 'first'), ('b', 'second'), ('z', 'last')) t(k, name)")
    for number, (_, sql, *config) in enumerate(cases):
        config = config[0] if config else {}
        for name, call, kind in (("model", feed, "incremental"), ("whole", "ref", "table")):
            text = sql.replace("FEED", f'${{{call}("events")}}').replace("OTHER", f'${{{call}("others")}}')
            own = config if kind == "incremental" else {"tarn": config.get("tarn", {})}
            project.model(f"{name}_{number}", text.replace("NAMES", '${ref("names")}'), type=kind, **own)
    deliver(project, 0)
    project.run()
    for delivery in (1, 2):
        deliver(project, delivery)
        used = methods_used(project)
        assert {cases[n][1]: used[n] for n in used} == {sql: method for method, sql, *_ in cases}
        for number, (_, sql, *config) in enumerate(cases):
            for ending in ["", "_quarantine"] if config and "tarn" in config[0] else [""]:
                model, whole = (
                    project.rows(f"silver.{name}_{number}{ending}") for name in ("model", "whole")
                )
                assert model == whole, sql


def test_a_model_that_may_not_be_rebuilt_is_refused_with_the_reason(project):
    project.write("sources/events.yaml", {"from": "events", "partitionBy": "day"})
    running = (
        'SELECT day, sum(sum(n)) OVER (ORDER BY day) AS n FROM ${changedPartitions("events")} GROUP BY day'
    )
    project.model("running", running, type="incremental", protected=True)
    project.model(
        "totals",
        'SELECT k, sum(n) AS n FROM ${newRows("events")} GROUP BY k',
        type="incremental",
        protected=True,
    )
    deliver(project, 0)
    project.run()
    before = project.rows("silver.running")
    deliver(project, 1)
    errors = project.tarn("run", status=1).stderr
    assert "its query has a window, which mixes partitions, but it is protected" in errors
    assert project.rows("silver.running") == before
    assert project.rows("silver.totals") == [("a", 10), ("b", 2), ("c", 3), (None, 5)]


def test_an_upserts_own_rule_holds_once_a_key_has_come_twice(project):
    newer = "WHERE NOT EXISTS (FROM ${self()} AS s WHERE s.k = f.k AND s.seq > f.seq)"
    sql = f'SELECT k, seq FROM ${{newRows("events")}} AS f ${{when(incremental(), `{newer}`)}}'
    project.write("sources/events.yaml", {"from": "events"})
    project.model("t", sql, type="incremental", uniqueKey=["k"])
    for number, row in enumerate(["a,5", "b,1", "a,3", "b,2"]):
        project.write(f"events/{number}.csv", f"k,seq\n{row}\n")
        project.run()
    assert project.rows("silver.t") == [("a", 5), ("b", 2)]
    assert "which of a key's rows came last" in project.tarn("clean", "--yes").stderr
    assert project.rows("silver.t") == [("a", 5), ("b", 2)]


def test_keys_of_two_types_are_not_taken_for_one(project):
    project.write("sources/numbers.yaml", {"from": "numbers"})
    project.write("sources/codes.yaml", {"from": "codes", "columns": {"k": "text"}})
    sql = 'SELECT a.k, b.n FROM ${newRows("codes")} a JOIN ${newRows("numbers")} b ON a.k = b.k'
    project.model("t", sql, type="incremental")
    project.write("codes/1.csv", "k,n\n01,0\n")
    for n in (1, 2):
        project.write(f"numbers/{n}.csv", f"k,n\n1,{n}\n")
        project.run()
    assert project.rows("silver.t") == [("01", 1), ("01", 2)]


def test_a_protected_total_of_a_nested_field_goes_on(project):
    project.write("sources/events.yaml", {"from": "events"})
    sql = 'SELECT sum(item.count)::BIGINT AS n FROM ${newRows("events")}'
    project.model("t", sql, type="incremental", protected=True)
    for n in (1, 2):
        project.write(f"events/{n}.jsonl", json.dumps({"item": {"count": n}}))
        project.run()
    assert project.rows("silver.t") == [(3,)]


def test_a_rebuild_names_what_keeps_totals_from_being_updated(project):
    reasons = {
        "SELECT seq % 2 AS odd, sum(n) * 1.2 AS gross FROM FEED GROUP BY 1": 'column "gross" is not a sum',
        "FROM (SELECT seq % 2 AS odd, avg(n) AS mean FROM FEED GROUP BY 1)": 'column "mean" is not a sum',
        "SELECT seq % 2 AS odd, sum(n) AS n FROM FEED GROUP BY 1 HAVING sum(n) > 1": "its query has HAVING",
        "SELECT sum(n) AS n FROM FEED GROUP BY seq % 2": "does not select every key",
        "SELECT seq % 2 AS odd, avg(n) AS n FROM FEED GROUP BY 1 LIMIT 1": "its query has LIMIT",
    }
    project.write("sources/events.yaml", {"from": "events"})
    for number, sql in enumerate(reasons):
        project.model(f"m{number}", sql.replace("FEED", '${newRows("events")}'), type="incremental")
    deliver(project, 0)
    project.run()
    deliver(project, 1)
    steps = {step["name"]: step for step in json.loads(project.tarn("run", "--json").stdout)["actions"]}
    for number, reason in enumerate(reasons.values()):
        assert reason in steps[f"silver.m{number}"]["reason"]
