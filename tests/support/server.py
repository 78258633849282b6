"""`tarn serve` on a free loopback port, and stand-ins for the services that it calls."""

import contextlib
import http.client
import json
import os
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from support import STOP, WINDOWS, wine


def wait_until(probe, seconds=60):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.03)
    return found


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class Server:
    """A context manager. With `clock`, an ISO time, workflows go by a clock that `set_clock` moves."""

    def __init__(self, project, *args, env=None, fault=None, clock=None, command="serve"):
        self.command = command
        self.project, self.args, self.env, self.fault = project, args, dict(env or {}), fault
        self.log_path = project.folder.parent / "serve.log"
        self.process = None
        if clock:
            self.env["TARN_CLOCK"] = str(project.folder.parent / "clock")
            self.fault = fault or "none"
            self.set_clock(clock)

    def set_clock(self, when):
        ahead = datetime.fromisoformat(when).timestamp() - time.time()
        aside = self.env["TARN_CLOCK"] + ".tmp"
        with open(aside, "w") as file:
            file.write(str(int(ahead * 1e6)))
        os.replace(aside, self.env["TARN_CLOCK"])

    def start(self):
        with self.log_path.open("a") as log:
            self.process = self.project.start(
                self.command, "--port", 0, *self.args, env=self.env, fault=self.fault, stderr=log, stdin=None
            )
        with self.process.stdout as out:
            self.page = out.readline().strip()
        assert self.page, self.log
        address, _, fragment = self.page.partition("#token=")
        self.url = address.partition("?")[0].rstrip("/")
        self.token = fragment or self.env["TARN_TOKEN"]
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(STOP)
        try:
            assert self.process.wait(60) == 0, self.log
        finally:
            self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, problem, *_):
        if problem:
            self.kill()
            print(self.log)
        elif self.process.returncode is None:
            self.stop()

    def children(self):
        if WINDOWS:
            return [pid for pid in wine.processes_in(self.project.folder) if pid != self.process.pid]
        found = []
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found += map(int, children.read_text().split())
        return found

    @property
    def log(self):
        return self.log_path.read_text()

    def request(self, method, path, body=None, headers=None):
        """`body` is bytes, an iterator of them, or a value to send as JSON. A None header is left out."""
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        try:
            body = json.dumps(body).encode() if isinstance(body, dict | list) else body
            connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def get(self, path, status=200):
        reply = self.request("GET", path)
        assert reply.status == status, reply.text
        return reply.json()

    def post(self, path, body=None, status=202, headers=None):
        reply = self.request("POST", path, body, headers)
        assert reply.status == status, reply.text
        return reply.json()

    def workflow(self, name):
        return next(w for w in self.get("/api/workflows")["workflows"] if w["name"] == name)

    def runs(self, workflow=None):
        """Oldest first."""
        return self.get("/api/runs?limit=10000" + (f"&workflow={workflow}" if workflow else ""))["runs"][::-1]

    def finished(self, run):
        wait_until(lambda: self.get(f"/api/runs/{run}/log")["done"])
        return self.get(f"/api/runs/{run}")

    def settled(self, workflow, count):
        """The workflow's runs, once it is idle and has had at least `count`."""

        def has_settled():
            enough, now = len(self.runs(workflow)) >= count, self.workflow(workflow)
            return enough and now["status"] == "idle" and not now["pending_events"]

        wait_until(has_settled)
        return self.runs(workflow)


class StandIn:
    """A web service on loopback. `answer(path, headers, body)` gives a status and bytes or JSON,
    and then any headers as pairs."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, reply, *headers = answer(self.path, self.headers, json.loads(body) if body else None)
                reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                for header in [("Content-Length", str(len(reply))), *headers]:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
