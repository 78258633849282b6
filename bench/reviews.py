"""Data unlike the trips: long text, many distinct values, no order. And the peers' medallion on it.

Usage: reviews.py PEER IN_DIR OUT_DIR
"""

import os
import sys
from typing import Any

RULE = "score > -2000"
GOLD = "SELECT day, count(*) AS reviews, max(score) AS best FROM {} GROUP BY 1"


def make(rows: int) -> Any:
    import numpy as np
    import pyarrow as pa

    rng = np.random.default_rng(7)
    words = np.array(
        ["".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 10))) for _ in range(30_000)], dtype=object
    )
    picks = words[rng.zipf(1.3, (rows, 40)) % len(words)]
    seconds = 1_672_531_200 + rng.integers(0, 365 * 86_400, rows)
    return pa.table(
        {
            "review_id": [f"r{n:016x}" for n in rng.integers(0, 1 << 62, rows)],
            "user_id": rng.integers(0, 1 << 40, rows),
            "score": np.round(rng.normal(0, 1000, rows), 5),
            "text": [", ".join(row[: rng.integers(5, 40)]) for row in picks],
            "written_at": pa.array(seconds * 1_000_000, pa.timestamp("us")),
        }
    )


def duckdb(src: str, out: str) -> None:
    by_day = "(FORMAT parquet, PARTITION_BY day)"
    sql = f"""
        COPY (SELECT *, written_at::DATE AS day FROM '{src}/reviews.parquet') TO '{out}/bronze' {by_day};
        SELECT count(*) FROM '{out}/bronze/*/*.parquet' WHERE NOT {RULE};
        COPY (SELECT * REPLACE (trim(review_id) AS review_id, trim(text) AS text)
              FROM '{out}/bronze/*/*.parquet' WHERE {RULE}) TO '{out}/silver' {by_day};
        COPY ({GOLD.format(f"'{out}/silver/*/*.parquet'")}) TO '{out}/gold.parquet'"""
    os.execvp("duckdb", ["duckdb", "-csv", "-c", sql])


def polars(src: str, out: str) -> None:
    import polars as pl

    def by_day(frame: Any, name: str) -> Any:
        frame.sink_parquet(pl.PartitionBy(f"{out}/{name}", key="day"), compression="snappy", mkdir=True)
        return pl.scan_parquet(f"{out}/{name}", hive_partitioning=True)

    raw = pl.scan_parquet(f"{src}/reviews.parquet")
    bronze = by_day(raw.with_columns(day=pl.col("written_at").dt.date()), "bronze")
    print(bronze.sql(f"SELECT count(*) FROM self WHERE NOT {RULE}").collect().rows())
    silver = by_day(
        bronze.filter(pl.sql_expr(RULE)).with_columns(pl.col(pl.String).str.strip_chars()), "silver"
    )
    silver.sql(GOLD.format("self")).sink_parquet(f"{out}/gold.parquet", compression="snappy")


if __name__ == "__main__":
    peer, source, target = sys.argv[1:]
    os.mkdir(target)
    {"duckdb": duckdb, "polars": polars}[peer](source, target)
