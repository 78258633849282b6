"""Whole projects on Windows: the example, the shared cases, S3, and lakes that change systems."""

import shutil
import subprocess
import sys
import tarfile

import pytest

from support import BUILD, SHARED, Project, environment, s3, s3_copies
from support.stored_project import FIXTURES
from support.taxi import TLC, assert_layers_match_raw_files

pytestmark = pytest.mark.windows


def on_linux(project):
    return Project(project.folder, build=BUILD.parent)


def test_the_taxi_example(folder):
    folder.tarn("init", "--example", "taxi")
    if TLC.exists():
        raw = folder.folder / "data/raw"
        for sample in raw.iterdir():
            sample.unlink()
        for real in TLC.glob("*_tripdata_*.parquet"):
            shutil.copyfile(real, raw / real.name)
    folder.run()
    assert_layers_match_raw_files(folder)
    assert set(folder.run().values()) == set(on_linux(folder).run().values()) == {"unchanged"}


@pytest.mark.skipif(not (SHARED / "cases").exists(), reason="the shared cases are not here")
def test_the_shared_cases():
    command = [sys.executable, SHARED / "cases/run", BUILD / "tarn"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_lake_on_s3(project, tmp_path):
    with s3.minio(tmp_path) as port:
        s3_copies.check(project, s3.Bucket(port))


# Values that Windows takes for one another, or cannot have in a name.
PLACES = ["NZ", "nz", "Nz", "Inc.", "Inc", "Inc..", "a ", "a", "CON", "a:b", "a\\b", "<?*>", "É", "é", None]


@pytest.mark.parametrize("starts_on_windows", [True, False])
def test_a_lake_goes_on_on_the_other_system(tmp_path, starts_on_windows):
    windows = Project(tmp_path / "l'été [1]" / "project")
    turns = [windows, on_linux(windows)][:: 1 if starts_on_windows else -1]
    files = {
        "tarn.yaml": "",
        "sources/events.yaml": "from: ..\\données\\*.parquet\npartitionBy: [place]\n",
        "definitions/copy.sqlx": 'config {type: "incremental", schema: "silver"}\nFROM ${newRows("events")}\n',
        "definitions/total.sqlx": 'config {type: "table", schema: "silver"}\n'
        'SELECT place, count(*) AS n\nFROM ${ref("events")} GROUP BY ALL\n',
    }
    expected = []
    for turn, project in enumerate(turns * 2):
        for name, text in files.items():  # as git checks them out
            project.write(name, text.replace("\n", "\r\n" if project is windows else "\n").encode())
        if turn:
            assert set(project.run().values()) == {"unchanged"}
        ids = range(100 * turn, 100 * turn + len(PLACES))
        project.write(f"../données/été {turn}.parquet", {"id": ids, "place": PLACES})
        expected += [
            (id, place, f"../données/été {turn}.parquet") for id, place in zip(ids, PLACES, strict=True)
        ]
        project.run()
        if turn == 2:
            project.tarn("optimize")
            project.tarn("vacuum", "--retain", "0s")
        for table in ("bronze.events", "silver.copy"):
            assert project.rows(table, "id", "place", "_source_file") == expected
        assert dict(project.rows("silver.total")) == dict.fromkeys(PLACES, turn + 1)
    folders = {path.name for path in windows.path("bronze.events").iterdir()}
    assert not any(name.endswith(".") for name in folders)


def test_a_lake_of_format_1(tmp_path):
    with tarfile.open(FIXTURES / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path / "windows", filter="data")
    (tmp_path / "windows/outbox").mkdir()
    shutil.copytree(tmp_path / "windows", tmp_path / "linux")
    windows, linux = Project(tmp_path / "windows"), on_linux(Project(tmp_path / "linux"))
    tables = [
        f"{log.parent.parent.name}.{log.parent.name}" for log in windows.folder.glob("lake/*/*/_delta_log")
    ]
    counts = " UNION ALL ".join(f"SELECT '{name}', count(*) FROM {name}" for name in tables)
    found = windows.query(counts, timeout=600)  # Wine is slow to open so many checkpoints
    assert dict(found) == {name: windows.delta(name).count() for name in tables}
    assert windows.run() == linux.run()
