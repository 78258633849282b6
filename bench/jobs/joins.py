"""Two sources and five models with joins and a window, over 4 million orders, built from nothing.

The peers read the raw files where they are, and write only the five models.
"""

import shutil
from pathlib import Path

import orders
from harness import Bench, Command, report_lead, require_equal
from jobs.maintained import data_of, digest, peer, stored_digest, write_project


def run(bench: Bench) -> None:
    job, data = "joins", data_of(bench, orders.DAYS)

    def tarn(out: Path) -> Command:
        write_project(out, data, orders.REBUILT)
        shutil.copy(data / "today.parquet", out / "arrived")
        return [bench.tarn, "-C", out, "run"]

    peers = {name: peer(name, data) for name in ("duckdb", "polars")}
    report_lead(bench.race(job, {"tarn": tarn, **peers}))
    for model in orders.REBUILT:
        found = {name: digest(f"'{bench.out(job, name)}/{model}.parquet'") for name in peers}
        require_equal(model, {"tarn": stored_digest(bench.out(job, "tarn"), model), **found})

    raw = orders.inputs(str(data))
    tables = raw | {"sequenced": f"'{bench.out(job, 'duckdb')}/sequenced.parquet'"}
    models = [orders.MODELS[model].format(**tables) for model in orders.REBUILT]
    bench.floor(job, [f"FROM {source}" for source in raw.values()] + models)
