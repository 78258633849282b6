"""`serve --postgres`: the protocol, through psycopg and as raw messages. test_sql_tools.py has the other clients."""

import random
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from psycopg import errors

from support.server import wait_until
from support.sql_clients import (
    COLUMNS,
    HIDDEN,
    SYNC,
    RawClient,
    SqlServer,
    bind,
    execute,
    letters,
    message,
    parse,
    serve_every_type,
    startup,
)

pytestmark = pytest.mark.xdist_group("sql_clients")

ENDLESS = "SELECT sum(hash(i) % 7) FROM range(100000000000000) t(i)"
VALUES = tuple(value for _, _, value in COLUMNS.values())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_every_type(tmp_path_factory.mktemp("sql")) as server:
        yield server


@pytest.fixture
def db(server):
    with server.connect("ana", server.reader) as connection:
        yield connection


@pytest.fixture
def raw(server):
    with RawClient(server) as client:
        yield client.log_in("ana", server.reader)


@pytest.mark.parametrize("binary", [False, True])
def test_every_type_comes_back_exactly(db, binary):
    rows = db.execute("FROM gold.kinds ORDER BY yes", binary=binary).fetchall()
    assert rows == [VALUES, (None,) * len(VALUES)]


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_every_type_is_a_parameter(db, mark):
    plain = {name: value for name, (_, kind, value) in COLUMNS.items() if kind != "json"}
    tests = [f'"{name}" = {mark}' for name in plain]
    row = db.execute(f"SELECT {', '.join(tests)} FROM kinds WHERE yes", [*plain.values()]).fetchone()
    assert row == (True,) * len(plain)
    odd = ["'; --$1", None, Decimal("-0.000012300"), Decimal("1E+20"), float("-inf"), 2**70, b"", ["x", "y'"]]
    sql = f"SELECT {', '.join([mark] * (len(odd) - 1))}, 'y''' = ANY({mark}), '$1' LIMIT {mark}"
    assert db.execute(sql, [*odd, 1]).fetchone() == (*odd[:-1], True, "$1")


