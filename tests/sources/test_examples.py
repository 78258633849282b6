"""examples/yelp, converter and shop, as `tarn init` gives them."""

import ast
import json
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest

from support import BUILD, Project


@pytest.fixture(scope="module")
def yelp(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("yelp"))
    project.tarn("init", "--example", "yelp")
    project.run()
    return project


def records(project, path):
    return [json.loads(line) for line in (project.folder / path).read_text().splitlines()]


def without_nulls(value):
    return (
        {k: without_nulls(v) for k, v in value.items() if v is not None} if isinstance(value, dict) else value
    )


def test_yelp_businesses_hold_what_python_reads_and_no_more(yelp):
    clean = {row["business_id"]: row for row in records(yelp, "out/businesses.jsonl")}
    for raw in records(yelp, "data/raw/synthetic_business.json"):
        expected = {k: v for k, v in raw.items() if k not in ("address", "postal_code", "is_open", "hours")}
        expected["attributes"] = raw["attributes"] and {
            k: ast.literal_eval(v) for k, v in raw["attributes"].items()
        }
        expected["categories"] = raw["categories"] and raw["categories"].split(", ")
        expected["days_open"] = raw["hours"] and list(raw["hours"])
        assert without_nulls(clean.pop(raw["business_id"])) == without_nulls(expected)
    assert not clean


def test_yelp_users_and_reviews(yelp):
    clean = {row["user_id"]: row for row in records(yelp, "out/users.jsonl")}
    for raw in records(yelp, "data/raw/synthetic_user.json"):
        del raw["name"], raw["friends"]
        elite = json.loads(f"[{raw['elite'].replace('20,20', '2020')}]")
        assert clean[raw["user_id"]] == raw | {"elite": elite, "yelping_since": raw["yelping_since"][:10]}
    assert any(2020 in row["elite"] for row in clean.values())
    reviews = pd.read_csv(yelp.folder / "out/reviews.csv")
    assert list(reviews) == ["user_id", "business_id", "stars", "useful", "funny", "cool", "date"]
    assert sorted(reviews["date"]) == sorted(
        r["date"][:10] for r in records(yelp, "data/raw/synthetic_review.json")
    )


@pytest.mark.long
def test_yelp_formats_give_the_same_answers(yelp):
    script = [sys.executable, yelp.folder / "compare_formats.py", BUILD / "tarn"]
    lines = subprocess.run(script, check=True, capture_output=True, text=True).stdout.splitlines()
    assert len(lines) == 14 and lines[-1].startswith("total")


def test_yelp_blocks_an_attribute_that_it_would_drop(folder):
    folder.tarn("init", "--example", "yelp")
    first, *rest = records(folder, "data/raw/synthetic_business.json")
    first["attributes"] = {"BusinessParking": "{'helipad': True}"}
    folder.write("data/raw/synthetic_business.json", "\n".join(map(json.dumps, [first, *rest])))
    assert "known_attributes" in folder.tarn("run", "-s", "+businesses", status=1).stderr


@pytest.mark.posix("needs pyarrow for Windows")
def test_converter(folder):
    folder.tarn("init", "--example", "converter")
    folder.tarn("convert", "config", "-o", "out", env={"TARN_PYTHON": sys.executable})
    out = folder.folder / "out"
    assert (out / "readings.parquet.7z").exists()
    assert pd.read_pickle(out / "readings.dtypes.pickle")["model"] == "category"
    parts = [pd.read_parquet(out / f"sessions.{i}.parquet") for i in (1, 2, 3)]
    frame = pd.concat(parts).astype(pd.read_pickle(out / "sessions.dtypes.pickle"))
    raw = pd.read_csv(folder.folder / "data/sessions.csv", parse_dates=["started_at", "ended_at"])
    assert (
        frame["minutes"].tolist() == ((raw["ended_at"] - raw["started_at"]).dt.total_seconds() / 60).tolist()
    )


def test_shop(folder):
    folder.tarn("init", "--example", "shop")
    with subprocess.Popen(
        [sys.executable, folder.folder / "rates_api.py", "0"], stdout=subprocess.PIPE
    ) as api:
        try:
            settings = ["--vars", f"rates_api={api.stdout.readline().decode().strip()}"]
            env = {"RATES_KEY": "example-key"}
            folder.run(*settings, env=env)
            assert set(folder.run(*settings, env=env).values()) == {"unchanged"}
        finally:
            api.kill()
    orders = pd.read_sql(
        "SELECT * FROM orders WHERE status = 'paid'", sqlite3.connect(folder.folder / "data/shop.db")
    )
    revenue = pd.read_excel(folder.folder / "out/revenue.xlsx").groupby("region")[["revenue", "target"]].sum()
    assert revenue["revenue"]["Europe"] == pytest.approx(orders["amount"][orders["currency"] == "EUR"].sum())
    assert list(revenue["target"]) == [12000] * 3 and len(folder.rows("bronze.rates")) == 273
    folder.tarn("report", "revenue", "-o", "revenue.html", env=env)
