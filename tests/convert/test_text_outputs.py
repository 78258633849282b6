"""Parquet to CSV and JSON Lines, which tarn reads by itself where it can."""

import csv
import json
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def spelt(value):
    if isinstance(value, datetime) and value.microsecond:
        return str(value).rstrip("0")
    return str(value) if isinstance(value, date) else value


def require_same(folder, table):
    rows = [{name: spelt(value) for name, value in row.items()} for row in table.to_pylist()]
    for name in ("a.jsonl", "a.csv"):
        folder.tarn("convert", "a.parquet", "-o", name, "--threads", 2)
    with (folder.folder / "a.jsonl").open(encoding="utf-8") as file:
        assert [json.loads(line) for line in file] == rows
    with (folder.folder / "a.csv").open(encoding="utf-8", newline="") as file:
        found = list(csv.reader(file))
    assert found[1:] == [["" if value is None else str(value) for value in row.values()] for row in rows]


def mixed_rows(count):
    """Values that repeat, that never do, and that change from the one to the other."""
    rng = random.Random(3)
    words = ["", "a,b", 'say "é"', "x" * 12, "x" * 13, "y" * 31, "line\nend " * 9, "z" * 64]
    start = datetime(1969, 12, 30)
    columns = {
        "n": [n if n < count * 0.7 else n % 3 for n in range(count)],
        "small": [rng.randrange(-2, 3) for _ in range(count)],
        "amount": [rng.randrange(-3_000, 3_000) / 100 for _ in range(count)],
        "a name that is longer than any short copy of sixty-four bytes could be": rng.choices(words, k=count),
        "own": [f"text {n:{n % 20}}." for n in range(count)],
        "at": [start + timedelta(seconds=n * 29.25) for n in range(count)],
        "day": [start.date() + timedelta(n % 50) for n in range(count)],
    }
    table = pa.table(
        {name: [None if rng.random() < 0.1 else v for v in values] for name, values in columns.items()}
    )
    return table.set_column(1, "small", table["small"].cast(pa.int32()))


@pytest.mark.parametrize(
    ("count", "layout"),
    [
        (5_000, {"row_group_size": 2_100, "data_page_size": 500, "dictionary_pagesize_limit": 2_000}),
        pytest.param(30_000, {"use_dictionary": False, "data_page_version": "2.0"}, marks=pytest.mark.long),
        pytest.param(30_000, {"compression": "zstd"}, marks=pytest.mark.long),
    ],
)
def test_every_value_is_written(folder, count, layout):
    table = mixed_rows(count)
    pq.write_table(table, folder.folder / "a.parquet", **layout)
    require_same(folder, table)


def test_wide_values_that_share_a_half_stay_apart(folder):
    values = [Decimal(n % 5 * 2**64 + n % 2) for n in range(200)]
    folder.write("a.parquet", {"x": pa.array(values, pa.decimal128(30, 0))})
    assert folder.tarn("convert", "a.parquet", "-o", "-").stdout.split() == ["x", *map(str, values)]


@pytest.mark.long
def test_duckdb_takes_over_at_the_row_where_texts_grow_too_long(folder):
    texts = [f"{n}" if n < 3_000 else f"{n % 2}" * 5_000 for n in range(5_100)]
    table = pa.table({"n": range(len(texts)), "text": texts})
    pq.write_table(table, folder.folder / "a.parquet", row_group_size=3_000)
    require_same(folder, table)


def test_a_late_fault_in_the_file_leaves_no_output(folder):
    texts = pa.array([b"fine"] * 5_000 + [b"\xff"]).view(pa.string())
    pq.write_table(pa.table({"t": texts}), folder.folder / "a.parquet", row_group_size=3_000)
    done = folder.tarn("convert", "a.parquet", "-o", "a.csv", status=1)
    assert "a.parquet" in done.stderr and "UTF" in done.stderr
    assert not (folder.folder / "a.csv").exists()


@pytest.mark.long
def test_a_large_output_is_whole(folder):
    """Past the size at which what has been written leaves the cache."""
    folder.write("a.parquet", {"n": range(50_000), "text": ["x" * 1_000] * 50_000})
    folder.tarn("convert", "a.parquet", "-o", "a.csv")
    lines = (folder.folder / "a.csv").read_text().split()
    assert lines == ["n,text", *(f"{n},{'x' * 1_000}" for n in range(50_000))]


def test_a_special_character_is_seen_anywhere_in_a_text(folder):
    texts = [
        "x" * before + special + "é" * after
        for special in '",;|\t\r\n\\\x01x'
        for before in range(35)
        for after in (0, 1, 9)
    ]
    table = pa.table({"n": range(len(texts)), "text": texts})
    folder.write("a.parquet", table)
    require_same(folder, table)
    written = (folder.folder / "a.csv").read_bytes().decode()
    for n, text in enumerate(texts):
        assert (f'\n{n},"' in written) == any(c in text for c in '",;|\t\r\n'), text
