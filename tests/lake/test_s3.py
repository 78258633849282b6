"""Lakes, sources and outputs on a real MinIO."""

import io
import itertools
import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import foreign_tables, s3, s3_copies
from support.lakes import POSITIVE, deliver, load, source, tarn_ids

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3.minio(tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def bucket(server, project):
    bucket = s3.Bucket(server)
    project.write("tarn.yaml", {"lake": f"{bucket.url}/lake"})
    return bucket


def stored_ids(bucket, root="lake/bronze/events"):
    return sorted(bucket.delta(root).to_pyarrow_table()["id"].to_pylist())


def parquet_bytes(**columns):
    pq.write_table(pa.table(columns), sink := io.BytesIO())
    return sink.getvalue()


def test_a_lake_from_first_load_to_drop(project, bucket):
    env = bucket.env()
    odd = ["a b", "x/y", "1+1=2", "é&<", "50%", "what?", "[*]", None]
    source(project, partitionBy=["p"], checks=[POSITIVE])
    project.model("t", 'SELECT id, p FROM ${newRows("events")}', type="incremental")
    for first in (1, 11):
        deliver(project, f"f{first}", [*range(first, first + 8), -first], p=[*odd, "bad"])
        project.run(env=env)
    every = [*range(1, 9), *range(11, 19)]
    assert stored_ids(bucket) == stored_ids(bucket, "lake/silver/t") == every
    assert stored_ids(bucket, "lake/bronze/events_quarantine") == [-11, -1]
    assert project.query("SELECT p FROM bronze.events WHERE id < 9 ORDER BY id", env=env) == [
        (p,) for p in odd
    ]

    project.tarn("optimize", env=env)
    project.tarn("vacuum", "--retain", "0s", env=env)
    assert len([key for key in bucket.keys("lake/bronze/events/p=")]) == len(odd)
    assert set(project.run(env=env).values()) == {"unchanged"}
    assert stored_ids(bucket) == tarn_ids(project, env=env) == every
    assert (
        f"LOCATION '{bucket.url}/lake/silver/t/'" in project.tarn("tables", "--ddl", "athena", env=env).stdout
    )
    project.tarn("drop", "--yes", "events", env=env)
    assert not bucket.keys("lake/bronze")


def test_a_duckdb_without_httpfs_reads_copies(project, bucket):
    s3_copies.check(project, bucket, fault="fail:duckdb.load_httpfs:1")


def test_a_replaced_object_is_noticed_without_reading_the_others(project, bucket):
    source(project)
    load(project, [1], env=bucket.env())
    [key] = bucket.keys("lake/bronze/events/part")
    requests = []
    with s3.proxy(bucket.port, lambda request: requests.append((request.command, request.path))) as port:
        project.tarn("check", env=bucket.env(port))
    assert [method for method, path in requests if path.endswith(key)] == ["HEAD"]
    project.tarn("check", "--files", env=bucket.env())

    content = bytearray(bucket.request("GET", key))
    content[20] ^= 1
    bucket.request("PUT", key, bytes(content))
    project.model("t", 'SELECT id FROM ${ref("events")}')
    for command in ("check", "run"):
        assert f'{key}" has changed' in project.tarn(command, env=bucket.env(), status=1).stderr


def test_a_run_finishes_a_drop_that_broke_off(project, bucket):
    source(project, checks=[POSITIVE])
    load(project, [1, -1], [2], env=bucket.env())

    def refuse_the_first_entry(request):
        return (
            403
            if request.command == "DELETE" and request.path.endswith(f"events/_delta_log/{0:020}.json")
            else None
        )

    with s3.proxy(bucket.port, refuse_the_first_entry) as port:
        project.tarn("drop", "--yes", "events", env=bucket.env(port), status=1)
    assert (
        "does not exist" in project.tarn("query", "FROM bronze.events", env=bucket.env(), status=None).stderr
    )
    project.run(env=bucket.env())
    assert (stored_ids(bucket), stored_ids(bucket, "lake/bronze/events_quarantine")) == ([1, 2], [-1])
    assert len(bucket.keys("lake/bronze/events/part")) == len(bucket.delta("lake/bronze/events").file_uris())


def test_sources_exports_convert_crawl_and_sql_take_s3(project, bucket):
    env = bucket.env()
    project.write("tarn.yaml", "")
    bucket.request("PUT", "raw/trips/a b.parquet", parquet_bytes(id=[1, 2]))
    project.write("sources/events.yaml", {"from": f"{bucket.url}/raw/trips/*.parquet"})
    project.model("t", 'SELECT id FROM ${ref("events")}', tarn={"export": [f"{bucket.url}/out/t.csv"]})
    project.run(env=env)
    assert bucket.request("GET", "out/t.csv").split() == [b"id", b"1", b"2"]
    assert set(project.run(env=env).values()) == {"unchanged"}
    bucket.request("PUT", "raw/trips/a b.parquet", parquet_bytes(id=[3]))
    project.run(env=env)
    assert tarn_ids(project, env=env) == [3]

    project.tarn("convert", f"{bucket.url}/out/t.csv", "-o", f"{bucket.url}/out/t.parquet", env=env)
    assert project.query(f"FROM '{bucket.url}/out/t.parquet'", env=env) == [(3,)]
    assert "trips" in project.tarn("crawl", f"{bucket.url}/raw", env=env).stdout


def test_listings_are_paged(project, bucket):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bucket.request("PUT", f"raw/{n:04}&.txt", b"x"), range(1001)))
    bucket.request("PUT", "raw/last.parquet", parquet_bytes(id=[7]))
    project.write("sources/events.yaml", {"from": f"{bucket.url}/raw/*.parquet"})
    project.run(env=bucket.env())
    assert stored_ids(bucket) == [7]


