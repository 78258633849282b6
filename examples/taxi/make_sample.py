"""Writes the synthetic sample in data/raw: two months of made-up trips, a few of them bad.

Needs pyarrow. The files have the columns of New York's yellow taxi records, and no real trip.
"""

import random
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ZONES = [48, 68, 79, 132, 138, 141, 142, 161, 162, 163, 170, 186, 230, 234, 236, 237, 239]
FAULTS: list[dict[str, object]] = [
    {"fare_amount": -12.5},
    {"trip_distance": 2581.4},
    {"passenger_count": 0},
    {"passenger_count": None},
]


def trip(rng: random.Random, pickup: datetime) -> dict[str, object]:
    miles = round(rng.lognormvariate(0.7, 0.8), 2)
    minutes = -3 if rng.random() < 0.002 else round(4 + miles * rng.uniform(2.5, 5))
    fare = round(3 + 3.5 * miles, 1)
    tip = round(fare * rng.choice([0, 0.15, 0.2, 0.25]), 1)
    row: dict[str, object] = {
        "VendorID": rng.choice([1, 2, 2]),
        "tpep_pickup_datetime": pickup,
        "tpep_dropoff_datetime": pickup + timedelta(minutes=minutes),
        "passenger_count": rng.choice([1, 1, 1, 1, 2, 2, 3, 5]),
        "trip_distance": miles,
        "store_and_fwd_flag": rng.choice(["N"] * 30 + ["Y", "N "]),
        "PULocationID": ZONES[int(len(ZONES) * rng.random() ** 1.5)],
        "DOLocationID": rng.choice(ZONES),
        "payment_type": 1 if tip else 2,
        "fare_amount": fare,
        "tip_amount": tip,
        "total_amount": round(fare + tip + 4, 2),
    }
    if rng.random() < 0.03:
        row.update(rng.choices(FAULTS, [4, 1, 4, 11])[0])
    return row


def main() -> None:
    rng = random.Random(2020)
    for month, days in ((1, 31), (2, 28)):
        first = datetime(2021, month, 1)
        # As in the real files, a few trips belong to the month before.
        minutes = [-9, -2] + sorted(rng.randrange(days * 24 * 60) for _ in range(2498))
        table = pa.Table.from_pylist([trip(rng, first + timedelta(minutes=m)) for m in minutes])
        path = Path(__file__).parent / f"data/raw/synthetic_tripdata_{first:%Y-%m}.parquet"
        pq.write_table(table, path, compression="zstd")


if __name__ == "__main__":
    main()
