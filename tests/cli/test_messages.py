"""What people type from habit, and what they are told."""

import json
import re

import pytest


def test_a_query_may_end_with_a_semicolon(project):
    project.model("plain", "SELECT ';' AS s;")
    project.model("seen", 'FROM ${ref("plain")} ;; -- done; really', type="view")
    project.model("sure", "FROM ${ref(\"seen\")} WHERE s <> ';';", type="assertion")
    project.write(
        "definitions/more.js",
        'publish("more", {type: "incremental"}).query("SELECT 1 AS n;").where("n > random()");',
    )
    project.write(
        "definitions/check.sqlx",
        'config {type: "test", dataset: "seen"}\ninput "plain" { SELECT 1 AS s }\nSELECT 1 AS s;',
    )
    project.run()
    project.run()
    assert project.query("FROM silver.seen, models.more") == [(";", 1)] * 2
    project.tarn("test")
    project.model("plain", "SELECT 1;\nSELECT 2;")
    assert "more than one statement" in project.tarn("run", status=1).stderr


def test_a_query_with_no_type_is_said_to_make_no_table(project):
    project.write("definitions/bare.sqlx", "-- totals\nSELECT 1;")
    project.write("definitions/tagged.sqlx", 'config {tags: ["x"]}\nFROM range(2)')
    project.write("definitions/meant.sqlx", 'config {type: "operations"}\nSELECT 1')
    project.write("definitions/macro.sqlx", "CREATE MACRO one() AS 1")
    said = project.tarn("run").stderr
    noticed = [line.split()[1] for line in said.splitlines() if "makes no table" in line]
    assert sorted(noticed) == ["definitions/bare.sqlx", "definitions/tagged.sqlx"]
    assert "Ran models.bare (operation)" in said and "Built" not in said


def test_work_that_leaves_the_rows_alone_is_not_called_a_build(project):
    project.model("t", "SELECT 1 AS n", tarn={"export": "t.csv"})
    assert "Built silver.t (1 row)" in project.tarn("run").stderr
    (project.folder / "t.csv").unlink()
    assert "Exported silver.t (same rows)" in project.tarn("run").stderr
    project.write("a.csv", "n\n1\n")
    project.write("sources/a.yaml", {"from": "a.csv"})
    project.run()
    project.write("sources/a.yaml", {"from": "a.csv", "checks": [{"expect": "n > 0"}]})
    assert "Checked bronze.a (same rows)" in project.tarn("run").stderr
    project.model("p", "SELECT 1 AS n post_operations { COPY (SELECT 1) TO 'out/p.csv' }", type="incremental")
    project.run(status=1)
    (project.folder / "out").mkdir()
    assert "Completed silver.p (same rows)" in project.tarn("run").stderr


def test_tabs_in_an_error_are_layout(folder):
    said = folder.tarn("query", "SELECT\t1,\tupper(2, 3)", status=1).stderr
    assert "\\t" not in said and "    upper(VARCHAR)" in said
    *_, line, caret = said.splitlines()
    assert line[caret.index("^") :] == "upper(2, 3)"
    assert "'a\\tb'" in folder.tarn("query", "SELECT 'a\tb'::INT", status=1).stderr


def test_a_table_that_no_run_builds(project):
    project.write("definitions/far.js", 'declare({schema: "ext", name: "far"});')
    project.model("off", "SELECT 1 AS n", disabled=True)
    project.model("a", 'FROM ${ref("far")}')
    project.model("b", 'FROM ${ref("off")}')
    said = project.tarn("run", status=1).stderr
    assert "definitions/far.js only declares it" in said and "definitions/off.sqlx is disabled" in said


def test_only_a_table_with_a_similar_name_is_suggested(project):
    project.model("trips", "SELECT 1 AS n", schema="bronze")
    project.run()
    assert '"tarn run" builds' in project.tarn("query", "FROM bronze.zones", status=1).stderr
    assert 'Did you mean "bronze.trips"?' in project.tarn("query", "FROM bronz.trip", status=1).stderr


