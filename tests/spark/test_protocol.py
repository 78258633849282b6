"""Servers that are old, restricted or unreliable, played by a stand-in."""

import datetime as dt
import itertools

import pyarrow as pa
import pytest

from support.spark_stand_in import INTERNAL, RESOURCE_EXHAUSTED, UNAVAILABLE, Failure, HttpFailure, StandIn

SERVERLESS = {
    "spark.sql.ansi.enabled",
    "spark.sql.session.timeZone",
    "spark.sql.shuffle.partitions",
    "spark.sql.files.maxPartitionBytes",
}
ROWS = [(1,), (2,), (3,)]


@pytest.fixture
def server(folder):
    folder.model("t", "SELECT x FROM somewhere")
    with StandIn() as server:
        yield server


def run(project, server, status=0, **spark):
    project.write("tarn.yaml", {"engine": "spark", "spark": {"remote": server.remote} | spark})
    return project.tarn("run", status=status).stderr


def after(count, ending=None):
    """Gives so many of the usual replies, and then ends, with an exception if there is one."""

    def answer(usual):
        yield from itertools.islice(usual, count)
        if ending:
            raise ending

    return answer


def lose_the_replies(usual):
    list(usual)
    raise ConnectionError


def test_an_old_version_is_refused_before_anything_runs(folder, server):
    server.version = "3.5.6"
    assert "runs Spark 3.5.6, and tarn needs 4.0 or later" in run(folder, server, 1)
    assert server.calls == ["AnalyzePlan", "ReleaseSession"]


def test_a_job_outlasts_its_connections_and_runs_once(folder, server):
    displaced = Failure(INTERNAL, "[INVALID_CURSOR.DISCONNECTED] The cursor has been disconnected.")
    server.script = {
        "ExecutePlan": [lose_the_replies],
        "ReattachExecute": [
            after(1, ConnectionError),
            after(0, displaced),
            after(1),
            after(0, HttpFailure(504)),
        ],
    }
    assert "lost the connection to Spark" in run(folder, server)
    assert folder.rows("silver.t") == ROWS and server.resumed_after == [b"1"]
    assert server.calls[-8:] == ["ExecutePlan", *["ReattachExecute"] * 5, "ReleaseExecute", "ReleaseSession"]


def test_a_job_that_arrives_twice_is_attached_to(folder, server):
    def as_a_repeat(usual):
        list(usual)
        raise Failure(INTERNAL, "[INVALID_HANDLE.OPERATION_ALREADY_EXISTS] Operation already exists.")

    server.script = {"ExecutePlan": [as_a_repeat]}
    run(folder, server)
    assert folder.rows("silver.t") == ROWS and len(server.jobs) == 1


def test_a_job_that_never_arrived_is_sent_again(folder, server):
    server.script = {"ExecutePlan": [after(0, ConnectionError)]}
    run(folder, server)
    assert folder.rows("silver.t") == ROWS
    assert server.calls[-5:-2] == ["ExecutePlan", "ReattachExecute", "ExecutePlan"]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("[INVALID_HANDLE.OPERATION_NOT_FOUND] Operation not found.", "given up the job"),
        ("[INVALID_HANDLE.SESSION_CHANGED] The driver has restarted.", "lost the session"),
        ("[DIVIDE_BY_ZERO] Division by zero.", "division by zero"),
    ],
)
def test_a_job_that_has_begun_is_never_started_again(folder, server, failure, message):
    server.script = {"ExecutePlan": [after(1)], "ReattachExecute": [after(0, Failure(INTERNAL, failure))]}
    assert message in run(folder, server, 1)
    assert server.calls.count("ExecutePlan") == server.calls.count("ReattachExecute") == 1
    assert not folder.path("silver.t").exists()


def test_a_write_whose_count_a_busy_driver_drops_is_made_again(folder, server):
    def without_the_count(usual):
        return [response for response in usual if 6 not in response]

    server.script = {"ExecutePlan": [without_the_count] * 5}
    assert "did not report its result" in run(folder, server, 1) and len(server.jobs) == 3
    run(folder, server)
    assert folder.rows("silver.t") == ROWS


def test_a_server_that_is_starting_is_given_the_time_that_it_asks_for(folder, server):
    busy, starting = Failure(RESOURCE_EXHAUSTED, "busy", 300_000_000), Failure(UNAVAILABLE, "starting")
    server.script = {"AnalyzePlan": [after(0, busy), after(0, starting)], "Config": [lose_the_replies]}
    run(folder, server)
    assert folder.rows("silver.t") == ROWS and server.times[1] - server.times[0] >= 0.3


@pytest.mark.parametrize(("key", "message"), [("retryFor", "not available"), ("timeout", "Spark's timeout")])
def test_trying_ends(folder, server, key, message):
    server.script = {"AnalyzePlan": [after(0, Failure(UNAVAILABLE, "starting"))] * 99}
    assert message in run(folder, server, 1, **{key: "200ms"})
    assert len(server.calls) < 6


def test_a_server_that_allows_few_settings_is_used_without_the_others(folder, server):
    server.allowed = SERVERLESS
    run(folder, server, shufflePartitions=7)
    assert folder.rows("silver.t") == ROWS
    assert list(server.settings.values()) == ["true", "UTC", "7"]


def test_but_not_where_a_value_could_change(folder, server):
    server.allowed = SERVERLESS
    assert "spark.sql.cbo.enabled is not available" in run(
        folder, server, 1, conf={"spark.sql.cbo.enabled": True}
    )

    server.readable = {"spark.sql.caseSensitive": "true"}
    assert 'does not let tarn set "spark.sql.caseSensitive"' in run(folder, server, 1)
    server.readable = {}

    server.rows = pa.table({"x": [dt.datetime(2024, 1, 2, tzinfo=dt.UTC)]})
    server.write_options = {"use_deprecated_int96_timestamps": True}
    assert 'column "x" as INT96' in run(folder, server, 1)

    julian = {"org.apache.spark.legacyDateTime": ""}
    server.rows = pa.table({"x": [dt.date(1500, 1, 1)]}, metadata=julian)
    assert "Julian calendar" in run(folder, server, 1)
    server.rows = pa.table({"x": [dt.date(1900, 1, 1)]}, metadata=julian)
    run(folder, server)

    folder.model("t", "SELECT x FROM somewhere WHERE s = '${'$'}{env:HOME}'")
    assert "which this server would replace" in run(folder, server, 1)
    assert folder.rows("silver.t") == [(dt.date(1900, 1, 1),)]
