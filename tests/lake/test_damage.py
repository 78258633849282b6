"""Damage to a table's files is noticed, is never published, and leaves a way back."""

import json
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import lakes, shown
from support.lakes import POSITIVE, data_files, deliver, ids, load, source, tarn_ids

QUARANTINE = "bronze.events_quarantine"


def flip(path, at=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 1
    path.write_bytes(content)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-40])


def checkpoint(project, version):
    return lakes.log_folder(project) / f"{version:020}.checkpoint.parquet"


def test_no_flipped_bit_is_published(project):
    source(project)
    load(project, [1, 2, 3])
    [path] = data_files(project)
    sound = path.read_bytes()
    project.model("total", 'SELECT sum(id) AS n FROM ${ref("events")}')
    for at in [0, len(sound) - 1, *random.Random(1).sample(range(len(sound)), 4)]:
        flip(path, at)
        said = project.tarn("run", status=1).stderr
        assert f'"{shown(path)}" has changed' in said and "tarn restore bronze.events" in said
        path.write_bytes(sound)
    assert ids(project, "silver.total") is None
    project.run()
    assert project.rows("silver.total") == [(6,)]


def test_a_large_file_is_verified_by_the_columns_that_are_read(project):
    rows = "SELECT i AS id, hash(i) / 2 AS a, {x: hash(-i) / 2, y: [i]} AS B FROM range(300000) t(i)"
    project.model("t", rows, tarn={"maxRecordsPerFile": 150000})
    project.run()
    path = min(data_files(project, "silver.t"))
    sound = path.read_bytes()
    assert pq.read_table(path, page_checksum_verification=True).num_rows == 150000

    def build(sql, **options):
        project.model("u", sql + ' FROM ${ref("t")}')
        project.run("--actions", "u", **options)

    chunk = pq.read_metadata(path).row_group(0).column(2)
    flip(path, chunk.data_page_offset + 100)
    build("SELECT sum(id) AS n, max(a) AS a")
    build("SELECT max(b.x) AS x", status=1)
    assert "has changed" in project.tarn("check", "--files", "t", status=1).stderr
    path.write_bytes(sound)
    flip(path, -100)  # in the footer
    build("SELECT count(*) AS n", status=1)
    assert project.rows("silver.u", "n") == [(sum(range(300000)),)]


@pytest.mark.parametrize("damage", [flip, cut_short, lambda path: path.unlink()], ids=["flip", "cut", "gone"])
def test_check_notices_and_nothing_launders(project, damage):
    source(project, checks=[POSITIVE])
    load(project, [1, -1])
    [kept] = data_files(project)
    [quarantined] = data_files(project, QUARANTINE)
    load(project, [2], first=1)
    project.tarn("vacuum", "--retain", "0s")  # so that the hashes come from a checkpoint
    assert "every byte of 3 files" in project.tarn("check", "--files").stderr
    flags = ["--files"] if damage is flip else []

    sound = quarantined.read_bytes()
    damage(quarantined)
    assert str(quarantined) in project.tarn("check", *flags, status=1).stderr
    quarantined.write_bytes(sound)

    damage(kept)
    for command in (["check", *flags], ["optimize"], ["query", "FROM bronze.events"]):
        assert str(kept) in project.tarn(*command, status=1).stderr
    assert "vacuumed or damaged" in project.tarn("restore", "events", "--version", "1", status=1).stderr
    project.run("--full-refresh")
    project.tarn("check", "--files")
    assert (ids(project), ids(project, QUARANTINE)) == ([1, 2], [-1])


def test_another_tools_files_are_judged_by_size(project):
    source(project)
    load(project, [1])
    own = data_files(project)
    lakes.foreign_append(project, pa.table({"id": [2], "_source_file": ["elsewhere"]}))
    project.delta("bronze.events").create_checkpoint()
    said = project.tarn("check", "--files").stderr
    assert "every byte of 1 file" in said and "only the size of 1 file" in said
    [theirs] = data_files(project) - own
    cut_short(theirs)
    assert str(theirs) in project.tarn("check", status=1).stderr


