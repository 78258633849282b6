"""A real MinIO on loopback, and a proxy in front of it that misbehaves on cue."""

import contextlib
import hashlib
import hmac
import http.client
import http.server
import re
import socket
import subprocess
import threading
import time
import urllib.parse
import uuid

import deltalake

from support import ROOT, environment

KEY_ID, SECRET = "tarn-tests", "not-a-real/secret+key"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def installed(name):
    """The prefix of deps/NAME.txt."""
    subprocess.run([ROOT / "scripts/install-deps", name], check=True)
    return ROOT / ".deps" / name


class Bucket:
    def __init__(self, port):
        self.port, self.name = port, f"b{uuid.uuid4().hex[:12]}"
        self.url = f"s3://{self.name}"
        self.request("PUT", "")

    def env(self, port=None):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port or self.port}",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_CONFIG_FILE": "/dev/null",
            "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        }

    def request(self, method, key, body=b"", **query):
        path = urllib.parse.quote(f"/{self.name}/{key}")
        query = urllib.parse.urlencode(sorted(query.items()), quote_via=urllib.parse.quote)
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": now}
        names, scope = ";".join(headers), f"{now[:8]}/us-east-1/s3/aws4_request"
        canonical = [method, path, query, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest]
        signed = (
            f"AWS4-HMAC-SHA256\n{now}\n{scope}\n" + hashlib.sha256("\n".join(canonical).encode()).hexdigest()
        )
        signature = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), signed]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["Authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
        )
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, f"{path}?{query}", body, headers)
            reply = connection.getresponse()
            content = reply.read()
        assert reply.status < 300, content
        return content

    def keys(self, prefix=""):
        """The first thousand."""
        return re.findall("<Key>(.*?)</Key>", self.request("GET", "", prefix=prefix).decode())

    def delta(self, root):
        options = {k: v for k, v in self.env().items() if not k.endswith("_FILE")}
        options |= {"AWS_ALLOW_HTTP": "true", "AWS_EC2_METADATA_DISABLED": "true"}
        return deltalake.DeltaTable(f"{self.url}/{root}", storage_options=options)


@contextlib.contextmanager
def minio(folder):
    """Gives its port."""
    port = free_port()
    env = environment(MINIO_ROOT_USER=KEY_ID, MINIO_ROOT_PASSWORD=SECRET, HOME=str(folder))
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    command = [installed("minio") / "bin/minio", "server", "--quiet", "--address", f"127.0.0.1:{port}"]
    with subprocess.Popen([*command, folder / "data"], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    Bucket(port)
                    break
                except (OSError, AssertionError):
                    assert server.poll() is None and time.monotonic() < deadline
                    time.sleep(0.1)
            yield port
        finally:
            server.kill()


class _Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            trouble = self.server.decide(self)
        if isinstance(trouble, int):
            return self.answer(trouble, [("Content-Length", "0")], b"")
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            reply = connection.getresponse()
            content = reply.read()
        if trouble == "drop":
            self.close_connection = True
            return None
        if trouble == "accept":
            return self.answer(200, [("Content-Length", "0")], b"")
        headers = [(k, v) for k, v in reply.getheaders() if k.lower() != "transfer-encoding"]
        if not reply.getheader("Content-Length"):
            headers.append(("Content-Length", str(len(content))))
        return self.answer(reply.status, headers, content)

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextlib.contextmanager
def proxy(target, decide):
    """Gives its port. `decide(request)` returns None to relay it, a status to answer with instead, "drop" to
    relay it and lose the reply, or "accept" to relay it and report success."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Relay) as server:
        server.target, server.decide, server.lock = target, decide, threading.Lock()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
