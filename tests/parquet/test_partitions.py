"""Partition folders and values, how rows are shared among files, and what is refused."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.random_tables import FIRST, LAST, assert_same_rows
from support.readers import added_files, read_delta, row_groups

TEXTS = [
    "a/b",
    "a:b",
    "100%",
    "%41",
    "x=y",
    "1+1",
    "a b",
    " ",
    "*?[x]{y}",
    "é漢😀",
    "..",
    "a\\b",
    "'\"#",
    "a\nb",
]
TIMES = [
    dt.datetime(2024, 1, 2, 3, 4, 5, 500000),
    dt.datetime(1969, 12, 31, 23, 59, 59, 1),
    dt.datetime(2024, 1, 2),
]
VALUES = {
    "text": pa.array([*TEXTS, "NULL", "null", "007", "A", "a", "\x01\x03", "x" * 253]),
    "boolean": pa.array([True, False]),
    "tinyint": pa.array([-128, 0, 1, 127], pa.int8()),
    "bigint": pa.array([-(2**63), 0, 256, 2**63 - 1]),
    "decimal": pa.array([Decimal(-15), Decimal(0)], pa.decimal128(9, 0)),
    "wide_decimal": pa.array([Decimal(-(10**37)), Decimal(7)], pa.decimal128(38, 0)),
    "date": pa.array([FIRST.date(), dt.date(2024, 2, 29), LAST.date()]),
    "timestamp": pa.array([*TIMES, FIRST, LAST], pa.timestamp("us")),
    "timestamptz": pa.array([*TIMES, FIRST, LAST], pa.timestamp("us", "UTC")),
}


def build(project, sql, *args, status=0, **settings):
    project.model("t", sql, tarn=settings)
    return project.tarn("run", *args, status=status)


@pytest.mark.parametrize("kind", VALUES)
def test_partition_values_read_back(project, kind):
    values = pa.concat_arrays([VALUES[kind], pa.nulls(1, VALUES[kind].type)] * 2)
    expected = pa.table({"id": range(len(values)), "p": values})
    project.write("in.parquet", expected)
    build(project, "FROM 'in.parquet'", partitionBy=["p"])
    assert len(added_files(project, "silver.t")) == len(values) // 2
    for reader, actual in read_delta(project, "silver.t").items():
        assert_same_rows(actual, expected, reader)
    both = "SELECT count(*) FROM (FROM 'in.parquet' INTERSECT SELECT id, p FROM silver.t)"
    assert project.query(both) == [(len(values),)]
    assert project.query(both.replace("silver.t", "silver.t WHERE p IS NOT NULL")) == [(len(values) - 2,)]


def test_folders_follow_the_order_of_partition_by(project):
    sql = "SELECT i AS id, nullif(i % 2, 0) AS a, 'x/' || i % 3 AS b FROM range(12) t(i)"
    build(project, sql, partitionBy=["b", "a"])
    root = project.path("silver.t")
    folders = {str(file["path"].parent.relative_to(root)) for file in added_files(project, "silver.t")}
    assert folders == {f"b=x%2F{b}/a={a}" for b in range(3) for a in (1, "__HIVE_DEFAULT_PARTITION__")}
    assert project.rows("silver.t") == [(i, i % 2 or None, f"x/{i % 3}") for i in range(12)]


@pytest.mark.parametrize(
    ("columns", "partition_by", "message"),
    [
        ("1 AS id, '' AS p", ["p"], "nullif(p, '')"),
        ("1 AS id, '__HIVE_DEFAULT_PARTITION__' AS p", ["p"], "which Delta reads as null"),
        ("1 AS id, 'a' || chr(0) AS p", ["p"], "zero byte"),
        ("1 AS id, repeat('é', 43) AS p", ["p"], "too long for a folder name"),
        ("1 AS id, 0.1::DOUBLE AS p", ["p"], 'column "p" of type DOUBLE'),
        ("1 AS id, -1.5 AS p", ["p"], 'column "p" of type DECIMAL(2,1)'),
        ("1 AS id, 'a'::BLOB AS p", ["p"], 'column "p" of type BLOB'),
        ("1 AS id, [1] AS p", ["p"], 'column "p" of type INTEGER[]'),
        ('1 AS id, 2 AS "p q"', ["p q"], "its name is not a plain one"),
        ("1 AS p", ["p"], "cannot partition by every column"),
        ("1 AS id, 2 AS part", ["prat"], '"prat"'),
        ("1 AS id, 'infinity'::DATE AS p", ["p"], 'column "p" has a date outside the years 1 to 9999'),
        ("'10000-01-01'::TIMESTAMP AS at", [], 'column "at" has a date outside the years 1 to 9999'),
        ("{days: ['-infinity'::DATE]} AS s", [], 'column "s.days.element" has a date outside'),
        ("1 AS total, 2 AS Total", [], '"Total"'),
        ('1 AS "é", 2 AS "É"', [], "differ only in case"),
        ('{"é": 1, "É": 2} AS s', [], '"s.É" differ only in case'),
        ("NULL::INT" + "[]" * 49 + " AS deep", [], "nested more than 48 levels deep"),
    ],
)
def test_refusal(project, columns, partition_by, message):
    assert message in build(project, f"SELECT {columns}", status=1, partitionBy=partition_by).stderr
    assert not list(project.folder.glob("lake/**/*.parquet"))


def test_a_late_failure_leaves_nothing_behind(project):
    sql = "SELECT i, CASE WHEN i < 30000 THEN 'p' || i // 3000 ELSE '' END AS p FROM range(30001) t(i)"
    build(project, sql, status=1, partitionBy=["p"], maxRecordsPerFile=2000)
    assert not [path for path in project.folder.glob("lake/**/*") if "p=" in str(path)]


@pytest.fixture
def numbers(project):
    """Row groups, so that several threads read them at once."""
    path = project.folder / "numbers.parquet"
    pq.write_table(pa.table({"i": range(600_000)}), path, row_group_size=50_000)
    return f"'{path.name}'"


@pytest.mark.parametrize("parts", [1, 7])
def test_files_hold_exactly_max_records(project, numbers, parts):
    sql = f"SELECT i, i % {parts} AS p FROM {numbers}"
    build(project, sql, "--threads", 4, partitionBy=["p"], maxRecordsPerFile=37_001)
    files = added_files(project, "silver.t")
    for p in range(parts):
        sizes = [pq.read_metadata(f["path"]).num_rows for f in files if f["partitionValues"]["p"] == str(p)]
        full, rest = divmod(len(range(p, 600_000, parts)), 37_001)
        assert sorted(sizes) == [rest] + [37_001] * full
    assert project.query("SELECT count(DISTINCT i) FROM silver.t") == [(600_000,)]


def test_sorted_input_gives_one_file_per_partition(project, numbers):
    sql = f"SELECT i, (i + hash(i) % 500)::BIGINT // 20020 AS day FROM {numbers}"
    build(project, sql, "--threads", 2, partitionBy=["day"])
    files = added_files(project, "silver.t")
    assert len(files) == 30
    assert all(len(row_groups(file["path"])) <= 2 for file in files)


def test_order_holds_within_each_file(project, numbers):
    """Partitions come both in runs and scattered, and there is too little memory for either."""
    sql = f"""SELECT i, repeat('x', 100) || i AS text,
                     (CASE WHEN i // 30000 % 2 = 0 THEN hash(i) ELSE hash(i // 1500) END % 90)::INT AS p
              FROM {numbers} ORDER BY i DESC"""
    build(project, sql, "--memory", "200MB", "--threads", 2, partitionBy=["p"], maxRecordsPerFile=5000)
    seen = []
    for file in added_files(project, "silver.t"):
        values = pq.ParquetFile(file["path"]).read(["i"])["i"].to_pylist()
        assert values == sorted(values, reverse=True)
        seen += values
    assert sorted(seen) == list(range(600_000))


SCATTERED = """SELECT i, repeat('x', 300) || i AS text, {{n: [i, NULL]}} AS nested, (hash(i) % {parts})::INT AS p
               FROM range({rows}) t(i)"""


@pytest.mark.long
def test_memory_is_bounded_with_thousands_of_partitions(project):
    """300 MB of rows in random order."""
    project.model("t", SCATTERED.format(parts=2000, rows=900_000), tarn={"partitionBy": ["p"]})
    project.tarn_within(200e6, "run", "--memory", "200MB", "--threads", 2)
    files = added_files(project, "silver.t")
    assert len(files) == 2000
    assert all(len(row_groups(file["path"])) == 1 for file in files[::50])
    right = "text = repeat('x', 300) || i AND nested.n[1] = i AND p = hash(i) % 2000"
    assert project.query(f"SELECT count(DISTINCT i) FROM silver.t WHERE {right}") == [(900_000,)]


def test_a_full_scratch_disk_fails_the_run(project):
    project.model("t", SCATTERED.format(parts=500, rows=100_000), tarn={"partitionBy": ["p"]})
    result = project.tarn("run", "--memory", "200MB", fault="fail:parquet.spill:2", status=1)
    assert "fault parquet.spill" in result.stderr
    assert not list(project.folder.glob("lake/**/*.parquet"))


def test_an_instant_partition_is_the_same_in_any_time_zone(project):
    project.write("in.parquet", {"id": range(5), "p": VALUES["timestamptz"]})
    build(project, "SELECT *, p AS stored FROM 'in.parquet'", partitionBy=["p"])
    script = "SET TimeZone = 'Asia/Tokyo'; SELECT count(*) FROM silver.t WHERE p = stored"
    assert project.query(script) == [(5,)]
