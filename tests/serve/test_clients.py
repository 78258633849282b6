"""Slow and vanished clients cannot hold the server's connections or query slots."""

import contextlib
import json
import socket
from urllib.parse import urlsplit

import pytest

from support.server import Server, wait_until

ENDLESS = "SELECT sum(hash(i)) FROM range(100000000000000) t(i)"


@pytest.fixture
def server(project):
    with Server(project, env={"TARN_QUERY_TIMEOUT": "1h"}) as running:
        yield running


def connect(server, text):
    address = urlsplit(server.url)
    client = socket.create_connection((address.hostname, address.port), 60)
    client.sendall(text.encode())
    return client


def query_request(server, sql):
    body = json.dumps({"sql": sql})
    head = f"Host: {urlsplit(server.url).netloc}\r\nAuthorization: Bearer {server.token}"
    return f"POST /api/sql HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"


def test_slow_clients_make_room_for_others(server):
    request = query_request(server, "SELECT 42")
    with contextlib.ExitStack() as clients:
        uploading = clients.enter_context(connect(server, request[:-5]))
        server.get("/api/status")
        halves = ["", "GET /healthz HTTP/1.1\r\nX: ", "GET /healthz HTTP/1.1\r\nContent-Length: 9\r\n\r\na"]
        slow = [clients.enter_context(connect(server, halves[i % 3])) for i in range(300)]
        assert server.request("GET", "/healthz").text == "ok\n"
        slow[0].settimeout(15)  # well within the limit on idle time
        assert slow[0].recv(1) == b""
        uploading.sendall(request[-5:].encode())
        assert uploading.recv(12) == b"HTTP/1.1 200"


def test_the_queries_of_clients_that_have_left_are_stopped(server):
    with contextlib.ExitStack() as clients:
        for _ in range(8):
            clients.enter_context(connect(server, query_request(server, ENDLESS)))
        wait_until(lambda: len(server.children()) == 4)
    assert server.post("/api/sql", {"sql": "SELECT 1"}, status=200)["rows"] == [["1"]]
    wait_until(lambda: not server.children())