def test_random_values_go_there_and_back_in_both_formats(db):
    seeded = random.Random(0)
    values = []
    for _ in range(60):
        digits = seeded.randrange(10 ** seeded.randint(1, 30)) * 10 ** seeded.choice([0, 0, 4, 8])
        moment = datetime.min + timedelta(microseconds=seeded.randrange(315 * 10**15))
        span = timedelta(microseconds=seeded.randint(-(10**16), 10**16) // 10 ** seeded.randint(0, 12))
        real = struct.unpack("d", seeded.randbytes(7) + bytes([seeded.randrange(127)]))[0]
        values += [Decimal(f"{seeded.choice('+-')}{digits}E-{seeded.randint(0, 38)}"), moment, span, real]
        values += [moment.date(), moment.time(), moment.replace(tzinfo=UTC)]
    for mark, binary in [("%t", True), ("%b", False)]:
        sql = f"SELECT {', '.join([mark] * len(values))}"
        assert list(db.execute(sql, values, binary=binary).fetchone()) == values


def test_a_parameter_of_no_stated_type_takes_that_of_its_place(db, raw):
    sql = "SELECT price = %s, price < %s, bytes = %s, numbers = %s, %s FROM kinds WHERE yes"
    values = ["-1200.051", "-1200.049", "\\x00ff61", "{1,NULL,3}", "1.50"]
    assert db.execute(sql, values).fetchone() == (False, True, True, True, "1.50")
    with pytest.raises(errors.InvalidTextRepresentation):
        db.execute("FROM kinds WHERE small = %s", ["32766.6"])
    sql = "FROM staff, kinds WHERE who = $1 AND day = $3 AND big = $2 AND numbers = $4 LIMIT $5"
    told = raw.ask(parse(sql, types=[0, 23]), message("D", "S"), SYNC)[1]
    assert told == ("t", struct.pack("!h5i", 5, 25, 23, 1082, 1007, 20))


def test_values_at_the_edges_are_spelt_as_postgresql_spells_them(db):
    cases = {
        "DATE 'infinity'": b"infinity",
        "TIMESTAMP '-infinity'": b"-infinity",
        "DATE '0044-03-15 (BC)'": b"0044-03-15 BC",
        "'nan'::DOUBLE": b"NaN",
        "INTERVAL '-14 months 1 day'": b"-1 years -2 mons +1 day",
        "18446744073709551615::UBIGINT": b"18446744073709551615",
        "[]::INT[]": b"{}",
        "'\\x00ff'::bytea": b"\\x00ff",
    }
    result = db.pgconn.exec_(f"SELECT {', '.join(cases)}".encode())
    assert [result.get_value(0, i) for i in range(len(cases))] == list(cases.values())
    with pytest.raises(psycopg.Error, match="zero byte"):
        db.execute("SELECT 'a' || chr(0)")


def test_only_a_current_token_logs_in(server):
    for user, password in [("ana", server.token), ("owner", server.reader), ("ana", "tarn_wrong")]:
        with pytest.raises(psycopg.OperationalError, match="password is wrong"):
            server.connect(user, password)
    server.project.write("dashboards/all.yaml", "tiles: [{sql: FROM gold.staff}]")
    link = server.project.tarn("share", "all", "--name", "guest").stdout.strip()
    with pytest.raises(psycopg.OperationalError, match="link's token cannot"):
        server.connect("guest", link.rpartition("=")[2])

    def salt(user):
        with RawClient(server) as client:
            return client.challenge(user).split(",")[1]

    assert salt("nobody") == salt("nobody") != salt("somebody")


def test_a_narrow_token_learns_nothing_of_other_tables(server, db):
    everything = """SELECT (SELECT list(t) FROM pg_class t), (SELECT list(t) FROM pg_namespace t),
        (SELECT list(t) FROM pg_attribute t), (SELECT list(t) FROM pg_description t), (SELECT list(t) FROM pg_views t),
        (SELECT list(t) FROM information_schema.columns t), to_regclass('hu' || 'sh.hu' || 'sh_staff') AS oid"""
    with server.connect() as owner:
        *seen, oid = owner.execute(everything).fetchone()
    assert HIDDEN in str(seen) and oid
    *seen, oid = db.execute(everything).fetchone()
    assert HIDDEN not in str(seen) and "A name" in str(seen) and not oid

    def complaint(sql):
        with pytest.raises(psycopg.Error) as caught:
            db.execute(sql)
        return f"{caught.value.sqlstate} {caught.value}"

    for sql in ["FROM hush.hush_staff", "FROM hush_staff"]:
        assert complaint(sql).replace("hush", "none") == complaint(sql.replace("hush", "none"))
    assert "not in tarn's catalog" in complaint("FROM pg_stat_activity")
    assert complaint("FROM gold.staf").startswith("42P01")
    assert HIDDEN not in complaint("SELECT pay FROM staff") + complaint("SELECT who::INT FROM staff")
    data = next(server.project.path("hush.hush_staff").glob("*.parquet"))
    for sql in [f"FROM pg_class, read_parquet('{data}')", "FROM pg_class, duckdb_settings()"]:
        assert "cannot be used here" in complaint(sql)
    assert "cannot read both" in complaint(f"FROM pg_class, '{data}'")


def test_nothing_can_be_written(db):
    for sql in ["DELETE FROM gold.kinds", "CREATE TABLE t (n INT)"]:
        with pytest.raises(errors.ReadOnlySqlTransaction):
            db.execute(sql)
    for sql in [
        "COPY gold.kinds TO 'out.csv'",
        "ATTACH 'x.db'",
        "WITH t AS (SELECT 1) DELETE FROM gold.kinds",
    ]:
        with pytest.raises(psycopg.Error, match="be run here"):
            db.execute(sql)


def test_transactions_and_settings(db):
    db.autocommit = False
    with pytest.raises(errors.UndefinedObject), db.transaction(), db.transaction():
        db.execute("SHOW nothing")
    with pytest.raises(errors.CantChangeRuntimeParam, match='always "UTC"'):
        db.execute("SET TIME ZONE 'Europe/Oslo'")
    with pytest.raises(errors.InFailedSqlTransaction):
        db.execute("SELECT 1")
    db.rollback()
    db.autocommit = True
    with pytest.raises(errors.FeatureNotSupported, match="READ COMMITTED"):
        db.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    db.execute("SET application_name = 'sheet'; SET DateStyle TO ISO")
    assert db.execute("SHOW application_name").fetchone() == ("sheet",)
    db.execute("DISCARD ALL")
    assert db.execute("SHOW application_name").fetchone() == ("",)


def test_a_portal_is_run_in_parts_and_an_error_skips_to_the_sync(raw):
    start = parse("FROM range($1)", "s", [20]), message("D", "Ss"), bind(b"3", name="s")
    assert letters(raw.ask(*start, execute(rows=2), execute(rows=2), SYNC)) == "1tT2DDsDCZ"
    assert letters(raw.ask(bind(name="s"), execute(), parse(""), SYNC)) == "EZ"
    assert letters(raw.ask(parse(""), bind(), message("D", "P"), execute(), SYNC)) == "12nIZ"
    assert letters(raw.ask(message("Q", "SHOW DateStyle; DROP TABLE x; SHOW DateStyle"))) == "TDCEZ"


def test_rows_never_differ_from_the_types_that_were_told(raw):
    replies = raw.ask(parse("SELECT $1", types=[1700]), message("D", "S"), bind(b"NaN"), execute(), SYNC)
    assert letters(replies) == "1tT2EZ" and b"Prepare it again" in replies[-2][1]


def test_bad_messages_get_an_error(server, raw):
    assert b"not UTF-8" in raw.ask(message("Q", b"SELECT '\xff'\0"))[0][1]
    assert b"malformed" in raw.ask(message("B", b"\0"), SYNC)[0][1]
    assert (
        b"not a value of type int4"
        in raw.ask(parse("SELECT $1", types=[23]), bind(b"1", binary=True), SYNC)[1][1]
    )
    assert b"over the limit" in raw.ask(b"Q\x7f\xff\xff\xff")[0][1]
    with RawClient(server) as stranger:
        assert letters(stranger.ask(startup("ana"), message("Q", "SELECT 1"))) == "RE"


def test_damaged_conversations_leave_the_server_standing(server):
    """A quick stand-in for tests/serve/fuzz. No statement here is a query, so none starts a process."""
    sound = [
        parse("SHOW TimeZone", "s", [1700, 1007]),
        bind(
            struct.pack("!hhhhhh", 2, 0, 0, 2, 1, 2500),
            struct.pack("!7i", 1, 0, 23, 1, 1, 4, 7),
            name="s",
            binary=True,
        ),
        message("D", "P"),
        execute(),
        message("C", "Ss"),
        SYNC,
        message("Q", "BEGIN; DECLARE c CURSOR FOR VALUES (1); CLOSE c; SET a.b TO 1; ROLLBACK TO x"),
    ]
    seeded = random.Random(0)
    with RawClient(server) as client:
        client.log_in("ana", server.reader)
        assert letters(client.ask(*sound[:-1])) == "12TDC3Z"
        for _ in range(2000):
            parts = [bytearray(part) for part in sound]
            for part in seeded.sample([part for part in parts if len(part) > 5], 2):
                part[seeded.randrange(5, len(part))] = seeded.choice([0, 1, 255, seeded.randrange(256)])
            assert client.ask(*parts[:-1])[-1][0] == client.ask(parts[-1])[-1][0] == "Z"
            client.ask(message("Q", "ROLLBACK; DISCARD ALL"))


@pytest.mark.long
def test_a_query_stops_when_cancelled_timed_out_left_or_revoked(server):
    token = server.add_token("brief", "gold.*")
    with ThreadPoolExecutor() as pool, server.connect("brief", token) as db:
        running = pool.submit(db.execute, ENDLESS)
        wait_until(lambda: server.children())
        with RawClient(server) as stranger:
            stranger.ask(message("", struct.pack("!iii", 80877102, db.info.backend_pid, 0)))
        assert server.connect().execute("SELECT 1").fetchone() and not running.done()
        db.cancel_safe()
        assert isinstance(running.exception(60), errors.QueryCanceled) and not server.children()

        with pytest.raises(errors.QueryCanceled, match="statement_timeout"):
            db.execute(f"SET statement_timeout = 50; {ENDLESS}")
        db.execute("RESET ALL")

        with RawClient(server) as leaver:
            leaver.log_in("brief", token).socket.sendall(message("Q", ENDLESS))
            wait_until(lambda: server.children())
        wait_until(lambda: not server.children(), 20)

        running = pool.submit(db.execute, ENDLESS)
        wait_until(lambda: server.children())
        server.project.tarn("token", "revoke", "brief")
        assert "token" in str(running.exception(60))
        with pytest.raises(psycopg.OperationalError):
            db.execute("SHOW TimeZone")


@pytest.mark.long
def test_a_large_result_is_streamed_and_a_waiting_cursor_holds_no_process(server, db):
    def peak_bytes():
        return (
            int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
        )

    before, sql = peak_bytes(), "SELECT i, repeat('x', 1000) FROM range(250000) t(i)"
    with db.transaction(), db.cursor("big") as cursor:
        cursor.execute(sql)
        assert cursor.fetchone()[0] == 0
        wait_until(lambda: not server.children())
        cursor.itersize = 10000
        assert [row[0] for row in cursor] == list(range(1, 250000))
    assert peak_bytes() - before < 100e6
    with pytest.raises(psycopg.Error, match="late|DuckDB lost the reason"):
        db.execute("SELECT if(i < 900000, i, error('late')) FROM range(1000000) t(i)")


@pytest.mark.long
def test_a_name_without_a_schema(project):
    for schema in ["raw", "gold"]:
        project.model(f"{schema}/t", f"SELECT '{schema}' AS s", schema=schema)
    project.run()
    with SqlServer(project) as server, server.connect() as db:
        with pytest.raises(psycopg.Error, match="each of the schemas gold, raw"):
            db.execute("FROM t")
        db.execute("SET search_path TO raw, gold")
        sql = "WITH t AS (SELECT 'ü' || t.s AS s FROM t) SELECT t.s, u.s FROM t, lake.gold.t u"
        assert db.execute(sql.replace(" ", "\u00a0")).fetchone() == ("üraw", "gold")
        with server.connect(options="-c search_path=gold") as pooled:
            pooled.execute("SET search_path TO raw; DISCARD ALL")
            assert pooled.execute("FROM t").fetchone() == ("gold",)


@pytest.mark.long
def test_the_server_stops_with_clients_connected_and_leaves_no_file(project, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with (
        SqlServer(project, env={"TMPDIR": str(scratch)}) as server,
        RawClient(server),
        RawClient(server) as busy,
    ):
        busy.log_in("owner", server.token).socket.sendall(message("Q", ENDLESS))
        [query] = wait_until(lambda: server.children())
        server.stop()
    assert not Path(f"/proc/{query}").exists() and not list(scratch.iterdir())


@pytest.mark.long
def test_tls(project):
    keys = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    names = ["-subj", "/CN=tarn", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", *keys, *names, "-out", "cert.pem"], cwd=project.folder, check=True
    )
    with SqlServer(project, "--postgres-cert", "cert.pem", "--postgres-key", "key.pem") as server:
        with server.connect(sslmode="verify-full", sslrootcert=project.folder / "cert.pem") as db:
            assert len(db.execute("FROM range(50000)").fetchall()) == 50000
        with pytest.raises(psycopg.OperationalError, match="requires TLS"):
            server.connect(sslmode="disable")
    swapped = ["--postgres", "0", "--postgres-cert", "key.pem", "--postgres-key", "cert.pem"]
    assert 'cannot use certificate "key.pem"' in project.tarn("serve", *swapped, status=2).stderr


def test_only_loopback_without_a_certificate(project):
    assert "without TLS" in project.tarn("serve", "--postgres", "0.0.0.0:0", status=2).stderr
    assert "PORT or IP:PORT" in project.tarn("serve", "--postgres", "many", status=2).stderr
