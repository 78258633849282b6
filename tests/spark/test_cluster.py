"""On a real cluster, against DuckDB and independent readers. One file, so that one cluster serves."""

import contextlib
import datetime as dt
import json
import os
import pty
import random
import signal
import time
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import foreign_tables
from support.awkward_files import AWKWARD, NESTED
from support.random_tables import FLAT, assert_same_rows, random_type, random_value
from support.readers import added_files, read_delta
from support.server import Server
from support.spark import free_port, tls_proxy, wait_until

pytestmark = [pytest.mark.service, pytest.mark.xdist_group("spark")]
PATIENT = {"timeout": 900}
DUCKDB = {"engine": "duckdb"}


def run(project, *args, **options):
    """As {action: report}."""
    report = json.loads(project.tarn("run", "--json", *args, **PATIENT, **options).stdout)
    return {action["name"]: action for action in report["actions"]}


def check_results(project):
    summary = json.loads(
        max((project.folder / "artifacts").glob("dq_*"), key=lambda p: p.stat().st_mtime).read_text()
    )
    return {
        table["table"].replace("_cluster", ""): (
            [table[f"rows_{what}"] for what in ("read", "published", "quarantined")],
            [
                (c["name"], c["failing_rows"], c["status"], len(c.get("sample") or []))
                for c in table["checks"]
            ],
        )
        for table in summary["tables"]
    }


def staged(project):
    return list(project.folder.glob("lake/_tarn/spark/*"))


def two_environments(project, cluster, **settings):
    """`here` on DuckDB, and `there` on Spark."""
    environments = {"here": DUCKDB, "there": {"schemaSuffix": "cluster"}}
    spark = {"remote": cluster.remote} | settings
    project.write(
        "tarn.yaml", {"engine": "spark", "spark": spark, "defaultEnv": "here", "environments": environments}
    )


def assert_twins(project, table):
    """By repr, in which NaN equals itself and -0.0 is not 0.0."""
    twin = table.replace(".", "_cluster.")
    assert project.delta(twin).schema() == project.delta(table).schema()
    assert repr(project.rows(twin)) == repr(project.rows(table))


def detours(actions):
    return [note for action in actions.values() for note in action.get("notes", []) if "through tarn" in note]


def test_taxi_gives_what_duckdb_gives(folder, cluster):
    folder.tarn("init", "--example", "taxi")
    run(folder)
    expected = check_results(folder)
    before = [cluster.tasks_started(worker) for worker in ("worker1", "worker2")]
    env = {"SPARK_REMOTE": cluster.remote}
    run(folder, "--env", "cluster", env=env)
    assert check_results(folder) == expected
    assert cluster.tasks_started("worker1") > before[0] and cluster.tasks_started("worker2") > before[1]
    for table in ("bronze.trips", "silver.trips", "silver.trips_quarantine", "gold.daily"):
        twin = table.replace(".", "_cluster.")
        assert folder.delta(twin).schema() == folder.delta(table).schema()
        columns = [f.name for f in folder.delta(table).schema().fields if f.name != "silver_loaded_at"]
        assert folder.rows(twin, *columns) == folder.rows(table, *columns)
        most_files = len(folder.delta(table).file_uris())
        if table == "bronze.trips":  # Spark loads each raw file by itself
            most_files = len(set(folder.rows(table, "pickup_date", "_source_file")))
        assert len(folder.delta(twin).file_uris()) <= most_files
    assert not staged(folder)
    assert set(folder.run("--env", "cluster", env=env).values()) == {"unchanged"}


