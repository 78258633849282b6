"""Columns that a query only copies are read by tarn itself. It gives what pyarrow and DuckDB give."""

import random
import struct

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support import SHARED
from support.random_tables import FLAT, assert_same_rows, random_column, random_table
from support.readers import added_files, duck
from support.seeds import seeds

LARGE = 4 << 20  # smaller inputs are left to DuckDB
BY_DUCKDB = " LIMIT 1000000000"  # and so is a query with a limit
CODECS = ["none", "snappy", "zstd", "gzip"]


def written(table, **options):
    out = pa.BufferOutputStream()
    pq.write_table(table, out, **options)
    return out.getvalue().to_pybytes()


def footer_start(data):
    return len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]


def padded(data):
    """Large, by bytes before the footer that nothing points to."""
    return data[: footer_start(data)] + bytes(LARGE) + data[footer_start(data) :]


def stored(project, table):
    return pa.concat_tables(pq.ParquetFile(file["path"]).read() for file in added_files(project, table))


def run_carrying(project, writes):
    """Requires that at least so many writes are carried to their end. The last is done again."""
    assert "fault carry.done" in project.tarn("run", fault=f"fail:carry.done:{writes}", status=None).stderr
    project.run()


def random_options(rng, table):
    """Some are beyond tarn's reader, which leaves those columns to DuckDB."""
    coded, encodings = [], {}
    for field in table.schema:
        if field.type not in FLAT or rng.random() < 0.5:
            coded.append(field.name)
        elif pa.types.is_integer(field.type) or pa.types.is_temporal(field.type):
            encodings[field.name] = rng.choice(["PLAIN", "DELTA_BINARY_PACKED"])
        elif pa.types.is_floating(field.type):
            encodings[field.name] = rng.choice(["PLAIN", "PLAIN", "BYTE_STREAM_SPLIT"])
        elif field.type in (pa.string(), pa.binary()):
            encodings[field.name] = rng.choice(["PLAIN", "PLAIN", "DELTA_BYTE_ARRAY"])
    return {
        "use_dictionary": coded,
        "column_encoding": encodings,
        "compression": {
            name: rng.choice(CODECS * 3 + ["brotli"] * (name != "id")) for name in table.column_names
        },
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([64, 3000, 1 << 20]),
        "dictionary_pagesize_limit": rng.choice([200, 1 << 20]),
        "write_batch_size": rng.choice([37, 1024]),
        "row_group_size": rng.choice([700, 5000, 1 << 20]),
        "store_decimal_as_integer": rng.random() < 0.8,
    }


def with_some_required(rng, table):
    fields = [f.with_nullable(bool(table[f.name].null_count) or rng.random() < 0.5) for f in table.schema]
    return pa.table(table.columns, schema=pa.schema(fields))


