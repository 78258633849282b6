"""What tarn adds to Dataform on BigQuery: skipping, checks, and runs that are killed or stopped."""

import itertools
import json
import signal
import time

import pytest

from support.bigquery import RefusalError

pytestmark = pytest.mark.service

BATCH = "SELECT * FROM `shop.raw.batch`"
LOG = "shop.silver.log"


def deliver(bigquery, *ids):
    bigquery.sql(f"CREATE OR REPLACE TABLE `shop.raw.batch` AS SELECT id FROM UNNEST({list(ids)}) AS id")


def ids(bigquery, table=LOG):
    return sorted(row[0] for row in bigquery.rows(table))


def built(shop, *args):
    return {name.partition(".")[2] for name, status in shop.run(*args).items() if status == "built"}


def test_only_what_changed_runs(shop, bigquery):
    bigquery.sql(f"CREATE VIEW `shop.raw.seen` AS {BATCH}")
    shop.model("copy", "SELECT * FROM `shop.raw.seen`")
    shop.model("log", 'SELECT * FROM ${ref("copy")}', type="incremental")
    shop.model("alone", "SELECT '${engine()}' AS a")
    shop.model("clock", "SELECT CURRENT_DATE() AS a")
    assert built(shop) == {"copy", "log", "alone", "clock"}
    assert bigquery.rows("shop.silver.alone") == [("bigquery",)]
    deliver(bigquery, 2)
    assert "shop.raw.batch changed" in shop.tarn("why", "copy").stdout
    assert built(shop) == {"copy", "log", "clock"}

    shop.model("copy", "SELECT * FROM `shop.raw.seen`", description="new words")
    bigquery.sql("DELETE FROM `shop.silver.alone` WHERE TRUE")
    assert built(shop) == {"alone", "clock"}
    assert bigquery.warehouse.tables["shop.silver.copy"]["description"] == "new words"
    assert ids(bigquery) == [1, 2]

    bigquery.warehouse.tables["shop.raw.batch"]["streamingBuffer"] = {}
    shop.model("alone", "SELECT 1 AS a", type="view")
    assert built(shop, "--full-refresh", "-s", "log") == {"log"}
    assert ids(bigquery) == [2]
    assert built(shop, "--exclude", "log") == {"copy", "alone", "clock"}


def test_gathered_rows_are_not_given_up(shop, bigquery):
    bigquery.sql(f"CREATE TABLE `{LOG}` AS SELECT 0 AS id")
    shop.model("log", BATCH, type="view")
    assert "drop the table in BigQuery" in shop.tarn("run", status=1).stderr
    shop.model("log", BATCH, type="incremental", protected=True)
    shop.run("--full-refresh")
    shop.model("log", BATCH)
    assert "earlier runs have gathered" in shop.tarn("run", status=1).stderr
    assert ids(bigquery) == [0, 1]


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_bad_rows_never_go_live(shop, bigquery, kind):
    checks = [{"expect": "id < 5", "onFail": "warn"}, {"rowCount": {"max": 4}}, "notEmpty"]
    checks += [
        {"accepted": {"column": "id", "values": [1, 2, 7, "it's"]}},
        {"sql": "SELECT 1 FROM this WHERE id = 0"},
    ]
    clear = "pre_operations { ${when(incremental(), `DELETE FROM ${self()} WHERE TRUE`)} }\n"
    shop.model("log", clear + BATCH, type=kind, assertions={"uniqueKey": ["id"]}, tarn={"checks": checks})
    shop.model("after", 'SELECT * FROM ${ref("log")}')
    shop.run()
    for bad, finding in [((2, 2, 7), "2 of 3 rows fail"), ((0, 1, 3, 4, 7), "the table has 5 rows")]:
        deliver(bigquery, *bad)
        errors = shop.tarn("run", status=1).stderr
        assert finding in errors
        assert "nothing was published" in errors
        assert ids(bigquery) == [1]
    shop.run("--warn-only", "-s", "log")
    assert len(ids(bigquery)) == 5
    assert "--warn-only" in shop.tarn("run", "-s", "after", status=1).stderr
    deliver(bigquery, 2, 7)
    assert "1 of 2 rows fails" in shop.tarn("run").stderr
    assert ids(bigquery, "shop.silver.after") == [2, 7]


