"""A stand-in for BigQuery and for Google's token service, on loopback. It fails on cue.

Requests under /bigquery/v2 are held against Google's published messages. Dataform's command leaves
that prefix out, and sends fields that those do not have."""

import json
import os
import re
import threading
import traceback
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from support.bigquery_api import check_request
from support.bigquery_load import load
from support.bigquery_sql import Warehouse, statements

PAGE = 2
BYTES = 10_000_000  # that every job reads


class RefusalError(Exception):
    def __init__(self, status, reason, message=""):
        error = {"reason": reason, "message": message or reason}
        self.status, self.body = status, {"error": {"code": status, "errors": [error]} | error}


class Headers(dict):
    """A reply that has only these."""

    def __init__(self, status, **headers):
        super().__init__(headers)
        self.status = status


def page(items, query, token):
    start = int(query.get("pageToken", 0))
    return items[start : start + PAGE], {token: str(start + PAGE)} if start + PAGE < len(items) else {}


def encode(value, field, query):
    """A value as the API writes it."""
    if field.get("mode") == "REPEATED":
        return [{"v": encode(item, field | {"mode": "NULLABLE"}, query)} for item in value or []]
    if value is None:
        return None
    if field["type"] == "RECORD":
        return {"f": [{"v": encode(value[f["name"]], f, query)} for f in field["fields"]]}
    if field["type"] == "TIMESTAMP":
        assert query["formatOptions.useInt64Timestamp"] == "true"
        return str(
            (datetime.fromisoformat(value) - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
        )
    if field["type"] == "JSON":
        return json.dumps(value, separators=(",", ":"))
    return value if isinstance(value, str) else json.dumps(value)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self):
        stand_in = self.server.stand_in
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if len(text) < int(self.headers.get("Content-Length", 0)):
            return  # its sender was killed
        with stand_in.lock:
            try:
                status, reply = 200, stand_in.handle(self.command, self.path, self.headers, text)
            except RefusalError as refusal:
                status, reply = refusal.status, refusal.body
            except ConnectionError:
                return
            except Exception:
                stand_in.faults.append(traceback.format_exc())
                status, reply = 400, {}
            data, headers = json.dumps(reply).encode(), {}
            if isinstance(reply, Headers):
                status, data, headers = reply.status, b"", reply
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass

    do_GET = do_POST = do_PUT = do_PATCH = do_CONNECT = answer


