"""The medallion job on reviews, which come in no order over a year of daily partitions."""

import sys
from pathlib import Path

import duckdb
import pyarrow.parquet
import reviews
from harness import HERE, Bench, Contender, report_lead, require_equal

ROWS = 1_500_000


def peer(name: str, data: Path) -> Contender:
    return lambda out: [sys.executable, HERE / "reviews.py", name, data, out]


def answers(bronze: Path, silver: Path, gold: Path) -> list[object]:
    rows = (
        "SELECT count(*), sum(hash(review_id, user_id, score, text, written_at, day)) FROM '{}/*=*/*.parquet'"
    )
    daily = f"SELECT count(*), sum(hash(day, reviews::BIGINT, best)) FROM '{gold}'"
    return [duckdb.sql(query).fetchall() for query in (rows.format(bronze), rows.format(silver), daily)]


def run(bench: Bench) -> None:
    job, data = "scattered reviews", bench.data()
    if not (data / "reviews.parquet").exists():
        pyarrow.parquet.write_table(reviews.make(ROWS), data / "reviews.parquet", row_group_size=125_000)
    peers = {name: peer(name, data) for name in ("duckdb", "polars")}
    report_lead(bench.race(job, {"tarn": bench.project("reviews", data), **peers}))

    lake = bench.out(job, "tarn") / "lake"
    found: dict[str, object] = {
        "tarn": answers(lake / "bronze/reviews", lake / "silver/reviews", lake / "gold/daily/*.parquet")
    }
    for name in peers:
        out = bench.out(job, name)
        found[name] = answers(out / "bronze", out / "silver", out / "gold.parquet")
    require_equal(job, found)
    bench.floor(job, [f"FROM '{data}/reviews.parquet'", f"FROM '{lake}/bronze/reviews/*=*/*.parquet'"])
