"""A lake on S3, for a DuckDB that has no httpfs extension."""

from pathlib import Path

from support import foreign_tables, s3
from support.lakes import POSITIVE, deliver, source
from support.server import Server


def check(project, bucket, **options):
    project.write("tarn.yaml", {"lake": f"{bucket.url}/lake"})
    odd = ["a b", "A B", "x/y", "é&<", "[*]", None]
    source(project, partitionBy=["p"], checks=[POSITIVE])
    project.model("t", 'SELECT id, p FROM ${newRows("events")}', type="incremental")
    for first in (1, 11):
        deliver(project, f"f{first}", [*range(first, first + 6), -first], p=[*odd, "bad"])
        project.run(env=bucket.env(), **options)
    stored = bucket.delta("lake/silver/t").to_pyarrow_table().sort_by("id")
    assert stored.to_pydict() == {"id": [*range(1, 7), *range(11, 17)], "p": odd * 2}

    # Only the files that a statement needs are fetched, whole and once.
    requests = []
    with s3.proxy(bucket.port, requests.append) as port:
        twice = "SELECT sum(id)::INT FROM bronze.events WHERE p = 'x/y';" * 2
        assert project.query(twice, env=bucket.env(port), **options)[-1] == (16,)
    assert [(r.command, r.headers["Range"]) for r in requests if "/part-" in r.path] == [("GET", None)] * 2
    assert not any((project.folder / ".tarn/scratch").iterdir())

    # Another tool's files are looked at before they are scanned.
    table = foreign_tables.Table(project, "ext.t", foreign_tables.OLD_FIELDS, ["deletionVectors"])
    table.delete(table.append(foreign_tables.old_moments(), footer={"version": "2.4.8"}), [0, 1, 2, 3, 4])
    for path in filter(Path.is_file, table.folder.rglob("*")):
        bucket.request("PUT", str(path.relative_to(project.folder)), path.read_bytes())
    assert project.query("SELECT min(day) FROM ext.t", env=bucket.env(), **options) == [("1500-01-01",)]

    # The server's queries are confined to their tables' files.
    requests.clear()
    with (
        s3.proxy(bucket.port, requests.append) as port,
        Server(project, env=bucket.env(port), **options) as server,
    ):
        answer = server.post("/api/sql", {"sql": "SELECT sum(id)::INT FROM bronze.events"}, 200)
        assert answer["rows"] == [["102"]]
        refusal = server.post("/api/sql", {"sql": "SELECT tarn_reach('[]')"}, 400)
        assert "cannot be used here" in refusal["error"]["message"]
        server.kill()
    assert {r.headers["Range"] for r in requests if "/part-" in r.path} == {None}

    key = next(key for key in bucket.keys("lake/bronze/events/p=x"))
    named = project.tarn("query", f"FROM '{bucket.url}/a.parquet'", env=bucket.env(), status=1, **options)
    assert f'SQL cannot name "{bucket.url}/a.parquet"' in named.stderr
    bucket.request("DELETE", key)
    lost = project.tarn("query", "SELECT sum(id) FROM bronze.events", env=bucket.env(), status=1, **options)
    assert key.rpartition("/")[2] in lost.stderr
