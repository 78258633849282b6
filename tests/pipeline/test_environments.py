"""An environment writes only to its own schemas, samples, and reads production where it has built nothing."""

import pytest


@pytest.fixture
def shop(project):
    project.write("tarn.yaml", """
        defaultEnv: dev
        environments:
          dev: {schemaSuffix: dev, sample: 10%, defer: prod}
          prod: {}
        """)  # fmt: skip
    project.write("data/users.parquet", {"id": list(range(1000))})
    project.write(
        "data/orders.parquet", {"user": [n % 1000 for n in range(2000)], "order": list(range(2000))}
    )
    project.write("sources/users.yaml", {"from": "data/users.parquet", "sampleBy": "id"})
    project.write("sources/orders.yaml", {"from": "data/orders.parquet", "sampleBy": "user"})
    sql = 'SELECT "order", id FROM ${ref("orders")} LEFT JOIN ${ref("users")} ON id = user'
    project.model("joined", sql, tarn={"sampleBy": "order"})
    return project


def test_a_sample_is_taken_once_and_joins_survive_it(shop):
    assert "dev" in shop.tarn("run").stderr
    users = len(shop.rows("bronze_dev.users"))
    assert 60 < users < 140
    assert shop.query("SELECT count(*), count(id) FROM silver.joined") == [(2 * users, 2 * users)]
    assert not shop.path("silver.joined").exists()


def test_deferred_tables_are_read_as_the_same_sample_and_never_written(shop):
    shop.run("--env", "prod")
    assert shop.run("-s", "joined") == {"silver_dev.joined": "built"}
    deferred = shop.rows("silver_dev.joined")
    assert not shop.path("bronze_dev.users").exists()
    shop.run()
    assert shop.rows("silver_dev.joined") == deferred
    shop.tarn("clean", "--yes")
    shop.tarn("drop", "silver.joined", "--yes", status=2)
    assert [shop.delta(t).version() for t in ("bronze.users", "silver.joined")] == [0, 0]
    assert shop.query("SELECT count(*) FROM silver.joined", "--env", "prod") == [(2000,)]


def test_a_command_on_a_deferred_table_names_its_environment(project):
    project.write("tarn.yaml", "defaultEnv: dev\nenvironments: {dev: {lake: mine, defer: prod}, prod: {}}")
    project.model("users", "SELECT 1 AS id")
    project.run("--env", "prod")
    for command in (["erase", "silver.users", "id=1", "--yes"], ["history", "users"]):
        errors = project.tarn(*command, status=2).stderr
        assert 'belongs to environment "prod"' in errors and "add --env prod" in errors
    assert "--env prod lists" in project.tarn("tables").stderr
    assert "does not exist" in project.tarn("history", "others", status=2).stderr
    assert project.rows("silver.users") == [(1,)]


def test_an_incremental_never_takes_productions_table_for_its_own(shop):
    shop.model(
        "log",
        "SELECT ${when(incremental(), `(SELECT count(*) FROM ${self()})`, 0)}::INT AS n",
        type="incremental",
    )
    shop.run("--env", "prod")
    shop.run()
    assert shop.rows("silver_dev.log") == [(0,)]


def test_secrets_stay_out_of_everything_written(project):
    secret = "hunter2-very-secret"
    project.write("data/a.parquet", {"x": [1]})
    project.write("sources/raw.yaml", """
        from: data/a.parquet
        select: SELECT x FROM input WHERE '${env:TOKEN}' <> ''
        checks: [{name: keyed, expect: "x::VARCHAR = '${env:TOKEN}'", onFail: warn}]
        """)  # fmt: skip
    project.write(
        "sources/bad.yaml", "from: data/a.parquet\nselect: SELECT CAST('${env:TOKEN}' AS INT) AS x FROM input"
    )
    done = project.tarn("run", "--json", env={"TOKEN": secret}, status=1)
    assert "${env:TOKEN}" in done.stderr and secret not in done.stderr + done.stdout
    assert [
        path for path in project.folder.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ] == []


def test_a_view_is_never_read_with_a_later_value_of_a_secret(project):
    project.write("data/a.csv", "stage\nproduction\ntraining\n")
    project.write("sources/raw.yaml", "from: data/a.csv\nselect: FROM input WHERE '${env:STAGE}' <> ''")
    literal = """SELECT stage FROM ${ref("raw")} WHERE stage = 'production'"""
    project.model("live", literal, type="view")
    project.model("found", literal, type="assertion")
    project.model("spelt", "SELECT '$' || '{env:STAGE}' = ${\"'$\" + \"{env:STAGE}'\"} AS same", type="view")
    project.run(env={"STAGE": "production"}, status=1)
    assert not any(b"production" in note.read_bytes() for note in project.folder.glob("lake/_tarn/notes/*/*"))
    later = {"STAGE": "training"}
    for view in ("silver.live", "silver.found"):
        assert project.query(f"FROM {view}", env={"STAGE": "production"}) == [("production",)]
        for env in (later, {}):
            said = project.tarn("query", f"FROM {view}", env=env, status=1).stderr
            assert f'view "{view}" holds a secret that has changed' in said
    assert project.query("FROM silver.spelt", env=later) == [(True,)]
    project.run(env=later, status=1)
    assert project.query("FROM silver.live UNION ALL FROM silver.found", env=later) == [("production",)] * 2


def test_a_view_follows_a_secret_from_its_next_run(project):
    project.write("tarn.yaml", "vars: {salt: '${env:SALT}'}")
    project.model("salted", "SELECT reverse('${dataform.projectConfig.vars.salt}') AS s", type="view")
    project.model("kept", 'FROM ${ref("salted")}')
    for salt in ("first-salt", "second-salt"):
        assert set(project.run(env={"SALT": salt}).values()) == {"built"}
        assert project.rows("silver.kept") == project.query("FROM silver.salted", env={"SALT": salt})
        assert project.rows("silver.kept") == [(salt[::-1],)]
