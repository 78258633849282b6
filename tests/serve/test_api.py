"""The HTTP API: who may ask, runs, logs and metrics."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from support import ROOT, WINDOWS, Project
from support.server import Server, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("api") / "work")
    project.write("tarn.yaml", "")
    project.write("orders.csv", "id,amount\n1,5\n2,-3\n")
    positive = {"name": 'is "positive"\\', "expect": "amount > 0", "onFail": "warn"}
    project.write("sources/orders.yaml", {"from": "orders.csv", "checks": [positive], "tags": ["good"]})
    project.model("total", 'SELECT sum(amount) AS total FROM ${ref("orders")}', tags=["good"])
    project.model("broken", 'SELECT nope FROM ${ref("orders")}')
    project.write(
        "workflows/load.yaml", {"on": [{"event": "ping"}, {"cron": "0 0 29 2 *"}], "run": {"tags": "good"}}
    )
    with Server(project) as running:
        running.first = running.finished(running.post("/api/runs")["run"])
        running.finished(running.post("/api/workflows/load/run")["run"])
        yield running


def test_only_health_is_open(server):
    assert server.request("GET", "/healthz", headers={"Authorization": None}).text == "ok\n"
    for token in [
        None,
        "Bearer ",
        "Bearer x",
        f"Bearer {server.token}x",
        f"Bearer {server.token * 2}",
        server.token,
    ]:
        for method, path in [("GET", "/metrics"), ("GET", "/api/runs"), ("POST", "/api/events/ping")]:
            assert server.request(method, path, headers={"Authorization": token}).status == 401
    assert server.get("/api/events") == {"events": []}


def test_metrics_answer_under_any_name_to_the_token(server):
    host = {"Host": "tarn.example.test:8080"}
    assert "tarn_project_loaded 1" in server.request("GET", "/metrics", headers=host).text
    assert server.request("GET", "/metrics", headers=host | {"Authorization": "Bearer no"}).status == 401


def test_other_sites_are_refused(server):
    def status(**headers):
        return server.request("GET", "/api/status", headers=headers).status

    assert status(Host="localhost:9", Origin="http://localhost:9") == status(Origin=server.url) == 200
    assert status(Host="example.test") == status(Host="localhost.example.test") == 403
    assert (
        status(Origin="http://example.test")
        == status(Origin="null")
        == status(Origin="http://127.0.0.1:1")
        == 403
    )


def test_every_answer_has_the_safety_headers(server):
    for path, token in [("/healthz", None), ("/api/runs", None), ("/api/runs", f"Bearer {server.token}")]:
        headers = server.request("GET", path, headers={"Authorization": token}).headers
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert "default-src 'none'" in headers["Content-Security-Policy"]


def test_large_bodies_are_refused(server):
    assert server.request("POST", "/api/runs", headers={"Content-Length": str(1 << 30)}).status == 413
    assert server.request("POST", "/api/runs", iter([b" " * 65536] * 17)).status == 413
    assert server.request("POST", "/api/events/ping", b"x" * 65537).status == 413


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/api/runs", b"{", 400, "not valid JSON"),
        ("POST", "/api/runs", {"tag": ["good"]}, 400, 'no setting "tag"'),
        ("POST", "/api/runs", {"tags": "good"}, 400, "list of names"),
        ("POST", "/api/runs", {"actions": ["totl"]}, 400, "totl"),
        ("POST", "/api/events/pnig", None, 404, '"ping"'),
        ("POST", "/api/events/ping", b"\xff", 400, "not UTF-8"),
        ("POST", "/api/workflows/lod/run", None, 404, '"load"'),
        ("POST", "/api/workflows/load/cancel", None, 409, "not under way"),
        ("GET", "/api/runs?limit=-1", None, 400, "whole number"),
        ("GET", "/api/runs/..%2F..%2Fx/log", None, 404, "no run"),
        ("DELETE", "/api/runs", None, 405, "GET, POST"),
    ],
)
def test_bad_requests_are_explained(server, method, path, body, status, words):
    reply = server.request(method, path, body)
    error = reply.json()["error"]
    assert (reply.status, words in error["message"] + error["hint"]) == (status, True), error


def test_a_run_has_steps_checks_and_logs(server):
    run = server.first
    steps = {step["name"]: step for step in run["actions"]}
    assert (run["status"], run["trigger"], run["built"], run["failed"], run["steps"]) == (
        "failed",
        "api",
        2,
        1,
        3,
    )
    assert run["message"].startswith("silver.broken: definitions/broken.sqlx:2")
    assert steps["silver.broken"]["error"]["line"] == 2
    [check] = steps["bronze.orders"]["checks"]
    assert (check["status"], check["failing_rows"], check["sample"][0]["amount"]) == ("warned", 1, -3)
    assert server.get("/api/checks?table=bronze.orders")["checks"] == [check]

    log = server.get(f"/api/runs/{run['run']}/log")
    assert "Built silver.total" in log["text"]
    assert server.get(f"/api/runs/{run['run']}/log?offset={log['offset']}")["text"] == ""
    assert "nope" in server.get(f"/api/runs/{run['run']}/log?action=silver.broken")["text"]
    server.get(f"/api/runs/{run['run']}/log?action=../../../tarn.yaml", status=404)


def test_the_graph_has_each_last_state(server):
    graph = {a["name"]: (a["deps"], a["last"]["status"]) for a in server.get("/api/graph")["actions"]}
    assert graph == {
        "bronze.orders": ([], "unchanged"),
        "silver.total": (["bronze.orders"], "unchanged"),
        "silver.broken": (["bronze.orders"], "failed"),
    }


def test_metrics(server):
    lines = server.request("GET", "/metrics").text.splitlines()
    assert 'tarn_runs{workflow="load",status="succeeded"} 1' in lines
    assert 'tarn_action_failed{action="silver.broken"} 1' in lines
    assert r'tarn_check_failing_rows{table="bronze.orders",check="is \"positive\"\\"} 1' in lines


def test_metrics_read_only_the_last_result_of_each_check(project):
    project.model("t", "SELECT 1 AS x", tarn={"checks": [{"name": "positive", "expect": "x > 0"}]})
    project.model("none", "SELECT 1 AS x WHERE false", type="assertion")
    project.run()
    with contextlib.closing(sqlite3.connect(project.folder / ".tarn/history.db")) as history, history:
        for run, env in [(f"2020{number:04}", None) for number in range(200)] + [("2999", "other")]:
            history.execute("INSERT INTO runs (run, status, env) VALUES (?, 'failed', ?)", (run, env))
            history.executemany(
                'INSERT INTO checks (run, "table", name, status, finding) VALUES (?, ?, ?, ?, ?)',
                [(run, "silver.t", name, "failed", "x" * 1000) for name in ["positive"] + ["gone"] * 30],
            )

    def bytes_read():
        return int(Path(f"/proc/{server.process.pid}/io").read_text().split()[1])

    with Server(project) as server:
        before = bytes_read()
        lines = server.request("GET", "/metrics").text.splitlines()
        assert bytes_read() - before < (project.folder / ".tarn/history.db").stat().st_size / 10
    failed = [line for line in lines if line.startswith("tarn_check_failed")]
    assert [(line.split('"')[1], line[-1]) for line in failed] == [("silver.none", "0"), ("silver.t", "0")]


@pytest.fixture
def promtool(tmp_path):
    """Debian's package is unpacked and not installed, since installing it starts a server."""
    unpacked = ROOT / ".deps/promtool/usr/bin/promtool"
    if shutil.which("promtool") or unpacked.exists():
        return shutil.which("promtool") or unpacked
    if (
        not shutil.which("apt-get")
        or subprocess.run(["apt-get", "download", "prometheus"], cwd=tmp_path).returncode
    ):
        pytest.skip("promtool is not installed, and apt-get could not download it")
    subprocess.run(["dpkg", "-x", *tmp_path.glob("*.deb"), ROOT / ".deps/promtool"], check=True)
    return unpacked


