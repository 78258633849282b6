"""Projects as Windows saves them."""

import codecs
import json

import pytest

from support import Project

FILES = {
    "tarn.yaml": "vars:\n  least: 1\n",
    "workflow_settings.yaml": "defaultDataset: silver\n",
    "données brutes/année 2024/ventes été.csv": "Id,Note\n1,thé\n2,riz\n",
    "sources/ventes été.yaml": """\
name: sales
from: .\\données brutes\\année 2024\\*.csv
select: |
  SELECT *, 'a
  b' AS two_lines FROM input -- a comment
checks:
  - expect: id >= ${var:least}
""",
    "includes/words.js": "// a comment\nmodule.exports = { greeting: `'c\nd'` };\n",
    "definitions/mes modèles/notes.sqlx": """\
config {
  type: "table", // a comment
  tarn: { export: ["sortie é\\\\notes.csv"] }
}
js {
  const column = "note";
}
pre_operations {
  SET VARIABLE x = 1
  ---
  SET VARIABLE y = 2
}
-- a comment
SELECT id, ${column}, two_lines, ${words.greeting} AS greeting, 'e
f' AS literal, getvariable('y') AS y, _source_file
FROM ${ref("sales")}
""",
    "definitions/total.js": 'publish("total").query((ctx) => `SELECT count(*) AS n\nFROM ${ctx.ref("notes")}`);\n',
    "workflows/daily.yaml": 'on:\n  - cron: "0 6 * * *"\n',
    "dashboards/notes.yaml": "title: Été\ntiles:\n  - sql: |\n      SELECT note\n      FROM silver.notes\n",
}


def save(project, mark=b"", line_end="\n"):
    for name, text in FILES.items():
        project.write(name, mark + text.replace("\n", line_end).encode())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "Mes Documents" / "l'été (2)")


@pytest.mark.parametrize(
    "mark, line_end", [(b"", "\r\n"), (codecs.BOM_UTF8, "\n"), (codecs.BOM_UTF8, "\r\n")]
)
def test_line_ends_and_marks_change_nothing(project, mark, line_end):
    save(project, mark, line_end)
    assert set(project.run().values()) == {"built"}
    file = "données brutes/année 2024/ventes été.csv"
    assert project.rows("silver.notes") == [
        (1, "thé", "a\nb", "c\nd", "e\nf", 2, file),
        (2, "riz", "a\nb", "c\nd", "e\nf", 2, file),
    ]
    assert project.query("FROM silver.total") == [(2,)]
    assert "thé" in (project.folder / "sortie é/notes.csv").read_text()
    assert "0 6 * * *" in json.dumps(json.loads(project.tarn("workflows", "--json").stdout))
    assert (
        "riz"
        in project.tarn("report", "notes", "-o", "notes.html").stdout
        + (project.folder / "notes.html").read_text()
    )


def test_a_checkout_with_other_line_ends_compiles_the_same(project):
    save(project)
    plain = project.tarn("compile", "--json").stdout
    save(project, codecs.BOM_UTF8, "\r\n")
    assert project.tarn("compile", "--json").stdout == plain


def test_backslashes_in_the_lake_and_in_workflows(project):
    save(project)
    project.write("tarn.yaml", "lake: mon lac\\tables\nvars: {least: 1}\n")
    project.run()
    assert (project.folder / "mon lac/tables/bronze/sales").is_dir()
    project.write("workflows/daily.yaml", "waitFor:\n  file: données brutes\\année 2024\\*.csv\n")
    project.tarn("sense", "daily")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["sources/ventes été.yaml", "definitions/mes modèles/notes.sqlx"])
def test_other_encodings_are_refused_by_name(project, name, encoding):
    save(project)
    project.write(name, FILES[name].encode(encoding))
    errors = project.tarn("compile", status=2).stderr
    assert name in errors and "UTF-8" in errors


@pytest.mark.posix("such paths do work on Windows")
@pytest.mark.parametrize(
    "written, advice", [("C:\\data\\a.csv", "/mnt/c"), ('"data\\sales.csv"', "single quotes")]
)
def test_paths_that_cannot_work_say_why(project, written, advice):
    project.write("tarn.yaml", "")
    project.write("sources/a.yaml", f"from: {written}\n")
    result = project.tarn("run", status=None)
    assert result.returncode and advice in result.stderr