class StandIn:
    def __init__(self, api, folder):
        self.api, self.warehouse, self.lock = api, Warehouse(folder), threading.RLock()
        self.jobs, self.requests, self.grants, self.faults = {}, [], [], []
        # Each upload's job, size and bytes so far; and the most bytes that are kept of one request.
        self.uploads, self.most_taken = [], 2**40
        self.tokens = {"token-of-the-command"}
        # Each is called with "METHOD PATH", and may raise RefusalError, or ConnectionError to hang up.
        self.before = self.after = lambda request: None
        # A script stops at a statement that matches, and fails for that reason. With none, it hangs.
        self.stop_at, self.reason = None, "invalidQuery"
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.stand_in = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
        self.warehouse.close()
        assert not self.faults, self.faults[0]

    def environment(self):
        """Whatever is meant for Google comes here instead, and counts as a fault."""
        return {
            "METADATA_SERVER_DETECTION": "none",
            "GCE_METADATA_HOST": self.url.removeprefix("http://"),
            "CLOUDSDK_CONFIG": os.devnull,
            "GOOGLE_APPLICATION_CREDENTIALS": "",
            **dict.fromkeys(["https_proxy", "HTTPS_PROXY"], self.url),
            **dict.fromkeys(["no_proxy", "NO_PROXY"], "127.0.0.1"),
        }

    def sql(self, script):
        with self.lock:
            self.warehouse.datasets.update(re.findall(r"`([\w-]+\.\w+)\.\w+`", script))
            _, error = self.warehouse.run(script)
        assert not error, error

    def rows(self, name):
        with self.lock:
            return self.warehouse.rows(name)

    def kill_run(self, project, count, moment):
        """Kills a run "before" or "after" that request of its, if it makes so many, and says whether it did."""
        self.requests.clear()
        with self.lock:
            process = project.start("run")

            def kill(request):
                if len(self.requests) == count:
                    process.kill()
                    raise ConnectionError

            setattr(self, moment, kill)
        process.communicate(timeout=120)
        setattr(self, moment, lambda request: None)
        return process.returncode != 0

    def handle(self, method, target, headers, text):
        assert method != "CONNECT", f"a request was meant for {target}"
        url = urlsplit(target)
        if url.path == "/token":
            self.grants.append(dict(parse_qsl(text.decode())))
            self.tokens.add(token := f"granted-token-{len(self.grants)}")
            return {"access_token": token, "expires_in": 3600, "token_type": "Bearer"}
        query, body = dict(parse_qsl(url.query)), text if method == "PUT" else json.loads(text or "{}")
        if url.path.startswith("/upload/"):
            assert query.pop("uploadType") == "resumable"
        if "/bigquery/v2/" in url.path and method != "PUT":
            check_request(self.api, method, url.path.removeprefix("/upload"), query, body)
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            raise RefusalError(401, "authError")
        path = unquote(url.path.removeprefix("/bigquery/v2"))
        self.requests.append(request := f"{method} {path}")
        self.before(request)
        try:
            if method == "PUT":
                return self.receive(self.uploads[int(query["upload_id"])], headers["Content-Range"], body)
            if path.startswith("/upload/"):
                self.uploads.append((body, int(headers["X-Upload-Content-Length"]), bytearray()))
                return Headers(200, Location=f"{self.url}{target}&upload_id={len(self.uploads) - 1}")
            return self.route(method, path.strip("/").split("/")[1:], query, body)
        finally:
            self.after(request)

    def route(self, method, parts, query, body):
        warehouse = self.warehouse
        match method, parts:
            case "GET", [project, "datasets"]:
                names = [name.split(".") for name in warehouse.datasets]
                return {
                    "datasets": [{"datasetReference": {"datasetId": d}} for p, d in names if p == project]
                }
            case "POST", [project, "datasets"]:
                assert body["location"] == "EU"
                name = f"{project}.{body['datasetReference']['datasetId']}"
                if name in warehouse.datasets:
                    raise RefusalError(409, "duplicate")
                warehouse.datasets.add(name)
                return body
            case "GET", [project, "datasets", dataset] if f"{project}.{dataset}" in warehouse.datasets:
                return {}
            case _, [project, "datasets", d, "tables", t] if (
                name := f"{project}.{d}.{t}"
            ) in warehouse.tables:
                if method == "PATCH":
                    warehouse.tables[name].update({key: value for key, value in body.items() if value})
                    warehouse.touch(name)
                return warehouse.describe(name)
            case "GET", [project, "datasets", d, "tables"]:
                names = [name for name in warehouse.tables if name.startswith(f"{project}.{d}.")]
                tables, more = page([warehouse.tables[name] for name in names], query, "nextPageToken")
                return {"tables": tables} | more
            case "GET", [project, "datasets", d, "tables", t, "data"]:
                return self.table_data(f"{project}.{d}.{t}", query)
            case "POST", [_, "jobs"]:
                return self.insert(body)
            case "GET", [_, "jobs"]:
                jobs = [job for job in self.jobs.values() if job.get("parent") == query["parentJobId"]]
                jobs, more = page(jobs[::-1], query, "nextPageToken")
                return {"jobs": jobs} | more
            case _, [_, collection, job_id, *verb] if job_id in self.jobs and query.get("location") == "EU":
                job = self.jobs[job_id]
                if verb == ["cancel"] and job["status"]["state"] != "DONE":
                    job["status"] = {"state": "DONE", "errorResult": {"reason": "stopped"}}
                return self.result(job, query) if collection == "queries" else job
        raise RefusalError(404, "notFound")

    def table_data(self, name, query):
        table = self.warehouse.describe(name)
        if table["type"] != "TABLE":
            raise RefusalError(400, "invalid", f"Cannot list a table of type {table['type']}")
        start = int(query.get("pageToken", 0))
        end = start + min(PAGE, int(query["maxResults"]))
        rows = table.get("cells") or [
            encode(row, {"type": "RECORD"} | table["schema"], query) for row in self.warehouse.records(name)
        ]
        return {"rows": rows[start:end]} | ({"pageToken": str(end)} if end < len(rows) else {})

    def receive(self, upload, content_range, piece):
        """A piece of a resumable upload, or with no bytes the question of how far that has got."""
        job, size, data = upload
        if piece:
            assert content_range == f"bytes {len(data)}-{len(data) + len(piece) - 1}/{size}"
            assert len(data) + len(piece) == size or len(piece) % 2**18 == 0
            data += piece[: self.most_taken]
        else:
            assert content_range == f"bytes */{size}"
        if len(data) < size:
            return Headers(308, Range=f"bytes=0-{len(data) - 1}") if data else Headers(308)
        assert job["jobReference"]["location"] == "EU"
        if self.jobs.setdefault(job["jobReference"]["jobId"], job) is not job:
            raise RefusalError(409, "duplicate")
        if "status" not in job:
            stops = self.stop_at and re.search(self.stop_at, "LOAD")
            error = "stopped on cue" if stops else load(self.warehouse, job["configuration"]["load"], data)
            job["status"] = {"state": "DONE"}
            if error:
                job["status"]["errorResult"] = {"reason": self.reason, "message": error}
        return job | {"status": {"state": "RUNNING"}}

    def result(self, job, query):
        if error := job["status"].get("errorResult"):
            raise RefusalError(400, error["reason"], error["message"])
        rows, more = page(job["rows"], query, "pageToken")
        cells = [encode(row, {"type": "RECORD", "fields": job["fields"]}, query) for row in rows]
        return {"jobComplete": True, "schema": {"fields": job["fields"]}, "rows": cells} | more

    def insert(self, body):
        reference, configuration = body["jobReference"], body["configuration"]
        script, cap = configuration["query"]["query"], configuration["query"].get("maximumBytesBilled")
        assert configuration["query"]["useLegacySql"] is False
        assert re.fullmatch(r"[\w-]+", reference["jobId"])
        if reference["location"] != "EU":
            raise RefusalError(400, "invalid", "no such location")
        if reference["jobId"] in self.jobs:
            raise RefusalError(409, "duplicate")
        job = body | {"status": {"state": "DONE"}, "statistics": {"totalBytesProcessed": str(BYTES)}}
        if configuration.get("dryRun"):
            [(_, text), *others] = statements(script)
            job["statistics"]["query"] = {"statementType": "SCRIPT" if others else text.split()[0].upper()}
            return job
        if cap and int(cap) < BYTES:
            done, error = [], "Query exceeded limit for bytes billed"
        else:
            done, error = self.warehouse.run(script, self.stop_at)
        job["statistics"]["query"] = {"totalBytesBilled": str(BYTES if done else 0)}
        if error:
            failure = {"state": "DONE", "errorResult": {"reason": self.reason, "message": error}}
            job["status"] = failure if self.reason else {"state": "RUNNING"}
        self.jobs[reference["jobId"]] = job | {"rows": [], "fields": []} | (done[-1] if done else {})
        if len(list(statements(script))) > 1:
            job["statistics"]["numChildJobs"] = str(len(done))
            for statement in done:
                self.add_child(reference, statement)
        return job | {"status": {"state": "RUNNING"}}

    def add_child(self, parent, statement):
        kind = "COMMIT_TRANSACTION" if statement["text"].upper().startswith("COMMIT") else "OTHER"
        statistics = {
            "scriptStatistics": {"stackFrames": [{"startLine": statement["line"]}]},
            "query": {"statementType": kind},
        }
        if statement["transaction"]:
            statistics["transactionInfo"] = {"transactionId": statement["transaction"]}
        job_id = f"script_job_{len(self.jobs)}"
        self.jobs[job_id] = statement | {
            "parent": parent["jobId"],
            "jobReference": parent | {"jobId": job_id},
            "status": {"state": "DONE"},
            "statistics": statistics,
        }
