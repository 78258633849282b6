"""CSV and nested JSON to Parquet, and a CSV of another kind: long text, many distinct values, no order."""

import sys
from pathlib import Path

import duckdb
import pyarrow.csv
import reviews
from harness import Bench, Command, Contender, report_lead, require_equal

POLARS_CSV = (
    "import polars as pl, sys; pl.scan_csv(sys.argv[1]).sink_parquet(sys.argv[2], compression='snappy')"
)
SCANS = {
    "duckdb": "import duckdb, sys; duckdb.sql(f\"SELECT max(hash(COLUMNS(*))) FROM '{sys.argv[1]}'\").fetchall()",
    "polars": "import polars as pl, sys; pl.read_parquet(sys.argv[1])",
}


def into(name: str, *command: str | Path) -> Contender:
    def prepare(out: Path) -> Command:
        out.mkdir()
        return [str(word).replace("{out}", str(out / name)) for word in command]

    return prepare


def checksum(path: Path) -> object:
    """Whatever integer and float types each one chose."""
    numeric = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE"}
    columns = duckdb.sql(f"SELECT column_name, column_type FROM (DESCRIBE '{path}')").fetchall()
    values = ", ".join(f'"{name}"::DOUBLE + 0' if kind in numeric else f'"{name}"' for name, kind in columns)
    return duckdb.sql(f"SELECT count(*), sum(hash({values})) FROM '{path}'").fetchall()


def compare(bench: Bench, job: str, source: Path, peers: dict[str, Contender]) -> None:
    name = f"{source.stem}.parquet"
    contenders = {"tarn": into(name, bench.tarn, "convert", source, "-o", "{out}"), **peers}
    report_lead(bench.race(job, contenders))
    require_equal(job, {who: checksum(bench.out(job, who) / name) for who in contenders})


def run(bench: Bench) -> None:
    data = bench.data()
    for job, source in (("csv", "trips.csv"), ("json", "businesses.jsonl")):
        compare(
            bench, job, data / source, {name: bench.peer(name, job, data) for name in ("duckdb", "polars")}
        )

    texts = bench.work / "reviews.csv"
    if not texts.exists():
        pyarrow.csv.write_csv(reviews.make(600_000).drop_columns("written_at"), texts)
    compare(
        bench,
        "text-heavy csv",
        texts,
        {
            "duckdb": into("reviews.parquet", "duckdb", "-c", f"COPY (FROM '{texts}') TO '{{out}}'"),
            "polars": into("reviews.parquet", sys.executable, "-c", POLARS_CSV, texts, "{out}"),
        },
    )

    for reader, code in SCANS.items():
        files = {f"{who}'s file": bench.out("csv", who) / "trips.parquet" for who in ("tarn", reader)}
        bench.race(
            f"{reader} scans",
            {who: into("", sys.executable, "-c", code, path) for who, path in files.items()},
        )
