"""Sources from, and exports to, real PostgreSQL and MariaDB servers."""

import json
import random
import threading
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from support.databases import PASSWORD, QUOTED_PASSWORD, Maria, Postgres

pytestmark = [pytest.mark.service, pytest.mark.xdist_group("databases")]
KEYED = {"table": "t", "key": "id", "cursor": "at"}


@pytest.fixture(scope="module")
def servers():
    with Postgres() as postgres, Maria() as maria:
        yield {"postgres": postgres, "mysql": maria}


@pytest.fixture(params=["postgres", "mysql"])
def db(request, servers):
    return servers[request.param].new_database()


def source(project, db, **settings):
    project.write("sources/t.yaml", {"from": db.url} | (settings or {"table": "t"}))


def load(project, *args):
    (action,) = json.loads(project.tarn("run", "--json", *args).stdout)["actions"]
    return action


def stored(project, columns="id, v"):
    rows = project.rows("bronze.t", *columns.split(", "))
    return sorted(tuple("NULL" if value is None else str(value) for value in row) for row in rows)


def keyed_table(project, db, rows=5, **settings):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, at INT)")
    db.sql(f"INSERT INTO t SELECT n, 0, n FROM {db.numbers(rows)}")
    source(project, db, **KEYED | settings)
    load(project)


BIG = "12345678901234567890.123456789"
COMMON_TYPES = [
    ("SMALLINT", "-32768", "SMALLINT", -32768),
    ("BIGINT", "-9223372036854775808", "BIGINT", -(2**63)),
    ("DECIMAL(29,9)", BIG, "DECIMAL(29,9)", Decimal(BIG)),
    ("DECIMAL(4,2)", "-0.05", "DECIMAL(4,2)", Decimal("-0.05")),
    ("DECIMAL(60,2)", "1e4", "DECIMAL(38,2)", Decimal(10000)),
    ("DECIMAL(60,2)", "9" * 50, "VARCHAR", "9" * 50 + ".00"),
    ("DOUBLE PRECISION", "0.30000000000000004", "DOUBLE", 0.1 + 0.2),
    ("FLOAT(24)", "16777215", "FLOAT", 16777215.0),
    ("VARCHAR(9)", "'00501'", "VARCHAR", "00501"),
    ("TEXT", "'Zoë\t''😀'''", "VARCHAR", "Zoë\t'😀'"),
    ("TEXT", "''", "VARCHAR", ""),
    ("DATE", "'1500-03-01'", "DATE", date(1500, 3, 1)),
    ("UUID", "'123e4567-e89b-12d3-a456-426614174000'", "UUID", "123e4567-e89b-12d3-a456-426614174000"),
    ("JSON", """'{"n": 1.10}'""", "JSON", '{"n": 1.10}'),
]
MOMENT = datetime(2024, 1, 2, 3, 4, 5, 678901)
TYPES = {
    "postgres": [
        ("BOOL", "true", "BOOLEAN", True),
        ("NUMERIC", "12.50", "DECIMAL(38,2)", Decimal("12.50")),
        ("NUMERIC", "0.00000123", "DECIMAL(38,8)", Decimal("0.00000123")),
        ("NUMERIC(5,-2)", "1200", "DECIMAL(38,0)", Decimal(1200)),
        ("NUMERIC(9,2)", "'NaN'", "VARCHAR", "NaN"),
        ("MONEY", "12.34", "DECIMAL(38,2)", Decimal("12.34")),
        ("FLOAT8", "'-infinity'", "DOUBLE", float("-inf")),
        ("CHAR(3)", "'a'", "VARCHAR", "a  "),
        ("BYTEA", r"'\x00ff'", "BLOB", b"\x00\xff"),
        ("TIMESTAMP", f"'{MOMENT}'", "TIMESTAMP", MOMENT),
        ("TIMESTAMPTZ", f"'{MOMENT}-02'", "TIMESTAMP WITH TIME ZONE", MOMENT.replace(hour=5, tzinfo=UTC)),
        ("TIMESTAMPTZ", "'infinity'", "VARCHAR", "infinity"),
        ("TIMESTAMP", "'-infinity'", "VARCHAR", "-infinity"),
        ("DATE", "'0044-03-15 BC'", "VARCHAR", "0044-03-15 BC"),
        ("TIME", "'23:59:59.5'", "TIME", "23:59:59.5"),
        ("INTERVAL", "'1 mon -2 days'", "VARCHAR", "1 mon -2 days"),
        ("JSONB", """'[1.10]'""", "JSON", "[1.10]"),
        ("INT[]", "'{1,NULL}'", "INTEGER[]", [1, None]),
        ("TEXT[]", "'{}'", "VARCHAR[]", []),
        ("NUMERIC[]", "'{1.5,2.25}'", "DECIMAL(38,2)[]", [Decimal("1.5"), Decimal("2.25")]),
        ("DATE[]", "'{infinity}'", "VARCHAR[]", ["infinity"]),
        ("INT[]", "'{{1},{2}}'", "VARCHAR", "{{1},{2}}"),
        ("INT[]", "'[0:0]={7}'", "VARCHAR", "[0:0]={7}"),
        ("INT4RANGE", "'[1,3)'", "VARCHAR", "[1,3)"),
    ],
    "mysql": [
        ("TINYINT(1)", "7", "TINYINT", 7),
        ("INT UNSIGNED ZEROFILL", "42", "BIGINT", 42),
        ("BIGINT UNSIGNED", str(2**64 - 1), "DECIMAL(20,0)", Decimal(2**64 - 1)),
        ("BIT(10)", "b'1000000001'", "BIGINT", 513),
        ("VARBINARY(4)", "X'00ff'", "BLOB", b"\x00\xff"),
        ("TEXT CHARACTER SET latin1", "'é'", "VARCHAR", "é"),
        ("DATETIME(6)", f"'{MOMENT}'", "TIMESTAMP", MOMENT),
        ("TIMESTAMP(6) NULL", f"'{MOMENT}'", "TIMESTAMP WITH TIME ZONE", MOMENT.replace(tzinfo=UTC)),
        ("DATE", "'0000-00-00'", "VARCHAR", "0000-00-00"),
        ("DATETIME", "'2024-00-00 00:00:00'", "VARCHAR", "2024-00-00 00:00:00"),
        ("TIME", "'-838:00:00'", "VARCHAR", "-838:00:00"),
        ("YEAR", "1999", "SMALLINT", 1999),
        ("ENUM('a','b')", "'b'", "VARCHAR", "b"),
    ],
}