def test_every_type_and_odd_partition_values_cross_both_ways(spark):
    rng = random.Random(9)
    texts = ["a/b", "a b+c", "100%", "%41", "x=y", "é漢😀", "*?[a]{b}", "n", "NULL", "~7E", "q'\\${x}", None]
    keys = {
        "text": pa.array(texts),
        "day": pa.array([dt.date(1, 1, 1), dt.date(1582, 10, 10), None] * 4),
        "clock": pa.array([dt.datetime(2024, 3, 31, 2, 30, 0, 500), dt.datetime(1969, 12, 31, 23, 59)] * 6),
        "instant": pa.array([dt.datetime(2024, 1, 2, 3, 4, 5, 500000, dt.UTC), None] * 6),
        "flag": pa.array([True, False, None] * 4),
        "small": pa.array([-128, 127, None] * 4, pa.int8()),
        "big": pa.array([Decimal(-(10**25)), Decimal(7)] * 6, pa.decimal128(30, 0)),
    }
    kinds = FLAT + [pa.struct([("a b", pa.int32()), ("t", pa.timestamp("us"))])]
    kinds += [pa.list_(random_type(rng, 2)), pa.map_(pa.string(), random_type(rng, 2))]
    rows = 48
    columns = {
        f"c.{i} `x`": pa.array([random_value(rng, kind, 0.2, 0.15) for _ in range(rows)], kind)
        for i, kind in enumerate(kinds)
    }
    keys = {name: pa.concat_arrays([values] * 4) for name, values in keys.items()}
    table = pa.table({"id": range(rows), "_metadata": range(rows)} | columns | keys)
    spark.write("data/all.parquet", table)
    partitioned = {"partitionBy": list(keys)}
    spark.write("sources/all.yaml", {"from": "data/*", "normalizeNames": False} | DUCKDB | partitioned)
    spark.model("there", "SELECT * FROM ${ref('all')}", tarn=partitioned)
    spark.model("back", "SELECT * FROM ${ref('there')}", tarn=DUCKDB)
    run(spark)
    assert spark.delta("silver.there").schema() == spark.delta("bronze.all").schema()
    for name in ("silver.there", "silver.back"):
        for reader, found in read_delta(spark, name).items():
            assert_same_rows(found, table, f"{reader} in {name}")

    ours, theirs = (
        {json.dumps(file["partitionValues"]): file for file in added_files(spark, name)}
        for name in ("bronze.all", "silver.there")
    )
    assert ours.keys() == theirs.keys()
    for key, file in theirs.items():
        assert file["stats"]["nullCount"] == ours[key]["stats"]["nullCount"]
        assert file["path"].parts[-8:-1] == ours[key]["path"].parts[-8:-1]


def test_statistics_order_and_file_sizes(spark):
    query = """
        SELECT id, CAST(id % 2 AS STRING) AS p, (id * 7919) % 1000 AS k, CAST(id / 8 - 9 AS DECIMAL(25, 3)) AS d,
            CAST(id AS DOUBLE) / 7 AS x, CAST(id / 10 AS FLOAT) AS f, concat('é', id) AS s, CAST(NULL AS INT) AS nothing,
            DATE '1999-12-31' + CAST(id AS INT) AS day, CAST('2024-01-02 03:04:05.000006' AS TIMESTAMP) AS clock,
            TIMESTAMP_LTZ '2024-01-02 03:04:05+02:00' AS instant, named_struct('a', id) AS nested
        FROM range(1000) ORDER BY k DESC"""
    spark.model("sorted", query, tarn={"partitionBy": ["p"], "maxRecordsPerFile": 300})
    spark.model("again", "SELECT * FROM ${ref('sorted')}", tarn={"partitionBy": ["p"]} | DUCKDB)
    spark.model("whole", query, tarn={"partitionBy": ["p"], "checks": [{"notNull": ["id"]}]})
    run(spark)
    files = added_files(spark, "silver.sorted")
    assert sorted(file["stats"]["numRecords"] for file in files) == [200, 200, 300, 300]
    for file in files + added_files(spark, "silver.whole"):
        ks = pq.ParquetFile(file["path"]).read()["k"].to_pylist()
        assert ks == sorted(ks, reverse=True)
    by_spark, by_tarn = (
        {file["partitionValues"]["p"]: file["stats"] for file in added_files(spark, name)}
        for name in ("silver.whole", "silver.again")
    )
    assert by_spark == by_tarn and by_spark["0"]["minValues"]["instant"] == "2024-01-02T01:04:05Z"
    assert spark.query("SELECT DISTINCT typeof(clock) FROM silver.whole") == [("TIMESTAMP",)]