def test_tables_by_name(project):
    project.model("t", "SELECT 1 AS n")
    project.model("other", "SELECT 1 AS n")
    project.model("v", 'SELECT n::TEXT AS word FROM ${ref("t")}', type="view")
    project.run()
    listed = json.loads(project.tarn("tables", "silver.t", "v", "--json").stdout)
    assert [(table["name"], table["columns"]) for table in listed] == [
        ("silver.t", [{"name": "n", "type": "INTEGER"}]),
        ("silver.v", [{"name": "word", "type": "VARCHAR"}]),
    ]
    assert project.tarn("tables", "v").stdout.split()[-2:] == ["word", "VARCHAR"]
    assert 'mean "silver.other"' in project.tarn("tables", "silver.othr", status=2).stderr


def test_actions_as_dataform_takes_them(project):
    project.write("tarn.yaml", "defaultEnv: dev\nenvironments: {dev: {}, prod: {lake: live}}")
    for name in "abcd":
        project.model(name, "SELECT 1 AS n", tags=[f"tag_{name}"])
    for flags in ["--actions a acme-data.silver.b --tags tag_c", "--tags=tag_a tag_b -s c d --exclude d"]:
        assert sorted(project.run(*flags.split(), "--dry-run")) == ["silver.a", "silver.b", "silver.c"]
    assert "no action is named" in project.tarn("run", "--actions", "prod.silver.a", status=2).stderr
    assert 'did not expect "a"' in project.tarn("run", "--env", "dev", "a", status=2).stderr


def test_tokens_need_no_environment(project):
    project.write("tarn.yaml", "environments: {dev: {}, prod: {lake: live}}")
    assert "Choose dev or prod with --env" in project.tarn("tables", status=2).stderr
    assert project.tarn("token", "add", "ana", "--read", "gold.*").stdout.strip()
    assert re.search(r"ana .* \d+-\d+-\d+T\d+:\d+:\d+Z", project.tarn("token", "list").stdout)
    project.tarn("token", "revoke", "ana")
    assert "ana" not in project.tarn("token", "list").stdout
    project.tarn("token", "add", "bo", "--read", "gold.*", "--env", "prd", status=2)
    (project.folder / "tarn.yaml").unlink()
    assert "tarn.yaml" in project.tarn("token", "list", status=2).stderr


def test_an_unknown_key_gets_a_short_hint(project):
    project.write("sources/a.yaml", "from: a.csv\nwhatever: 1")
    hint = project.tarn("run", status=2).stderr.splitlines()[-1]
    assert hint.startswith("hint: The keys here are from, ") and len(hint) < 130


@pytest.mark.parametrize(
    ("theirs", "ours", "value"),
    [
        ("approx_percentile(n, 0.5)", "approx_quantile(x, 0.5)", 7),
        ("substr(day, 1, 7)", "strftime(day, '%Y-%m')", "2024-03"),
        ("day LIKE '2024%'", "day::VARCHAR", "2024-03-09"),
        ("DATE_FORMAT(t, '%Y')", "strftime(t, '%Y-%m-%d %H:%M:%S')", "2024-03-09 01:02:03"),
    ],
)
def test_athenas_sql_gets_a_hint_that_works(folder, theirs, ours, value):
    rows = "FROM (SELECT 7 AS n, n AS x, TIMESTAMP '2024-03-09 01:02:03' AS t, t::DATE AS day)"
    assert ours in folder.tarn("query", f"SELECT {theirs} {rows}", status=1).stderr.partition("hint:")[2]
    assert folder.query(f"SELECT {ours} {rows}") == [(value,)]


def test_a_function_of_dates_gets_no_hint_about_text(folder):
    assert "hint" not in folder.tarn("query", "SELECT date_part(current_date, 1)", status=1).stderr


def test_a_load_says_what_it_skipped(project):
    project.write("a.csv", "id,name\n1,x\nid,name\n2,y\n")
    project.write("sources/a.yaml", "from: a.csv")
    assert "bronze.a: skipped 1 " in project.tarn("run").stderr
