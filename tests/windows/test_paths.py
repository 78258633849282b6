"""Paths and names as Windows has them. Wine's disks ignore case as NTFS does."""

import json
import subprocess
import uuid
import zipfile

import pyarrow.parquet as pq
import pytest

from support import BUILD, Project, foreign_tables, wine
from support.lakes import commit, deliver, ids, load, source

pytestmark = pytest.mark.windows


def backslashed(path, root="Z:"):
    return root + str(path).replace("/", "\\")


@pytest.fixture
def share(tmp_path):
    """A UNC path of tmp_path."""
    link = wine.prefix(BUILD) / "dosdevices/unc/server" / uuid.uuid4().hex
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(tmp_path)
    yield f"\\\\server\\{link.name}"
    link.unlink()


def test_each_way_to_spell_a_path(folder, share):
    here = folder.folder
    folder.write("données/A.CSV", "id\n1\n")
    folder.write("données/b.csv", "id\n2\n")
    places = [
        ".",
        backslashed(here),
        backslashed(here, "z:"),
        backslashed(here, ""),
        backslashed(here, "\\\\?\\Z:"),
        f"Z:/{here}",
        "Z:..\\work",
        f"{share}\\work",
        f"\\\\?\\UNC{share[1:]}\\work",
    ]
    for number, place in enumerate(places):
        folder.tarn("convert", f"{place}\\données\\*.csv", "-o", f"{place}\\out\\{number}.parquet")
        assert pq.read_table(here / f"out/{number}.parquet")["id"].to_pylist() == [1, 2], place


def test_a_project_with_its_lake_and_files_elsewhere(project, share, tmp_path):
    project.write("tarn.yaml", f"lake: {share}\\the lake\n")
    project.write("sources/events.yaml", f"from: {backslashed(project.folder, 'z:').upper()}\\data\n")
    project.model("t", 'FROM ${ref("events")}', tarn={"export": [backslashed(tmp_path / "out/t.csv")]})
    deliver(project, "a", [1])
    Project(tmp_path).tarn("-C", backslashed(project.folder) + "\\", "run")
    assert (tmp_path / "out/t.csv").read_bytes() == b"id,_source_file\n1,data/a.parquet\n"
    assert (tmp_path / "the lake/silver/t/_delta_log").is_dir()
    assert Project(tmp_path).query("SELECT 1") == [(1,)]
    on_share = Project(tmp_path).tarn(
        "-C", f"{share}\\work", "query", "--format", "csv", "SELECT id FROM silver.t"
    )
    assert on_share.stdout == "id\n1\n"


def test_a_drive_that_is_not_there(project):
    source(project)
    deliver(project, "a", [1])
    assert "Q:/" in project.tarn("convert", "data", "-o", "Q:\\out\\a.csv", status=1).stderr
    project.write("tarn.yaml", "lake: Q:\\lake\n")
    assert "Q:/" in project.tarn("run", status=1).stderr


def test_paths_beyond_260_characters(project):
    deep = "/".join(["é" + "x" * 60] * 5)
    project.write("tarn.yaml", {"lake": f"{deep}/lake [1]"})
    project.write("sources/events.yaml", {"from": f"{deep}/raw", "partitionBy": ["p"]})
    project.model("t", 'SELECT sum(id)::INT FROM ${ref("events")}')
    project.write(f"{deep}/raw/a.parquet", {"id": [1, 2], "p": ["y" * 200, "z"]})
    project.write(f"{deep}/raw/b.parquet", {"id": [4], "p": ["z"]})
    project.run()
    project.tarn("optimize")
    project.tarn("vacuum", "--retain", "0s")
    assert project.query("SELECT *, (SELECT sum(id)::INT FROM bronze.events) AS n FROM silver.t") == [(7, 7)]


def test_commands_that_take_paths(project):
    source(project)
    load(project, [1], [2], [3])
    project.tarn(
        "forget", "events", ".\\data\\f0.parquet", backslashed(project.folder / "data/f1.parquet"), "--yes"
    )
    assert ids(project) == [3]
    project.tarn("forget", "events", "data\\*2.PARQUET", "--yes")
    assert ids(project) == []
    assert "3 rows" in project.tarn("crawl", ".\\data\\").stdout
    project.tarn("init", ".\\new\\one")
    project.tarn("compile", backslashed(project.folder / "new/one"))
    project.write("csv/t.csv", "id;n\n1;2\n")
    project.write("config/t.yml", {"name": "..\\csv\\t.csv"})
    project.tarn("convert", ".\\config\\*.yml")
    assert list(project.folder.rglob("t.parquet.7z"))


def test_output_has_the_same_bytes(folder):
    command = [BUILD / "tarn", "query", "--format", "csv", "SELECT 'é' AS a, '*' AS b"]
    assert subprocess.check_output(command, cwd=folder.folder) == "a,b\né,*\n".encode()


