"""AWS settings that tarn cannot use matter only to SQL that reads S3. No request is made."""

import pytest


@pytest.fixture
def single_sign_on(project):
    config = project.write("aws", "[default]\nsso_session = work\n")
    return {
        "AWS_CONFIG_FILE": str(config),
        "AWS_SHARED_CREDENTIALS_FILE": str(project.folder / "absent"),
        "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
    }


@pytest.mark.parametrize("sql", ["SELECT 42 AS n", "SELECT 42 AS n WHERE 's3://b' LIKE 's%'"])
def test_local_sql_runs(project, single_sign_on, sql):
    assert project.tarn("query", "--format", "csv", input=sql, env=single_sign_on).stdout == "n\n42\n"


@pytest.mark.posix("needs httpfs")
def test_reading_s3_names_the_setting(project, single_sign_on):
    # With its own endpoint, so that it stays on this machine whatever tarn does.
    sql = "FROM read_parquet('s3://bucket/a.parquet?s3_endpoint=127.0.0.1:1&s3_url_style=path')"
    result = project.tarn("query", sql, env=single_sign_on, status=2)
    assert "uses single sign-on" in result.stderr
