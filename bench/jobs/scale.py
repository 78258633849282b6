"""Ten times the rows, in time order and scattered over 3,000 partitions; and a sort that has to spill."""

import json
import shutil
from pathlib import Path

import duckdb
from harness import Bench, Command, Contender, Sample, require_equal

SPILL_MEMORY = "400MB"


def repeated(bench: Bench, times: int, scattered: bool) -> Path:
    """The month's trips again and again: as later months, or each on a random one of 3,000 days."""
    folder = bench.work / f"trips-x{times}{'-scattered' if scattered else ''}"
    days = (
        "hash(copy, file_row_number) % 3000 - day(tpep_pickup_datetime)::HUGEINT"
        if scattered
        else "copy * 31"
    )
    shift = f"to_days(({days})::INT)"
    copies = [
        f"""SELECT * EXCLUDE (copy, file_row_number)
                     REPLACE (tpep_pickup_datetime + {shift} AS tpep_pickup_datetime,
                              tpep_dropoff_datetime + {shift} AS tpep_dropoff_datetime)
            FROM (SELECT *, {copy} AS copy FROM read_parquet('{bench.data()}/trips.parquet', file_row_number = true))"""
        for copy in range(times)
    ]
    if not (folder / "done").exists():
        folder.mkdir(exist_ok=True)
        duckdb.sql(f"COPY ({' UNION ALL '.join(copies)}) TO '{folder}/trips.parquet' (ROW_GROUP_SIZE 250000)")
        (folder / "done").touch()
    return folder


def report_growth(small: Sample, large: Sample) -> None:
    print(
        f"  time grows {large.seconds / small.seconds:.1f} times, and memory {large.peak_mb / small.peak_mb:.2f} times"
    )


def spilling_sort(bench: Bench, trips: Path) -> Contender:
    def prepare(out: Path) -> Command:
        (out / "definitions").mkdir(parents=True)
        (out / "tarn.yaml").touch()
        config = json.dumps({"type": "table", "schema": "gold"})
        (out / "definitions/sorted.sqlx").write_text(f"config {config}\nFROM '{trips}' ORDER BY total_amount")
        return [bench.tarn, "-C", out, "run", "--memory", SPILL_MEMORY]

    return prepare


def run(bench: Bench) -> None:
    for scattered in (False, True):
        job = "medallion scattered" if scattered else "medallion in order"
        sizes = {
            f"x{times}": bench.project("medallion", repeated(bench, times, scattered)) for times in (1, 10)
        }
        report_growth(*bench.race(job, sizes, rounds=1).values())
        shutil.rmtree(bench.out(job, ""))

    trips, job = repeated(bench, 3, False) / "trips.parquet", f"sort in {SPILL_MEMORY}"
    bench.race(job, {"tarn": spilling_sort(bench, trips)}, rounds=1)
    files = {"tarn": bench.out(job, "tarn") / "lake/gold/sorted/*.parquet", "input": trips}
    require_equal(
        job,
        {k: duckdb.sql(f"SELECT count(*), sum(hash(t)) FROM '{v}' t").fetchall() for k, v in files.items()},
    )
