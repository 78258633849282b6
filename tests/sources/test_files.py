"""What `from` finds: files, folders, patterns, Delta tables and URLs."""

import gzip
import hashlib
import http.server
import threading

import deltalake
import pyarrow as pa
import pytest

NAMES = ["a.csv", "s[1].csv", "s1.csv", "x/b.csv", "x/y/c.csv", "x/_2.csv"]
PASSED_OVER = [
    ".a.csv",
    "a.csv.tmp",
    "a.csv.part",
    "_SUCCESS",
    "README.md",
    "~$a.csv",
    "x/_temporary/d.csv",
    ".git/e.csv",
]


def loaded_files(project):
    return {name for (name,) in project.rows("bronze.t", "_source_file")}


@pytest.mark.parametrize(
    "given, found",
    [
        ("data", NAMES),
        ("./data/", NAMES),
        ("data/*.csv", NAMES[:3]),
        ("data/**/c.csv", ["x/y/c.csv"]),
        ("data/**/?.csv", ["a.csv", "x/b.csv", "x/y/c.csv"]),
        ("data/*/y", ["x/y/c.csv"]),
        ("data/s[1].csv", ["s[1].csv"]),
        ("data/s[0-9].csv", ["s1.csv"]),
        (["data/a.csv", "data/a*", "data/.a.csv"], ["a.csv", ".a.csv"]),
    ],
)
def test_what_from_finds(project, given, found):
    for index, name in enumerate(NAMES + PASSED_OVER):
        project.write(f"data/{name}", f"id\n{index}\n")
    (project.folder / "data/x/loop").symlink_to("..")
    project.write("sources/t.yaml", {"from": given})
    project.run()
    assert loaded_files(project) == {f"data/{name}" for name in found}
    assert len(project.rows("bronze.t")) == len(found)


def test_a_pattern_does_not_read_the_lake(project):
    project.write("a.parquet", {"id": [1]})
    project.write("sources/t.yaml", {"from": "**/*.parquet"})
    project.run()
    assert project.run() == {"bronze.t": "unchanged"}