def test_a_file_saved_over_in_another_case_replaces_its_rows(project):
    source(project)
    deliver(project, "jan", [1, 2])
    project.run()
    (project.folder / "data/jan.parquet").unlink()
    deliver(project, "JAN", [1, 3])
    project.run()
    assert ids(project) == [1, 3]
    assert project.run() == {"bronze.events": "unchanged"}


def test_a_folder_that_does_tell_case_apart_loses_no_file(project):
    source(project)
    deliver(project, "a", [1])
    project.run()
    deliver(project, "A", [2])
    project.run()
    assert ids(project) == [1, 2]


def test_partitions_that_differ_in_case_get_folders_of_their_own(project):
    source(project, partitionBy=["k", "j"])
    for id, k, j in [(1, "NZ", "a"), (2, "nz", "a"), (3, "NZ", "A"), (4, "nz", "a")]:
        deliver(project, id, [id], k=[k], j=[j])
        project.run()
    table = project.path("bronze.events")
    folders = sorted(str(file.parent.relative_to(table)) for file in table.glob("k=*/*/*"))
    assert folders == ["k=%6E%7A/j=a", "k=%6E%7A/j=a", "k=NZ/j=%41", "k=NZ/j=a"]
    globbed = "SELECT id, k, j FROM read_parquet('lake/bronze/events/k=*/*/*.parquet') ORDER BY id"
    assert project.query(globbed) == project.rows("bronze.events", "id", "k", "j")


@pytest.mark.parametrize("first, second", [("orders", "Orders"), ("été", "Été")])
def test_tables_that_differ_only_in_case(project, first, second):
    project.model("a", "SELECT 1 AS n", name=first)
    project.run()
    project.model("b", "SELECT 2 AS n", name=second)
    assert "has the name of" in project.tarn("run", status=2).stderr
    (project.folder / "definitions/a.sqlx").unlink()
    assert f'"silver.{first}", a name that differs only by case' in project.tarn("run", status=1).stderr
    assert project.query(f"FROM SILVER.{first}") == [(1,)]


def test_reserved_names(project):
    project.write("definitions/a.sqlx", 'config {type: "table", schema: "aux"}\nSELECT 1 AS n')
    project.write("definitions/b.sqlx", 'config {type: "view", name: "Nul"}\nSELECT 1 AS n')
    project.write("definitions/c.sqlx", 'config {type: "table", name: "com1"}\nSELECT 1 AS n')
    project.write("definitions/d.sqlx", 'config {type: "table", name: "com10"}\nSELECT 1 AS n')
    done = project.tarn("run", "--json", status=1)
    built = [action["name"] for action in json.loads(done.stdout)["actions"] if action["status"] == "built"]
    assert [name.partition(".")[2] for name in built] == ["com10"]
    for name in ("aux", "Nul", "com1"):
        assert f'{name}\\" cannot be a folder in the lake: Windows reserves' in done.stdout
    for name in ("aux.csv", "out\\NUL.csv"):
        assert "cannot write" in project.tarn("query", "SELECT 1", "-o", name, status=2).stderr


def test_raw_files_and_members_with_names_that_windows_cannot_make(project):
    members = ["aux.csv", "AUX.csv", "C:\\x\\a.csv", "..\\b.csv", "dot./c.csv", "what?.csv"]
    project.write("sources/events.yaml", {"from": "data"})
    project.write("data/nul.csv", "id\n10\n")
    project.write("data/Inc./a.csv", "id\n11\n")
    with zipfile.ZipFile(project.folder / "data/all.zip", "w") as archive:
        for id, name in enumerate(members):
            archive.writestr(name, f"id\n{id}\n")
    project.run()
    assert ids(project) == [*range(len(members)), 10, 11]
    assert set(Project(project.folder, build=BUILD.parent).run().values()) == {"unchanged"}


@pytest.mark.parametrize("path", ["..%5Cother%5Ca.parquet", "C%3A%5Ca.parquet", "file:///C:/a.parquet"])
def test_a_log_cannot_lead_outside_its_table(project, path):
    source(project)
    load(project, [1])
    add = {"path": path, "size": 1, "modificationTime": 0, "dataChange": True, "partitionValues": {}}
    commit(project, 1, {"add": add})
    assert "outside the table's folder" in project.tarn("query", "FROM bronze.events", status=1).stderr


def test_another_tools_files_in_a_folder_that_looks_like_a_pattern(tmp_path):
    project = Project(tmp_path / "copy [2]")
    project.write("tarn.yaml", "")
    table = foreign_tables.Table(project, "ext.t", foreign_tables.OLD_FIELDS)
    table.append(foreign_tables.old_moments(), footer={"version": "2.4.8"})
    assert project.query("SELECT count(*) FROM ext.t WHERE day = '1500-01-01'") == [(1,)]
