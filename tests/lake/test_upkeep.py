"""History, time travel, restore, optimize, vacuum, and what tables do by themselves."""

import json
import resource
import shutil
import signal
import time

import pyarrow as pa
import pytest

from support import lakes, shown
from support.lakes import POSITIVE, age, data_files, deliver, ids, load, source, tarn_ids, versions

QUARANTINE = "bronze.events_quarantine"


def history(project, *args):
    return json.loads(project.tarn("history", "events", "--json", *args).stdout)


def vacuum(project, *args):
    results = json.loads(project.tarn("vacuum", "--json", *args).stdout)
    return {result["name"]: result for result in results}


def reader(project):
    project.model("t", 'SELECT id FROM ${newRows("events")}', type="incremental")


def backdate(project, version, days):
    actions = lakes.actions(project, version)
    for action in actions:
        if "commitInfo" in action:
            action["commitInfo"]["timestamp"] = int((time.time() - days * 86400) * 1000)
        if "remove" in action:
            action["remove"]["deletionTimestamp"] -= days * 86400000
    lakes.commit(project, version, *actions)


def test_history_and_as_of(project):
    source(project)
    load(project, [1, 2], [3])
    lakes.foreign_append(project, pa.table({"id": [4], "_source_file": ["elsewhere"]}))
    deliver(project, "f0", [5])
    project.run()
    listed = history(project)
    assert [(r["version"], r["rows_added"], r["rows_removed"]) for r in listed] == [
        (3, 1, 2),
        (2, 1, 0),
        (1, 1, 0),
        (0, 2, 0),
    ]
    assert "delta-rs" in listed[1]["writer"] and listed[0]["run"]
    assert history(project, "--limit", "1") == listed[:1]
    for revision, rows in zip(listed, [[3, 4, 5], [1, 2, 3, 4], [1, 2, 3], [1, 2]], strict=True):
        assert tarn_ids(project, "bronze.events", "--as-of", revision["time"]) == rows
    early = project.tarn("query", "FROM bronze.events", "--as-of", "2001-01-01", status=1)
    assert f"its earliest is of {listed[-1]['time']}" in early.stderr


def test_a_clock_that_was_ahead_does_not_mislead_as_of(project):
    source(project)
    load(project, [1], [2], [3])
    for version, days in [(0, 3), (1, -10), (2, -10)]:
        backdate(project, version, days)
    assert tarn_ids(project, "bronze.events", "--as-of", "0s") == [1, 2, 3]
    load(project, [4], [5], first=3)
    assert lakes.actions(project, 4)[0]["commitInfo"]["timestamp"] < (time.time() + 60) * 1000
    assert tarn_ids(project, "bronze.events", "--as-of", history(project)[1]["time"]) == [1, 2, 3, 4]
    assert tarn_ids(project, "bronze.events", "--as-of", "1d") == [1]


def test_restore_takes_back_what_was_consumed_and_the_quarantine(project):
    source(project)
    reader(project)
    load(project, [1])
    source(project, checks=[POSITIVE])
    load(project, [2, -2], [3, -3], first=1)
    project.tarn("restore", "events", "--version", "1")
    assert (ids(project), ids(project, QUARANTINE)) == ([1, 2], [-2])
    project.tarn("restore", "events", "--version", "0")
    assert (ids(project), ids(project, QUARANTINE)) == ([1], [])
    project.run("--actions", "t")
    assert ids(project, "silver.t") == [1]
    project.run()
    assert ids(project) == ids(project, "silver.t") == [1, 2, 3]
    assert ids(project, QUARANTINE) == [-3, -2]


def test_restore_refuses_what_it_cannot_do(project):
    source(project, checks=[POSITIVE], mode="overwrite")
    load(project, [1, -1])
    [first] = data_files(project)
    load(project, [2])
    assert "has no version 9" in project.tarn("restore", "events", "--version", "9", status=1).stderr
    assert "follows when" in project.tarn("restore", QUARANTINE, "--version", "0", status=2).stderr
    first.unlink()
    assert "vacuumed or damaged" in project.tarn("restore", "events", "--version", "0", status=1).stderr
    project.tarn("vacuum", "--retain", "0s")
    assert "no longer in its log" in project.tarn("restore", "events", "--version", "0", status=1).stderr
    assert ids(project) == [2]


