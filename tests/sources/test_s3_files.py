"""Patterns and Delta tables on a real MinIO."""

import deltalake
import pyarrow as pa
import pytest

from support import s3

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with s3.minio(tmp_path_factory.mktemp("minio")) as port:
        yield s3.Bucket(port)


@pytest.mark.parametrize(
    "given, ids", [("raw", [0, 1, 2]), ("raw/", [0, 1, 2]), ("raw/s[1].csv", [1]), ("raw/**/b.csv", [2])]
)
def test_what_from_finds(project, bucket, given, ids):
    keys = [
        "raw/a.csv",
        "raw/s[1].csv",
        "raw/d=1/b.csv",
        "raw/_SUCCESS",
        "raw/_temporary/b.csv",
        "raw2/c.csv",
    ]
    for id, key in enumerate(keys):
        bucket.request("PUT", key, f"id\n{id}\n".encode())
    project.write("sources/t.yaml", {"from": f"{bucket.url}/{given}"})
    project.run(env=bucket.env())
    assert project.rows("bronze.t", "id", "_source_file") == [(id, f"{bucket.url}/{keys[id]}") for id in ids]
    assert project.run(env=bucket.env()) == {"bronze.t": "unchanged"}


def test_a_prefix_with_a_delta_log_is_one_table(project, bucket):
    local = project.folder / "made"
    for id in (1, 2):
        deltalake.write_deltalake(local, pa.table({"id": [id]}), mode="overwrite")
    for path in filter(lambda path: path.is_file(), local.rglob("*")):
        bucket.request("PUT", f"tables/orders/{path.relative_to(local)}", path.read_bytes())
    project.write("sources/t.yaml", {"from": f"{bucket.url}/tables/orders"})
    project.run(env=bucket.env())
    assert project.rows("bronze.t") == [(2, f"{bucket.url}/tables/orders")]


@pytest.mark.parametrize("url", ["{url}", "${{env:BUCKET}}"])
def test_a_view_in_a_local_lake_reads_s3(project, bucket, url):
    bucket.request("PUT", "viewed.csv", b"id\n7\n")
    env = bucket.env() | {"BUCKET": bucket.url}
    project.write("tarn.yaml", {"vars": {"url": url.format(url=bucket.url)}})
    view = project.model("remote", "FROM '${dataform.projectConfig.vars.url}/viewed.csv'", type="view")
    project.model("kept", 'FROM ${ref("remote")}', type="view")
    project.run(env=env)
    assert project.query("FROM silver.kept", env=env) == [(7,)]
    view.unlink()
    project.model("kept", "FROM silver.remote")
    project.run(env=env)
    assert project.rows("silver.kept") == [(7,)]
