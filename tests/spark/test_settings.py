"""What needs no cluster."""

import pytest

from support.spark import free_port


def on_spark(project, **spark):
    project.write("tarn.yaml", {"engine": "spark", "spark": spark})
    project.model("one", "SELECT 1 AS id")
    return project


def test_an_unreachable_cluster_is_named_without_its_token(folder):
    address = f"127.0.0.1:{free_port()}"
    result = on_spark(folder, remote=f"sc://{address}/;token=s3cr3t-t0ken").tarn("run", status=1)
    assert f"could not reach Spark at {address}" in result.stderr
    logs = "".join(path.read_text() for path in folder.folder.glob("logs/*/*"))
    assert "could not reach" in logs and "s3cr3t" not in result.stderr + logs
    assert not folder.path("silver.one").exists()


@pytest.mark.parametrize(
    ("remote", "problem"),
    [
        ("spark://127.0.0.1:PORT", "does not start with sc://"),
        ("sc://", "does not name a host and port"),
        ("sc://127.0.0.1:port", "does not name a host and port"),
        ("sc://me:s3cr3t@127.0.0.1:PORT", "does not name a host and port"),
        ("sc://127.0.0.1:PORT/s3cr3t", "does not name a host and port"),
        ("sc://127.0.0.1:PORT/;s3cr3t", "not NAME=VALUE"),
        ("sc://127.0.0.1:PORT/;use_ssl=yes", "neither true nor false"),
        ("sc://127.0.0.1:PORT/;token=s3cr3t%0Ax", "cannot be sent as a header"),
    ],
)
def test_a_malformed_remote(folder, remote, problem):
    errors = on_spark(folder, remote=remote.replace("PORT", str(free_port()))).tarn("run", status=1).stderr
    assert problem in errors and "tarn.yaml:1" in errors and "s3cr3t" not in errors


def test_no_remote(folder):
    assert "no cluster is named" in on_spark(folder).tarn("run", status=1).stderr


def test_a_setting_that_could_change_values_is_refused(folder):
    on_spark(folder, remote=f"sc://127.0.0.1:{free_port()}", conf={"spark.sql.ansi.enabled": False})
    assert 'cannot change Spark\'s setting "spark.sql.ansi.enabled"' in folder.tarn("run", status=1).stderr


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("SET spark.sql.ansi.enabled = false", "cannot change Spark's setting"),
        ("SET TIME ZONE 'Asia/Tokyo'", "cannot change Spark's setting"),
        ("SET VAR zone = 'north'", "could not reach Spark"),
        ("REPLACE TABLE shared AS SELECT 1", "could outlast the action"),
        ("DROP FUNCTION shared", "could outlast the action"),
    ],
)
def test_an_operation_stays_within_its_session(folder, statement, problem):
    on_spark(folder, remote=f"sc://127.0.0.1:{free_port()}").model("one", statement, type="operations")
    assert problem in folder.tarn("run", status=1).stderr


def test_a_source_has_a_select_for_each_engine(project):
    project.write("data/a.csv", "id\n1\n")
    select = {"duckdb": "SELECT id + 1 AS id FROM input", "spark": "SELECT `id` FROM input"}
    project.write("sources/a.yaml", {"from": "data/a.csv", "select": select})
    project.run()
    assert project.rows("bronze.a", "id") == [(2,)]
    for wrong in ({"duckdb": "SELECT 1"}, {"duckdb": "SELECT 1", "sparc": "SELECT 1"}, ["SELECT 1"]):
        project.write("sources/a.yaml", {"from": "data/a.csv", "select": wrong})
        assert "sources/a.yaml:1" in project.tarn("run", status=2).stderr


def test_a_stream_from_a_connection_runs_on_duckdb(folder):
    folder.write("tarn.yaml", {"engine": "spark", "spark": {"remote": f"sc://127.0.0.1:{free_port()}"}})
    source = {"from": "-", "format": "json"}
    folder.write("sources/a.yaml", source)
    folder.tarn("stream", "--until-closed", input='{"id": 1}\n')
    assert folder.rows("bronze.a", "id") == [(1,)]
    folder.write("sources/a.yaml", source | {"engine": "spark"})
    assert "only a source of files can run on Spark" in folder.tarn("stream", status=2).stderr
