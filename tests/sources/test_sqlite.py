"""Sources from SQLite, and what all databases share."""

import contextlib
import json
import random
import sqlite3
from datetime import date, datetime
from decimal import Decimal

import pytest

from support.seeds import seeds

KEYED = {"key": "Id", "cursor": "Changed At"}


@pytest.fixture
def db(project):
    with contextlib.closing(sqlite3.connect(project.folder / "shop.db", isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        yield db


def source(project, **settings):
    project.write("sources/t.yaml", {"from": "sqlite:shop.db", "table": "t"} | settings)


def test_a_column_takes_the_type_that_holds_all_its_values(project, db):
    cases = [
        ("INTEGER", [1, 2**63 - 1], None),
        ("INTEGER", [1, 2.5], None),
        ("INTEGER", [2**53 + 1, 2.5], ["9007199254740993", "2.5"]),
        ("INTEGER", [1, "n/a"], ["1", "n/a"]),
        ("", [None, "007"], None),
        ("TEXT", ["a", b"\xff"], [b"a", b"\xff"]),
        ("BOOLEAN", [0, 1], [False, True]),
        ("BOOLEAN", [1, 2], None),
        ("DECIMAL(9,2)", [1, 0.1], [Decimal(1), Decimal("0.1")]),
        ("DECIMAL(9,2)", [1, 0.125], [Decimal(1), Decimal("0.125")]),
        ("DATE", ["2024-02-29", None], [date(2024, 2, 29), None]),
        ("DATE", ["2024-02-29", "2023-02-29"], None),
        ("DATETIME", ["2024-01-02T03:04:05.5", None], [datetime(2024, 1, 2, 3, 4, 5, 500000), None]),
        ("DATETIME", ["2024-01-02 03:04:05+02:00", None], None),
        ("DATETIME", ["2024-01-02 03:04:05.000006000", None], [datetime(2024, 1, 2, 3, 4, 5, 6), None]),
        ("DATETIME", ["2024-01-02 03:04:05.000006001", None], None),
        ("DATETIME", [1700000000, None], None),
    ]
    db.execute(f"CREATE TABLE t (id, {', '.join(f'c{n} {case[0]}' for n, case in enumerate(cases))})")
    for row in range(2):
        db.execute(f"INSERT INTO t VALUES ({row}{', ?' * len(cases)})", [case[1][row] for case in cases])
    source(project)
    project.run()
    columns = list(zip(*project.rows("bronze.t"), strict=True))[1:-1]
    assert [list(column) for column in columns] == [loaded or given for _, given, loaded in cases]


def test_crawl_shows_the_types_that_a_load_gives(project, db):
    db.execute("CREATE TABLE t (id INTEGER, amount INTEGER, day DATE, undeclared)")
    db.executemany("INSERT INTO t VALUES (?, 1, '2024-01-02', 3)", [(n,) for n in range(1500)])
    db.execute("INSERT INTO t VALUES (1500, 2.5, 'soon', 4)")
    [table] = json.loads(project.tarn("crawl", "sqlite:shop.db", "--json").stdout)["tables"]
    shown = [field["type"] for field in table["columns"]]
    assert shown == ["BIGINT", "DOUBLE", "VARCHAR", "BIGINT"]
    source(project)
    project.run()
    described = project.tarn("query", "--format", "json", "DESCRIBE bronze.t").stdout.splitlines()
    assert [json.loads(line)["column_type"] for line in described][:4] == shown


@pytest.mark.parametrize("seed", seeds(quick=[0], long=range(1, 6)))
def test_after_any_changes_the_table_and_its_quarantine_equal_the_database(project, db, seed):
    rng = random.Random(seed)
    db.execute('CREATE TABLE t (Id INTEGER PRIMARY KEY, v INTEGER, "Changed At" DATETIME)')
    source(
        project,
        **KEYED,
        checks=[{"name": "positive", "expect": "v > 0", "onFail": "quarantine", "tolerate": "100%"}],
    )
    project.model("total", 'SELECT count(*) AS n FROM ${ref("t")}')
    db.execute("INSERT INTO t VALUES (-1, -1, NULL)")
    for turn in range(8):
        for _ in range(rng.randrange(1, 30)):
            at = f"2024-01-{rng.randrange(1, 9):02}{rng.choice(' T')}00:00:{turn:02}"
            row = rng.randrange(40), rng.randrange(-2, 9), None if rng.random() < 0.1 else at
            if rng.random() < 0.2:
                db.execute("DELETE FROM t WHERE id = ?", row[:1])
            else:
                db.execute("REPLACE INTO t VALUES (?, ?, ?)", row)
        project.run(*(["--full-refresh"] if rng.random() < 0.2 else []))
        for table, condition in (("bronze.t", "v > 0"), ("bronze.t_quarantine", "v <= 0")):
            expected = db.execute(f"SELECT id, v FROM t WHERE {condition} ORDER BY id").fetchall()
            assert project.rows(table, "id", "v") == expected
    assert set(project.run().values()) == {"unchanged"}


@pytest.mark.parametrize("deletes", ["follow", "keep"])
def test_a_later_value_widens_its_column(project, db, deletes):
    db.executescript('CREATE TABLE t (Id, v, "Changed At"); INSERT INTO t VALUES (1, 1, 1), (2, 2, 2)')
    source(project, **KEYED, deletes=deletes)
    for row in ((3, 2.5, 3), (4, "x", 4), (5, 5, 5)):
        project.run()
        db.execute("INSERT INTO t VALUES (?, ?, ?)", row)
    project.run()
    assert [float(v) for (v,) in project.rows("bronze.t", "v") if v != "x"] == [1, 2, 2.5, 5]
    assert project.run() == {"bronze.t": "unchanged"}


def test_changed_rows_that_fit_the_declared_types_keep_the_wider_ones(project, db):
    db.execute('CREATE TABLE t (Id, v INTEGER, flag BOOLEAN, word TEXT, "Changed At")')
    db.execute("INSERT INTO t VALUES (1, 2.5, 2, x'ff', 1), (2, 5, 1, 'é', 2)")
    source(project, **KEYED)
    project.run()
    assert project.run() == {"bronze.t": "unchanged"}
    db.execute("INSERT INTO t VALUES (3, 7, 0, 'ü', 3)")
    project.run()
    rows = [(2.5, 2, b"\xff"), (5, 1, "é".encode()), (7, 0, "ü".encode())]
    assert project.rows("bronze.t", "v", "flag", "word") == rows


def test_a_whole_table_goes_through_select_and_keeps_snapshots(project, db):
    db.executescript("CREATE TABLE t (v); INSERT INTO t VALUES (1)")
    source(project, select="SELECT v * 10 AS w FROM input", mode="snapshot")
    project.run()
    assert "only reading its database" in project.tarn("run", "--dry-run").stderr
    db.execute("UPDATE t SET v = 2")
    project.run()
    assert project.rows("bronze.t", "w") == [(10,), (20,)]


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"table": "u"}, "sources/t.yaml: SQLite: no such table: u"),
        ({"from": "sqlite:none.db"}, "there is no SQLite database"),
        ({"from": "data.csv"}, '"table" applies only to a database'),
        ({"query": "SELECT 1"}, 'either "table" or "query"'),
        ({"cursor": "v"}, '"cursor" needs a "key"'),
        ({"key": "ids", "cursor": "v"}, 'Change it to "id"'),
        ({"key": "id", "cursor": "v"}, 'two of the database\'s rows have the key {"id":1}'),
        ({"key": "id", "cursor": "v", "select": "FROM input"}, '"select" cannot go with "cursor"'),
        ({"sep": ";"}, '"sep" applies only to files'),
    ],
)
def test_what_is_refused(project, db, settings, message):
    db.executescript("CREATE TABLE t (id, v); INSERT INTO t VALUES (1, 1), (1, 2)")
    source(project, **settings)
    assert message in project.tarn("run", status=None).stderr
    assert not project.path("bronze.t").exists()
