"""Sources, loaded into BigQuery."""

import datetime as dt
import itertools
import random
import shutil
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.bigquery import RefusalError

pytestmark = pytest.mark.service

TABLE = "shop.bronze.orders"


def source(shop, **settings):
    shop.write("sources/orders.yaml", {"from": "data/*"} | settings)


def deliver(shop, name, *ids):
    shop.write(f"data/{name}.csv", "id\n" + "".join(f"{n}\n" for n in ids))


def deliver_parquet(shop, **columns):
    (shop.folder / "data").mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), shop.folder / "data/a.parquet")


def ids(bigquery, table=TABLE):
    return sorted(row[0] for row in bigquery.rows(table))


def last_load(bigquery):
    job, _, data = bigquery.uploads[-1]
    rows = pq.read_table(pa.BufferReader(bytes(data)))
    return job["configuration"]["load"]["writeDisposition"], rows


def test_new_files_are_appended_and_corrected_ones_replace_their_rows(shop, bigquery):
    source(shop, description="As delivered")
    shop.model("copy", 'SELECT * FROM ${ref("orders")}')
    deliver(shop, "a", 1, 2)
    assert shop.run("--dry-run") == {"bronze.orders": "built", "silver.copy": "built"}
    assert not bigquery.uploads
    shop.run()
    assert bigquery.rows("shop.silver.copy") == [(1,), (2,)]
    assert bigquery.warehouse.tables[TABLE]["description"] == "As delivered"
    source(shop, description="Other words")
    assert set(shop.run().values()) == {"unchanged"}

    deliver(shop, "b", 3)
    shop.run()
    assert last_load(bigquery) == ("WRITE_APPEND", pa.table({"id": [3]}))
    deliver(shop, "a", 1, 20)
    shop.run()
    assert ids(bigquery, "shop.silver.copy") == [1, 3, 20]
    shop.write("data/c.csv", "id,note\n4,new\n")
    shop.run()
    assert bigquery.rows(TABLE) == [(1, None), (20, None), (3, None), (4, "new")]

    (shop.folder / "data/b.csv").unlink()
    shop.tarn("forget", "orders", "data/b.csv", "--yes")
    assert ids(bigquery) == [1, 4, 20]
    assert "bronze.orders" in shop.tarn("vacuum", "orders", "--json").stdout
    bigquery.sql(f"DROP TABLE IF EXISTS `{TABLE}`")
    assert "BigQuery does not have the table" in shop.tarn("why", "orders").stdout
    shop.run()
    assert ids(bigquery) == [1, 4, 20]


def test_rows_that_fail_checks_never_go_live(shop, bigquery):
    source(shop, checks=[{"unique": "id"}, {"expect": "id < 10", "onFail": "quarantine", "tolerate": 1}])
    shop.model("copy", 'SELECT * FROM ${ref("orders")}')
    deliver(shop, "a", 1, 50)
    shop.run()
    assert (ids(bigquery), ids(bigquery, f"{TABLE}_quarantine")) == ([1], [50])
    deliver(shop, "b", 1, 2)
    bigquery.uploads.clear()
    assert shop.run(status=1) == {"bronze.orders": "failed", "silver.copy": "blocked"}
    assert not bigquery.uploads
    (shop.folder / "data/b.csv").unlink()
    source(shop, checks=[{"unique": "id"}, {"expect": "id < 100", "onFail": "quarantine"}])
    shop.tarn("release", "orders")
    assert (ids(bigquery), ids(bigquery, f"{TABLE}_quarantine")) == ([1, 50], [])

    deliver(shop, "b", 1, 2)
    shop.run("--warn-only", "-s", "orders")
    assert "--warn-only" in shop.tarn("run", "-s", "copy", status=1).stderr


def test_only_a_table_that_the_source_made_is_written(shop, bigquery):
    def refused(words):
        for flags in [(), ("--full-refresh",), ("--dry-run",)]:
            assert words in shop.tarn("run", *flags, status=1).stderr

    source(shop)
    deliver(shop, "a", 1)
    bigquery.sql(f"CREATE TABLE `{TABLE}` AS SELECT 7 AS id")
    refused("that this source did not make")
    assert ids(bigquery) == [7]
    bigquery.sql(f"DROP TABLE IF EXISTS `{TABLE}`")
    shop.run()
    deliver(shop, "a", 2)
    shutil.rmtree(shop.folder / "lake/_tarn/bigquery_sources")
    refused("the lake no longer has its copy")
    bigquery.sql(f"INSERT INTO `{TABLE}` VALUES (8)")
    refused("something else has added or removed rows")
    bigquery.sql(f"CREATE OR REPLACE TABLE `{TABLE}` AS SELECT 9 AS id")
    refused("that this source did not make")
    assert ids(bigquery) == [9]


def test_another_environment_in_the_same_lake_sends_nothing(shop, bigquery):
    settings = shop.read_settings()
    there = settings | {"vars": {"folder": "data"}, "schemaSuffix": "live"}
    here = {"vars": {"folder": "few"}, "schemaSuffix": "live"}
    shop.write("tarn.yaml", {"dialect": "googlesql", "environments": {"dev": here, "prod": there}})
    shop.write("sources/orders.yaml", {"from": "${var:folder}/*"})
    shop.write(
        "workflow_settings.yaml", (shop.folder / "workflow_settings.yaml").read_text() + "projectSuffix: x\n"
    )
    shop.model("copy", 'SELECT * FROM ${ref("orders")}')
    shop.write("few/sample.csv", "id\n5\n")
    deliver(shop, "a", 1)
    shop.run("--env", "dev")
    shop.run("--env", "prod")
    assert ids(bigquery, "shop_x.bronze_live.orders") == ids(bigquery, "shop_x.silver_live.copy") == [1]


