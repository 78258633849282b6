"""Small files are loaded together, and each still counts by itself."""

import io
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.lakes import data_files


def write(project, kind, number, ids, **more):
    columns = {"id": ids} | {name: [value] * len(ids) for name, value in more.items()}
    lines = [",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]]
    project.write(f"data/{number:03}.{kind}", columns if kind == "parquet" else "\n".join(lines))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("select", [None, "SELECT id, note FROM input WHERE id >= 0"])
def test_they_share_a_data_file_and_one_can_be_replaced(project, kind, select):
    project.write("sources/events.yaml", {"from": "data", "select": select})
    for n in range(40):
        write(project, kind, n, [2 * n, 2 * n + 1], note=f"n{n}")
    project.run()
    assert len(data_files(project)) == 1
    write(project, kind, 7, [99], note="new")
    project.run()
    project.tarn("forget", "events", f"data/008.{kind}", "--yes")
    expected = [(id, f"n{id // 2}", f"data/{id // 2:03}.{kind}") for id in range(80) if id // 2 not in (7, 8)]
    assert project.rows("bronze.events") == [*expected, (99, "new", f"data/007.{kind}")]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_select_and_checks_still_see_one_file_at_a_time(project, kind):
    for n in range(20):
        write(project, kind, n, [n + 1, -1 if n == 13 else 50])
    checks = [{"name": "positive", "expect": "id > 0", "tolerate": "10%"}]
    project.write("sources/events.yaml", {"from": "data", "checks": checks})
    assert f"data/013.{kind}" in project.tarn("run", status=1).stderr
    project.write("sources/events.yaml", {"from": "data", "select": "SELECT id::UINTEGER AS n FROM input"})
    assert f'file "data/013.{kind}"' in project.tarn("run", status=1).stderr
    project.write("sources/events.yaml", {"from": "data", "select": "SELECT count(*) AS n FROM input"})
    project.run()
    assert project.rows("bronze.events", "n") == [(2,)] * 20


def test_a_blocked_load_leaves_no_data_file(project):
    write(project, "csv", 0, [1, -1])
    project.write("sources/events.yaml", {"from": "data", "checks": [{"name": "p", "expect": "id > 0"}]})
    project.tarn("run", status=1)
    assert not list(project.folder.glob("lake/**/*.parquet"))


def random_rows(rng):
    makers = {
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "n": (pa.int64(), lambda: rng.randrange(-(2 ** rng.randrange(63)), 9)),
        "x": (pa.float32(), lambda: rng.randrange(9) / 4),
        "price": (pa.decimal128(20, 2), lambda: rng.randrange(10**17)),
        "word": (pa.string(), lambda: "é" * rng.randrange(20)),
        "items": (pa.list_(pa.struct([("k", pa.int32())])), lambda: [{"k": 1}, None, {}][: rng.randrange(4)]),
    }
    count, nulls = rng.choice([0, 1, 9, 300, 2500]), rng.choice([0, 0.3, 1])
    return pa.table(
        {
            name: pa.array([None if rng.random() < nulls else make() for _ in range(count)], type)
            for name, (type, make) in makers.items()
        }
    )


def by_file(table):
    rows = {}
    for row in table.to_pylist():
        rows.setdefault(row.pop("_source_file"), []).append(repr(row))
    return {name: sorted(found) for name, found in rows.items()}


def test_parquet_files_of_every_encoding_keep_their_values(project):
    rng, expected = random.Random(17), {}
    for n in range(30):
        rows, content = random_rows(rng), io.BytesIO()
        options = {
            "compression": rng.choice(["none", "snappy", "zstd", "gzip"]),
            "use_dictionary": rng.random() < 0.5,
            "data_page_version": rng.choice(["1.0", "2.0"]),
            "row_group_size": rng.choice([70, 10**6]),
            "data_page_size": rng.choice([64, 10**6]),
            "write_batch_size": 50,
        }
        pq.write_table(rows, content, **options)
        project.write(f"data/{n}.parquet", content.getvalue())
        if rows:
            expected[f"data/{n}.parquet"] = sorted(map(repr, rows.to_pylist()))
    project.write("sources/t.yaml", {"from": "data", "duplicates": "load"})
    project.run()
    assert by_file(project.delta("bronze.t").to_pyarrow_table()) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "none", "write_page_checksum": True},
        {"compression": "snappy", "write_page_checksum": True, "data_page_version": "2.0"},
        {"compression": "gzip"},
    ],
)
def test_a_parquet_page_that_fails_its_checksum_is_refused(project, options):
    """The damage is in a late page, where DuckDB would read another number without a word."""
    rng, content = random.Random(3), io.BytesIO()
    rows = pa.table({"id": range(100_000), "n": [rng.getrandbits(63) for _ in range(100_000)]})
    pq.write_table(
        rows, content, use_dictionary=False, row_group_size=50_000, data_page_size=99_000, **options
    )
    last = pq.read_metadata(content).row_group(1).column(1)
    damaged = bytearray(content.getvalue())
    damaged[last.data_page_offset + last.total_compressed_size - 100] ^= 1
    project.write("data/a.parquet", content.getvalue())
    project.write("data/b.parquet", bytes(damaged))
    project.write("sources/t.yaml", {"from": "data"})
    for command in ["run"], ["convert", "data/b.parquet", "-o", "b.csv"]:
        said = project.tarn(*command, status=1).stderr
        assert "b.parquet" in said and "in row group 2, fails its checksum" in said
    (project.folder / "data/b.parquet").unlink()
    project.run()
    assert project.query("SELECT count(*), max(n) FROM bronze.t") == [(100_000, max(rows["n"].to_pylist()))]