@pytest.mark.parametrize("given", ["data/orders", "data", "data/**/*.parquet"])
def test_a_folder_with_a_delta_log_is_one_table(project, given):
    def write(id, mode):
        table = pa.table({"id": [id], "day": ["a/b"]})
        deltalake.write_deltalake(project.folder / "data/orders", table, mode=mode, partition_by=["day"])

    write(1, "append")
    write(2, "overwrite")
    project.write("sources/t.yaml", {"from": given})
    project.run()
    assert project.run() == {"bronze.t": "unchanged"}
    write(3, "append")
    project.run()
    assert project.rows("bronze.t") == [(2, "a/b", "data/orders"), (3, "a/b", "data/orders")]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        body = server.files.get(self.path.split("&token=")[0])
        if isinstance(body, str):
            self.send_response(302)
            self.send_header("Location", body)
            return self.end_headers()
        tag = server.headers.get("ETag") or f'"{hashlib.md5(body or b"").hexdigest()}"'
        status = 404 if body is None else 304 if self.headers["If-None-Match"] == tag else 200
        server.statuses.append(status)
        self.send_response(status)
        for name, value in ({"ETag": tag, "Content-Length": len(body or b"")} | server.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if status == 200:
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.headers, server.statuses = {}, {}, []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_url_is_fetched_only_when_it_has_changed(project, web):
    web.files["/a.csv"] = b"id\n1\n"
    project.write("sources/t.yaml", {"from": f"http://{web.host}/a.csv"})
    project.run()
    assert project.run() == {"bronze.t": "unchanged"}
    web.files["/a.csv"] = b"id\n2\n"
    project.run()
    assert web.statuses == [200, 304, 200]
    project.run("--full-refresh")
    assert project.rows("bronze.t") == [(2, f"http://{web.host}/a.csv")]


def test_a_validator_holds_only_for_the_url_that_gave_it(project, web):
    web.headers["ETag"] = '"1"'
    project.write("sources/t.yaml", {"from": f"http://{web.host}/latest.csv"})
    for n in (1, 2):
        web.files = {"/latest.csv": f"/{n}.csv", f"/{n}.csv": b"id\n%d\n" % n}
        project.run()
        assert project.rows("bronze.t", "id") == [(n,)]
    assert project.run() == {"bronze.t": "unchanged"} and web.statuses[-1] == 304


def test_a_body_that_is_not_the_whole_file_is_refused(project, web):
    packed = gzip.compress(b"id\n1\n") + gzip.compress(b"".join(b"%d\n" % n for n in range(2, 5001)))
    web.files["/a.csv"], web.headers = packed, {"Content-Encoding": "gzip"}
    project.write("sources/t.yaml", {"from": f"http://{web.host}/a.csv"})
    project.run()
    web.files["/a.csv"] = packed[: len(packed) // 2]
    assert "cut off" in project.tarn("run", status=1).stderr
    web.files["/a.csv"], web.headers = b"\xef\xbb\xbf<html>\n<p>Sign in\n", {"Content-Type": "text/html"}
    assert "is a web page" in project.tarn("run", status=1).stderr
    assert len(project.rows("bronze.t")) == 5000


def test_a_server_without_validators_builds_nothing_for_the_same_bytes(project, web):
    web.files["/a.csv"], web.headers["ETag"] = b"id\n1\n", None
    project.write("sources/t.yaml", {"from": f"http://{web.host}/a.csv"})
    project.run()
    assert project.run() == {"bronze.t": "unchanged"}


def test_credentials_are_neither_stored_nor_shown(project, web):
    def run(month, token, status=0):
        url = f"http://me:hunter22@{web.host}/export?month={month}&token={token}"
        project.write("sources/t.yaml", {"from": url})
        return project.tarn("run", status=status).stderr

    web.files = {"/export?month=1": b"id,n\n1,1\n", "/export?month=2": b"id,n\n2,2\n"}
    shown = run(1, "s3cretA") + run(2, "s3cretA")
    web.files["/export?month=2"] = b"id,n\n3,3\n"
    shown += run(2, "s3cretB") + run(3, "s3cretB", status=1)
    assert "status 404" in shown
    assert project.rows("bronze.t", "id") == [(1,), (3,)]
    written = [path for path in project.folder.rglob("*") if path.is_file() and path.name != "t.yaml"]
    for text in [
        shown.encode(),
        str(loaded_files(project)).encode(),
        *(path.read_bytes() for path in written),
    ]:
        assert b"hunter22" not in text and b"s3cret" not in text


def test_files_named_by_the_environment_stay_apart(project):
    project.write("sources/t.yaml", {"from": "data/${env:DAY}.csv"})
    for id, day in enumerate(["2024-01-01", "2024-01-02"]):
        project.write(f"data/{day}.csv", f"id\n{id}\n")
        project.run(env={"DAY": day})
    assert project.rows("bronze.t", "id") == [(0,), (1,)]


@pytest.mark.parametrize(
    "body, headers, cause",
    [
        (b"id\n1\n", {"Content-Length": 99}, "could not fetch"),
        (b"\n<!DOCTYPE html>\n<p>Sign in", {"Content-Type": "text/html"}, "web page"),
    ],
)
def test_a_reply_that_is_not_the_file_blocks(project, web, body, headers, cause):
    web.files["/a.csv"], web.headers = body, headers
    project.write("sources/t.yaml", {"from": f"http://{web.host}/a.csv"})
    assert cause in project.tarn("run", status=1).stderr


@pytest.mark.parametrize(
    ("login", "query", "variables"),
    [
        ("", "as=csv&since=2024-01-31", {}),
        ("", "as=csv&appid=f00dfeed42", {"ORDERS_QUERY": "as=csv&appid=f00dfeed42"}),
        ("ann:hunter2@", "jwt=f00d", {"ORDERS_LOGIN": "ann:hunter2", "ORDERS_QUERY": "jwt=f00d"}),
    ],
)
def test_crawl_writes_a_source_that_reads_the_same_url(project, web, login, query, variables):
    web.files[f"/orders.csv?{query}"] = b"id\n1\n"
    done = project.tarn("crawl", f"http://{login}{web.host}/orders.csv?{query}", "--write")
    told = (project.folder / "sources/orders.yaml").read_text() + done.stdout + done.stderr
    assert "f00d" not in told and "hunter2" not in told
    assert all(f"set {name} " in done.stderr for name in variables)
    project.run(env=variables)
    assert project.rows("bronze.orders", "id") == [(1,)]


def test_crawl_writes_a_source_for_standard_input(project):
    project.tarn("crawl", "-", "--write", input="id\n1\n")
    assert [path.read_text() for path in project.folder.glob("sources/*")] == ['from: "-"\n']


def test_what_comes_with_data_is_not_read_as_rows(project):
    project.write("sources/t.yaml", {"from": "raw"})
    project.write("raw/a.csv", "id,n\n1,2\n")
    project.write("raw/b.dat", "id,n\n3,4\n")
    project.write("raw/a.csv.metadata", b"\n\x1b2024\x00\xff")
    project.write("raw/meta.yaml", "owner: me\nteam: us\n")
    project.run()
    assert project.rows("bronze.t") == [(1, 2, "raw/a.csv"), (3, 4, "raw/b.dat")]
    assert project.tarn("convert", "raw", "-o", "-").stdout == "id,n\n1,2\n3,4\n"
    project.write("sources/asked.yaml", {"from": "raw/*.yaml", "format": "text"})
    project.run()
    assert project.rows("bronze.asked", "line") == [("owner: me",), ("team: us",)]