def test_values_that_footers_bound_badly_are_still_found(spark):
    query = """
        SELECT * FROM VALUES (1, 1D, 'a'), (1, double('NaN'), 'a'), (2, -0D, 'a'), (2, 0D, concat('b', chr(0), 'c')),
            (3, 1D, repeat('é', 3000)), (3, 1D, 'a'), (4, double('inf'), ''), (4, 1D, '') AS t(p, x, s)"""
    spark.model("odd", query, tarn={"partitionBy": ["p"]})
    run(spark)
    for file in added_files(spark, "silver.odd"):
        for column, values in pq.ParquetFile(file["path"]).read().to_pydict().items():
            if "minValues" in file["stats"]:
                least, most = file["stats"]["minValues"][column], file["stats"]["maxValues"][column]
                assert all(least <= value <= most for value in values), file
    assert spark.query("SELECT p FROM silver.odd WHERE x > 5 ORDER BY p") == [(1,), (4,)]
    assert spark.query("SELECT p FROM silver.odd WHERE s > 'b' ORDER BY p") == [(2,), (3,)]


def test_a_filter_on_a_partition_skips_files(spark):
    """The table is another tool's, which escapes folder names in its own way. Its files have no hashes,
    so only Spark could notice one that has kept its size, by reading it."""
    rows = pa.table({"id": [0, 1, 2], "p": ["a b", "é%", "other"]})
    deltalake.write_deltalake(spark.path("silver.parts"), rows, partition_by=["p"])
    skipped = next(spark.path("silver.parts").glob("p=other/*"))
    skipped.write_bytes(bytes(skipped.stat().st_size))
    spark.model("some", "SELECT * FROM silver.parts WHERE p <> 'other'")
    run(spark)
    assert spark.rows("silver.some") == [(0, "a b"), (1, "é%")]

    skipped.write_text("cut short")  # tarn cannot tell which files Spark will read, so it verifies all
    assert "is damaged" in run(spark, "--full-refresh", status=1)["silver.some"]["reason"]


def test_other_tools_tables_are_read_as_on_duckdb(spark):
    """Spark's own reader is also the judge of tarn's Julian calendar."""
    field = foreign_tables.field
    for mode in ("name", "id"):
        foreign_tables.mapped_table(spark, f"ext.by_{mode}", mode)
    old = foreign_tables.Table(spark, "ext.old", foreign_tables.OLD_FIELDS)
    for zone, hours in [("UTC", 0), ("America/Los_Angeles", -8), ("Australia/Sydney", 10), ("GMT+08:00", 8)]:
        footer = {"version": "3.5.0", "legacyDateTime": "", "timeZone": zone}
        old.append(foreign_tables.old_moments(hours), footer=footer)
    fields = [field("n", "long"), field("x", "double"), field("p", "binary")]
    wide = foreign_tables.Table(spark, "ext.wide", fields, ["deletionVectors", "typeWidening"], ["p"])
    narrow = {"n": pa.array(range(9000), pa.int32()), "x": pa.array([3.4] * 9000, pa.float32())}
    wide.delete(wide.append(narrow, {"p": "\\u0000\\u00FF"}), range(1, 9000, 2))
    wide.append({"n": [2**40], "x": [0.1]}, {"p": "é\0"})
    counts = {"by_name": 4, "by_id": 4, "old": 44, "wide": 4501}
    for name in counts:
        spark.write(
            f"definitions/{name}.sqlx", f'config {{type: "declaration", schema: "ext", name: "{name}"}}'
        )
        spark.model(f"{name}_spark", f'SELECT * FROM ${{ref("{name}")}}')
        spark.model(f"{name}_duckdb", f'SELECT * FROM ${{ref("{name}")}}', tarn=DUCKDB)
    spark.write("sources/copy.yaml", {"from": "lake/ext/wide"})
    run(spark)
    for name, count in counts.items():
        there, here = (
            sorted(map(repr, spark.rows(f"silver.{name}_{engine}"))) for engine in ("spark", "duckdb")
        )
        assert (there, len(there)) == (here, count), name
    assert spark.rows("bronze.copy", "n", "x", "p") == spark.rows("silver.wide_duckdb")


