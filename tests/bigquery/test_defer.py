"""An environment on this machine that defers to one on BigQuery."""

import json

import pytest

pytestmark = pytest.mark.service


@pytest.fixture
def dev(shop):
    """`defer` writes its settings again, with these for the two environments."""
    prod = shop.read_settings()

    def defer(there=None, **here):
        environments = {"dev": {"defer": "prod"} | here, "prod": prod | (there or {})}
        shop.write("tarn.yaml", {"dialect": "googlesql", "defaultEnv": "dev", "environments": environments})

    shop.defer = defer
    defer()
    return shop


def test_a_declared_table_is_fetched_once_and_for_nothing(dev, bigquery):
    def fill(first):
        numbers = f"SELECT id FROM UNNEST(GENERATE_ARRAY({first}, {first + 8})) AS id"
        bigquery.sql(f"CREATE OR REPLACE TABLE `acme-data.Sales.orders` AS {numbers}")

    fill(1)
    dev.defer(bigquery={"sampleRows": 5})
    dev.write("definitions/orders.js", 'declare({database: "acme-data", schema: "Sales", name: "orders"});')
    for name in "ab":
        dev.model(name, 'SELECT SUM(id) AS total FROM ${ref("orders")}')
    assert "acme-data.Sales.orders would be fetched" in dev.tarn("run", "--dry-run").stderr
    assert not bigquery.requests
    assert dev.tarn("run").stderr.count("fetched 5 rows of acme-data.Sales.orders") == 1
    assert dev.rows("silver.a") == dev.rows("silver.b") == [(15,)]
    assert {request.split()[0] for request in bigquery.requests} == {"GET"}

    fill(11)
    bigquery.requests.clear()
    assert set(dev.run().values()) == {"unchanged"}
    assert dev.query("SELECT COUNT(*) FROM `acme-data.Sales.orders`", "--dialect", "googlesql") == [(5,)]
    assert not bigquery.requests
    assert set(dev.run("--refetch").values()) == {"built"}
    assert dev.rows("silver.a") == dev.rows("silver.b") == [(65,)]
    assert "defers to one on BigQuery" in dev.tarn("run", "--refetch", "--env", "prod", status=2).stderr


def test_what_is_not_built_here_comes_from_there(dev, bigquery):
    dev.defer({"schemaSuffix": "live"}, schemaSuffix="mine")
    dev.write("data/a.csv", "id\n7\n")
    dev.write("sources/extra.yaml", {"from": "data/a.csv"})
    dev.model("copy", "SELECT * FROM `shop.raw.batch`")
    dev.model("seen", "SELECT id + 1 AS id FROM `shop.raw.batch`", type="view")
    dev.model("last", " UNION ALL ".join(f'SELECT * FROM ${{ref("{n}")}}' for n in ["copy", "seen", "extra"]))
    dev.run("--env", "prod")
    report = json.loads(dev.tarn("run", "-s", "last", "--json").stdout)
    assert dev.rows("silver_mine.last") == [(1,), (2,), (7,)]
    # Only a view has to be queried, and that is capped.
    assert report["bytes_billed"] == 10_000_000
    assert [*bigquery.jobs.values()][-1]["configuration"]["query"]["maximumBytesBilled"] == "10000000000"

    dev.model("copy", "SELECT id * 10 AS id FROM `shop.raw.batch`")
    dev.run("-s", "copy+")
    assert dev.rows("silver_mine.last") == [(2,), (7,), (10,)]
    assert bigquery.rows("shop.silver_live.copy") == [(1,)]


def test_a_sample_has_the_types_and_values_of_the_table(dev, bigquery):
    # As the API writes each, and as GoogleSQL does.
    values = [
        ("INTEGER", "-9223372036854775807", "-9223372036854775807"),
        ("FLOAT", "1.0E-7", "1e-7"),
        ("FLOAT", "-Infinity", "CAST('-inf' AS FLOAT64)"),
        ("FLOAT", "NaN", "CAST('nan' AS FLOAT64)"),
        ("NUMERIC", "9" * 29 + ".000000001", f"NUMERIC '{'9' * 29}.000000001'"),
        ("BOOLEAN", "false", "FALSE"),
        ("STRING", "null", "'null'"),
        ("BYTES", "AP8=", r"b'\x00\xff'"),
        ("DATE", "0001-01-01", "DATE '0001-01-01'"),
        ("TIME", "03:04:05.000006", "TIME '03:04:05.000006'"),
        ("DATETIME", "9999-12-31T23:59:59.999999", "DATETIME '9999-12-31 23:59:59.999999'"),
        ("TIMESTAMP", "-62135596799999999", "TIMESTAMP '0001-01-01 00:00:00.000001+00'"),
        ("INTERVAL", "-1-2 3 -87839999:5:6.789", "INTERVAL '-1-2 3 -87839999:5:6.789' YEAR TO SECOND"),
        ("JSON", '{"a":[1,"b"]}', """JSON '{"a":[1,"b"]}'"""),
    ]
    fields = [{"name": f"c{i}", "type": value[0]} for i, value in enumerate(values)]
    cells = [{"v": value[1]} for value in values]
    nested = {"name": "nested", "type": "RECORD", "mode": "REPEATED", "fields": fields}
    bigquery.warehouse.tables["shop.raw.kinds"] = {
        "type": "TABLE",
        "schema": {"fields": [*fields, nested, {"name": "place", "type": "GEOGRAPHY"}]},
        "cells": [{"f": [*cells, {"v": [{"v": {"f": cells}}]}, {"v": "POINT(1 2)"}]}],
    }
    columns = ", ".join(f"{value[2]} AS c{i}" for i, value in enumerate(values))
    show = "SELECT TYPEOF(t) AS kinds, TO_JSON_STRING(t) AS shown FROM {} AS t"
    dev.model("got", show.format("`shop.raw.kinds`"))
    dev.model("wanted", show.format(f"(SELECT {columns}, [STRUCT({columns})] AS nested)"))
    assert 'column "place" of shop.raw.kinds is left out' in dev.tarn("run").stderr
    assert dev.rows("silver.got") == dev.rows("silver.wanted")


def test_a_wildcard_table_is_sampled_by_its_last_shards(dev, bigquery):
    for name in ["events_3", "events_1", "other", "events_4", "events_2"]:
        bigquery.sql(f"CREATE TABLE `acme-data.web.{name}` AS SELECT 1 AS id")
    dev.model("a", "SELECT _TABLE_SUFFIX AS shard FROM `acme-data.web.events_*`")
    dev.run()
    assert dev.rows("silver.a") == [("2",), ("3",), ("4",)]
    bigquery.sql("CREATE TABLE `acme-data.web.events_5` AS SELECT 1 AS id")
    bigquery.requests.clear()
    dev.run()
    assert not bigquery.requests
    dev.run("--refetch")
    assert dev.rows("silver.a") == [("2",), ("3",), ("4",), ("5",)]
    assert "GET /projects/acme-data/datasets/web/tables/events_2/data" in bigquery.requests


def test_empty_and_missing_tables(dev, bigquery):
    bigquery.sql("DELETE FROM `shop.raw.batch` WHERE TRUE")
    dev.model("a", "SELECT COUNT(id) AS n FROM `shop.raw.batch`")
    dev.model("b", "SELECT * FROM `shop.raw.absent`")
    assert dev.run(status=1) == {"silver.a": "built", "silver.b": "failed"}
    assert dev.rows("silver.a") == [(0,)]