@pytest.mark.service
def test_promtool_accepts_the_metrics(server, promtool):
    subprocess.run(
        [promtool, "check", "metrics"], input=server.request("GET", "/metrics").text, text=True, check=True
    )


def test_one_server_to_a_project(server):
    assert 'another "tarn serve"' in server.project.tarn("serve", "--port", 0, status=2).stderr


def test_runs_queue_and_can_be_cancelled_killed_and_retried(slow):
    def is_building(run):
        return [step["status"] for step in server.get(f"/api/runs/{run}")["actions"]] == ["running"]

    with Server(slow, "--jobs", 1, "--threads", 1) as server:
        first, second = server.post("/api/runs")["run"], server.post("/api/runs")["run"]
        wait_until(lambda: is_building(first))
        assert server.get(f"/api/runs/{second}")["status"] == "queued"
        server.post(f"/api/runs/{second}/cancel")
        server.post(f"/api/runs/{first}/cancel")
        assert server.finished(first)["status"] == server.finished(second)["status"] == "cancelled"
        server.post(f"/api/runs/{first}/cancel", status=409)
        assert [step["status"] for step in server.finished(first)["actions"]] == ["cancelled"]

        if WINDOWS:
            return  # Wine reports a process that this system has killed as a success
        again = server.post(f"/api/runs/{first}/retry")["run"]
        wait_until(lambda: is_building(again))
        [child] = server.children()
        os.kill(child, signal.SIGKILL)
        crashed = server.finished(again)
        assert (crashed["status"], crashed["message"]) == ("failed", "its process was ended by signal 9")
        assert crashed["actions"][0]["status"] == "failed"


