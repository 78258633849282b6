"""tarn.yaml, environments, variables, secrets and the files in sources/."""

import subprocess

import pytest

from support.compiled import dependencies, error, graph, tables

ENVIRONMENTS = """
    defaultEnv: dev
    vars: {level: project, kept: project}
    environments:
      dev: {schemaSuffix: dev, vars: {level: dev}, defer: prod}
      prod: {vars: {password: "${env:PROD_ONLY}"}}
"""
VARS = "SELECT '${dataform.projectConfig.vars.level}', '${dataform.projectConfig.vars.kept}'"


def test_a_folder_that_is_no_project_suggests_init(folder):
    assert "tarn init" in error(folder)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lake: x\nengin: duckdb", 'tarn.yaml:2: unknown key "engin"\nhint: Did you mean "engine"?'),
        ("engine: trino", 'tarn.yaml:1: "engine" must be duckdb, spark or bigquery, not "trino"'),
        ("\nkeepRuns: 30", 'tarn.yaml:2: "keepRuns" must be a duration'),
        ("spark:\n  remot: x", 'tarn.yaml:2: unknown key "remot"'),
        ("lake: a\n\nlake: b", 'tarn.yaml:3: key "lake" is given twice'),
        ("lake: gs://b/p", '"lake" must be a folder or s3://'),
        ("lake: ${env:NOT_SET}", 'tarn.yaml:1: environment variable "NOT_SET" is not set'),
        ("vars:\n\ta: 1", "tarn.yaml:2: not valid YAML"),
        ("engine: duckdb\nlake:\u00a0a\nkeepRuns: 1d", "Line 2 holds a no-break space"),
        ("- lake", "tarn.yaml:1: expected keys"),
        ("lake: a\n---\nlake: b", "tarn.yaml:3: the file holds more than one YAML document"),
        ("environments: {a: {}}", 'no "defaultEnv"'),
        ("defaultEnv: b\nenvironments: {a: {}}", 'tarn.yaml:1: there is no environment "b"'),
        ("defaultEnv: a\nenvironments:\n  a:\n  b: {sufix: x}", 'tarn.yaml:4: unknown key "sufix"'),
        ("defaultEnv: a\nenvironments: {a: {sample: 0.01}}", '"sample" must be a percentage'),
        ("defaultEnv: a\nenvironments: {a: {defer: b}, b: {}}", 'would write to the tables of "b"'),
        ("vars: " + "[" * 100_000, "nested over 64 deep"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases expand to over",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_bad_settings_are_refused_at_their_line(folder, text, expected):
    folder.write("tarn.yaml", text.encode())
    assert expected in error(folder)


def test_files_as_windows_saves_them_give_the_same_graph(project):
    files = {
        "tarn.yaml": "vars:\n  level: é\n  kept: '007'\n",
        "sources/s.yaml": "from: data\\*.csv\nselect: |\n  SELECT *\n  FROM input\n",
        "definitions/actions.yaml": "actions:\n- view: {filename: plain.sql}\n",
        "definitions/plain.sql": "SELECT 1\n",
        "includes/n.js": "module.exports = `a\nb`;\n",
        "definitions/m.sqlx": f'config {{ type: "view" }}\n{VARS},\n${{n}} FROM ${{ref("s")}}\n',
    }
    for name, text in files.items():
        project.write(name, text.encode())
    clean = graph(project)
    for name, text in files.items():
        project.write(name, text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert graph(project) == clean
    assert clean["sources"][0]["from"] == ["data/*.csv"]
    project.write("definitions/m.sqlx", "\n-- é".encode("cp1252"))
    assert "definitions/m.sqlx:2: the file is not UTF-8 text" in error(project)


def test_anchors_and_merge_keys(project):
    project.write(
        "tarn.yaml",
        """
        defaultEnv: b
        environments:
          a: &shared {schemaSuffix: a, tablePrefix: p}
          b: {<<: *shared, schemaSuffix: b}
        """,
    )
    project.model("m", "SELECT 1")
    assert list(tables(project)) == ["silver_b.p_m"]


def test_variables_take_the_nearest_value_and_need_only_their_own_secrets(project):
    project.write("tarn.yaml", ENVIRONMENTS)
    project.write("workflow_settings.yaml", "vars: {level: dataform, kept: dataform, own: dataform}")
    project.model("m", VARS + ", '${dataform.projectConfig.vars.own}'")
    assert "'dev', 'project', 'dataform'" in tables(project)["silver_dev.m"]["query"]
    assert "'a=b', 'project'" in tables(project, "--vars", "level=a=b")["silver_dev.m"]["query"]
    assert "'project'" in tables(project, "--env", "prod", env={"PROD_ONLY": "x"})["silver.m"]["query"]
    assert "PROD_ONLY" in error(project, "--env", "prod")
    assert "The environments are dev, prod" in error(project, "--env", "test")
    assert list(tables(project, "--schema-suffix", "mine")) == ["silver_mine.m"]


def test_sources_take_the_suffix_and_other_declarations_do_not(project):
    project.write("tarn.yaml", ENVIRONMENTS)
    project.write("sources/orders.yaml", "from: x.csv\nschema: raw")
    project.write("sources/more/items.yml", "from: y.csv")
    project.write(
        "definitions/d.js",
        'for (const name of ["orders", "outside"]) declare({database: "g", schema: "raw", name});',
    )
    project.model("m", 'FROM ${ref("g", "raw", "orders")}, ${ref("outside")}, ${ref("items")}')
    query = tables(project)["silver_dev.m"]["query"]
    assert query.strip() == 'FROM "raw_dev"."orders", "raw"."outside", "bronze_dev"."items"'
    assert dependencies(project)["silver_dev.m"] == {"raw_dev.orders", "raw.outside", "bronze_dev.items"}


def test_exports_are_apart_for_an_environment_with_its_own_tables(project):
    project.write("tarn.yaml", "defaultEnv: dev\nenvironments: {dev: {schemaSuffix: dev}, prod: {}}")
    project.model("m", "SELECT 1 AS n", tarn={"export": "out/m.csv"})
    project.run()
    assert [path.name for path in (project.folder / "out").iterdir()] == ["dev"]
    project.run("--env", "prod")
    assert (project.folder / "out/m.csv").read_text() == (project.folder / "out/dev/m.csv").read_text()


def test_a_secret_is_never_shown_or_stored_but_a_new_one_reloads(project):
    project.write("data/a.parquet", {"n": [1]})
    project.write(
        "sources/s.yaml",
        """
        from: data/a.parquet
        select: SELECT n, md5('${env:SALT}') AS salted FROM input
        checks:
          - expect: salted <> '${env:SALT}'
        """,
    )
    first, second = ({"SALT": f'pepper"\\{n}'} for n in (1, 2))
    assert graph(project, env=first)["sources"][0]["query"].count("${env:SALT}") == 1
    assert project.run(env=first) == {"bronze.s": "built"}
    assert project.run(env=first) == {"bronze.s": "unchanged"}
    assert project.run(env=second) == {"bronze.s": "built"}
    written = [path for path in project.folder.rglob("*") if path.is_file()]
    assert [path for path in written if b"pepper" in path.read_bytes()] == []


@pytest.mark.posix("needs git for Windows")
def test_git_ref_runs_what_is_committed_on_data_that_is_not(folder):
    def git(*args):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *args], cwd=folder.folder, check=True, capture_output=True)

    settings = (
        "defaultEnv: dev\nvars: {n: '%d'}\nenvironments: {dev: {schemaSuffix: dev}, prod: {gitRef: live}}"
    )
    folder.write("sub/tarn.yaml", settings % 1)
    folder.write("sub/sources/s.yaml", "from: a.parquet")
    folder.write("sub/config/real.json", "10")
    (folder.folder / "sub/config/link.json").symlink_to("real.json")
    folder.write("sub/includes/k.js", 'module.exports = require("../config/link.json");')
    folder.write(
        "sub/definitions/m.sqlx",
        'config { type: "table" } SELECT n + ${k} + ${dataform.projectConfig.vars.n} AS n FROM ${ref("s")}',
    )
    git("init", "-b", "other")
    message = error(folder, "sub", "--env", "prod")
    assert 'tarn.yaml:3: cannot read git ref "live"' in message and "runs what is committed" in message
    git("add", ".")
    git("commit", "-m", "first")
    git("branch", "live")
    folder.write("sub/a.parquet", {"n": [100]})
    folder.write("sub/tarn.yaml", settings % 2)
    folder.write("sub/config/real.json", "20")
    folder.write("sub/definitions/new.sqlx", 'config { type: "table" } SELECT 1 AS n')
    folder.folder /= "sub"
    assert folder.run("--env", "prod") == {"bronze.s": "built", "models.m": "built"}
    assert len(folder.run()) == 3
    assert folder.rows("models.m") == [(111,)]
    assert folder.rows("models_dev.m") == [(122,)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("schema: raw", ':1: key "from" is missing'),
        ("from: a\npartitonBy: d", ':2: unknown key "partitonBy"\nhint: Did you mean "partitionBy"?'),
        ("from: *.csv", "If this is text, put it in quotes"),
        ("from: a\nmode: replace", ':2: "mode" must be append, overwrite or snapshot'),
        ("from: a\nretain: 1d", ':2: "retain" applies only to a stream'),
        ("from: tcp://127.0.0.1:1\nevery: 10ms", ':2: "every" must be at least 100ms'),
        ("from: [a, '-']", "cannot read both files and a connection"),
        ("from: a\nchecks:\n  - notEmpty\n  - notempty", ':4: "notempty" is not a check'),
        ("from: a\nchecks:\n  - {name: x}", ":3: the check does not say what to check"),
        ("from: a\nchecks:\n  - {expect: a, unique: b}", 'has both "expect" and "unique"'),
        ("from: a\nchecks:\n  - expect: a\n    tolerate: 101%", ':4: "tolerate" must be'),
        ("from: a\nchecks:\n  - expect: a\n    tolerate: 0.5", ':4: "tolerate" must be'),
        (
            "from: a\nchecks:\n  - unique: a\n    onFail: quarantine",
            ':4: check "unique" applies to the whole',
        ),
        ("from: a\nchecks:\n  - rowCount: {min: 2, max: 1}", '"min" is above "max"'),
        ("from: a\nchecks:\n  - references: {column: a, table: t}", ':3: the check refers to table "t"'),
        ("from: a\nchecks: [{name: x, expect: a}, {name: X, expect: b}]", 'two checks are named "X"'),
        ("from: a\nname: ../up", ':2: name "../up" cannot be a folder in the lake'),
        ("from: a\nschema: a=b", ':2: schema "a=b" cannot be a folder in the lake'),
        ("from: a\nname: _delta_log", "starts with an underscore"),
    ],
)
def test_bad_sources_are_refused_at_their_line(project, text, expected):
    project.write("sources/s.yaml", text)
    message = error(project)
    assert "sources/s.yaml:" in message
    assert expected in message