def test_optimize_makes_nothing_stale(project):
    source(project, partitionBy=["p"], maxRecordsPerFile=3)
    reader(project)
    project.model("total", 'SELECT count(*) AS n FROM ${ref("events")}')
    for n in range(4):
        deliver(project, f"f{n}", [n, 10 + n], p=["a/b", None])
        project.run()
    before = project.rows("bronze.events")
    project.tarn("optimize")
    assert project.rows("bronze.events") == before
    assert len(project.delta("bronze.events").file_uris()) == 4
    assert set(project.run().values()) == {"unchanged"}
    assert "nothing to merge" in project.tarn("optimize", "events").stderr

    deliver(project, "f0", [7], p=["a/b"])  # its rows now share files with others'
    project.run()
    assert ids(project) == ids(project, "silver.t") == [1, 2, 3, 7, 11, 12, 13]


def test_vacuum_keeps_seven_days(project):
    source(project, mode="overwrite")
    load(project, [1])
    [first] = data_files(project)
    load(project, [2])
    load(project, [3])
    assert vacuum(project)["bronze.events"]["files"] == []
    backdate(project, 0, days=30)
    backdate(project, 1, days=8)

    assert project.tarn("vacuum", "--dry-run").stdout.split() == [f"bronze/events/{first.name}"]
    assert first.exists() and versions(project) == [0, 1, 2]
    vacuum(project)
    assert not first.exists() and versions(project) == [1, 2]
    assert tarn_ids(project, "bronze.events", "--as-of", "7d") == [2]
    assert ids(project) == [3] and project.run() == {"bronze.events": "unchanged"}


def test_vacuum_honours_the_tables_properties(project):
    source(project, mode="overwrite")
    load(project, [1])
    load(project, [2])
    backdate(project, 0, days=60)
    backdate(project, 1, days=30)

    def vacuum_with(files, log, *args):
        properties = {"delta.deletedFileRetentionDuration": files, "delta.logRetentionDuration": log}
        [metadata] = [action for action in lakes.actions(project, 0) if "metaData" in action]
        metadata["metaData"]["configuration"] = properties
        lakes.commit(project, 2, metadata)
        return project.tarn("vacuum", *args, status=None).stderr

    assert "not a time such as" in vacuum_with("a while", "interval 1 day")
    vacuum_with("interval 365 days", "interval 1 day")
    assert "delta.deletedFileRetentionDuration" in vacuum_with("4 WEEKS 3 days", "1 day", "--retain", "0s")
    assert len(data_files(project)) == 2 and versions(project) == [0, 1, 2]
    vacuum_with("interval 1 day", "interval 52 weeks")
    assert len(data_files(project)) == 1 and versions(project) == [0, 1, 2]
    vacuum_with("interval 0 hours", "interval 0 hours")
    assert versions(project) == [2] and ids(project) == [2]


def test_vacuum_makes_room_before_it_needs_any(project):
    """A limit on the size of files stands in for a full disk."""
    source(project, mode="overwrite")
    load(project, [1])
    project.delta("bronze.events").create_checkpoint()
    load(project, [3])
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    project.tarn("vacuum", "--retain", "0s", status=None, **full)
    assert len(data_files(project)) == 1 and ids(project) == [3]


def test_vacuum_spares_a_file_that_the_disk_spells_differently(project):
    """A link stands in for a file system that ignores case."""
    source(project, partitionBy=["c"])
    deliver(project, "a", [1], c=["NZ"])
    project.run()
    (project.path("bronze.events") / "c=nz").symlink_to("c=NZ")
    deliver(project, "b", [2], c=["nz"])
    project.run()
    for path in data_files(project):
        age(path, days=8)
    vacuum(project)
    assert tarn_ids(project) == [1, 2]


def test_a_model_that_has_left_the_project_holds_nothing(project):
    source(project)
    reader(project)
    load(project, [1])
    deliver(project, "b", [2])
    project.run("--actions", "events")
    project.write("definitions/broken.sqlx", "config {")
    assert vacuum(project, "--retain", "0s")["bronze.events"]["kept_for"] == "silver.t"
    shutil.rmtree(project.folder / "definitions")
    vacuum(project, "--retain", "0s")
    assert versions(project) == [1]
    reader(project)
    project.run()
    assert ids(project, "silver.t") == [1, 2]


