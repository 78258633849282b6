"""What the taxi example's tables must hold, computed by pyarrow from the raw files."""

from collections import Counter
from decimal import Decimal

import polars as pl
import pyarrow.parquet as pq

from support import SHARED

TLC = SHARED / "data/tlc"


def raw_trips(folder):
    for path in folder.glob("*.parquet"):
        table = pq.read_table(path)
        names = [name.lower().removeprefix("lpep_").removeprefix("tpep_") for name in table.column_names]
        for row in table.rename_columns(names).to_pylist():
            yield path.name, row


def is_good(file, trip):
    return (
        trip["fare_amount"] is not None
        and trip["fare_amount"] >= 0
        and trip["dropoff_datetime"] >= trip["pickup_datetime"]
        and trip["trip_distance"] <= 200
        and (trip["passenger_count"] is None or 1 <= trip["passenger_count"] <= 8)
        and f"_{trip['pickup_datetime']:%Y-%m}" in file
    )


def cents(values):
    return sum(round(Decimal(str(value)) * 100) * times for value, times in Counter(values).items() if value)


def assert_layers_match_raw_files(project):
    trips = list(raw_trips(project.folder / "data/raw"))
    good = [trip for file, trip in trips if is_good(file, trip)]
    assert 0 < len(good) < len(trips)
    numbers = {name for _, trip in trips for name, value in trip.items() if isinstance(value, int | float)}
    totals = {column: cents(trip.get(column) for _, trip in trips) for column in numbers}
    readers = (
        lambda name: project.delta(name).to_pyarrow_table(),
        lambda name: pl.read_delta(str(project.path(name))).to_arrow(),
    )
    for read in readers:
        bronze, silver, held, gold = map(
            read, ("bronze.trips", "silver.trips", "silver.trips_quarantine", "gold.daily")
        )
        assert (len(bronze), len(silver), len(held)) == (len(trips), len(good), len(trips) - len(good))
        assert {column: cents(bronze[column].to_pylist()) for column in numbers} == totals
        revenue = cents(trip["total_amount"] for trip in good)
        assert cents(silver["total_amount"].to_pylist()) == cents(gold["revenue"].to_pylist()) == revenue
        assert sum(gold["trips"].to_pylist()) == len(good)
        assert len(gold) == len({(trip["pickup_datetime"].date(), trip["pulocationid"]) for trip in good})
        assert "silver_loaded_at" in silver.column_names and "_source_file" not in silver.column_names
        assert set(silver["store_and_fwd_flag"].to_pylist()) <= {"N", "Y", None}