@pytest.mark.parametrize("route", ["workflows/w", "runs/{run}"])
def test_a_cancelled_run_stays_so_after_a_kill(slow, route):
    slow.write("workflows/w.yaml", {"on": [{"event": "go"}]})
    with Server(slow, "--threads", 1) as server:
        run = server.post("/api/workflows/w/run")["run"]
        wait_until(lambda: server.get(f"/api/runs/{run}")["actions"])
        [child] = server.children()
        os.kill(child, signal.SIGSTOP)  # so that it cannot end before the server does
        server.post(f"/api/{route.format(run=run)}/cancel")
        server.kill()
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
    with Server(slow, "--threads", 1) as server:
        wait_until(lambda: server.workflow("w")["status"] == "idle")


def test_a_token_from_the_environment_is_not_printed(project):
    token = "a-token-of-some-length"
    with Server(project, "--behind-proxy", "https://tarn.example.test", env={"TARN_TOKEN": token}) as server:
        proxied = {"Host": "tarn.example.test", "Origin": "https://tarn.example.test"}
        assert server.request("GET", "/api/status", headers=proxied).status == 200
    assert token not in server.page + server.log
    assert "shorter than 16" in project.tarn("serve", "--port", 0, env={"TARN_TOKEN": ""}, status=2).stderr


def test_the_proxy_must_provide_tls(project):
    assert (
        "takes https://" in project.tarn("serve", "--port", 0, "--behind-proxy", "http://x", status=2).stderr
    )
    assert "not an IP address" in project.tarn("serve", "--port", 0, "--address", "x", status=2).stderr


# These are reserved for documentation, so no machine has them and nothing can be bound.
@pytest.mark.parametrize("address", ["192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1"])
def test_another_address_is_refused_without_a_proxy(recording, address):
    done = recording.tarn("serve", "--port", 0, "--address", address, status=2)
    assert f'cannot serve address "{address}" without TLS' in done.stderr and "--behind-proxy" in done.stderr
    assert done.stdout == "" and "Serving" not in done.stderr
    assert not (recording.folder / "lake").exists()
