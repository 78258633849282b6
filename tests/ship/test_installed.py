"""What `make install` and `make package` give, with no checkout in reach."""

import contextlib
import csv
import functools
import os
import re
import shutil
import ssl
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.parquet as pq
import pytest

from support import BUILD, ROOT
from support.clean_root import CleanRoot
from support.server import Server

pytestmark = pytest.mark.service


@pytest.fixture
def image(prefix, tmp_path):
    root = CleanRoot(tmp_path / "root", "/opt/tarn/bin/tarn")
    shutil.copytree(prefix, root.inside("/opt/tarn"), copy_function=os.link)
    yield root
    shutil.rmtree(root.inside("/opt"))


def runs_the_example(root):
    root.tarn("init", "--example", "taxi")
    assert root.run() == dict.fromkeys(
        ["bronze.trips", "bronze.zones", "silver.trips", "gold.daily"], "built"
    )
    assert root.path("gold.daily").stat().st_uid != 0
    raw = sum(pq.read_metadata(file).num_rows for file in root.folder.glob("data/raw/*"))
    assert root.query("SELECT count(*) FROM bronze.trips") == [(raw,)]
    assert root.query("SELECT hour(timezone('Asia/Tokyo', TIMESTAMPTZ '2024-01-02 00:00:00Z'))") == [(9,)]
    with Server(root) as server:
        assert "<script" in server.request("GET", "/").text
        assert server.finished(server.post("/api/runs", {})["run"])["status"] == "succeeded"


def test_install(image):
    runs_the_example(image)


def test_the_archive_runs_wherever_it_is_unpacked(make, tmp_path):
    make("package")
    root = CleanRoot(tmp_path / "root", "/my tools/é/bin/tarn")
    place = root.inside("/my tools/é")
    place.mkdir(parents=True)
    archive = max(BUILD.glob("tarn-*.tar.gz"), key=lambda file: file.stat().st_mtime)
    subprocess.run(["tar", "-xzf", archive, "-C", place, "--strip-components=1"], check=True)
    runs_the_example(root)
    shutil.rmtree(place)


@contextlib.contextmanager
def https_server(folder, certificate):
    key = certificate.with_suffix(".key")
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run([ROOT / ".deps/c/bin/openssl", *request, "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_https_and_s3_trust_the_systems_authorities(image, folder, tmp_path):
    folder.write("bucket/a.csv", "id\n7\n")
    bundle = image.inside("/etc/ssl/certs/ca-certificates.crt")
    bundle.parent.mkdir(parents=True)
    shutil.copy(ROOT / ".deps/c/ssl/cacert.pem", bundle)
    with https_server(folder.folder, tmp_path / "authority.pem") as url:
        s3 = {"AWS_ENDPOINT_URL": url, "AWS_MAX_ATTEMPTS": "1"}
        commands = [
            ["convert", f"{url}/bucket/a.csv", "-o", "-"],
            ["convert", "s3://bucket/a.csv", "-o", "-"],
            ["query", "--format", "csv", "FROM 's3://bucket/a.csv'"],
        ]
        for command in commands:
            assert re.search("SSL|certificate", image.tarn(*command, env=s3, status=1).stderr)
        shutil.copy(tmp_path / "authority.pem", bundle)
        for command in commands:
            assert image.tarn(*command, env=s3).stdout == "id\n7\n"


def test_no_library_looks_in_the_folder_that_it_came_from(prefix):
    origin = bytes((ROOT / ".deps/c").resolve())
    assert not [file for file in prefix.rglob("*") if file.is_file() and origin in file.read_bytes()]


def test_every_library_has_its_licence(prefix):
    folder = prefix / "share/doc/tarn/licenses"
    with (folder / "index.tsv").open() as index:
        shipped = list(csv.DictReader(index, delimiter="\t"))
    assert {"libduckdb", "quickjs", "@dataform/core", "echarts"} < {row["package"] for row in shipped}
    without_text = [row["package"] for row in shipped if not list((folder / row["package"]).glob("*"))]
    assert without_text == ["libsqlite"]  # public domain
    notices = (ROOT / "THIRD_PARTY.md").read_text().lower()
    libraries = [row["package"] for row in shipped if not row["source"].startswith("npm")]
    assert [name for name in libraries if name not in notices] == []


def test_what_dataform_and_the_page_bundle_has_its_licence(prefix):
    folder = prefix / "share/doc/tarn/licenses"
    bundle = (ROOT / ".deps/npm/bundle.js").read_text()
    for name, in_its_code, in_its_licence in [
        ("protobufjs", "ReflectionObject", "Daniel Wirtz"),
        ("@protobufjs/float", "writeFloatLE", "Daniel Wirtz"),
        ("long", "__isLong__", "Apache License"),
        ("js-yaml", "YAMLException", "Vitaly Puzrin"),
        ("moo", "RegExp /i flag not allowed", "Tim Radvan"),
        ("tarjan-graph", "lowLink", '"license": "MIT"'),
    ]:
        assert in_its_code in bundle
        assert in_its_licence in next((folder / name).iterdir()).read_text()
    assert "Mike Bostock" in (folder / "echarts/licenses/LICENSE-d3").read_text()


def test_only_s3_needs_the_extension_for_it(image):
    (extension,) = image.inside("/opt/tarn").rglob("httpfs.duckdb_extension")
    extension.unlink()
    assert image.tarn("query", "--format", "csv", input="SELECT 's3://' AS s").stdout == "s\ns3://\n"