def test_a_large_file_goes_in_parts_even_if_replies_are_lost(project, bucket):
    seen = []

    def lose_each_first_reply(request):
        if "upload" not in request.path:
            return None
        seen.append((request.command, request.path))
        return "drop" if seen.count(seen[-1]) == 1 else None

    project.model("t", "SELECT range AS id, hash(range) / 2 AS noise FROM range(2500000)")
    with s3.proxy(bucket.port, lose_each_first_reply) as port:
        project.run(env=bucket.env(port))
    assert any("partNumber=3" in path for _, path in seen)
    assert stored_ids(bucket, "lake/silver/t") == list(range(2500000))


@pytest.mark.parametrize("seed", [1, 2])
def test_dropped_replies_and_error_statuses_change_nothing(project, bucket, seed):
    dice, troubles = random.Random(seed), []

    def misbehave(request):
        choices = ["drop", 500, 503] + [409] * ("If-None-Match" in request.headers)
        troubles.append(dice.choice(choices) if dice.random() < 0.2 else None)
        return troubles[-1]

    source(project, checks=[POSITIVE])
    project.model("t", 'SELECT id FROM ${newRows("events")}', type="incremental")
    with s3.proxy(bucket.port, misbehave) as port:
        env = bucket.env(port) | {"AWS_MAX_ATTEMPTS": "12"}
        load(project, [1, -1], [2, -2], [3], env=env)
        project.tarn("optimize", env=env)
        project.tarn("vacuum", "--retain", "0s", env=env)
    assert {"drop", 500, 503} <= set(troubles)
    assert stored_ids(bucket) == stored_ids(bucket, "lake/silver/t") == [1, 2, 3]
    assert stored_ids(bucket, "lake/bronze/events_quarantine") == [-2, -1]


@pytest.mark.parametrize("replies", [["drop"], ["drop"] * 99, [409, 409], ["drop", 503]])
def test_the_log_settles_whose_a_commit_is(project, bucket, replies):
    replies = list(replies)

    def on_commit(request):
        is_commit = request.command == "PUT" and request.path.endswith("00.json")
        return replies.pop(0) if is_commit and replies else None

    source(project)
    with s3.proxy(bucket.port, on_commit) as port:
        load(project, [1, 2], env=bucket.env(port) | {"AWS_MAX_ATTEMPTS": "3"})
    assert bucket.delta("lake/bronze/events").version() == 0
    assert stored_ids(bucket) == [1, 2]


@pytest.mark.parametrize("action", ["fail", "kill"])
def test_a_fault_at_every_request(project, server, action):
    source(project)
    deliver(project, "a", [1, 2])
    for hit in itertools.count(1):
        bucket = s3.Bucket(server)
        project.write("tarn.yaml", {"lake": f"{bucket.url}/lake"})
        result = project.tarn("run", fault=f"{action}:*:{hit}", env=bucket.env(), status=None)
        if "fault " not in result.stderr:
            break
        if bucket.keys("lake/bronze/events/_delta_log/0"):
            assert stored_ids(bucket) == [1, 2]
        project.run(env=bucket.env())
        assert stored_ids(bucket) == [1, 2]
    assert hit > 15
    print(f"survived {hit - 1} faults")


def test_rival_runs(project, bucket):
    source(project)
    for number in range(3):
        deliver(project, f"f{number}", [number])
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: project.run(env=bucket.env()), range(8)))
    assert stored_ids(bucket) == [0, 1, 2]
    assert len(bucket.keys("lake/bronze/events/part-")) == 3


@pytest.mark.parametrize("answer", ["accept", 501])
def test_a_store_without_conditional_writes_is_refused(project, bucket, answer):
    source(project)
    deliver(project, "a", [1])
    with s3.proxy(
        bucket.port, lambda request: answer if "If-None-Match" in request.headers else None
    ) as port:
        assert "ignores If-None-Match" in project.tarn("run", env=bucket.env(port), status=1).stderr
    assert not bucket.keys("lake/bronze/events/_delta_log/0")