def test_parquet_that_spark_would_misread(spark):
    spark.write("data/_odd [1]/a.parquet", {"id": pa.array([2**32 - 1], pa.uint32()), "s": ["x"]})
    spark.write("data/b.parquet", pa.table([[1], ["y"], ["z"]], names=["id", "s", "S"]))
    spark.write("data/c.json", '{"id": 2, "tags": [{"k": 1}]}')
    spark.write("sources/mixed.yaml", {"from": ["data/_odd [1]/a.parquet", "data/b.parquet", "data/c.json"]})
    run(spark)
    rows = [
        {v for v in map(str, row) if v != "None" and "data/" not in v} for row in spark.rows("bronze.mixed")
    ]
    assert rows == [{"1", "y", "z"}, {"2", "[{'k': 1}]"}, {"4294967295", "x"}]


def test_awkward_sources_are_loaded_as_on_duckdb(spark, cluster):
    two_environments(spark, cluster)
    for name, (options, files) in AWKWARD.items():
        spark.write(f"sources/{name}.yaml", {"from": f"data/{name}"} | options)
        for file, content in files.items():
            spark.write(f"data/{name}/{file}", content)
    table = pa.table(NESTED | {"p": ["a b", None, "a b"]})
    deltalake.write_deltalake(spark.folder / "data/delta", table, partition_by=["p"])
    spark.write("sources/delta.yaml", {"from": "data/delta"})
    run(spark)
    assert not detours(run(spark, "--env", "there"))
    for name in (*AWKWARD, "delta", "spreadsheet_quarantine", "records_quarantine"):
        assert spark.rows(f"bronze.{name}")
        assert_twins(spark, f"bronze.{name}")
    read = [line for line in cluster.executor_log().splitlines() if "Reading File path" in line]
    files = [("columnar", file.split("/")[-1], 2) for file in AWKWARD["columnar"][1]]
    files += [("delta", file.name, 1) for file in spark.folder.glob("data/delta/p=*/*")]
    for name, file, least in files:  # a first read only shows that the cluster sees the source
        assert sum(f"{spark.folder}/data/{name}/" in line and file in line for line in read) >= least, file
    assert not staged(spark)


def test_a_file_that_spark_reads_otherwise_goes_through_tarn(spark):
    spark.write("data/a.parquet", {"x": [1e20]})  # which Spark spells 1.0E20
    spark.write("sources/ids.yaml", {"from": "data/*", "columns": {"x": "text"}})
    assert detours(run(spark)) == [
        'file "data/a.parquet" goes to the cluster through tarn, since Spark reads other values from it'
    ]
    assert spark.rows("bronze.ids", "x") == [("1e+20",)]


def test_a_value_that_does_not_fit_fails_the_load(spark):
    spark.write("data/text.csv", "n,x\n1,a\n2.5,b\n")
    spark.write("data/typed.parquet", {"n": [1, 2.5]})
    for name in ("text", "typed"):
        spark.write(f"sources/{name}.yaml", {"from": f"data/{name}.*", "columns": {"n": "integer"}})
    actions = run(spark, status=1)
    problem = 'column "n" of type INTEGER cannot hold "2.5"'
    assert f"data/text.csv:3: {problem}" in actions["bronze.text"]["reason"]
    assert f"data/typed.parquet: {problem}" in actions["bronze.typed"]["reason"]
    assert not list(spark.folder.glob("lake/**/*.parquet"))


def test_plugins_run_on_both_sides_of_a_select(spark):
    spark.write("data/a.parquet", {"n": [1, 2]})
    spark.write("plugins/twice.sql", "SELECT * REPLACE (n * 2 AS n) FROM input")
    plugins = {"before": ["twice"], "after": ["twice"]}
    spark.write(
        "sources/a.yaml", {"from": "data/*", "select": "SELECT `n` + 1L AS n FROM input", "plugins": plugins}
    )
    run(spark)
    assert spark.rows("bronze.a") == [(6, "data/a.parquet"), (10, "data/a.parquet")]
    assert not staged(spark)