def test_vacuum_keeps_what_a_lagging_reader_needs(project):
    source(project)
    reader(project)
    load(project, [1])
    for n in (2, 3):
        deliver(project, f"g{n}", [n])
        project.run("--actions", "events")
    project.tarn("optimize", "events")
    result = vacuum(project, "--retain", "0s")["bronze.events"]
    assert result["kept_for"] == "silver.t" and len(result["files"]) == 1
    [_, step] = json.loads(project.tarn("run", "--json").stdout)["actions"]
    assert (step["reason"], ids(project, "silver.t")) == ("bronze.events has new rows", [1, 2, 3])
    vacuum(project, "--retain", "0s")
    assert len(data_files(project)) == 1


def test_vacuum_spares_a_running_writer_and_takes_a_dead_ones_files(project):
    source(project, checks=[POSITIVE])
    load(project, [1, -1])
    deliver(project, "b", [2, -2])
    project.tarn("run", fault="kill:commit.before_log:1", status=-signal.SIGKILL)
    notes = project.write("lake/bronze/events/notes.txt", "mine")
    for path in [notes, *data_files(project), *data_files(project, QUARANTINE)]:
        age(path, days=2)
    assert vacuum(project)["bronze.events"]["files"] == []

    with lakes.paused(project, "run", at="commit.before_log:1") as writer:
        results = vacuum(project, "--retain", "0s")
        writer.send_signal(signal.SIGCONT)
        assert writer.wait() == 0
    assert [len(results[table]["files"]) for table in ("bronze.events", QUARANTINE)] == [1, 1]
    assert (tarn_ids(project), ids(project, QUARANTINE)) == ([1, 2], [-2, -1])
    assert notes.exists()


def test_vacuum_keeps_quarantined_rows_that_are_not_mirrored_yet(project):
    source(project, checks=[POSITIVE])
    load(project, [1, -1])
    deliver(project, "b", [2, -2])
    project.tarn("run", fault="kill:publish.after_commit:1", status=-signal.SIGKILL)
    for path in data_files(project, QUARANTINE):
        age(path, days=30)
    vacuum(project, "--retain", "0s")
    project.run()
    assert ids(project, QUARANTINE) == [-2, -1]


@pytest.mark.long
def test_a_long_ledger_is_shared_between_commits_and_survives_vacuum(project):
    project.write("sources/events.yaml", {"from": "data/*/*.csv"})
    for n in range(1200):
        project.write(f"data/{'long' * 60}/{'name' * 60}{n}.csv", f"id\n{n}\n")
    project.run()
    state = lakes.log_folder(project) / "_tarn"
    chunks = set(state.glob("chunk-*"))
    project.write("data/z/last.csv", "id\n1200\n")
    project.run()
    assert chunks and len(set(state.glob("chunk-*")) - chunks) <= 1
    vacuum(project, "--retain", "0s")
    assert len(list(state.glob("state-*"))) == 1
    assert project.run() == {"bronze.events": "unchanged"}
    next(state.glob("chunk-*")).unlink()
    assert "what it has consumed is missing" in project.tarn("run", status=1).stderr


@pytest.mark.parametrize(("days", "lagging", "oldest"), [(8, False, 150), (8, True, 0), (6, False, 0)])
def test_a_busy_table_compacts_itself_and_trims_its_log(project, days, lagging, oldest):
    source(project)
    if lagging:
        reader(project)
    load(project, [0])
    add = next(action["add"] for action in lakes.actions(project, 0) if "add" in action)
    original = project.path("bronze.events") / add["path"]
    for version in range(1, 41):
        original.with_name(f"{version}.parquet").write_bytes(original.read_bytes())
        lakes.commit(project, version, {"add": add | {"path": f"{version}.parquet"}})
    lakes.fill_log(project, 41)
    backdate(project, 300, days)
    deliver(project, "b", [1])
    project.run("--actions", "events")
    assert versions(project) == list(range(oldest, 1202))
    assert len(project.delta("bronze.events").file_uris()) == 1
    assert ids(project) == tarn_ids(project) == [0] * 41 + [1]


def test_athena_ddl(project):
    source(project)
    project.model("v", 'SELECT id FROM ${ref("events")}', type="view")
    load(project, [1])
    assert project.tarn("tables", "--ddl", "athena").stdout == (
        "CREATE DATABASE IF NOT EXISTS `bronze`;\n"
        "CREATE EXTERNAL TABLE IF NOT EXISTS `bronze`.`events`\n"
        f"  LOCATION '{shown(project.path('bronze.events'))}/'\n"
        "  TBLPROPERTIES ('table_type' = 'DELTA');\n"
    )
