"""Columns long enough to change encoding midway and to fill several pages and row groups."""

import random
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.readers import added_files, duck, read_files, row_groups

ROWS = 270_000
CODED, DELTAS, PLAIN = "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "PLAIN"
# Each with the encoding that it should get.
COLUMNS = {
    "rising": ("i * 3", DELTAS),
    "times": ("make_timestamp(1700000000000000 + i * 1000000 + (hash(i) % 999)::BIGINT)", DELTAS),
    "sparse_start": ("CASE WHEN i > 140000 THEN i::INT END", DELTAS),
    "widest_deltas": ("(hash(i) % (1::UBIGINT << 50))::BIGINT - (1::BIGINT << 49)", DELTAS),
    "int_deltas": ("(hash(i) % 50000000)::INT - 2147483647", DELTAS),
    "random_int": ("((hash(i) % 4294967296)::BIGINT - 2147483648)::INT", PLAIN),
    "random_bigint": ("(hash(i)::HUGEINT - 9223372036854775808)::BIGINT", PLAIN),
    "few": ("(hash(i) % 5)::BIGINT * 1000000007", CODED),
    "runs": ("CASE WHEN i % 1000 < 900 THEN 0.5 ELSE hash(i) % 300 END::DOUBLE", CODED),
    "sixteen_bits": ("(i // 5)::DOUBLE", CODED),
    "slow_to_repeat": ("CASE WHEN i > 3000 THEN hash(i % 3000) % 1000000000000 END::BIGINT", CODED),
    "overflowing": ("(i // 2)::FLOAT", PLAIN),
    "flags": ("CASE WHEN i % 11 > 0 THEN hash(i) % 2 = 0 END", PLAIN),
    "unique_text": ("md5(i::TEXT)", PLAIN),
    "turning_text": ("CASE WHEN i < 90000 THEN 'often the same text' WHEN i % 9 > 0 THEN i::TEXT END", CODED),
    "turning_decimal": ("(greatest(i, 90000) - 200000)::DECIMAL(30, 4)", CODED),
    "turning_list": ("list_transform(range(i % 4), lambda k: greatest(i * 4 + k, 400000)::TEXT)", CODED),
    "long_list": ("CASE WHEN i = 5 THEN range(300000) ELSE [i] END", DELTAS),
    "constant": ("repeat('a long file name ', 20)", CODED),
}


# Few enough together that a row group has many rows. Those of the last share keep it longest.
NARROW = ["sparse_start", "rising", "sixteen_bits", "overflowing"]
SHARES = [*([name for name in COLUMNS if name not in NARROW][start::3] for start in range(3)), NARROW]


@pytest.mark.parametrize("share", SHARES, ids=range(len(SHARES)))
def test_large_columns_read_back_in_their_encodings(project, share):
    columns = {name: COLUMNS[name] for name in share}
    items = ", ".join(f"{sql} AS {name}" for name, (sql, _) in columns.items())
    expected = duck().sql(f"SELECT i, {items} FROM range({ROWS}) t(i)").to_arrow_table()
    project.write("in.parquet", expected)
    project.model("t", "FROM 'in.parquet' ORDER BY i")
    project.run()
    (file,) = added_files(project, "silver.t")
    for reader, actual in read_files([file["path"]]).items():
        for name in columns:
            assert actual[name].cast(expected[name].type).equals(expected[name]), (reader, name)
    first = row_groups(file["path"])[0]
    chunks = {name: first.column(i + 1) for i, name in enumerate(columns)}
    for name, (_, encoding) in columns.items():
        assert max(set(chunks[name].encodings) - {"RLE"}) == encoding, name
        assert name != "constant" or chunks[name].total_compressed_size < 500
        assert name != "times" or chunks[name].compression == "UNCOMPRESSED"


def test_a_short_column_gets_a_dictionary_only_if_it_pays(project):
    columns = {
        "repeating": ("hash(i % 300)::DOUBLE", CODED),
        "distinct": ("hash(i)::DOUBLE", PLAIN),
        "far_apart": ("(hash(i % 300) % 1000000000000)::BIGINT", CODED),
        "close_together": ("(hash(i % 300) % 1000)::BIGINT", DELTAS),
    }
    items = ", ".join(f'{sql} AS "{name}"' for name, (sql, _) in columns.items())
    select = f"SELECT {items} FROM range(2500) t(i)"
    project.model("t", select)
    project.run()
    (file,) = added_files(project, "silver.t")
    assert pq.read_table(file["path"]).to_pydict() == duck().sql(select).to_arrow_table().to_pydict()
    (group,) = row_groups(file["path"])
    for i, (name, (_, encoding)) in enumerate(columns.items()):
        assert max(set(group.column(i).encodings) - {"RLE"}) == encoding, name


@pytest.mark.parametrize("rows", [5_000, 9_000])
def test_numbers_that_outgrow_32_bits_midway_keep_their_values(folder, rows):
    """A row group holds varied numbers in 32 bits at first."""
    edges = [2**31 - 1, -(2**31), 2**31, -(2**31) - 1, 2**32]
    columns = {
        f"{edge} at {at}": [edge if n == at else n * 7919 % 10_007 - 5_000 for n in range(rows)]
        for edge in edges
        for at in (0, 2_500, rows - 1)
    }
    table = pa.table({**columns, "float": pa.array([n / 2 - 99 for n in range(rows)], pa.float32())})
    folder.write("in.parquet", table)
    folder.tarn("convert", "in.parquet", "-o", "out.parquet", "--no-narrow")
    assert pq.read_table(folder.folder / "out.parquet").equals(table)