@pytest.mark.long
def test_a_damaged_parquet_file_harms_no_other(project):
    rng, content = random.Random(17), io.BytesIO()
    while not 0 < len(rows := random_rows(rng)) < 999 or rows["n"].null_count == len(rows):
        pass
    pq.write_table(rows, content, compression="none", write_statistics=False, store_schema=False)
    whole = content.getvalue()
    project.write("sources/t.yaml", {"from": "data", "duplicates": "load", "mode": "overwrite"})
    project.write("data/c.parquet", whole)
    for at in rng.sample(range(len(whole)), 60):
        project.write("data/b.parquet", whole[:at] + bytes([rng.randrange(256)]) + whole[at + 1 :])
        done = project.tarn("run", "--full-refresh", status=None, errors="replace")
        assert done.returncode == 0 or "b.parquet" in done.stderr, at
        if done.returncode == 0:
            found = project.query("SELECT n, word FROM bronze.t WHERE _source_file = 'data/c.parquet'")
            assert Counter(found) == Counter(
                zip(rows["n"].to_pylist(), rows["word"].to_pylist(), strict=True)
            )


def large_parquet(rows):
    """Too large to be spliced, by bytes before the footer that nothing points to."""
    content = io.BytesIO()
    pq.write_table(pa.table(rows), content)
    whole = content.getvalue()
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    return whole[:footer] + bytes(4 << 20) + whole[footer:]


def test_large_parquet_files_share_a_scan_and_keep_their_own_rows(project):
    def rows(first, unit="ns"):
        ids = range(first, first + 5000)
        at = pa.array([n * 10**6 for n in ids], pa.timestamp("ns")).cast(pa.timestamp(unit))
        return {"id": ids, "at": at, "word": [f"word {n % 7}" for n in ids]}

    def require_loaded():
        found = project.query(
            'SELECT _source_file, shop, id, epoch_ms("at"), word, twice FROM bronze.t ORDER BY id'
        )
        assert found == [
            (name, name[10], n, n, f"word {n % 7}", 2 * n)
            for name, first in sorted(firsts.items(), key=lambda item: item[1])
            for n in range(first, first + 5000)
        ]

    firsts = {
        f"data/shop={shop}/it's.parquet" if shop == "e" else f"data/shop={shop}/x.parquet": 5000 * n
        for n, shop in enumerate("abcdef")
    }
    for name, first in firsts.items():
        project.write(name, large_parquet(rows(first, "ms" if first == 0 else "ns")))
    checks = [{"name": "rare", "expect": "id % 100 > 0 AND id < 50000", "tolerate": "2%"}]
    project.write(
        "sources/t.yaml", {"from": "data", "select": "SELECT *, id * 2 AS twice FROM input", "checks": checks}
    )
    project.tarn("run", "--threads", "2")
    require_loaded()
    assert len(project.delta("bronze.t").file_uris()) == 3

    firsts["data/shop=c/x.parquet"] = 40_000
    project.write("data/shop=c/x.parquet", large_parquet(rows(40_000)))
    project.run()
    require_loaded()

    for name, first in {"g": 30_000, "h": 45_150, "i": 35_000}.items():
        project.write(f"data/shop={name}/x.parquet", large_parquet(rows(first)))
    assert "shop=h/x.parquet" in project.tarn("run", status=1).stderr
    require_loaded()


def test_a_large_parquet_file_keeps_what_the_others_lack(project):
    for n in range(3):
        fine = pa.array([1000 + (n == 2)], pa.timestamp("ns"))
        project.write(f"times/{n}.parquet", large_parquet({"n": [n], "at": fine}))
        for odd in "file_index", "file_row_number", "_tarn_file", "_tarn_label":
            project.write(f"{odd}/{n}.parquet", large_parquet({"n": [n], odd: [7]}))
            project.write(f"sources/t{odd}.yaml", {"from": f"{odd}/*.parquet", "normalizeNames": False})
    project.write("sources/times.yaml", {"from": "times", "columns": {"at": "text"}})
    project.run()
    assert project.query('SELECT "at" FROM bronze.times WHERE n = 2') == [("1970-01-01 00:00:00.000001001",)]
    for odd in "file_index", "file_row_number", "_tarn_file", "_tarn_label":
        found = project.delta(f"bronze.t{odd}").to_pyarrow_table().sort_by("n").to_pylist()
        assert [list(row.values()) for row in found] == [[n, 7, f"{odd}/{n}.parquet"] for n in range(3)]


@pytest.mark.parametrize("odd", ["plain", "file_index"])
def test_middling_text_files_share_a_scan_and_keep_their_own_rows(project, odd):
    """Two are too large to share a scratch copy, and the last lacks a column."""
    long = "x" * 1000
    for name, first, count in ("a", 0, 4500), ("b", 4500, 3), ("c", 4503, 4500):
        lines = "".join(f"{n},{n % 2},0,{long}{n}\n" for n in range(first, first + count))
        project.write(f"data/{name}.csv", f"id,part,{odd},note\n{lines}")
    project.write("data/d.csv", "id,part\n9003,1\n")
    project.write("sources/t.yaml", {"from": "data", "partitionBy": ["part"]})
    project.tarn("run", "--threads", "2")
    found = project.query(
        f"SELECT _source_file, min(id), count(*), bool_and({odd} = 0 AND note = '{long}' || id) FROM bronze.t GROUP BY 1 ORDER BY 1"
    )
    assert found == [
        ("data/a.csv", 0, 4500, True),
        ("data/b.csv", 4500, 3, True),
        ("data/c.csv", 4503, 4500, True),
        ("data/d.csv", 9003, 1, None),
    ]
    assert len(project.delta("bronze.t").file_uris()) == 2
