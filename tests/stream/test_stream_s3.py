"""A lake on S3, where there are no locks."""

import pytest

from support import Project, s3
from support.streams import Running, feed, source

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