def test_no_rows(spark):
    rule = {"checks": [{"expect": "id < 0", "onFail": "quarantine", "tolerate": "100%"}]}
    spark.model("never", "SELECT 1 AS id WHERE false", tarn=rule)
    spark.model("none", "SELECT id, id AS p FROM range(5) WHERE id > 9", tarn={"partitionBy": ["p"]})
    spark.model("sorted", "SELECT * FROM ${ref('none')} ORDER BY id")
    spark.model("all_bad", "SELECT id FROM range(2) ORDER BY id", tarn=rule)
    run(spark)
    for name in ("never", "none", "sorted", "all_bad"):
        assert not spark.delta(f"silver.{name}").file_uris()
    assert spark.rows("silver.all_bad_quarantine", "id") == [(0,), (1,)]


def test_types_that_a_table_lacks_become_text(spark):
    query = """SELECT INTERVAL 2 DAY AS a, parse_json('{"k": "v"}') AS b, array(NULL) AS c,
        'x' COLLATE UTF8_LCASE AS d, CAST('y' AS VARCHAR(3)) AS e"""
    spark.model("other", query)
    run(spark)
    assert spark.rows("silver.other") == [("INTERVAL '2' DAY", '{"k":"v"}', [None], "x", "y")]


def test_tls(spark, cluster, tmp_path):
    spark.model("one", "SELECT 1 AS id", type="view")
    with tls_proxy(cluster.port, tmp_path) as (port, certificate, _):
        remote = f"sc://127.0.0.1:{port}/;use_ssl=true;token={cluster.token}"
        spark.write("tarn.yaml", {"engine": "spark", "spark": {"remote": remote}})
        assert "could not reach Spark" in spark.tarn("run", status=1).stderr
        assert run(spark, env={"SSL_CERT_FILE": str(certificate)})["silver.one"]["status"] == "built"


def test_a_query_that_is_not_repeatable_is_evaluated_once(spark):
    check = {"name": "low", "expect": "u < '8'", "onFail": "quarantine", "tolerate": "100%"}
    uuid = "reflect('java.util.UUID', 'randomUUID')"
    spark.model("dice", f"SELECT id, {uuid} AS u FROM range(500)", tarn={"checks": [check]})
    run(spark)
    kept, held = spark.rows("silver.dice"), spark.rows("silver.dice_quarantine")
    assert sorted(row[0] for row in kept + held) == list(range(500))
    assert all(u < "8" for _, u in kept) and all(u >= "8" and why == ["low"] for _, u, why in held)
    assert check_results(spark)["silver.dice"] == (
        [500, len(kept), len(held)],
        [("low", len(held), "passed", 5)],
    )


def test_sources_incrementals_and_checks_follow_duckdb(spark, cluster):
    """The same project in two environments, through a new file, a widened column and a bad row."""
    two_environments(spark, cluster, shufflePartitions=1, targetPartitions=2, maxPartitionBytes="64MB")
    spark.write("sources/sales.yaml", {"from": "data/*.csv", "badRows": "quarantine", "partitionBy": ["day"]})
    new = "SELECT id, day, CAST(amount AS DOUBLE) AS amount FROM ${ref('sales')}"
    new += " ${when(incremental(), `WHERE _source_file > 'data/1.csv'`)}"
    checks = [
        {"unique": ["id"]},
        {"accepted": {"column": "id", "values": [1, 2, 3]}, "onFail": "warn"},
        {"references": {"column": "id", "table": "bronze.sales", "to": "id"}},
        {"fresh": {"column": "day", "within": "1d"}, "onFail": "warn"},
    ]
    spark.model("merged", new, type="incremental", uniqueKey=["id"], tarn={"checks": checks})
    overwrite = {"incrementalStrategy": "insert_overwrite", "tarn": {"partitionBy": ["day"]}}
    spark.model("days", new, type="incremental", **overwrite)
    by_day = "SELECT day, count(*) AS n FROM ${changedPartitions('bronze', 'sales')} GROUP BY day"
    spark.model("counts", by_day, type="incremental")
    deliveries = [
        "ID,Day,Amount\n1,2024-01-01,10\n2,2024-01-02,20\n3,2024-01-02,30\n",
        "ID,Day,Amount\n2,2024-01-02,2.5\nonly one field\n4,2024-01-03,40\n",
    ]
    for number, text in enumerate(deliveries, 1):
        spark.write(f"data/{number}.csv", text)
        run(spark)
        expected = check_results(spark)
        run(spark, "--env", "there")
        assert check_results(spark) == expected
    for table in ("bronze.sales", "bronze.sales_quarantine", "silver.merged", "silver.days", "silver.counts"):
        assert_twins(spark, table)
    assert spark.rows("silver_cluster.merged", "id", "amount") == [(1, 10), (2, 2.5), (3, 30), (4, 40)]
    assert spark.rows("silver_cluster.days", "id") == [(1,), (2,), (4,)]
    assert not staged(spark)


