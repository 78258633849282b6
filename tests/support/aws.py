"""Stand-ins on loopback for what MinIO does not do: AWS's credential services, and S3's own habits."""

import contextlib
import datetime
import re
import ssl
import subprocess
import threading
import urllib.parse
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

from support import ROOT


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers, self.body))
        status, content, *headers = self.server.answer(self)
        content = content.encode() if isinstance(content, str) else content
        self.send_response_only(status)
        for header in [("Content-Length", len(content)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def do_CONNECT(self):
        """As a proxy that is itself the server."""
        self.send_response_only(200)
        self.end_headers()
        with contextlib.suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as inner:
            _Handler(inner, self.client_address, self.server)
        self.close_connection = True


class Service(ThreadingHTTPServer):
    """`answer(request)` gives a status, a body and any headers. `requests` has what was asked."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up."""

    def pose_as_sts(self, certificate):
        """Gives the variables that lead to it. Even without the proxy, they name only this machine."""
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        env = {"AWS_ENDPOINT_URL_STS": "https://localhost", "AWS_CA_BUNDLE": str(certificate)}
        return env | {"HTTPS_PROXY": self.url, "https_proxy": self.url, "NO_PROXY": "", "no_proxy": ""}


def make_certificate(path):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    command = [ROOT / ".deps/c/bin/openssl", *request.split(), "-keyout", path.with_suffix(".key")]
    subprocess.run([*command, "-out", path], check=True, capture_output=True)
    return path


def temporary_credentials(key_id, seconds=3600):
    """With the token under both of the names that AWS's services use."""
    ends = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)
    secrets = {"SecretAccessKey": f"{key_id}-secret", "Token": f"{key_id}-token"}
    secrets["SessionToken"] = secrets["Token"]
    return {"AccessKeyId": key_id, "Expiration": f"{ends:%Y-%m-%dT%H:%M:%SZ}"} | secrets


def signer(headers):
    """The key ID that signed a request, or None."""
    found = re.search("Credential=([^/]*)/", headers.get("Authorization", ""))
    return found and found[1]


class S3(Service):
    """One bucket under any name. It takes any key and any signature, and as under SSE-KMS an ETag says nothing
    of the content. `before(request)` may wait, or give an answer in place of the usual one."""

    def __init__(self):
        super().__init__(lambda request: self.before(request) or self.usual(request))
        self.objects, self.before = {}, lambda request: None
        self.unsigned = {"AWS_ENDPOINT_URL_S3": self.url}
        self.env = self.unsigned | {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "not-a-secret"}

    def put(self, key, content):
        self.objects[key] = (content.encode() if isinstance(content, str) else content, uuid.uuid4().hex)

    def listing(self, prefix="", delimiter=None, **options):
        items = {}
        for key, (content, etag) in sorted(self.objects.copy().items()):
            if not key.startswith(prefix) or key <= options.get("start-after", ""):
                continue
            if delimiter and delimiter in key[len(prefix) :]:
                folder = key[: key.index(delimiter, len(prefix)) + 1]
                items[folder] = f"<CommonPrefixes><Prefix>{escape(folder)}</Prefix></CommonPrefixes>"
            else:
                facts = f'<Key>{escape(key)}</Key><Size>{len(content)}</Size><ETag>"{etag}"</ETag>'
                items[key] = f"<Contents>{facts}</Contents>"
        return f"<ListBucketResult>{''.join(items.values())}</ListBucketResult>"

    def usual(self, request):
        path, _, query = request.path.partition("?")
        key = urllib.parse.unquote(path[1:].partition("/")[2])
        if "list-type" in query:
            return 200, self.listing(**dict(urllib.parse.parse_qsl(query)))
        if request.command == "DELETE":
            self.objects.pop(key, None)
            return 204, ""
        if request.command == "PUT":
            if "If-None-Match" in request.headers and key in self.objects:
                return 412, ""
            self.put(key, request.body)
        if key not in self.objects:
            return 404, ""
        content, etag = self.objects[key]
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", "")):
            return 206, content[int(span[1]) : int(span[2]) + 1], ("ETag", f'"{etag}"')
        return 200, b"" if request.command == "PUT" else content, ("ETag", f'"{etag}"')

    def downloads(self):
        """The paths that have been fetched since the last call."""
        paths = [path for method, path, *_ in self.requests if method == "GET" and "?" not in path]
        self.requests.clear()
        return sorted(paths)