def test_types_arrive_exactly(shop, bigquery):
    moment = dt.datetime(2025, 1, 2, 3, 4, 5, 6)
    values = {
        "small": (pa.int8(), -128, "INTEGER"),
        "large": (pa.int64(), 2**63 - 1, "INTEGER"),
        "real": (pa.float32(), 0.5, "FLOAT"),
        "price": (pa.decimal128(38, 2), Decimal("9" * 29 + ".99"), "NUMERIC"),
        "words": (pa.string(), 'a"\n;é', "STRING"),
        "blob": (pa.binary(), b"\0\xff", "BYTES"),
        "flag": (pa.bool_(), True, "BOOLEAN"),
        "day": (pa.date32(), dt.date(1, 1, 1), "DATE"),
        "clock": (pa.time64("us"), moment.time(), "TIME"),
        "wall": (pa.timestamp("us"), moment, "DATETIME"),
        "instant": (pa.timestamp("us", "UTC"), moment.replace(tzinfo=dt.UTC), "TIMESTAMP"),
        "lines": (
            pa.list_(pa.struct({"n": pa.int32(), "at": pa.date32()})),
            [{"n": 1, "at": None}],
            "RECORD",
        ),
    }
    source(shop, partitionBy="flag")
    deliver_parquet(shop, **{name: pa.array([v[1], None], v[0]) for name, v in values.items()})
    shop.run()
    sent = last_load(bigquery)[1].sort_by("small").to_pylist()
    assert sent == [{name: v[1] for name, v in values.items()}, dict.fromkeys(values)]
    fields = bigquery.warehouse.describe(TABLE)["schema"]["fields"]
    assert [field["type"] for field in fields] == [v[2] for v in values.values()]


def test_what_bigquery_cannot_hold_is_refused_by_name(shop, bigquery):
    cases = {
        "MAP {'a': 1}": "is of type MAP",
        "[[1]]": "is of type INTEGER[][]",
        "0.1::DECIMAL(20, 10)": "is of type DECIMAL(20,10)",
        "'{}'::JSON": "is of type JSON",
        "1e30::DECIMAL(38, 0)": "NUMERIC cannot hold",
        "{'a': [1, NULL]}": "has the value {'a': [1, NULL]}",
        "TIME '24:00:00'": "has the value 24:00:00",
    }
    deliver(shop, "a", 1)
    for number, value in enumerate(cases):
        shop.write(
            f"sources/s{number}.yaml", {"from": "data/*", "select": f"SELECT {value} AS odd FROM input"}
        )
    errors = shop.tarn("run", status=1).stderr
    assert errors.count('column "odd"') == len(cases)
    assert all(words in errors for words in cases.values()), errors
    assert not bigquery.uploads


def test_a_large_file_goes_on_from_where_it_was_cut(shop, bigquery):
    blob = random.Random(1).randbytes(900_000)
    source(shop)
    deliver_parquet(shop, blob=[blob])
    turns = itertools.cycle([False, True, False])

    def lose(request):
        if request.startswith("PUT") and next(turns):
            bigquery.most_taken = 2**40
            raise ConnectionError

    bigquery.most_taken, bigquery.after = 1000, lose
    shop.run()
    assert len(bigquery.uploads) == 1
    assert last_load(bigquery)[1] == pa.table({"blob": [blob]})


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_every_request_leaves_each_row_once(shop, bigquery, moment):
    def kill_at(count):
        was_killed = bigquery.kill_run(shop, count, moment)
        shop.run()
        return was_killed

    source(shop)
    for count in itertools.count(1):
        # All the rows, for a table that is not there or for a corrected file; and then an append.
        if moment == "after":
            bigquery.sql(f"DROP TABLE IF EXISTS `{TABLE}`")
        deliver(shop, "first", -count)
        was_killed = kill_at(count)
        assert ids(bigquery) == [-count, *range(1, count)]
        deliver(shop, count, count)
        was_killed |= kill_at(count)
        assert ids(bigquery) == [-count, *range(1, count + 1)]
        if not was_killed:
            break
    assert count > 5


@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_first_reply_to_every_request_is_lost(shop, bigquery, moment):
    turns = itertools.cycle([ConnectionError(), None, RefusalError(503, "backendError"), None, None])
    if moment == "after":
        turns = itertools.cycle([ConnectionError(), None])

    def lose(request):
        if trouble := next(turns):
            raise trouble

    source(shop)
    setattr(bigquery, moment, lose)
    for number in (1, 2):
        deliver(shop, number, number)
        shop.run()
    assert (ids(bigquery), len(bigquery.jobs)) == ([1, 2], 2)


def test_a_load_that_fails_is_made_up_for(shop, bigquery):
    source(shop)
    deliver(shop, "a", 1)
    shop.run()
    deliver(shop, "b", 2)
    bigquery.stop_at = "LOAD"
    assert "stopped on cue" in shop.tarn("run", status=1).stderr
    deliver(shop, "c", 3)
    bigquery.reason = "backendError"
    bigquery.after = lambda request: request.startswith("PUT") and setattr(bigquery, "stop_at", None)
    shop.run()
    assert ids(bigquery) == [1, 2, 3]


def test_runs_at_the_same_time_load_each_file_once(shop, bigquery):
    source(shop)
    for number in (1, 2, 3):
        deliver(shop, number, number)
        for process in [shop.start("run") for _ in range(3)]:
            _, errors = process.communicate(timeout=120)
            assert process.returncode == 0, errors
        assert ids(bigquery) == list(range(1, number + 1))