def test_names_views_functions_and_assertions(spark):
    spark.model("t", "SELECT 1 AS id, DATE '2024-05-06' AS t", tarn=DUCKDB)
    spark.model("twice", "CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x", type="operations")
    query = """
        WITH t AS (SELECT 100 AS id)
        SELECT twice(${ref('t')}.id) AS a, extract(year FROM silver.t) AS b, 'silver.t' AS c
        FROM ${ref('t')}, ${ref('t')} silver JOIN (${ref('t')} AS third) ON third.id IS NOT DISTINCT FROM silver.id"""
    spark.model("v", query, type="view", dependencies=["twice"])
    options = {"export": ["out/copy.csv"], "checks": [{"unique": ["a"]}]}
    spark.model("copy", "SELECT * FROM ${ref('v')}", tarn=options)
    spark.model("none", "SELECT a, X'00FF' AS b, array(a) AS c FROM ${ref('copy')}", type="assertion")
    result = spark.tarn("run", status=1, **PATIENT)
    assert spark.rows("silver.copy") == [(2, 2024, "silver.t")], result.stderr
    assert "the query gives 1 row" in result.stderr and r"\x00\xFF" in result.stderr

    spark.write("tarn.yaml", {"engine": "spark", "spark": {"remote": f"sc://127.0.0.1:{free_port()}"}})
    (spark.folder / "out/copy.csv").unlink()
    spark.run("--actions", "copy")
    assert (spark.folder / "out/copy.csv").read_text().splitlines() == ["a,b,c", "2,2024,silver.t"]
    spark.tarn("check", "--actions", "copy")
    assert spark.query("SELECT a FROM silver.copy") == [(2,)]


def test_errors_are_short_and_point_at_the_users_line(spark):
    by_p = {"tarn": {"partitionBy": ["p"]}}
    cases = {
        "column": (
            "SELECT id,\n  idd\nFROM range(1)",
            {},
            ":3: a column, variable, or function parameter with name `idd`",
        ),
        "syntax": ("SELECT id\nFROM range(1)\nWHERE id id", {}, ":4: syntax error at or near 'id'"),
        "cast": ("SELECT id,\n  CAST(concat('x', id) AS INT) AS n\nFROM range(1)", {}, ":3: the value 'x0'"),
        "table": ("SELECT *\nFROM default.absent", {}, ':3: table "default.absent" does not exist'),
        "empty": ("SELECT 1 AS id, '' AS p", by_p, "has the value '', which Delta reads as null"),
        "future": ("SELECT DATE '9999-12-31' + 1 AS d", {}, "has a date outside the years 1 to 9999"),
        "rule": (
            "SELECT 1 AS id",
            {"tarn": {"checks": [{"name": "r", "expect": "idd > 0"}]}},
            'check "r": a column',
        ),
    }
    for name, (query, config, _) in cases.items():
        spark.model(name, query, **config)
    actions = run(spark, status=1)
    for name, (_, _, expected) in cases.items():
        reason = actions[f"silver.{name}"]["reason"]
        assert reason.startswith(f"definitions/{name}.sqlx") and expected in reason and len(reason) < 300
    assert not list(spark.folder.glob("lake/**/*.parquet"))


