"""Credentials for BigQuery, and what is refused there."""

import base64
import json
import re
import subprocess

import pytest

from support.bigquery import RefusalError
from support.server import Server

pytestmark = pytest.mark.service


def decode(part):
    return base64.urlsafe_b64decode(part + "==")


def test_a_service_accounts_key(shop, bigquery, tmp_path):
    def openssl(*args, **options):
        return subprocess.run(
            ["openssl", *args], cwd=tmp_path, check=True, capture_output=True, **options
        ).stdout

    openssl("genrsa", "-out", "key.pem", "2048")
    account = {
        "type": "service_account",
        "client_email": "robot@example.com",
        "token_uri": f"{bigquery.url}/token",
    }
    key = shop.write("key.json", account | {"private_key": (tmp_path / "key.pem").read_text()})
    shop.configure(tokenCommand=None, tokenEndpoint=None)
    shop.model("a", "SELECT 1 AS a")
    shop.run(env={"GOOGLE_APPLICATION_CREDENTIALS": str(key)})
    [grant] = bigquery.grants
    signed, _, signature = grant["assertion"].rpartition(".")
    header, claims = (json.loads(decode(part)) for part in signed.split("."))
    assert grant["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert (header["alg"], claims["iss"], claims["aud"]) == (
        "RS256",
        account["client_email"],
        account["token_uri"],
    )
    assert decode(signature) == openssl("dgst", "-sha256", "-sign", "key.pem", input=signed.encode())


def test_gclouds_file_and_a_token_that_expires(shop, bigquery, tmp_path):
    env = {"CLOUDSDK_CONFIG": str(tmp_path)}
    shop.configure(tokenCommand=None)
    shop.model("a", "SELECT 1 AS a")
    assert "there are no Google credentials" in shop.tarn("run", env=env, status=1).stderr
    file = tmp_path / "application_default_credentials.json"
    shop.write(file, {"type": "external_account"})
    assert '"external_account" is not supported' in shop.tarn("run", env=env, status=1).stderr
    assert not bigquery.requests

    user = {"client_id": "the-client", "client_secret": "a&b=secret", "refresh_token": "1//refresh"}
    shop.write(file, user | {"type": "authorized_user"})
    bigquery.after = lambda request: request.endswith("/jobs") and bigquery.tokens.clear()
    shop.run(env=env)
    assert bigquery.grants == [user | {"grant_type": "refresh_token"}] * 2

    def echo(request):
        raise RefusalError(403, "accessDenied", "not for granted-token-3 or 1//refresh")

    bigquery.before = echo
    assert "not for ${env:" in shop.tarn("run", env=env, status=1).stderr
    for path in shop.folder.rglob("*"):
        assert path.is_dir() or not any(
            word in path.read_bytes() for word in [b"granted-token", b"1//refresh"]
        )


def test_what_is_refused(shop, bigquery):
    shop.model("a", "SELECT 1 AS a")
    commands = ["check", "clean", "diff", "drop a", "erase a a=1", "history a", "lineage a", "optimize"]
    commands += ["report d", "restore a --version 0", "share d", "stream", "tables"]
    for command in map(str.split, commands):
        assert f'"tarn {command[0]}" is not supported on BigQuery' in shop.tarn(*command, status=2).stderr
    for command in ["query 1 --as-of 1h", "compile --bind", "run -s a --backfill 1..2", "serve --postgres 0"]:
        option = next(word for word in command.split() if word.startswith("--"))
        assert f"{option} is not supported on BigQuery" in shop.tarn(*command.split(), status=2).stderr
    shop.model("all", "SELECT * FROM `shop.bronze.day_*`")
    for name, settings, words in [
        ("s", {"every": "5s"}, "is a stream"),
        ("s", {"checks": [{"sql": "FROM silver.a"}]}, 'reads "silver.a"'),
        ("day_1", {}, "is part of wildcard table"),
    ]:
        shop.write("sources/s.yaml", {"from": "data", "name": name} | settings)
        assert re.search(f"{words}.* not supported on BigQuery", shop.tarn("run", status=2).stderr)
    (shop.folder / "sources/s.yaml").unlink()
    for name, config in {
        "history": {"tarn": {"history": {"key": "a"}}},
        "export": {"tarn": {"export": "out.csv"}},
        "engine": {"tarn": {"engine": "spark"}},
        "quarantine": {"tarn": {"checks": [{"notNull": "a", "onFail": "quarantine"}]}},
    }.items():
        shop.model("a", "SELECT 1 AS a", **config)
        errors = shop.tarn("run", status=2).stderr
        assert name in errors
        assert "not supported on BigQuery" in errors
    shop.configure(endpoint="http://bigquery.invalid")
    assert "must start with https://" in shop.tarn("compile", status=2).stderr
    assert not bigquery.requests


def test_a_sample_on_this_machine_stands_in_for_a_declaration(shop, bigquery):
    there = shop.read_settings()
    shop.write(
        "tarn.yaml", {"dialect": "googlesql", "defaultEnv": "dev", "environments": {"dev": {}, "prod": there}}
    )
    shop.write("data/batch.csv", "id\n5\n")
    shop.write("sources/batch.yaml", {"from": "data/batch.csv", "schema": "raw"})
    shop.write("sources/day_1.yaml", {"from": "data/batch.csv", "schema": "raw"})
    shop.write("sources/theirs.yaml", {"from": "data/batch.csv", "schema": "acme_data__raw"})
    shop.write("definitions/raw.js", '["batch", "day_*"].forEach(name => declare({schema: "raw", name}));')
    shop.model("a", 'SELECT id FROM ${ref("batch")}')
    shop.run()
    assert not bigquery.requests
    assert shop.run("--env", "prod") == {"silver.a": "built"}
    assert set(shop.run().values()) == {"unchanged"}
    assert (shop.rows("silver.a"), bigquery.rows("shop.silver.a")) == ([(5,)], [(1,)])
    assert not bigquery.uploads

    # The two share a lake, and the page must not show those samples as BigQuery's rows.
    shop.write("dashboards/d.yaml", {"tiles": [{"sql": "FROM silver.a", "chart": "table"}]})
    with Server(shop, "--env", "prod") as server:
        assert server.get("/api/graph")
        assert "silver.a" not in server.request("GET", "/api/tables").text
        for request in [
            ("GET", "/api/tables/silver.a/preview"),
            ("POST", "/api/explore/silver.a", {}),
            ("POST", "/api/sql", {"sql": "FROM silver.a"}),
            ("POST", "/api/dashboards/d/tiles/0", {}),
        ]:
            assert "not supported on BigQuery" in server.request(*request).text, request