def profile_env(project, bucket, config, credentials=""):
    return {
        "AWS_ENDPOINT_URL": bucket.env()["AWS_ENDPOINT_URL"],
        "AWS_PROFILE": "work",
        "AWS_CONFIG_FILE": str(project.write("aws/config", config)),
        "AWS_SHARED_CREDENTIALS_FILE": str(project.write("aws/credentials", credentials)),
    }


def test_credentials_from_a_profile_and_from_a_process(project, bucket):
    source(project)
    keys = f"[default]\r\naws_access_key_id=x\r\n\r\n[work]\r\n# mine\r\naws_access_key_id = {s3.KEY_ID}\r\n"
    keys += f"aws_secret_access_key = {s3.SECRET}\r\n"
    load(project, [1], env=profile_env(project, bucket, "[profile work]\ns3 =\n  region = nowhere\n", keys))

    answer = {"Version": 1, "AccessKeyId": s3.KEY_ID, "SecretAccessKey": s3.SECRET}
    path = project.write("aws/my answer", json.dumps(answer | {"Expiration": "2999-01-01T00:00:00+00:00"}))
    env = profile_env(project, bucket, f'[profile work]\ncredential_process = cat "{path}"\n')
    assert tarn_ids(project, env=env) == [1]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[profile other]\n", 'AWS profile "work" is not in'),
        ("[profile work]\n", "No credentials were found"),
        ("[profile work]\nrole_arn = arn:aws:iam::1:role/r\n", "no credentials with which to assume"),
        ("[profile work]\nsso_session = s\n", "export-credentials"),
        ("[profile work]\ncredential_process = exit 3\n", "ended with status 3"),
        ("[profile work]\ncredential_process = echo hush\n", "did not print credentials"),
    ],
)
def test_missing_credentials_are_explained(project, bucket, config, message):
    assert message in project.tarn("tables", env=profile_env(project, bucket, config), status=None).stderr


def test_a_wrong_secret_or_bucket_is_not_an_empty_lake(project, bucket):
    wrong = project.tarn("tables", env=bucket.env() | {"AWS_SECRET_ACCESS_KEY": "mistaken"}, status=1)
    assert "SignatureDoesNotMatch" in wrong.stderr
    project.write("tarn.yaml", {"lake": "s3://no-such-bucket/lake"})
    assert (
        'bucket "no-such-bucket" does not exist' in project.tarn("tables", env=bucket.env(), status=1).stderr
    )


def test_sql_sees_no_secret_and_cannot_load_unsigned_code(project, bucket):
    sql = "SELECT current_setting('allow_unsigned_extensions'), (FROM duckdb_secrets() SELECT list(secret_string)), (FROM duckdb_settings() SELECT list(value))"
    [(unsigned, secrets, settings)] = project.query(sql, env=bucket.env())
    assert unsigned is False
    assert len(secrets) == 1 and s3.SECRET not in str([secrets, settings])


def test_erasing_rows(project, bucket):
    env, value = bucket.env(), "a.person@example.com"
    source(project, partitionBy=["p"], checks=[POSITIVE])
    for first in (1, 11):
        deliver(project, f"f{first}", [first, first + 1, -first], p=["x"] * 3, mail=["b", value, value])
        project.run(env=env)
    project.tarn("erase", "events", f"mail={value}", "--yes", env=env)
    assert not [key for key in bucket.keys() if value.encode() in bucket.request("GET", key)]
    table = bucket.delta("lake/bronze/events")
    table.load_as_version(0)
    assert table.to_pyarrow_table()["id"].to_pylist() == [1]
    project.run("--full-refresh", env=env)
    assert stored_ids(bucket) == [1, 11]


def test_another_tools_long_table_opens_in_a_few_requests(project, bucket, server):
    table = foreign_tables.Table(project, "ext.t", foreign_tables.OLD_FIELDS, ["deletionVectors"])
    add = table.append(foreign_tables.old_moments(), footer={"version": "2.4.8"})
    for _ in range(40):
        table.commit({"commitInfo": {}})
    table.delete(add, [0, 1, 2, 3, 4])
    project.delta("ext.t").create_checkpoint()
    for path in filter(Path.is_file, table.folder.rglob("*")):
        bucket.request("PUT", str(path.relative_to(project.folder)), path.read_bytes())
    requests = []
    with s3.proxy(server, lambda request: requests.append(request.path)) as port:
        assert project.query("SELECT min(day) FROM ext.t", env=bucket.env(port)) == [("1500-01-01",)]
    assert {path[-7:] for path in requests if path.endswith(".json") and "/ext/" in path} == {"42.json"}
    assert any("start-after" in path and f"{42:020}" in path for path in requests)


def test_a_stored_view_may_name_another_bucket_with_dots(project, bucket):
    """Such a bucket has a secret of its own, which puts its name in the path and not in the host."""
    project.model("far", "SELECT name FROM which_secret('s3://data.example.com/a.csv', 's3')", type="view")
    project.run(env=bucket.env())
    assert project.query("FROM silver.far", env=bucket.env()) == [("tarn_s3_data.example.com",)]
