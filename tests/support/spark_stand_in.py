"""A Spark Connect server on loopback that runs nothing: every query has the rows of one table, with one
column. A test changes how it answers by putting functions in its `script`."""

import base64
import contextlib
import socketserver
import threading
import time
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import pyarrow as pa
import pyarrow.parquet as pq

from support import WINDOWS

INTERNAL, UNAVAILABLE, RESOURCE_EXHAUSTED = 13, 14, 8
KINDS = {pa.int64(): 7, pa.date32(): 14, pa.timestamp("us", "UTC"): 15}


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def encode(message):
    """From {number: int, text or message}."""
    out = b""
    for number, value in message.items():
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        else:
            body = value.encode() if isinstance(value, str) else encode(value)
            out += varint(number << 3 | 2) + varint(len(body)) + body
    return out


def fields(data, *path):
    """All values at a path of field numbers."""
    if not path:
        return [data]
    found, rest = [], iter(data)

    def number(byte):
        return byte if byte < 128 else byte & 127 | number(next(rest)) << 7

    for byte in rest:
        key, value = number(byte), number(next(rest))
        if key & 7:
            value = bytes(next(rest) for _ in range(value))
        if key >> 3 == path[0]:
            found += fields(value, *path[1:])
    return found


class Failure(Exception):
    """gRPC's status and message, and any delay in nanoseconds to ask for."""


class HttpFailure(Exception):
    """A proxy's status."""


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(False, "utf-8"))
        self.h2.initiate_connection()
        with contextlib.suppress(OSError):
            while data := self.request.recv(65536):
                for event in self.h2.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        method, body = dict(event.headers)[":path"].split("/")[-1], b""
                    elif isinstance(event, h2.events.DataReceived):
                        body += event.data
                        self.h2.acknowledge_received_data(len(event.data), event.stream_id)
                    elif isinstance(event, h2.events.StreamEnded):
                        self.reply(event.stream_id, self.server.answer(method, body[5:]))
                self.request.sendall(self.h2.data_to_send())

    def reply(self, stream, messages):
        headers, trailers = [(":status", "200"), ("content-type", "application/grpc")], {"grpc-status": "0"}
        try:
            for message in map(encode, messages):
                if headers:
                    self.h2.send_headers(stream, headers)
                headers = []
                self.h2.send_data(stream, b"\0" + len(message).to_bytes(4) + message)
                self.request.sendall(self.h2.data_to_send())
        except HttpFailure as failure:
            headers, trailers = [(":status", str(failure))], {}
        except Failure as failure:
            status, text, *delay = failure.args
            trailers = {"grpc-status": str(status), "grpc-message": text}
            if delay:
                details = {3: {1: "type.googleapis.com/google.rpc.RetryInfo", 2: {1: {2: delay[0]}}}}
                trailers["grpc-status-details-bin"] = base64.b64encode(encode(details)).rstrip(b"=")
        self.h2.send_headers(stream, [*headers, *trailers.items()], end_stream=True)


class StandIn(socketserver.ThreadingTCPServer):
    """`script` maps a method to a list of functions, one for each of its next calls. Each is given the
    usual replies, which do their work only once asked for, and gives those to send. Raising
    ConnectionError hangs up."""

    daemon_threads = True
    version = "4.1.2"
    allowed = None  # the settings that may be set or read; None for all

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Connection)
        self.remote = f"sc://127.0.0.1:{self.server_address[1]}"
        self.rows, self.write_options = pa.table({"x": [1, 2, 3]}), {}
        self.script, self.calls, self.times = {}, [], []
        self.settings, self.readable, self.jobs = {}, {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, method, request):
        self.calls.append(method)
        self.times.append(time.monotonic())
        usual = {
            "AnalyzePlan": self.analyze,
            "Config": self.configure,
            "ExecutePlan": self.execute,
            "ReattachExecute": self.reattach,
        }.get(method, lambda _: [{}])(request)
        yield from self.script[method].pop(0)(usual) if self.script.get(method) else usual

    def analyze(self, request):
        column = {1: "x", 2: {KINDS[self.rows.schema[0].type]: {}}}
        yield {15: "the-session"} | (
            {8: {1: self.version}} if fields(request, 10) else {2: {1: {21: {1: column}}}}
        )

    def check_allowed(self, key):
        if self.allowed is not None and key not in self.allowed:
            raise Failure(
                INTERNAL, f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available. SQLSTATE: 42K0I"
            )

    def configure(self, request):
        for pair in fields(request, 3, 1, 1):
            key, value = (fields(pair, number)[0].decode() for number in (1, 2))
            self.check_allowed(key)
            self.settings[key] = value
        for key in map(bytes.decode, fields(request, 3, 2, 1)):
            if key not in self.readable:
                self.check_allowed(key)
            yield {2: {1: key, 2: self.readable[key]}}

    def execute(self, request):
        [operation] = fields(request, 6)
        if operation in self.jobs:
            raise Failure(INTERNAL, "[INVALID_HANDLE.OPERATION_ALREADY_EXISTS] Operation already exists.")
        for url in fields(request, 3, 2, 2, 3):
            folder = Path(url.decode().removeprefix("file:/Z:" if WINDOWS else "file:"))
            folder.mkdir(parents=True)
            pq.write_table(self.rows, folder / "part-0.parquet", **self.write_options)
        responses = [{18: {}}, {6: {2: {7: len(self.rows)}}}, {14: {}}]
        self.jobs[operation] = [response | {13: str(i)} for i, response in enumerate(responses)]
        yield from self.jobs[operation]

    def reattach(self, request):
        [operation], last = fields(request, 3), fields(request, 5)
        if operation not in self.jobs:
            raise Failure(INTERNAL, "[INVALID_HANDLE.OPERATION_NOT_FOUND] Operation not found.")
        self.resumed_after = last
        yield from self.jobs[operation][int(last[0]) + 1 if last else 0 :]