def test_checks_see_every_partition_of_a_table_that_requires_a_filter(shop, bigquery):
    def write(**assertions):
        query = "SELECT id, IF(id = 1, NULL, DATE '2025-01-01') AS day FROM `shop.raw.batch`"
        layout = {"partitionBy": "day", "requirePartitionFilter": True}
        shop.model("log", query, type="incremental", bigquery=layout, assertions=assertions)

    write(uniqueKey=["id"])
    shop.run()
    deliver(bigquery, 2)
    shop.run()
    assert "without a filter" in bigquery.warehouse.run(f"SELECT * FROM `{LOG}`")[1]
    write(nonNull=["day"])
    assert "1 of 2 rows fails" in shop.tarn("run", status=1).stderr
    write(uniqueKey=["id"])
    deliver(bigquery, 1, 2)
    assert "4 of 4 rows fail" in shop.tarn("run", status=1).stderr
    assert ids(bigquery) == [1, 2]


def test_an_assertion_fails_until_it_is_mended(shop, bigquery):
    shop.model("small", f"{BATCH} WHERE id = 1", type="assertion")
    for _ in range(2):
        assert "the query gives 1 row" in shop.tarn("run", status=1).stderr
    deliver(bigquery, 2)
    assert built(shop) == {"small"}


def test_a_view_that_fails_its_checks_holds_back_its_readers(shop, bigquery):
    shop.model("seen", BATCH, type="view", assertions={"rowConditions": ["id < 5"]})
    shop.model("log", 'SELECT * FROM ${ref("seen")}')
    shop.run()
    deliver(bigquery, 7)
    assert shop.run(status=1) == {"silver.seen": "failed", "silver.log": "blocked"}
    assert "has failed its checks" in shop.tarn("run", "-s", "log", status=1).stderr
    assert ids(bigquery) == [1]
    deliver(bigquery, 2)
    assert built(shop) == {"seen", "log"}


def test_on_schema_change(shop, bigquery):
    def run(rule, columns, status):
        shop.model("log", f"SELECT {columns}", type="incremental", onSchemaChange=rule, uniqueKey=["id"])
        return shop.tarn("run", status=status).stderr

    run("FAIL", "1 AS id, 'a' AS old", 0)
    assert 'new column "s"' in run("FAIL", "2 AS id, 'a' AS old, 1 AS s", 1)
    assert 'no longer has column "old"' in run("EXTEND", "2 AS id", 1)
    assert "uniqueKey" in run("SYNCHRONIZE", "'a' AS old", 1)
    run("EXTEND", "2 AS id, 'b' AS old, STRUCT([1.5] AS x) AS s", 0)
    run("SYNCHRONIZE", "3 AS id, STRUCT([2.5] AS x) AS s", 0)
    assert bigquery.rows(LOG) == [(1, None), (2, {"x": [1.5]}), (3, {"x": [2.5]})]


def test_failed_post_operations_do_not_repeat_the_rows(shop, bigquery):
    post = "post_operations { INSERT INTO `shop.raw.marks` VALUES (mark) }"
    bigquery.sql("CREATE TABLE `shop.raw.marks` AS SELECT 0 AS id")
    shop.model("log", f"pre_operations {{ DECLARE mark DEFAULT 9 }}\n{BATCH}\n{post}", type="incremental")
    shop.run()
    deliver(bigquery, 2)
    bigquery.stop_at = "marks"
    for _ in range(2):
        assert "stopped on cue" in shop.tarn("run", status=1).stderr
    bigquery.stop_at = None
    shop.run()
    assert built(shop) == set()
    assert (ids(bigquery), ids(bigquery, "shop.raw.marks")) == ([1, 2], [0, 9, 9])


def append_in_two_ways(shop, bigquery):
    """An incremental and an operation, each of which would add a batch again if it ran again."""
    bigquery.sql("CREATE TABLE `shop.raw.both` AS SELECT 0 AS id")
    shop.model("log", BATCH, type="incremental", description="d", assertions={"nonNull": ["id"]})
    add = "INSERT INTO `shop.raw.both` SELECT {}id FROM `shop.raw.batch`"
    shop.model("both", f"{add.format('')}\n---\n{add.format('-')}", type="operations", dependencies=["log"])
    shop.run()


