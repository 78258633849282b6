"""Several servers on one lake: one runs the workflows, and the others stand by."""

import signal
import socket
import time
from datetime import UTC, datetime, timedelta

import pytest

from support import Project, s3
from support.server import Server, wait_until


def checkout(folder, lake):
    project = Project(folder / "project")
    environments = {"prod": {}, "other": {"schemaSuffix": "other"}}
    project.write("tarn.yaml", {"lake": str(lake), "defaultEnv": "prod", "environments": environments})
    project.model("seen", "SELECT * FROM tarn.event", type="incremental")
    project.model("endless", "SELECT sum(hash(i) % 7)::BIGINT AS n FROM range(100000000000000) t(i)")
    project.write("workflows/load.yaml", {"on": [{"event": "ping"}], "run": {"actions": "seen"}})
    project.write("workflows/slow.yaml", {"run": {"actions": "endless"}})
    return project


@pytest.fixture
def checkouts(tmp_path):
    return [checkout(tmp_path / name, tmp_path / "lake") for name in "ab"]


def stands_by(server):
    return server.get("/api/status")["standby"]


def events_run(server, count):
    return [run["event"] for run in server.settled("load", count)]


def test_a_second_server_stands_by_and_takes_over_after_a_kill(checkouts):
    with Server(checkouts[0], "--threads", 1) as first, Server(checkouts[1], "--threads", 1) as second:
        assert (stands_by(first), stands_by(second)) == (False, True)
        assert 'another "tarn serve" runs the workflows of this lake' in second.log
        assert "tarn_standby 1\n" in second.request("GET", "/metrics").text
        assert "another" in second.post("/api/workflows/load/run", status=409)["error"]["message"]
        second.post("/api/events/ping?id=1")
        assert events_run(first, 1) == ["1"]
        run = first.post("/api/workflows/slow/run")["run"]
        assert second.runs() == []

        first.kill()
        second.post("/api/events/ping?id=2")
        assert events_run(second, 1) == ["2"]
        assert [taken["run"] for taken in second.runs("slow")] == [run]
    assert checkouts[0].query("SELECT id FROM silver.seen ORDER BY id") == [("1",), ("2",)]


def test_streams_and_listeners_move_with_the_workflows(checkouts):
    with socket.create_server(("127.0.0.1", 0)) as source:
        source.settimeout(60)
        for project in checkouts:
            project.write(
                "sources/lines.yaml", {"from": f"tcp://127.0.0.1:{source.getsockname()[1]}", "format": "text"}
            )
            arrivals = {"files": "in/*", "settle": "100ms"}
            project.write("workflows/load.yaml", {"on": [arrivals], "run": {"actions": "seen"}})
        with Server(checkouts[0]) as first, Server(checkouts[1]) as second, source.accept()[0]:
            assert second.get("/api/status")["streams"] == []
            first.stop()
            with source.accept()[0]:
                checkouts[1].write("in/a.csv", "id\n")
                assert [run["trigger"] for run in second.settled("load", 1)] == ["files:in/*"]


def test_a_paused_server_is_in_no_one_s_way(checkouts):
    with Server(checkouts[0], "--paused") as viewer:
        with Server(checkouts[1]) as worker:
            assert not stands_by(worker)
            viewer.post("/api/workflows/load/run", status=409)
        assert viewer.finished(viewer.post("/api/workflows/load/run")["run"])["status"] == "succeeded"


def test_each_environment_has_its_own_server(checkouts):
    with Server(checkouts[0]) as first, Server(checkouts[1], "--env", "other") as second:
        assert (stands_by(first), stands_by(second)) == (False, False)


@pytest.mark.service
def test_on_s3_a_claim_lapses_or_is_handed_over(tmp_path):
    with s3.minio(tmp_path / "minio") as port:
        bucket = s3.Bucket(port)

        def server(name):
            project = checkout(tmp_path / name, f"{bucket.url}/lake")
            return Server(project, "--threads", 1, env=bucket.env(), clock="2031-01-01T00:00Z")

        with server("a") as first, server("b") as second:
            assert (stands_by(first), stands_by(second)) == (False, True)
            second.post("/api/events/ping?id=1")
            assert events_run(first, 1) == ["1"]
            run = first.post("/api/workflows/slow/run")["run"]
            wait_until(first.children)

            first.process.send_signal(signal.SIGSTOP)
            start, base = time.monotonic(), datetime(2031, 1, 1, 0, 1, tzinfo=UTC)

            def has_taken_over():
                """Its clock runs twenty times as fast meanwhile."""
                second.set_clock((base + timedelta(seconds=20 * (time.monotonic() - start))).isoformat())
                return not stands_by(second)

            wait_until(has_taken_over)
            first.set_clock("2031-01-01T00:02Z")
            first.process.send_signal(signal.SIGCONT)
            wait_until(lambda: stands_by(first) and not first.children())
            assert first.finished(run)["status"] == "interrupted"
            first.post("/api/events/ping?id=2")
            assert events_run(second, 1) == ["2"]
            assert [taken["run"] for taken in second.runs("slow")] == [run]

            second.stop()
            wait_until(lambda: not stands_by(first), 30)
            first.post("/api/events/ping?id=3")
            assert events_run(first, 2) == ["1", "3"]
        assert bucket.delta("lake/silver/seen").to_pyarrow_table().num_rows == 3