def test_a_wrong_token(spark, cluster):
    spark.write(
        "tarn.yaml", {"engine": "spark", "spark": {"remote": f"{cluster.address}/;token=not-this-one"}}
    )
    spark.model("one", "SELECT 1 AS id")
    errors = spark.tarn("run", status=1, **PATIENT).stderr
    assert "refused access" in errors and "not-this-one" not in errors


def test_files_that_do_not_reach_the_lake_are_missed(spark):
    spark.model("halves", "SELECT id, id % 2 AS p FROM range(10)", tarn={"partitionBy": ["p"]})
    with spark.start("run", fault="pause:spark.written:1") as process:
        wait_until(lambda: "fault spark.written" in process.stderr.readline() or process.poll(), "it pauses")
        next(spark.folder.glob("lake/_tarn/spark/**/part-*")).unlink()
        wait_until(lambda: process.send_signal(signal.SIGCONT) or process.poll(), "it ends")
        assert "Spark wrote 10 rows, but the files that reached the lake hold 5" in process.stderr.read()
    spark.tarn("run", fault="fail:spark.move:2", status=1, **PATIENT)
    assert not list(spark.folder.glob("lake/**/*.parquet")) and not staged(spark)


def test_paths_that_the_cluster_does_not_share(spark, cluster):
    private = "/proc/self/cwd"  # another folder for each process
    spark.write("data/a.parquet", {"id": [1]})
    spark.write("sources/a.yaml", {"from": f"{private}/data/a.parquet"})
    [note] = detours(run(spark))
    assert "the cluster does not see it" in note and spark.rows("bronze.a", "id") == [(1,)]
    spark.write(
        "tarn.yaml", {"engine": "spark", "lake": f"{private}/own", "spark": {"remote": cluster.remote}}
    )
    errors = spark.tarn("run", status=1, **PATIENT).stderr
    assert "the cluster cannot see a file" in errors and "must have the lake at the same path" in errors
    assert not list(spark.folder.glob("own/**/_delta_log/*"))


def test_settings_reach_the_session(spark, cluster):
    settings = {"shufflePartitions": 5, "targetPartitions": 3, "conf": {"spark.sql.adaptive.enabled": False}}
    spark.write("tarn.yaml", {"engine": "spark", "spark": {"remote": cluster.remote} | settings})
    spark.model(
        "tasks", "SELECT spark_partition_id() AS task FROM (FROM range(100) SELECT id DISTRIBUTE BY id)"
    )
    run(spark)
    assert set(spark.rows("silver.tasks")) == {(task,) for task in range(5)}
    assert len(spark.delta("silver.tasks").file_uris()) == 3


def slow_model(project, rows):
    """Naps are short, since Hadoop can swallow the interrupt that would end a long one, and Spark then
    stops the task between rows."""
    query = f"SELECT id, reflect('java.lang.Thread', 'sleep', 5L) AS nap FROM range(0, {rows}, 1, 4)"
    project.model("slow", query, tarn={"checks": [{"notNull": ["id"]}]})


@contextlib.contextmanager
def slow_write(project, cluster, rows, **options):
    """A run, once every worker is in the midst of a task."""
    slow_model(project, rows)
    before = {worker: cluster.tasks_started(worker) for worker in cluster.workers()}
    with project.start("run", **options) as process:
        try:
            wait_until(lambda: all(cluster.tasks_started(w) > n for w, n in before.items()), "tasks run", 90)
            yield process
        finally:
            process.kill()


def wait_for_cancelling(cluster, start):
    """A task that is still starting may fail for the loss of its folder before the kill reaches it."""

    def has_ended():
        log = cluster.log("connect")[start:]
        return "SPARK_JOB_CANCELLED" in log and log.count("Lost task") >= log.count("Starting task") > 0

    wait_until(has_ended, "the job is cancelled and its tasks have ended", 90)


