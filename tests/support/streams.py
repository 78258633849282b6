"""A running `tarn stream`, and the things that send to it. Every port is a free one on loopback."""

import contextlib
import json
import re
import socket
import subprocess
import threading
import time

from support import NATIVE_BUILD, STOP, environment

PATIENCE = 60


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def source(project, name="events", **settings):
    project.write(f"sources/{name}.yaml", {"from": "-", "every": "100ms"} | settings)


def feed(project, data, *flags, status=0, **options):
    """Runs the stream over `data` on standard input, and returns what it said."""
    path = project.write("input.bin", data.encode() if isinstance(data, str) else data)
    with path.open("rb") as file:
        done = project.tarn("stream", *flags, stdin=file, input=None, status=status, **options)
    return done.stderr


class Running:
    """`tarn stream --json` in the background, killed on leaving if it is still there."""

    def __init__(self, project, *args, **options):
        self.process = project.start("stream", "--json", *args, **options)
        self.batches, self.messages = [], []
        self.readers = [
            threading.Thread(target=lambda: self.batches.extend(map(json.loads, self.process.stdout))),
            threading.Thread(target=lambda: self.messages.extend(self.process.stderr)),
        ]
        for reader in self.readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.process.kill()
        self.finish(None)
        with contextlib.suppress(BrokenPipeError), self.process:
            pass
        if kind:
            print(self.said)

    @property
    def said(self):
        return "".join(self.messages)

    def wait_said(self, pattern):
        return wait_for(lambda: re.search(pattern, self.said), pattern)

    def wait_rows(self, count):
        """Until this many rows have been published or quarantined."""
        wait_for(lambda: sum(b["rows"] + b["quarantined"] for b in self.batches) >= count, f"{count} rows")

    def send(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def connect(self):
        port = int(self.wait_said(r"listening on 127.0.0.1:(\d+)")[1])
        return socket.create_connection(("127.0.0.1", port), PATIENCE)

    def finish(self, status=0):
        self.process.wait(PATIENCE)
        for reader in self.readers:
            reader.join()
        assert self.process.returncode != 99, self.said
        assert status is None or self.process.returncode == status, self.said

    def stop(self, how=STOP, status=0):
        self.process.send_signal(how)
        self.finish(status)


class Kafka:
    """librdkafka's mock cluster, in a process of its own."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([NATIVE_BUILD / "mock-kafka"], text=True, env=environment(), **pipes)
        self.address = self.process.stdout.readline().strip()

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def topic(self, name, partitions=1):
        assert self.ask("topic", name, partitions) == 0
        return f"kafka://{self.address}/{name}"

    def send(self, topic, values, partition=0, key=None, headers=()):
        def coded(data):
            return "-" if data is None else "x" + (data.encode() if isinstance(data, str) else data).hex()

        words = [word for name, value in headers for word in (name, coded(value))]
        for value in values:
            print("send", topic, partition, coded(key), coded(value), *words, file=self.process.stdin)
        assert self.ask("flush") == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
