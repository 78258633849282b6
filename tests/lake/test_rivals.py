"""Writers that race, die at random or run out of room."""

import random
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support import lakes
from support.lakes import POSITIVE, data_files, deliver, ids, load, source, tarn_ids, versions

QUARANTINE = "bronze.events_quarantine"


def resume(process):
    process.send_signal(signal.SIGCONT)
    _, errors = process.communicate()
    assert process.returncode == 0, errors


def test_eight_runs_and_delta_rs_lose_and_repeat_nothing(project):
    source(project, checks=[POSITIVE])
    project.model("t", 'SELECT id FROM ${newRows("events")}', type="incremental")
    load(project, [1, -1])
    theirs, done = [], threading.Event()

    def append_beside():
        while not done.wait(0.05) and len(theirs) < 20:
            theirs.append(1000 + len(theirs))
            lakes.foreign_append(project, pa.table({"id": theirs[-1:], "_source_file": ["elsewhere"]}))

    def deliver_and_run(worker):
        for n in (10 + worker, 20 + worker):
            staged = project.write(f"staging/{n}.parquet", {"id": [n, -n]})
            staged.rename(project.folder / "data" / staged.name)
            project.run()

    with ThreadPoolExecutor(9) as pool:
        beside = pool.submit(append_beside)
        try:
            list(pool.map(deliver_and_run, range(8)))
        finally:
            done.set()
        beside.result()
    project.run()
    ours = [1, *range(10, 18), *range(20, 28)]
    assert theirs and ids(project) == ids(project, "silver.t") == ours + theirs
    assert ids(project, QUARANTINE) == sorted(-n for n in ours)
    assert len(data_files(project)) == len(project.delta("bronze.events").file_uris())


@pytest.mark.parametrize("rival", ["run", "optimize"])
def test_the_loser_of_a_race_repeats_no_row(project, rival):
    source(project)
    load(project, [1], [2])
    deliver(project, "b", [3])
    with lakes.paused(project, "run", at="commit.before_log:1") as loser:
        project.tarn(rival)
        resume(loser)
    assert ids(project) == [1, 2, 3]


def test_optimize_does_not_bring_back_rows_that_a_rival_replaced(project):
    source(project)
    load(project, [1], [2])
    with lakes.paused(project, "optimize", at="commit.before_log:1") as loser:
        load(project, [7])
        resume(loser)
    assert ids(project) == [2, 7]


@pytest.mark.parametrize("point", ["commit.before_log", "commit.after_log"])
@pytest.mark.parametrize("first_version", [True, False])
def test_a_writer_that_sleeps_through_a_clean_up(project, point, first_version):
    source(project)
    if not first_version:
        load(project, [1])
    deliver(project, "b", [2])
    with lakes.paused(project, "run", at=f"{point}:1") as sleeper:
        load(project, [3], [4], first=3)
        project.tarn("vacuum", "--retain", "0s")
        kept = versions(project)
        resume(sleeper)
    assert ids(project) == tarn_ids(project) == [1, 2, 3, 4][first_version:]
    assert versions(project) == kept


def test_a_writer_that_sleeps_through_a_drop(project):
    source(project)
    load(project, [1])
    deliver(project, "b", [2])
    with lakes.paused(project, "run", at="commit.before_log:1") as sleeper:
        project.tarn("drop", "--yes", "events")
        resume(sleeper)
    assert ids(project) == [1, 2]


@pytest.mark.long
def test_random_kills(project):
    source(project, checks=[POSITIVE], partitionBy=["p"])
    project.model("t", 'SELECT id FROM ${newRows("events")}', type="incremental", uniqueKey=["id"])
    dice, batch, kills = random.Random(5), 200, 0

    def deliver_batch(n):
        values = [-n, *range(n * batch, (n + 1) * batch)]
        deliver(project, f"f{n}", values, p=[value % 4 for value in values])

    deliver_batch(1)
    started = time.monotonic()
    project.run()
    usual = time.monotonic() - started
    for n in range(2, 26):
        deliver_batch(n)
        with project.start("run") as process:
            time.sleep(dice.uniform(0, 1.2) * usual)
            process.kill()
            kills += process.wait() == -signal.SIGKILL
        for table in ("bronze.events", "silver.t"):
            seen = ids(project, table)
            assert seen == list(range(batch, batch + len(seen))) and len(seen) % batch == 0
    project.run()
    assert kills and ids(project) == ids(project, "silver.t") == list(range(batch, 26 * batch))
    assert ids(project, QUARANTINE) == list(range(-25, 0))


@pytest.mark.parametrize("room", [0, 600, 100_000])
def test_a_disk_that_fills_up(project, room):
    """A limit on the size of files fails a write part of the way through, as a full disk does."""
    source(project)
    load(project, [1])
    deliver(project, "b", rows := random.Random(1).sample(range(2, 2**60), 50_000))
    before = set(project.path("bronze.events").rglob("*"))
    result = project.tarn(
        "run", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert "could not write" in result.stderr
    assert ids(project) == [1] and set(project.path("bronze.events").rglob("*")) == before
    project.run()
    assert ids(project) == sorted([1, *rows])


def test_a_raw_file_that_changes_while_it_is_read(project):
    source(project)
    load(project, [1])
    deliver(project, "b", [2])
    with lakes.paused(project, "run", at="source.read:1") as process:
        deliver(project, "b", [3, 4])
        process.send_signal(signal.SIGCONT)
        assert "changed while" in process.communicate()[1]
    assert ids(project) == [1]
    project.run()
    assert ids(project) == [1, 3, 4]
