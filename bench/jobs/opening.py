"""Opening a table of 10,000 commits, and one of 100,000 files; and a query that needs one of those files."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import Bench, Contender, report_lead

COLUMNS = [f"c{number}" for number in range(10)]


def load(bench: Bench, folder: Path, value: int) -> None:
    pq.write_table(pa.table({name: [value] for name in COLUMNS}), folder / f"{value}.parquet")
    subprocess.run([bench.tarn, "-C", folder, "run"], check=True, capture_output=True)


def add_action(number: int) -> str:
    bounds = dict.fromkeys(COLUMNS, number + 2)
    stats = {
        "numRecords": 1,
        "minValues": bounds,
        "maxValues": bounds,
        "nullCount": dict.fromkeys(COLUMNS, 0),
    }
    file = {"path": f"{number}.parquet", "partitionValues": {}, "size": 10**8, "modificationTime": 0}
    return json.dumps({"add": file | {"dataChange": True, "stats": json.dumps(stats)}}) + "\n"


def table_of(bench: Bench, commits: int, files: int) -> Path:
    """tarn makes the first commit and the last. Those between name files that are not there."""
    folder = bench.work / f"table-of-{commits}-commits"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "sources").mkdir(parents=True)
    (folder / "tarn.yaml").touch()
    (folder / "sources/t.yaml").write_text("from: '*.parquet'")
    load(bench, folder, 0)
    for commit in range(commits):
        adds = map(add_action, range(commit, files, commits))
        (folder / f"lake/bronze/t/_delta_log/{commit + 1:020}.json").write_text("".join(adds))
    load(bench, folder, 1)
    return folder


def contenders(bench: Bench, folder: Path) -> dict[str, Contender]:
    script = "import deltalake, sys; deltalake.DeltaTable(sys.argv[1]).file_uris()"
    return {
        "tarn": lambda _: [bench.tarn, "-C", folder, "tables"],
        "delta-rs": lambda _: [sys.executable, "-c", script, folder / "lake/bronze/t"],
    }


def run(bench: Bench) -> None:
    report_lead(bench.race("10,000 commits", contenders(bench, table_of(bench, 10_000, 10_000))))
    folder = table_of(bench, 10, 100_000)
    report_lead(bench.race("100,000 files", contenders(bench, folder)))
    query = "FROM bronze.t WHERE c5 = 1"
    bench.race("one row in 100,000 files", {"tarn": lambda _: [bench.tarn, "-C", folder, "query", query]})