def assert_each_once(bigquery, last):
    assert ids(bigquery) == list(range(1, last + 1))
    assert ids(bigquery, "shop.raw.both") == list(range(-last, last + 1))


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_at_every_request_leaves_each_row_once(shop, bigquery, moment):
    append_in_two_ways(shop, bigquery)
    for count in itertools.count(1):
        deliver(bigquery, count + 1)
        was_killed = bigquery.kill_run(shop, count, moment)
        shop.run()
        assert_each_once(bigquery, count + 1)
        if not was_killed:
            break
    assert count > 15


@pytest.mark.parametrize(
    "trouble", [ConnectionError(), RefusalError(403, "rateLimitExceeded")], ids=["lost", "limit"]
)
def test_the_first_reply_to_every_request_is_lost(shop, bigquery, trouble):
    append_in_two_ways(shop, bigquery)
    turns = itertools.cycle([True, False])

    def lose(request):
        if next(turns):
            raise trouble

    bigquery.after = lose
    deliver(bigquery, 2)
    assert built(shop) == {"log", "both"}
    assert_each_once(bigquery, 2)


def test_runs_at_the_same_time_add_each_row_once(shop, bigquery):
    append_in_two_ways(shop, bigquery)
    for batch in (2, 3):
        deliver(bigquery, batch)
        for process in [shop.start("run") for _ in range(3)]:
            _, errors = process.communicate(timeout=120)
            assert process.returncode == 0, errors
        assert_each_once(bigquery, batch)


def test_ctrl_c_cancels_the_job(shop, bigquery):
    append_in_two_ways(shop, bigquery)
    deliver(bigquery, 2)
    bigquery.stop_at, bigquery.reason = "^COMMIT", None
    bigquery.requests.clear()
    with shop.start("run") as process:
        while process.poll() is None and not any("/jobs/tarn_" in request for request in bigquery.requests):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "Stopped silver.log" in process.communicate(timeout=120)[1]
    assert {job["status"]["state"] for job in bigquery.jobs.values()} == {"DONE"}
    assert_each_once(bigquery, 1)
    bigquery.stop_at = None
    shop.run()
    assert_each_once(bigquery, 2)


def test_a_job_that_fails_for_a_passing_reason_is_run_again(shop, bigquery):
    shop.model("log", BATCH)
    bigquery.stop_at, bigquery.reason = "CREATE", "backendError"
    bigquery.after = lambda request: request.endswith("/jobs") and setattr(bigquery, "stop_at", None)
    shop.run()
    assert (len(bigquery.jobs), ids(bigquery)) == (2, [1])


def test_a_job_that_was_refused_does_not_stand_in_the_way(shop, bigquery):
    bigquery.warehouse.datasets.add("shop.silver")
    shop.model("log", BATCH)
    shop.configure(location="mars")
    assert "no such location" in shop.tarn("run", status=1).stderr
    shop.configure()
    assert built(shop) == {"log"}


def test_bytes_are_estimated_capped_and_reported(shop, bigquery):
    def notes(*args):
        return json.loads(shop.tarn("run", "--json", *args).stdout)["actions"][0]["notes"]

    shop.model("log", BATCH)
    shop.configure(maximumBytesBilled="1MB")
    assert notes("--dry-run") == ["BigQuery would read 10.0 MB, which is over maximumBytesBilled"]
    assert not bigquery.jobs
    assert "exceeded limit for bytes billed" in shop.tarn("run", status=1).stderr
    shop.configure(maximumBytesBilled="2TB")
    assert notes() == ["BigQuery billed 10.0 MB"]
    deliver(bigquery, 2)
    shop.model("after", 'SELECT * FROM ${ref("log")}')
    done = shop.tarn("run", "--json")
    assert "Billed 20.0 MB on BigQuery" in done.stderr
    assert json.loads(done.stdout)["bytes_billed"] == 20_000_000
    assert json.loads(shop.tarn("run", "--json").stdout)["bytes_billed"] == 0
    assert "Would read 20.0 MB on BigQuery" in shop.tarn("run", "--dry-run", "--full-refresh").stderr
