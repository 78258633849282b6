"""What a lake costs from day to day: a run with nothing to do, and one more day of trips."""

import shutil
import subprocess
from datetime import date, timedelta
from pathlib import Path

import duckdb
from harness import Bench, Command, Contender

FIRST_DAY = date(2023, 1, 1)


def taxi_project(bench: Bench, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([bench.tarn, "init", folder, "--example", "taxi"], check=True, capture_output=True)


def write_day(trips: Path, folder: Path, number: int) -> None:
    """The trips of one day of the benchmark's month, moved to the day with this number."""
    day = FIRST_DAY + timedelta(days=number)
    shift = f"INTERVAL {number - number % 31} DAY"
    duckdb.sql(f"""
        COPY (SELECT * REPLACE (tpep_pickup_datetime + {shift} AS tpep_pickup_datetime,
                                tpep_dropoff_datetime + {shift} AS tpep_dropoff_datetime)
              FROM '{trips}' WHERE tpep_pickup_datetime::DATE = DATE '{FIRST_DAY}' + {number % 31})
        TO '{folder}/data/raw/day_tripdata_{day}.parquet'""")


def lake_of(bench: Bench, days: int) -> Path:
    folder = bench.work / f"lake-of-{days}-days"
    taxi_project(bench, folder)
    for sample in folder.glob("data/raw/*"):
        sample.unlink()
    for number in range(days):
        write_day(bench.data() / "trips.parquet", folder, number)
    if days:
        subprocess.run([bench.tarn, "-C", folder, "run"], check=True, capture_output=True)
    return folder


def one_more_day(bench: Bench, days: int) -> Contender:
    folder = lake_of(bench, days)

    def prepare(_: Path) -> Command:
        if not days:
            lake_of(bench, 0)
        write_day(bench.data() / "trips.parquet", folder, len(list(folder.glob("data/raw/*"))))
        return [bench.tarn, "-C", folder, "run"]

    return prepare


def run(bench: Bench) -> None:
    idle = bench.work / "idle"
    taxi_project(bench, idle)
    subprocess.run([bench.tarn, "-C", idle, "run"], check=True, capture_output=True)
    contenders: dict[str, Contender] = {
        "tarn": lambda _: [bench.tarn, "-C", idle, "run"],
        "duckdb": lambda _: ["duckdb", "-c", "select 1"],
    }
    times = bench.race("nothing to do", contenders, rounds=21)
    print(f"  tarn takes {times['tarn'].seconds / times['duckdb'].seconds:.2f} times as long as select 1")

    times = bench.race(
        "one more day", {"empty lake": one_more_day(bench, 0), "a year's lake": one_more_day(bench, 365)}
    )
    ratio = times["a year's lake"].seconds / times["empty lake"].seconds
    print(f"  it costs {ratio:.2f} times as much on a year's lake")