@pytest.mark.parametrize("damage", [flip, cut_short])
def test_a_damaged_checkpoint_is_passed_over_and_replaced(project, damage):
    source(project)
    load(project, [1])
    lakes.set_properties(project, {"delta.checkpointInterval": "2"})
    for path in lakes.log_folder(project).glob("*checkpoint*"):
        path.unlink()
    load(project, [2], first=1)
    damage(checkpoint(project, 2))
    assert tarn_ids(project) == [1, 2]
    project.tarn("vacuum", "--retain", "0s")
    assert lakes.versions(project) == [2] and ids(project) == tarn_ids(project) == [1, 2]

    load(project, [3], [4], first=2)
    damage(checkpoint(project, 4))
    load(project, [5], first=4)
    assert ids(project) == [1, 2, 3, 4, 5]

    project.tarn("vacuum", "--retain", "0s")
    damage(checkpoint(project, 5))
    assert str(checkpoint(project, 5)) in project.tarn("run", status=1).stderr
    project.run("--full-refresh")
    assert ids(project) == [1, 2, 3, 4, 5]


def change_a_bound(path):
    path.write_text(path.read_text().replace('\\"id\\":2', '\\"id\\":0'))


def lose_every_state(path):
    shutil.rmtree(path.parent)


def state_of(project, version):
    [txn] = [action["txn"] for action in lakes.actions(project, version) if "txn" in action]
    return lakes.log_folder(project) / f"_tarn/state-{txn['version']}.json"


# Which file, what befalls it, and whether version 0 survives that.
DAMAGE = {
    "first entry empty": (lakes.entry_path, 0, lambda path: path.write_text(""), False),
    "entry gone": (lakes.entry_path, 1, lambda path: path.unlink(), True),
    "entry changed": (lakes.entry_path, 1, change_a_bound, True),
    "last entry cut": (lakes.entry_path, 2, cut_short, True),
    "last state cut": (state_of, 2, cut_short, True),
    "states gone": (state_of, 2, lose_every_state, False),
}
QUICK = ["entry changed"]


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[] if kind in QUICK else [pytest.mark.long]) for kind in DAMAGE]
)
def test_the_ways_back_from_a_damaged_log(project, kind):
    find, version, damage, can_restore = DAMAGE[kind]
    source(project, checks=[POSITIVE])
    project.model("t", 'SELECT id FROM ${newRows("events")}', type="incremental")
    load(project, [1, -1], [2, -2], [3])
    damage(path := find(project, version))
    said = project.tarn("run", status=1).stderr
    assert path.name in said and "--full-refresh" in said
    assert json.loads(project.tarn("history", "events", "--json").stdout)[-1]["version"] == 0
    damaged = shutil.copytree(project.folder / "lake", project.folder / "damaged")

    ways = [["run", "-s", "events", "--full-refresh"], ["drop", "--yes", "events"]]
    for way in ways + [["restore", "events", "--version", "0"]] * can_restore:
        shutil.rmtree(project.folder / "lake")
        shutil.copytree(damaged, project.folder / "lake")
        project.tarn(*way)
        assert ids(project) == {"run": [1, 2, 3], "drop": None, "restore": [1]}[way[0]]
        project.run()
        project.tarn("vacuum", "--retain", "0s")
        assert ids(project) == ids(project, "silver.t") == [1, 2, 3]
        assert ids(project, QUARANTINE) == [-2, -1]


def test_a_damaged_table_that_cannot_be_rebuilt_is_not_added_to(project):
    source(project)
    project.model("t", 'SELECT id FROM ${newRows("events")}', type="incremental", protected=True)
    load(project, [1], [2], [3])
    lakes.entry_path(project, 1, "silver.t").write_text("")
    deliver(project, "b", [4])
    project.run("--actions", "events")
    assert "tarn restore silver.t" in project.tarn("run", "-s", "t", "--full-refresh", status=1).stderr
    assert lakes.versions(project, "silver.t") == [0, 1, 2]


def test_a_damaged_quarantine_table_is_mended_from_its_record(project):
    source(project, checks=[POSITIVE])
    load(project, [1, -1], [2, -2])
    lakes.entry_path(project, 0, QUARANTINE).write_text("")
    project.run()
    assert ids(project, QUARANTINE) == tarn_ids(project, QUARANTINE) == [-2, -1]


def test_a_killed_runs_scratch_goes_with_the_next_run(project):
    source(project)
    deliver(project, "a", [1])
    scratch = project.folder / ".tarn/scratch"
    with lakes.paused(project, "run", at="commit.before_log:1") as process:
        [folder] = scratch.iterdir()
        project.tarn("tables")
        assert folder.exists()
        process.kill()
    project.run()
    assert not any(scratch.iterdir())