def test_files_are_no_larger_than_duckdb_makes_them(project):
    names = ["times", "few", "runs", "unique_text", "turning_list", "flags", "constant"]
    select = f"SELECT {', '.join(f'{COLUMNS[name][0]} AS {name}' for name in names)} FROM range(100000) t(i)"
    project.model("t", select)
    project.run()
    duckdb.sql(select).write_parquet(str(project.folder / "peer.parquet"))
    assert added_files(project, "silver.t")[0]["size"] <= (project.folder / "peer.parquet").stat().st_size


def test_values_larger_than_a_page(project):
    project.model(
        "t", "SELECT i, repeat(md5(i::TEXT), 1 + (i % 100 = 0)::INT * 100000) AS text FROM range(1000) t(i)"
    )
    project.run()
    (file,) = added_files(project, "silver.t")
    for actual in read_files([file["path"]]).values():
        assert [len(text) for text in actual["text"].to_pylist()] == ([32 * 100001] + [32] * 99) * 10


NARROWED = {
    "tiny": (lambda i: i % 256 - 128, pa.int8()),
    "small": (lambda i: 128 * (i % 3) if i % 7 else None, pa.int16()),
    "skewed": (lambda i: 70_000 * (i * i % 101 == 1) + i // 1000 % 2, pa.int32()),
    "rising": (lambda i: i * 5, pa.int32()),
    "extremes": (lambda i: [-(2**31), 2**31 - 1][i % 2], pa.int32()),
    "late": (lambda i: 2**31 if i == ROWS - 1 else i % 9, pa.int64()),
    "mostly_null": (lambda i: 1 if i == ROWS - 1 else None, pa.int8()),
}


@pytest.mark.parametrize("rows", [2, ROWS])
def test_convert_declares_integers_as_narrow_as_they_are(folder, rows):
    """The type is settled after the pages have been written."""
    numbers = range(ROWS) if rows == ROWS else [0, ROWS - 1]
    columns = {name: [value(i) for i in numbers] for name, (value, _) in NARROWED.items()}
    lines = [
        ",".join("" if v is None else str(v) for v in row) for row in zip(*columns.values(), strict=True)
    ]
    folder.write("in.csv", "\n".join([",".join(columns), *lines]))
    folder.tarn("convert", "in.csv", "-o", "out.parquet")
    path = folder.folder / "out.parquet"
    for reader, actual in read_files([path]).items():
        assert actual.to_pydict() == columns, reader
    if rows == ROWS:
        assert pq.read_schema(path).types == [kind for _, kind in NARROWED.values()]
        # Readers try a filter on every entry of a dictionary, so none may hold a value that no row has.
        assert duck().sql(f"SELECT count(*) FROM '{path}' WHERE late * 4000000000 % 3 = 7").fetchall() == [
            (0,)
        ]
        assert pl.scan_parquet(path).filter(pl.col("late").cast(pl.UInt32) > 8).collect().height == 1


def test_convert_marks_mixed_json_and_keeps_empty_columns(folder):
    folder.write(
        "in.jsonl", '{"mixed": 1, "empty": null, "none": []}\n{"mixed": {"a": [true]}, "none": [null]}\n'
    )
    folder.tarn("convert", "in.jsonl", "-o", "out.parquet")
    path = folder.folder / "out.parquet"
    assert [str(column.logical_type) for column in pq.ParquetFile(path).schema] == [
        "JSON",
        "String",
        "String",
    ]
    assert duck().sql(f"SELECT mixed->>'$.a[0]', empty, none FROM '{path}'").fetchall() == [
        (None, None, []),
        ("true", None, [None]),
    ]


def test_every_page_has_a_checksum(folder):
    rows = random.Random(1).sample(range(10**12), 3000)
    folder.write("in.csv", "few,many,text\n" + "".join(f"{n % 7},{n},t{n}\n" for n in rows))
    folder.tarn("convert", "in.csv", "-o", "out.parquet")
    sound = (folder.folder / "out.parquet").read_bytes()
    group = pq.read_metadata(folder.folder / "out.parquet").row_group(0)
    assert pq.read_table(folder.folder / "out.parquet", page_checksum_verification=True).num_rows == 3000
    for chunk in map(group.column, range(3)):
        end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
        damaged = bytearray(sound)
        damaged[end - 1] ^= 1
        with pytest.raises(OSError, match="CRC"):
            pq.read_table(folder.write("bad.parquet", bytes(damaged)), page_checksum_verification=True)


def test_a_few_rows_are_read_without_most_of_their_column(project):
    project.model("t", "SELECT sqrt(i) AS x FROM range(200000) t(i) ORDER BY i")
    project.run()
    (file,) = added_files(project, "silver.t")
    chunk = row_groups(file["path"])[0].column(0)
    damaged = bytearray(Path(file["path"]).read_bytes())
    damaged[chunk.data_page_offset + chunk.total_compressed_size // 8] ^= 1
    copy = pq.ParquetFile(project.write("bad.parquet", bytes(damaged)), page_checksum_verification=True)
    batches = copy.iter_batches(1000)
    assert next(batches)["x"][4].as_py() == 2
    with pytest.raises(OSError, match="CRC"):
        list(batches)