def test_progress_shows_and_an_interrupt_cancels_the_job(spark, cluster):
    screen, terminal = pty.openpty()
    start = len(cluster.log("connect"))
    with slow_write(spark, cluster, 10**6, stderr=terminal, env={"TERM": "xterm"}) as process:
        os.set_blocking(screen, False)
        with open(screen, "rb", buffering=0, closefd=False) as shown:
            wait_until(lambda: b"0 of 4 tasks" in (shown.read() or b""), "progress shows", 60)
        time.sleep(3)  # a task that is interrupted while it compiles its code can hang its executor
        process.send_signal(signal.SIGINT)
        assert process.wait(120) != 0
    wait_for_cancelling(cluster, start)
    assert not spark.path("silver.slow").exists()


def under_sparks_timeout(project, cluster, timeout):
    project.write("tarn.yaml", {"engine": "spark", "spark": {"remote": cluster.remote, "timeout": timeout}})
    assert f"longer than Spark's timeout of {timeout}" in run(project, status=1)["silver.slow"]["reason"]


def under_a_workflows_timeout(project, cluster, timeout):
    project.write("workflows/w.yaml", {"on": [{"event": "never"}], "timeout": timeout})
    with Server(project) as server:
        started = server.post("/api/workflows/w/run")["run"]
        wait_until(lambda: server.get(f"/api/runs/{started}/log")["done"], "the run ends")
        assert server.settled("w", 1)[-1]["message"] == "it took longer than its timeout"


@pytest.mark.parametrize("attempt", [under_sparks_timeout, under_a_workflows_timeout])
def test_a_timeout_cancels_the_job(spark, cluster, attempt):
    slow_model(spark, 10**6)
    start = len(cluster.log("connect"))
    for seconds in (2, 6, 20, 60):  # until there is time for a task to start
        attempt(spark, cluster, f"{seconds}s")
        if "Starting task" in cluster.log("connect")[start:]:
            break
    wait_for_cancelling(cluster, start)
    assert not spark.path("silver.slow").exists()


def test_losing_a_worker_and_the_connection_changes_nothing(spark, cluster, tmp_path):
    with tls_proxy(cluster.port, tmp_path) as (port, certificate, hang_up):
        remote = f"sc://127.0.0.1:{port}/;use_ssl=true;token={cluster.token}"
        spark.write("tarn.yaml", {"engine": "spark", "spark": {"remote": remote}})
        with slow_write(spark, cluster, 2000, env={"SSL_CERT_FILE": str(certificate)}) as process:
            assert hang_up() == 1
            cluster.kill("worker2")
            assert process.wait(600) == 0, process.stderr.read()
            assert hang_up() > 1
    assert "Lost executor" in cluster.log("connect")
    assert spark.rows("silver.slow", "id") == [(i,) for i in range(2000)]


def test_only_the_written_combinations_of_partition_values_are_replaced(spark):
    first = "(1, DATE '2024-01-01', 1), (1, NULL, 1), (2, DATE '2024-01-01', 1), (2, NULL, 1)"
    later = "(1, DATE '2024-01-01', 2), (2, NULL, 2)"
    rows = f"SELECT * FROM VALUES ${{when(incremental(), `{later}`, `{first}`)}} AS given (a, b, run)"
    settings = {"incrementalStrategy": "insert_overwrite", "tarn": {"partitionBy": ["a", "b"]}}
    spark.model("t", rows, type="incremental", **settings)
    spark.run()
    spark.model("t", f"{rows} WHERE run > 0", type="incremental", **settings)
    spark.run()
    assert spark.query("SELECT a, b IS NULL, run FROM silver.t ORDER BY ALL") == [
        (1, False, 2),
        (1, True, 1),
        (2, False, 1),
        (2, True, 2),
    ]


def test_losing_the_driver_publishes_nothing(spark, cluster):
    """Ends the cluster, so it comes last."""
    spark.write("tarn.yaml", {"engine": "spark", "spark": {"remote": cluster.remote, "retryFor": "200ms"}})
    with slow_write(spark, cluster, 10**6) as process:
        cluster.kill("connect")
        assert process.wait(120) == 1
        assert "lost the connection to Spark" in process.stderr.read()
    assert not spark.path("silver.slow").exists()
