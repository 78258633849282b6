"""--threads bounds the threads that compute, however many actions run, and none of them stays idle."""

import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

THREADS = 3
TICKS = 60


def ticks_by_thread(pid):
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            fields = (task / "stat").read_text().rpartition(")")[2].split()
        except OSError:  # it has just ended
            continue
        found[task.name] = int(fields[11]) + int(fields[12])
    return found


def busy_threads(process):
    """Of the next TICKS of processor time, however long they take to come."""
    before = ticks_by_thread(process.pid)
    while process.poll() is None:
        spent = [ticks - before.get(thread, 0) for thread, ticks in ticks_by_thread(process.pid).items()]
        if sum(spent) >= TICKS:
            return sum(ticks >= TICKS / 15 for ticks in spent)
        time.sleep(0.05)
    pytest.fail(process.stderr.read())


@pytest.mark.parametrize("models", [1, 2, 5])
def test_actions_share_the_threads(project, models):
    numbers = pa.table({"n": pa.repeat(1, 2_000_000)})
    pq.write_table(numbers, project.folder / "n.parquet", row_group_size=125_000)
    for number in range(models):
        project.model(f"m{number}", "SELECT sum(hash(n + range)) AS h FROM 'n.parquet', range(100000)")
    with project.start("run", "--threads", THREADS) as process:
        try:
            busy_threads(process)  # while it starts
            counts = [busy_threads(process)]
            while counts[-2:] != [THREADS] * 2 and len(counts) < 12:
                counts.append(busy_threads(process))
        finally:
            process.kill()
    assert counts[-2:] == [THREADS] * 2
