"""The taxi example, against what pyarrow computes from the raw files."""

import shutil
from collections import Counter

import pytest

from support.page import report_data
from support.taxi import TLC, assert_layers_match_raw_files, is_good, raw_trips

needs_tlc = pytest.mark.skipif(not TLC.exists(), reason="the real taxi files are not here")


@pytest.fixture
def taxi(folder):
    folder.tarn("init", "--example", "taxi")
    return folder


def test_the_sample(taxi):
    assert "passengers_known" in taxi.tarn("run").stderr
    assert_layers_match_raw_files(taxi)
    assert set(taxi.run().values()) == {"unchanged"}


@needs_tlc
@pytest.mark.long
def test_real_files_arriving_one_by_one_are_added_to_what_is_stored(taxi):
    raw = taxi.folder / "data/raw"
    for sample in raw.iterdir():
        sample.unlink()
    for name in ("green_tripdata_2023-01", "green_tripdata_2023-02"):
        before = set(taxi.delta("silver.trips").file_uris()) if taxi.path("silver.trips").exists() else set()
        shutil.copyfile(TLC / f"{name}.parquet", raw / f"{name}.parquet")
        taxi.run()
    assert len(before) > 20 and before < set(taxi.delta("silver.trips").file_uris())

    for name in ("green_tripdata_2025-11", "yellow_tripdata_2025-01_sample"):
        shutil.copyfile(TLC / f"{name}.parquet", raw / f"{name}.parquet")
    taxi.run()
    assert_layers_match_raw_files(taxi)


def report(project, *filters):
    project.tarn("report", "trips", *(f"--filter={given}" for given in filters))
    made = report_data(project.folder / "trips.html")
    tiles = {}
    for tile, result in zip(made["dashboard"]["tiles"], made["results"], strict=True):
        names = [column["name"] for column in result["data"]["columns"]]
        tiles[tile["title"]] = [dict(zip(names, row, strict=True)) for row in result["data"]["rows"]]
    return tiles, made["names"]


@needs_tlc
@pytest.mark.long
def test_the_dashboard_on_real_files(taxi):
    raw = taxi.folder / "data/raw"
    for sample in raw.iterdir():
        sample.unlink()
    for real in TLC.glob("*_tripdata_*.parquet"):
        shutil.copyfile(real, raw / real.name)
    shutil.copyfile(TLC / "taxi_zone_lookup.csv", raw.parent / "taxi_zone_lookup.csv")
    taxi.run()
    good = [trip for file, trip in raw_trips(raw) if is_good(file, trip)]
    days = Counter(f"{trip['pickup_datetime']:%F}" for trip in good)

    def between(first, last):
        return str(sum(count for day, count in days.items() if first <= day <= last))

    tiles, _ = report(taxi)
    assert all(tiles.values())
    assert (tiles["Trips"][0]["trips"], tiles["Trips"][0]["trips_before"]) == (str(len(good)), None)
    assert tiles["Ways of paying"][0] == {
        "payment": "Card",
        "trips": str(sum(t["payment_type"] == 1 for t in good)),
    }
    assert tiles["Busiest pick-up zones"][0]["name"] == "East Harlem North"
    [trips] = report(taxi, "period=2023-02-01..2023-02-10")[0]["Trips"]
    assert trips["trips"] == between("2023-02-01", "2023-02-10")
    assert trips["trips_before"] == between("2023-01-22", "2023-01-31")
    tiles, names = report(taxi, "period=2023-01-05..2023-01-20", "zone=74")
    assert (tiles["Trips"][0]["trips_before"], names) == (None, {"zone": "East Harlem North"})
