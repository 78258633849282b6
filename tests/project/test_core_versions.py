"""Projects that are pinned to another version of Dataform's core than tarn's own."""

import json

import pytest


def pin(project, version, group="dependencies"):
    project.write("package.json", json.dumps({group: {"@dataform/core": version}}, indent=2))


@pytest.mark.parametrize("version", ["1.22.2", "^2.9.0", "~2.4", "2.x", "2", "^1.0.0 || 2.0.0-beta.1"])
def test_a_project_for_core_1_or_2_is_refused_with_the_upgrade_steps(folder, version):
    folder.write("dataform.json", {"warehouse": "bigquery", "defaultSchema": "s", "gcloudProjectId": "p"})
    pin(folder, version)
    said = folder.tarn("compile", status=2).stderr
    assert f"package.json:3: the project is pinned to version {version} of" in said
    assert "1. Change the version to 3." in said and "5. In configs" in said


def test_such_a_project_is_not_run_wherever_it_is_pinned(project):
    project.model("t", "SELECT 1 AS x")
    pin(project, "2.9.0", "devDependencies")
    assert "package.json:3: the project is pinned" in project.tarn("run", status=2).stderr
    project.write("workflow_settings.yaml", "defaultDataset: d\ndataformCoreVersion: 2.9\n")
    assert "workflow_settings.yaml:2: the project is pinned" in project.tarn("run", status=2).stderr
    assert not project.path("silver.t").exists()


def test_the_upgrade_steps_give_a_project_that_compiles(folder):
    folder.write("dataform.json", {"warehouse": "bigquery", "defaultSchema": "s", "defaultDatabase": "p"})
    pin(folder, "3.0.62")
    folder.write("definitions/m.js", """
        publish("a", {type: "incremental", uniqueKey: ["id"], columns: {id: "The key"}, assertions: {nonNull: "id"}})
          .query("SELECT 1 AS id");
        operate("b", {type: "operations", schema: "ops", dependencies: ["a"]}).queries(["SELECT 2", "SELECT 3"]);
        assert("c", {type: "assertion", schema: "audit", tags: ["daily"]}).query("SELECT 4");
        """)  # fmt: skip
    graph = json.loads(folder.tarn("compile", "--json").stdout)
    (table,), (operation,), (_, assertion) = graph["tables"], graph["operations"], graph["assertions"]
    assert table["actionDescriptor"]["columns"] == [{"description": "The key", "path": ["id"]}]
    assert (operation["queries"], operation["dependencyTargets"]) == (
        ["SELECT 2", "SELECT 3"],
        [table["target"]],
    )
    assert (assertion["target"]["schema"], assertion["tags"]) == ("audit", ["daily"])


@pytest.mark.parametrize("version", ["3.0.0-beta.4", "3.0.99", "^3.0.0", "3", ">=2.0.0", "2 || 3", "latest"])
def test_any_core_3_will_do(project, version):
    project.model("t", "SELECT 1 AS x")
    pin(project, version)
    assert "Notice" not in project.tarn("compile").stderr


def test_an_early_core_allows_a_unique_key_that_does_nothing_and_a_notice_says_so(project):
    project.write("workflow_settings.yaml", "dataformCoreVersion: 3.0.8")
    project.model("plain", "SELECT 1 AS id", uniqueKey=["id"])
    project.model("shown", "SELECT 1 AS id", type="view", uniqueKey=["id"])
    project.model("merged", "SELECT 1 AS id", type="incremental", uniqueKey=["id"])
    assert "not incremental: plain, shown." in project.tarn("run").stderr
    tables = json.loads(project.tarn("compile", "--json").stdout)["tables"]
    assert [table["target"]["name"] for table in tables if table.get("uniqueKey")] == ["merged"]

    project.write("workflow_settings.yaml", "dataformCoreVersion: 3.0.62")
    assert 'key "uniqueKey" is unknown here' in project.tarn("compile", status=2).stderr


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("workflow_settings.yaml", {"lineage": {"enabled": True}, "projectSuffix": "dev"}),
        ("dataform.json", {"lineageEnabled": True, "databaseSuffix": "dev"}),
    ],
)
def test_settings_that_have_no_effect_are_named(project, file, settings):
    project.model("t", "SELECT 1 AS x", database="p")
    project.write(file, settings)
    notice = f"settings in {file} that only BigQuery has are ignored: "
    assert notice + ", ".join(settings) + "\n" in project.tarn("run").stderr
    (project.folder / "tarn.yaml").unlink()
    assert notice + next(iter(settings)) + "\n" in project.tarn("compile").stderr