def random_choice_of_rows(rng, rows):
    """A column `k` to filter on: rows are kept singly or in long runs, nearly all or very few."""
    run, share = rng.choice([1, 1, 50, 3000]), rng.choice([0.005, 0.5, 0.97, 1])
    kept = [True] + [rng.random() < share for _ in range(rows // run)]
    return pa.array([rng.randint(1, 9) * kept[row // run] for row in range(rows)], pa.int32())


@pytest.mark.parametrize("seed", seeds([1], range(2, 6)))
def test_another_writers_files(project, seed):
    rng = random.Random(seed)
    expected = {}
    for name in "abc":
        rows = rng.choice([1, 2048, 7001])
        table = random_table(rng, rows, flat=len(FLAT), nested=1)
        table = with_some_required(rng, table.append_column("k", random_choice_of_rows(rng, rows)))
        project.write(f"data/{name}.parquet", padded(written(table, **random_options(rng, table))))
        source = {"from": f"data/{name}.parquet", "select": "SELECT * FROM input WHERE k > 0"}
        project.write(f"sources/{name}.yaml", source)
        expected[name] = table.filter(pc.field("k") > 0)
    run_carrying(project, 3)
    for name, table in expected.items():
        assert_same_rows(stored(project, f"bronze.{name}"), table, "pyarrow")


@pytest.mark.parametrize("seed", seeds([100], range(101, 103)))
def test_tables_through_checks_and_partitions(project, seed):
    """tarn's own files, several to a scan. Rows go straight into groups, are set aside, or are quarantined."""
    rng = random.Random(seed)
    rows = 9000
    table = random_table(rng, rows, flat=len(FLAT), nested=1)
    table = table.append_column("k", random_choice_of_rows(rng, rows))
    table = table.append_column("file_index", pa.array(rng.choices(["x", "y", None], k=rows)))
    table = table.append_column("file_row_number", random_column(rng, pa.int64(), rows))
    whole = table.append_column("ballast", pa.array([rng.randbytes(500) for _ in range(rows)]))
    project.write("data/t.parquet", whole.append_column("part", pa.array([row % 3 for row in range(rows)])))
    project.write("sources/t.yaml", {"from": "data/t.parquet", "partitionBy": ["part"]})
    settings = {
        "partitionBy": [rng.choice(["file_index", "shard"])],
        "checks": [{"name": "low", "expect": "k < 8", "onFail": "quarantine", "tolerate": "100%"}],
    }
    sql = "SELECT * EXCLUDE (ballast), c0 AS again, k AS shard FROM ${ref('t')} WHERE k > 0"
    project.model("carried", sql, tarn=settings)
    project.model("plain", sql + BY_DUCKDB, tarn=settings)
    run_carrying(project, 1)

    table = table.append_column("again", table["c0"]).filter(pc.field("k") > 0)
    expected = table.filter(pc.field("k") < 8).drop_columns("file_index")
    assert_same_rows(stored(project, "silver.carried"), expected, "pyarrow")
    for suffix in ["", "_quarantine"]:
        ours, theirs = (
            f"SELECT COLUMNS('^[^_]')::VARCHAR FROM silver.{m}{suffix}" for m in ["carried", "plain"]
        )
        odd = f"SELECT count(*) FROM (({ours} EXCEPT ALL {theirs}) UNION ALL ({theirs} EXCEPT ALL {ours}))"
        assert project.query(odd) == [(0,)]


def test_small_dictionaries_add_up_to_a_large_one(project):
    """Each row group brings five codes, of which one is new."""
    rows = range(40 * 300)
    codes = [None if row % 37 == 0 else (row // 300 + row % 5) * 10**12 for row in rows]
    table = pa.table({"id": list(rows), "code": codes, "k": [row % 7 for row in rows]})
    project.write("data/a.parquet", padded(written(table, row_group_size=300)))
    project.write("sources/a.yaml", {"from": "data/a.parquet", "select": "SELECT * FROM input WHERE k > 0"})
    run_carrying(project, 1)
    assert_same_rows(stored(project, "bronze.a"), table.filter(pc.field("k") > 0), "pyarrow")


def test_a_column_that_is_read_anywhere_keeps_its_values(project):
    """`a` comes first, so it would hold the rows' places if it were taken for a plain copy."""
    table = pa.table({"a": [70, 80, 90], "b": [1, 2, 3]})
    project.write("data/t.parquet", padded(written(table)))
    queries = {
        "SELECT a, b, a AS c FROM input": [(70, 1, 70), (80, 2, 80), (90, 3, 90)],
        "SELECT a, b, 0 AS c FROM input WHERE a > 70": [(80, 2, 0), (90, 3, 0)],
        "SELECT a, b, list_sum([x + a FOR x IN [1]])::INT AS c FROM input": [
            (70, 1, 71),
            (80, 2, 81),
            (90, 3, 91),
        ],
        "SELECT a, b, (input::JSON->>'a')::INT AS c FROM input": [(70, 1, 70), (80, 2, 80), (90, 3, 90)],
        "SELECT b AS a, a AS b, 0 AS c FROM input WHERE b > 2": [(3, 90, 0)],
        "SELECT a, b, (SELECT max(a) FROM input) AS c FROM input WHERE b = 1": [(70, 1, 90)],
        "SELECT a, b, b + 69 IN (SELECT a FROM input) AS c FROM input WHERE b = 1": [(70, 1, True)],
        "SELECT a, b, lag(a) OVER (ORDER BY b) AS c FROM input QUALIFY b = 2": [(80, 2, 70)],
        "SELECT a, b, unnest([1, 2]) AS c FROM input WHERE b = 1": [(70, 1, 1), (70, 1, 2)],
    }
    for n, sql in enumerate(queries):
        project.write(f"sources/s{n}.yaml", {"from": "data/t.parquet", "select": sql})
    run_carrying(project, 3)
    for n, (sql, rows) in enumerate(queries.items()):
        assert project.rows(f"bronze.s{n}", "a", "b", "c") == rows, sql


def test_rows_are_carried_past_a_lookup_in_a_small_table(project):
    """A merge rewrites a file in this way. `a` would hold the rows' places if its use were overlooked."""
    table = pa.table({"a": [70, 80, None, 90], "b": [1, 2, 3, 4]})
    file = project.write("t.parquet", padded(written(table)))
    raw = f"SELECT * FROM read_parquet('{file}', hive_partitioning = false, can_have_nan = true)"
    project.model("few", "SELECT unnest([80, 5]) AS k")
    few = 'SELECT k FROM ${ref("few")}'
    queries = {
        f"SELECT a, b FROM ({raw}) WHERE (a IN ({few})) IS NOT TRUE": [(70, 1), (90, 4), (None, 3)],
        f"SELECT a, b, a IN ({few}) AS c FROM ({raw}) WHERE a < 90": [(70, 1, False), (80, 2, True)],
        f"SELECT a, b FROM ({raw}) WHERE a IN ({few}) AND a - 75 IN ({few})": [(80, 2)],
    }
    for n, sql in enumerate(queries):
        project.model(f"m{n}", sql)
    run_carrying(project, 3)
    for n, (sql, rows) in enumerate(queries.items()):
        assert project.rows(f"silver.m{n}") == rows, sql


def test_a_write_starts_again_at_a_page_that_only_duckdb_reads(project):
    """The footer does not list the text's encoding."""
    table = pa.table({"id": range(6000), "text": [None] * 3000 + [f"row {n}" for n in range(3000)]})
    data = written(
        table, use_dictionary=False, column_encoding={"text": "DELTA_BYTE_ARRAY"}, row_group_size=3000
    )
    listed, unlisted = b"\x19\x25\x06\x0e", b"\x19\x25\x06\x00"
    assert data.count(listed) == 2
    project.write("data/t.parquet", padded(data.replace(listed, unlisted)))
    project.write("sources/t.yaml", {"from": "data/t.parquet"})
    project.run(fault="fail:carry.done:1")
    assert_same_rows(stored(project, "bronze.t"), table, "pyarrow")
    assert len(list(project.path("bronze.t").rglob("*.parquet"))) == 1


def test_a_file_of_one_row_group_is_written_beside_its_scan(project):
    """DuckDB computes on one thread, and its batches wait for another: long texts and nulls too."""
    ids = range(140_000)
    notes = [None if n % 7 == 0 else f"note {n} " * (n % 5) for n in ids]
    table = pa.table({"id": ids, "note": notes, "kind": [n % 11 for n in ids]})
    project.write("data/t.parquet", padded(written(table, row_group_size=len(ids), compression="gzip")))
    select = "SELECT *, upper(note) AS loud, nullif(kind, 3) AS other FROM input"
    project.write("sources/t.yaml", {"from": "data/t.parquet", "select": select})
    assert (
        "fault carry.done"
        in project.tarn("run", "--threads", "3", fault="fail:carry.done:1", status=1).stderr
    )
    project.tarn("run", "--threads", "3")
    table = table.append_column("loud", pc.utf8_upper(table["note"]))
    table = table.append_column("other", pc.if_else(pc.equal(table["kind"], 3), None, table["kind"]))
    assert stored(project, "bronze.t").select(table.column_names).equals(table)


def test_a_failure_on_either_side_of_a_relay_ends_the_write(project):
    table = pa.table({"id": range(600_000), "kind": [n // 100_000 for n in range(600_000)]})
    project.write("data/t.parquet", padded(written(table, row_group_size=table.num_rows)))
    project.write("sources/t.yaml", {"from": "data/t.parquet"})
    assert "injected failure" in project.tarn("run", fault="fail:store.write:1", status=1).stderr
    select = "SELECT *, if(kind = 5, error('too late'), 0) AS x FROM input"
    project.write("sources/t.yaml", {"from": "data/t.parquet", "select": select})
    assert "too late" in project.tarn("run", status=1).stderr
    assert not list(project.path("bronze.t").rglob("*.parquet"))


def test_a_large_lone_file_gives_each_row_once_and_in_order(project):
    """Its scan names it twice, to be read on all threads."""
    rows = 300_000
    project.model("t", f"SELECT range AS id, 1 AS file_index FROM range({rows}) ORDER BY id DESC")
    project.run()
    assert len(added_files(project, "silver.t")) == 1
    assert project.query("SELECT count(*), count(DISTINCT id), min(file_index) FROM silver.t") == [
        (rows, rows, 1)
    ]
    assert project.query("SELECT count(*) FROM silver.t") == [(rows,)]
    assert project.query("SELECT id FROM silver.t WHERE id % 1000 = 0") == [
        (n,) for n in range(rows - 1000, -1, -1000)
    ]


def assert_both_ways_agree(project, files):
    """Each file loads with the same rows as through DuckDB alone, or fails both ways. Returns how many load."""
    for n, data in enumerate(files):
        project.write(f"data/{n}.parquet", padded(data))
        for way, limit in {"carried": "", "plain": BY_DUCKDB}.items():
            source = {"from": f"data/{n}.parquet", "select": "SELECT * FROM input" + limit}
            project.write(f"sources/{way}{n}.yaml", source)
    statuses = project.run(status=None)
    loaded = 0
    for n in range(len(files)):
        assert statuses[f"bronze.carried{n}"] == statuses[f"bronze.plain{n}"], n
        if statuses[f"bronze.plain{n}"] == "failed":
            assert not list(project.path(f"bronze.carried{n}").rglob("*.parquet"))
            continue
        loaded += 1
        ours, theirs = (digest(project, f"bronze.{way}{n}") for way in ["carried", "plain"])
        assert ours == theirs, n
    return loaded


def digest(project, table):
    paths = [str(path) for path in project.path(table).rglob("*.parquet")]
    return (
        paths and duck().execute("SELECT count(*), sum(hash(t)) FROM read_parquet(?) t", [paths]).fetchall()
    )


@pytest.mark.parametrize("seed", seeds([200], range(201, 203)))
def test_damaged_pages(project, seed):
    rng = random.Random(seed)
    kinds = [pa.int32(), pa.int64(), pa.float64(), pa.string(), pa.binary()]
    files = []
    for _ in range(16):
        table = pa.table(
            {"id": pa.array(range(40), pa.int64()), "c": random_column(rng, rng.choice(kinds), 40)}
        )
        data = bytearray(
            written(table, **random_options(rng, table) | {"compression": rng.choice(["none", *CODECS])})
        )
        for _ in range(rng.choice([1, 1, 4])):
            at = rng.randrange(4, footer_start(data))
            data[at] = rng.choice([0, 0x7F, 0xFF, data[at] ^ 1 << rng.randrange(8)])
        files.append(bytes(data))
    assert assert_both_ways_agree(project, files) < len(files)


@pytest.mark.long
def test_files_of_many_writers(project):
    paths = sorted((SHARED / "data/parquet-testing").rglob("*.parquet"))
    if not paths:
        pytest.skip("needs Apache's parquet-testing files")
    files = [path.read_bytes() for path in paths if "large_string" not in path.name]
    assert assert_both_ways_agree(project, [data for data in files if data.endswith(b"PAR1")]) > 40
