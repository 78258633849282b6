"""A month of trips to partitioned bronze, four rules, cleaned silver and a daily aggregate.

It runs again on the same trips in one row group of gzip, as New York published them until 2023.
"""

import json
from pathlib import Path

import duckdb
import pyarrow.parquet
from harness import Bench, report_lead, require_equal
from peers import COUNTS

COLUMNS = (
    "vendorid, tpep_pickup_datetime, tpep_dropoff_datetime, passenger_count, trip_distance, ratecodeid, \
store_and_fwd_flag, pulocationid, dolocationid, payment_type, fare_amount, extra, mta_tax, tip_amount, tolls_amount, \
improvement_surcharge, total_amount, congestion_surcharge, airport_fee, pickup_date"
)


def answers(bronze: Path, silver: Path, gold: Path) -> list[object]:
    queries = [
        f"SELECT count(*), sum(hash({COLUMNS})), {COUNTS} FROM '{bronze}/*=*/*.parquet'",
        f"SELECT count(*), sum(hash({COLUMNS})), count(silver_loaded_at) FROM '{silver}/*=*/*.parquet'",
        f"SELECT count(*), sum(hash(pickup_date, pulocationid, trips::BIGINT, round(revenue * 100)::BIGINT)) FROM '{gold}'",
    ]
    return [duckdb.sql(query).fetchall()[0] for query in queries]


def race(bench: Bench, job: str, data: Path) -> None:
    peers = {name: bench.peer(name, "medallion", data) for name in ("duckdb", "polars")}
    report_lead(bench.race(job, {"tarn": bench.project("medallion", data), **peers}))

    project = bench.out(job, "tarn")
    lake = project / "lake"
    found: dict[str, object] = {
        "tarn": answers(lake / "bronze/trips", lake / "silver/trips", lake / "gold/daily/*.parquet")
    }
    for name in peers:
        out = bench.out(job, name)
        found[name] = answers(out / "bronze", out / "silver", out / "gold.parquet")
    require_equal(job, found)

    summary = json.loads(next(project.glob("artifacts/dq_summary_*.json")).read_text())
    reported = tuple(check["failing_rows"] for check in summary["tables"][0]["checks"])
    counted = duckdb.sql(f"SELECT {COUNTS} FROM '{data}/trips.parquet'").fetchall()[0]
    require_equal("the rule counts", {"tarn": reported, "duckdb": counted})


def in_one_group(data: Path) -> Path:
    folder = data / "one-group"
    if not (folder / "trips.parquet").exists():
        folder.mkdir(exist_ok=True)
        trips = pyarrow.parquet.read_table(data / "trips.parquet")
        pyarrow.parquet.write_table(
            trips, folder / "trips.parquet", len(trips), compression="gzip", compression_level=6
        )
    return folder


def run(bench: Bench) -> None:
    data = bench.data()
    race(bench, "medallion", data)
    bronze = bench.out("medallion", "tarn") / "lake/bronze/trips"
    bench.floor("medallion", [f"FROM '{data}/trips.parquet'", f"FROM '{bronze}/*=*/*.parquet'"])
    race(bench, "medallion from one row group", in_one_group(data))