def test_every_type_keeps_its_value(project, db):
    declared, literals, types, values = zip(*COMMON_TYPES + TYPES[db.kind], strict=True)
    names = [f"c{n}" for n in range(len(declared))]
    db.sql(f"CREATE TABLE t (id INT, {', '.join(map(' '.join, zip(names, declared, strict=True)))})")
    db.sql(f"INSERT INTO t (id) SELECT n FROM {db.numbers(3000)}")  # so that no sample sees the values
    db.sql(f"INSERT INTO t VALUES (0, {', '.join(literals)})")
    source(project, db)
    load(project)
    assert project.rows("bronze.t", "id", *names)[:2] == [(0, *values), (1, *[None] * len(names))]
    assert [row[1] for row in project.query("DESCRIBE bronze.t")][1:-1] == list(types)
    assert load(project)["status"] == "unchanged"


def test_a_table_is_mirrored_and_an_unchanged_one_makes_no_commit(project, db):
    db.sql("CREATE TABLE t (id INT, v INT, old INT); INSERT INTO t VALUES (1, 1, 0), (1, 1, 0), (2, 2, 0)")
    source(project, db)
    load(project)
    db.sql("DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, 2, 0)")
    assert load(project)["status"] == "unchanged" and project.delta("bronze.t").version() == 0
    db.sql("UPDATE t SET v = 3 WHERE id = 2; ALTER TABLE t DROP COLUMN old")
    load(project)
    assert project.rows("bronze.t") == [(1, 1, "t"), (1, 1, "t"), (2, 3, "t")]
    db.sql("DELETE FROM t")
    load(project)
    assert project.rows("bronze.t") == []


def test_only_changed_rows_are_read_and_none_is_missed(project, db):
    keyed_table(project, db, 100)
    changes = {
        "INSERT INTO t VALUES (101, 0, 101)": 1,
        "UPDATE t SET v = 1 WHERE id = 101": 1,  # with the latest cursor, which stays
        "INSERT INTO t VALUES (102, 0, 101), (103, 0, NULL)": 2,
        "UPDATE t SET v = 2 WHERE at IS NULL": 1,
        "DELETE FROM t WHERE id IN (7, 103)": 0,
        "UPDATE t SET id = 200, at = 3 WHERE id = 50": 1,
    }
    for change, rows in changes.items():
        db.sql(change)
        assert load(project)["rows_added"] == rows, change
        assert stored(project) == db.sql("SELECT id, v FROM t")
        assert load(project)["status"] == "unchanged"


def test_a_transaction_that_commits_late_with_an_early_cursor(project, db):
    keyed_table(project, db)
    with db.transaction("INSERT INTO t VALUES (6, 6, 6); UPDATE t SET v = 6, at = 6 WHERE id = 1"):
        db.sql("INSERT INTO t VALUES (9, 9, 9)")
        load(project)
        assert ("6", "6") not in stored(project)
    assert load(project)["rows_added"] == 2
    assert stored(project) == db.sql("SELECT id, v FROM t")


