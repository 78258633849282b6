"""Pub/Sub, against a stand-in on loopback, and against Google's emulator where it is installed."""

import base64
import json
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from support import shell
from support.server import Server, StandIn, wait_until

SUBSCRIPTION = "projects/p/subscriptions/crawl"


def encoded(data):
    return base64.b64encode(data).decode()


def test_messages_are_stored_before_they_are_acknowledged(recording):
    messages = {
        "1": {"data": encoded("é?>~".encode()), "attributes": {"eventType": "OBJECT_DELETE"}},
        "2": {"attributes": {"month": "03"}},
        "3": {"data": encoded(b"\xff")},
    }
    tokens, stored_when_acknowledged = [], []

    def answer(path, headers, body):
        tokens.append(headers["Authorization"])
        if len(tokens) == 1:
            return 401, {"error": {"message": "the token has expired"}}
        if path == f"/v1/{SUBSCRIPTION}:pull":
            received = [
                {"ackId": key, "message": {"messageId": key} | value} for key, value in messages.items()
            ]
            return 200, {"receivedMessages": received}
        stored_when_acknowledged.append(
            len({p.name for p in recording.folder.glob("lake/_tarn/**/[ir]*/*.json")})
        )
        if len(stored_when_acknowledged) == 1:
            return 503, {}  # so they are delivered again
        for key in body["ackIds"]:
            del messages[key]
        return 200, {}

    recording.model(
        "marks", "SELECT e.id, a.* FROM tarn.event e, tarn.event_attributes a", type="incremental"
    )
    *_, command = shell(
        "echo x >> calls; echo token-$(wc -l < calls)",
        "if exist calls (echo token-2) else (echo x> calls& echo token-1)",
    )
    recording.write("workflows/load.yaml", {"on": [{"pubsub": SUBSCRIPTION, "tokenCommand": command}]})
    with StandIn(answer) as service, Server(recording, env={"PUBSUB_EMULATOR_HOST": service.host}) as server:
        wait_until(lambda: list(messages) == ["3"])
        assert len(server.settled("load", 2)) == 2
        assert "left in the subscription" in wait_until(
            lambda: server.workflow("load")["triggers"][0]["problem"]
        )
    assert tokens[:3] == ["Bearer token-1", "Bearer token-2", "Bearer token-2"]
    assert stored_when_acknowledged[-1] == 2 and stored_when_acknowledged[0] >= 1
    assert "the token has expired" in server.log and "token-" not in server.log
    assert recording.rows("silver.seen", "id", "payload") == [("1", "é?>~"), ("2", '{"month":"03"}')]
    assert recording.rows("silver.marks") == [("1", "eventType", "OBJECT_DELETE"), ("2", "month", "03")]
    assert recording.query("FROM tarn.event_attributes") == []


@pytest.fixture
def emulator():
    gcloud = shutil.which("gcloud")
    jars = gcloud and list(Path(gcloud).resolve().parents[1].glob("platform/pubsub-emulator/lib/*-all.jar"))
    if not jars or not shutil.which("java"):
        pytest.skip("Google's Pub/Sub emulator is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = ["java", "-jar", jars[0], "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_up, 120)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.service
def test_googles_emulator(recording, emulator):
    def call(method, path, body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(
            f"http://{emulator}/v1/{path}", json.dumps(body).encode(), headers, method=method
        )
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    recording.write("workflows/load.yaml", {"on": [{"pubsub": SUBSCRIPTION}]})
    with Server(recording, env={"PUBSUB_EMULATOR_HOST": emulator}) as server:
        assert "404" in wait_until(lambda: server.workflow("load")["triggers"][0]["problem"])
        call("PUT", "projects/p/topics/crawl", {})
        call("PUT", SUBSCRIPTION, {"topic": "projects/p/topics/crawl"})
        messages = [{"data": encoded(f"month {n}".encode())} for n in range(3)]
        ids = call("POST", "projects/p/topics/crawl:publish", {"messages": messages})["messageIds"]
        server.settled("load", 3)
    assert recording.rows("silver.seen", "id", "payload") == [(id, f"month {n}") for n, id in enumerate(ids)]
