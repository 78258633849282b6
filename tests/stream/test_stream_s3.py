"""A lake on S3, where there are no locks."""

import pytest

from support import Project, s3
from support.streams import Running, feed, source, wait_for

pytestmark = pytest.mark.service


def test_of_two_owners_the_slower_stops_and_its_spool_is_recovered(tmp_path):
    with s3.minio(tmp_path) as port:
        bucket = s3.Bucket(port)
        here, there = Project(tmp_path / "here"), Project(tmp_path / "there")
        for project in (here, there):
            project.write("tarn.yaml", {"lake": f"{bucket.url}/lake"})
            source(project)
        with Running(here, env=bucket.env()) as slower:
            slower.send("a\n")
            slower.wait_rows(1)
            feed(there, "b\n", env=bucket.env())
            slower.send("c\n")
            slower.finish(1)
            assert "another process" in slower.said
        assert "recovered 1 line" in feed(there, "", env=bucket.env())
        stored = bucket.delta("lake/bronze/events").to_pyarrow_table()
        assert sorted(stored["line"].to_pylist()) == ["a", "b", "c"]


def test_a_long_stream_renews_duckdb_and_still_reads_the_lake(project, tmp_path):
    """Each connection's catalog is numbered from the instance's start."""
    with s3.minio(tmp_path) as port:
        bucket = s3.Bucket(port)
        project.write("tarn.yaml", {"lake": f"{bucket.url}/lake"})
        source(project, select="SELECT current_database()[6:]::INT AS connection FROM input")
        for number in range(100):
            project.write(
                f"definitions/op{number}.sqlx",
                'config {type: "operations", dependencies: ["events"]}\nSELECT now()',
            )
        project.model("copy", 'SELECT connection, _batch_time FROM ${newRows("events")}', type="incremental")
        with Running(project, env=bucket.env()) as tarn:
            for count in range(1, 8):
                tarn.send("a\n")
                wait_for(lambda count=count: tarn.said.count("silver.copy") >= count)
            tarn.stop()
        rows = bucket.delta("lake/silver/copy").to_pyarrow_table().sort_by("_batch_time")
        connections = rows["connection"].to_pylist()
        assert len(connections) == 7 and connections != sorted(connections)