def test_the_server_is_asked_for_few_whole_rows(project, db):
    """Reading the column `v` of row 2 would now fail."""
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT, at TIMESTAMP(6) NULL)")
    db.sql("INSERT INTO t VALUES (1, 1, '2024-01-01'), (2, 1, '2024-01-02'), (3, 1, '2024-01-03')")
    query = f"SELECT id, at, (SELECT 0 FROM {db.numbers(2)} WHERE numbers.n <= t.n) AS v FROM t"
    source(project, db, query=query, key="id", cursor="at")
    load(project)
    db.sql("UPDATE t SET n = 2 WHERE id = 2; INSERT INTO t VALUES (4, 1, '2023-06-01 00:00:00.25')")
    assert load(project)["rows_added"] == 1
    assert "more than" in project.tarn("run", "--full-refresh", status=1).stderr
    assert len(stored(project)) == 4


def test_a_column_that_is_stored_wider_than_it_is_declared_is_no_change(project, db):
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v DOUBLE PRECISION, at INT); INSERT INTO t VALUES (1, 2.5, 1)"
    )
    source(project, db, **KEYED, deletes="keep")
    load(project)
    db.sql("DROP TABLE t; CREATE TABLE t (id INT PRIMARY KEY, v INT, at INT); INSERT INTO t VALUES (2, 5, 2)")
    load(project)
    assert load(project)["status"] == "unchanged"
    db.sql("UPDATE t SET v = 6")
    load(project)
    assert stored(project) == [("1", "2.5"), ("2", "6.0")]


def test_deleted_rows_can_be_kept_through_new_columns(project, db):
    keyed_table(project, db, 3, deletes="keep")
    db.sql("DELETE FROM t WHERE id = 1")
    assert load(project)["status"] == "unchanged"
    db.sql("ALTER TABLE t ADD COLUMN w INT DEFAULT 7")
    load(project)
    load(project, "--full-refresh")
    assert project.rows("bronze.t", "id", "w") == [(1, None), (2, 7), (3, 7)]


@pytest.mark.parametrize("settings", [KEYED, {"table": "t"}])
def test_beside_writers_and_through_kills_each_version_is_a_snapshot(project, db, settings):
    """Every transaction keeps the sum at 0."""
    keyed_table(project, db, 20_000)
    source(project, db, **settings)
    rng, done = random.Random(19), threading.Event()

    def write(rng):
        for at in range(20_001, 30_000, 20):
            moves = [(n, *sorted(rng.sample(range(1, 20_001), 2))) for n in range(at, at + 20)]
            db.sql(
                "".join(
                    f"BEGIN; UPDATE t SET v = v + 1, at = {n} WHERE id = {x}; "
                    f"UPDATE t SET v = v - 1, at = {n} WHERE id = {y}; "
                    f"INSERT INTO t VALUES ({n}, 0, {n}); DELETE FROM t WHERE id = {n - 5} AND id > 20000; COMMIT;"
                    for n, x, y in moves
                )
            )
            if done.is_set():
                return

    writer = threading.Thread(target=write, args=[random.Random(20)])
    writer.start()
    try:
        for _ in range(5):
            with project.start("run") as killed:
                time.sleep(rng.uniform(0.02, 0.3))
                killed.kill()
            project.tarn("run", fault=f"kill:commit.{rng.choice(['before', 'after'])}_log:1", status=None)
            with project.start("run") as rival:
                load(project)
                assert rival.wait() == 0
            assert project.query("SELECT sum(v)::INT, count(*) - count(DISTINCT id) FROM bronze.t") == [
                (0, 0)
            ]
    finally:
        done.set()
        writer.join()
    load(project)
    assert project.delta("bronze.t").version() > 5
    assert stored(project) == db.sql("SELECT id, v FROM t")


def test_a_read_that_fails_half_way_publishes_nothing(project, db):
    keyed_table(project, db, 9000)
    query = f"SELECT id, (SELECT 0 FROM {db.numbers(2)} WHERE n = 1 OR id > 8000) AS v FROM t"
    source(project, db, query=query)
    assert "more than" in project.tarn("run", status=1).stderr
    assert project.delta("bronze.t").version() == 0


def test_a_query_cannot_write(project, db):
    db.sql("CREATE SEQUENCE s")
    source(
        project, db, query="SELECT nextval('s') AS n" if db.kind == "postgres" else "SELECT nextval(s) AS n"
    )
    assert "only transaction" in project.tarn("run", status=1).stderr.lower()


def test_tls_is_verified_where_the_address_asks(project, db, servers):
    db.sql("CREATE TABLE t (id INT, v INT)")
    asks = "sslmode=verify-full&sslrootcert" if db.kind == "postgres" else "ssl-mode=verify_identity&ssl-ca"
    for server in servers.values():
        project.write("sources/t.yaml", {"from": f"{db.url}?{asks}={server.certificate}", "table": "t"})
        said = project.tarn("run", status=0 if server is db.server else 1).stderr
        assert server is db.server or "certificate" in said
    for mode, status in (("verify_identity", 1), ("required", 0), ("disabled", 0)) * (db.kind == "mysql"):
        project.write("sources/t.yaml", {"from": f"{db.url}?ssl-mode={mode}", "table": "t"})
        project.tarn("run", status=status)


@pytest.mark.parametrize("password", [QUOTED_PASSWORD + "x", PASSWORD, "w0rd%zz", "w0rd/1", "w0rd?1"])
def test_a_password_is_never_shown(project, db, password):
    project.write("sources/t.yaml", {"from": db.url.replace(QUOTED_PASSWORD, password), "table": "t"})
    runs = [project.tarn("run", "--json", status=1), project.tarn("compile", "--json")]
    files = [path for path in project.folder.rglob("*") if path.is_file() and path.name != "t.yaml"]
    assert not any("w0rd" in run.stdout + run.stderr for run in runs)
    assert not any(b"w0rd" in path.read_bytes() for path in files)


def test_crawl_writes_a_source_for_each_table(folder, db):
    odd = '"Order.Lines"' if db.kind == "postgres" else "`Order.Lines`"
    db.sql(f"CREATE TABLE {odd} (a INT, b INT, PRIMARY KEY (a, b)); CREATE TABLE t (v INT)")
    db.sql(f"INSERT INTO {odd} VALUES (1, 2)")
    assert "order_lines: 1 row" in folder.tarn("crawl", db.url, "--write").stdout
    text = (folder.folder / "sources/order_lines.yaml").read_text()
    assert 'key: ["a","b"]' in text and "w0rd" not in text
    assert folder.run(env={"DATABASE_URL": db.url}) == {"bronze.order_lines": "built", "bronze.t": "built"}
    assert folder.tarn("crawl", db.url, "--write").stderr.count("Kept") == 2


def export(project, db, sql, status=0, *args):
    project.model("m", sql, tarn={"export": {"to": db.url, "table": "Out 1"}})
    return project.tarn("run", "-s", "m", *args, status=status).stderr


def exported(db, name="Out 1"):
    return f'"{name}"' if db.kind == "postgres" else f"`{name}`"


def test_an_export_reads_back_with_every_value(project, db):
    values = rf"""{BIG} AS "d""`", 0.1::DOUBLE + 0.2 AS f, e'a\t\\N\r\n\'); DROP--😀' AS s, '\x00\xFF'::BLOB AS b,
        DATE '1500-03-01' AS day, TIMESTAMP '{MOMENT}' AS at, NULL::INT AS n, '' AS e, -9223372036854775807 AS i"""
    export(project, db, f"SELECT {values}")
    project.write("sources/t.yaml", {"from": db.url, "table": "Out 1"})
    project.run()
    assert [row[:-1] for row in project.rows("bronze.t")] == project.rows("silver.m")


def test_an_export_is_all_or_nothing_and_takes_only_its_own_table(project, db):
    table = exported(db)
    db.sql(f"CREATE TABLE {table} (n INT)")
    assert "tarn did not make it" in export(project, db, "SELECT 1 AS n", 1)
    db.sql(f"DROP TABLE {table}")
    export(project, db, "SELECT 1 AS n")
    db.sql(f"CREATE UNIQUE INDEX own ON {table} (n)")
    export(project, db, "SELECT range::INT % 90000 AS n FROM range(100000)", 1)
    assert db.sql(f"SELECT n FROM {table}") == [("1",)]
    unfit = "chr(0)" if db.kind == "postgres" else "'NaN'::DOUBLE"
    export(project, db, f"SELECT {unfit} AS other", 1)
    assert db.sql(f"SELECT n FROM {table}") == [("1",)]
    export(project, db, "SELECT 2 AS n, [true] AS l, TIMESTAMPTZ '2024-01-01 00:00:00+01' AS at")
    export(project, db, "SELECT 3 AS n", 0, "--schema-suffix", "dev")
    ((n, flags, at),) = db.sql(f"SELECT * FROM {table}")
    assert (n, flags, at[:19]) == ("2", "[true]", "2023-12-31 23:00:00")
    assert db.sql(f"SELECT n FROM {exported(db, 'Out 1_dev')}") == [("3",)]
    assert len(db.sql("SHOW TABLES" if db.kind == "mysql" else r"\dt")) == 2
