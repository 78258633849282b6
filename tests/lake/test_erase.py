"""`tarn erase`: the rows go from everywhere, everything else stays, and they never come back."""

import contextlib
import itertools
import json
import os
import pty
import shutil
import signal
import sqlite3
import tty

import pyarrow as pa
import pytest

from support import Project, streams
from support.erasing import every_version, places, tables, without
from support.lakes import entry_path, foreign_append, load, set_properties, source

EMAIL = "aaron.zed@example.com"
# His other values. They sort first, so that they are in the files' statistics too.
HIS = ["aaron.zed", "Aaron Zed", "+1-000-111", "+1-000-222"]
ERASE = ("erase", "people", f"email={EMAIL}", "--yes")
HEADER = "id,email,name,phone,town,spent\n"
POSITIVE = {"name": "positive", "expect": "spent > 0", "onFail": "quarantine", "tolerate": "100%"}


def person(number, spent=5):
    return f"{number},p{number}@example.com,Person {number},+1-555-{number},{'Oslo' if number % 2 else 'Rome'},{spent}\n"


def him(phone="+1-000-111", spent=7):
    return f"77,{EMAIL},Aaron Zed,{phone},Oslo,{spent}\n"


def is_his(row):
    return row.get("id") == 77 or any(text.lower() in repr(row).lower() for text in HIS)


def people(project, **settings):
    project.write("sources/people.yaml", {"from": "data/*.csv", "checks": [POSITIVE]} | settings)


def shop(project):
    people(project, badRows="quarantine", export="out/people.csv")
    ref, new = '${ref("people")}', '${newRows("people")}'
    latest = f"FROM {ref} QUALIFY row_number() OVER (PARTITION BY id ORDER BY _source_file DESC) = 1"
    project.model(
        "v", f"SELECT id, email AS mail, name, spent FROM {ref}", type="view", tarn={"export": "out/v.jsonl"}
    )
    project.model("by_mail", 'SELECT mail, name FROM ${ref("v")}', tarn={"partitionBy": ["mail"]})
    project.model("packed", f"SELECT {{mail: email, name: name}} AS who FROM {ref}")
    project.model("kept", f"SELECT id, email, phone FROM {new}", type="incremental", protected=True)
    project.model("phones", f"SELECT id, phone {latest}", tarn={"history": {"key": ["id"]}})
    project.model(
        "greetings", f"SELECT 'To ' || upper(email) AS line FROM {new}", type="incremental", protected=True
    )
    project.model("shouted", f"SELECT upper(name) AS name FROM {ref}")
    project.model("coded", f"SELECT md5(email) AS code, id FROM {ref}")
    project.model("by_code", 'SELECT code FROM ${newRows("coded")}', type="incremental")
    total = "SELECT town, sum(spent)::BIGINT AS spent FROM {} GROUP BY ALL"
    project.model("towns", total.format(ref), tarn={"maintain": "always", "export": "out/towns.parquet"})
    project.model("folded", total.format(new), type="incremental")
    project.model("sealed", total.format(new), type="incremental", protected=True)
    warning = {"name": "small", "expect": "spent < 7", "onFail": "warn"}
    project.model("checked", f"SELECT name, phone, spent FROM {ref}", tarn={"checks": [warning]})
    malformed = f"77,{EMAIL},Aaron Zed,a,b,c,d\n9,p9@example.com,a,b,c,d,e\n"
    project.write(
        "data/1.csv", HEADER + person(1) + him() + person(2) + him(spent=-1) + person(3, -1) + malformed
    )
    project.run()
    set_properties(project, {"delta.checkpointInterval": "2"}, "bronze.people")
    project.write("data/2.csv", HEADER + him("+1-000-222") + person(4) + person(5))
    project.run()
    project.tarn("optimize", "people", "kept")


@pytest.mark.long
def test_nothing_of_the_rows_is_left_and_the_rest_keeps_its_history(project):
    shop(project)
    before = {table: every_version(project, table) for table in tables(project)}
    dated = entry_path(project, 0, "bronze.people").stat().st_mtime_ns // 10**6
    found = places(project, *HIS)
    for kind in [
        "checkpoint.parquet",
        "0.json",
        "state-",
        "history.db",
        "dq_summary",
        "mail=",
        "out/",
        "quarantine/",
    ]:
        assert any(kind in name for name in found), kind

    said = project.tarn(*ERASE).stderr
    assert places(project, *HIS) == set()
    assert EMAIL not in said
    for line in [
        "bronze.people by email: 2 rows, 2 in quarantine",
        "silver.phones by id: 2 rows",
        "silver.by_code by code: 2 rows",
        "every earlier version of silver.shouted",
        'raw file "data/1.csv"',
        'raw file "data/2.csv"',
        "silver.sealed keeps what was computed",
        "earlier versions of silver.towns keep values that came from the rows",
    ]:
        assert line in said, said

    [(code,)] = project.query(f"SELECT md5('{EMAIL}')")
    assert not places(project, code)
    for table, versions in before.items():
        if table != "silver.shouted":
            now = every_version(project, table)
            assert {v: now[v] for v in versions} == without(
                versions, lambda r: is_his(r) or code in repr(r)
            ), table
    assert len(project.rows("bronze.people_quarantine")) == 2
    assert project.rows("silver.shouted") == [(f"PERSON {n}",) for n in (1, 2, 4, 5)]
    assert project.rows("silver.towns") == project.rows("silver.folded") == [("Oslo", 10), ("Rome", 10)]
    assert project.query("FROM 'out/towns.parquet' ORDER BY 1") == [("Oslo", 10), ("Rome", 10)]
    assert entry_path(project, 0, "bronze.people").stat().st_mtime_ns // 10**6 == dated

    # Every model goes on, the protected ones too, and what arrives later is left out.
    project.write("data/3.csv", HEADER + him() + him(spent=-1) + person(6) + f"1,{EMAIL},1,1,1,1,1\n")
    project.run()
    assert [row[0] for row in project.rows("silver.kept", "id")] == [1, 2, 4, 5, 6]
    assert project.rows("silver.towns") == project.rows("silver.folded") == [("Oslo", 10), ("Rome", 15)]
    assert project.rows("silver.sealed") == [("Oslo", 24), ("Rome", 15)]
    project.tarn("restore", "people", "--version", "0")
    assert project.rows("bronze.people", "id") == [(1,), (2,)]
    project.tarn("check", "--files", "people")
    project.tarn("drop", "people", "--yes")
    project.run("--actions", "people")
    assert [row[0] for row in project.rows("bronze.people", "id")] == [1, 2, 4, 5, 6]
    assert places(project, *HIS) == set()


def test_it_asks_first_and_refuses_what_it_cannot_do(project):
    source(project, checks=[{"expect": "id > 0", "onFail": "quarantine", "tolerate": "100%"}])
    load(project, [1, 6, -1])
    for operands, message in [
        (["events", "id=6"], "--yes"),
        (["events", "id"], "COLUMN=VALUE"),
        (["events", "id= "], "empty"),
        (["events", "idd=6"], 'Did you mean "id"'),
        (["events", "id=6.4", "--yes"], "cannot hold"),
        (["events", "id=' OR true --", "--yes"], "cannot hold"),
        (["events_quarantine", "id=6"], "is erased with that"),
    ]:
        assert message in project.tarn("erase", *operands, status=2).stderr
    assert "by id: 1 row" in project.tarn("erase", "events", "id=6", "--dry-run").stderr
    assert "3 rows" in project.tarn("forget", "events", "data/f0.parquet", status=2).stderr
    for answer, status, left in [(b"n\r\n", 1, [(1,), (6,)]), (b"y\r\n", 0, [(1,)])]:
        keyboard, terminal = pty.openpty()
        tty.setraw(terminal)
        os.write(keyboard, answer)
        project.tarn("erase", "events", "id=06", stdin=terminal, input=None, status=status)
        os.close(keyboard)
        os.close(terminal)
        assert project.rows("bronze.events", "id") == left


@pytest.mark.long
def test_the_value_stays_out_when_its_column_changes(project):
    source(project)
    load(project, [1, 6, 60])
    project.tarn("erase", "events", "id=6", "--yes")
    load(project, [6.0, 6.5], first=1)
    assert project.rows("bronze.events", "id") == [(1,), (6.5,), (60,)]
    source(project, select="SELECT id::DECIMAL(9, 2) AS id FROM input")
    project.run()
    assert len(project.rows("bronze.events")) == 3
    source(project, select="SELECT id AS number FROM input")
    assert 'erased by column "id"' in project.tarn("run", status=1).stderr
    list_ = project.folder / "lake/_tarn/erased/bronze/events.json"
    list_.write_text(list_.read_text().replace('"id"', '"number"'))
    project.run()
    assert project.rows("bronze.events", "number") == [(1,), (6.5,), (60,)]


def test_a_short_value_takes_nobody_elses_rows(project):
    project.write("sources/users.yaml", {"from": "data/users.csv"})
    project.write("sources/orders.yaml", {"from": "data/orders.csv"})
    project.write("data/users.csv", "id,town\n7,Oslo\n" + "".join(f"{n},Rome\n" for n in range(10, 20)))
    project.write("data/orders.csv", "id,user_id\n7,10\n8,7\n")
    joined = 'SELECT o.id, u.id AS buyer FROM ${ref("orders")} o JOIN ${ref("users")} u ON u.id = o.user_id'
    project.model("sales", joined, type="incremental", protected=True)
    project.model("towns", 'SELECT town, count(*) AS n FROM ${ref("users")} GROUP BY 1', type="incremental")
    project.run()
    said = project.tarn("erase", "users", "id=7", "--yes").stderr
    assert project.rows("silver.sales") == [(7, 10)]
    assert len(project.rows("bronze.orders")) == len(project.rows("silver.towns")) == 2
    assert "silver.towns keeps what was computed" in said
    assert "bronze.orders" not in said


@pytest.mark.long
def test_what_it_cannot_clear_is_listed(project):
    people(project)
    project.write(
        "tarn.yaml", {"defaultEnv": "prod", "environments": {"prod": {}, "dev": {"schemaSuffix": "dev"}}}
    )
    project.model("mails", 'SELECT email AS mail, phone FROM ${ref("people")}')
    project.model("gone", 'SELECT upper(mail) AS m FROM ${ref("mails")}')
    project.write("data/1.csv", HEADER + him() + person(1).replace("+1-555-1", f"ask {EMAIL}."))
    project.write("notes.txt", f"Write to {EMAIL.upper()}\n")
    project.write("other.txt", f"jo.{EMAIL} and {EMAIL}.au\n")
    project.run()
    project.run("--env", "dev")
    (project.folder / "definitions/gone.sqlx").unlink()
    said = project.tarn("erase", "silver.mails", f"mail={EMAIL}", "--yes").stderr
    for line in [
        'bronze.people has the value in column "email" of 1 row',
        'silver_dev.mails has the value in column "mail" of 1 row',
        'silver.mails has the value in column "phone" of 1 other row',
        "silver.gone was built from silver.mails",
        'file "notes.txt" has the value',
        'file "data/1.csv" has the value',
    ]:
        assert line in said, said
    assert "other.txt" not in said
    project.run("--full-refresh")
    assert project.rows("silver.mails", "mail") == [("p1@example.com",)]


@pytest.mark.long
def test_a_failed_rebuild_leaves_it_unfinished(project):
    people(project)
    shouted = 'SELECT upper(name) AS name FROM ${ref("people")}'
    project.model("shouted", shouted, tarn={"export": "out/s.csv"})
    project.write("data/1.csv", HEADER + him() + person(1))
    project.run()
    project.model("shouted", shouted + " WHERE error('not today')", tarn={"export": "out/s.csv"})
    assert "unfinished" in project.tarn(*ERASE, status=1).stderr
    project.model("shouted", shouted, tarn={"export": "out/s.csv"})
    project.write("data/2.csv", HEADER + person(2))
    assert "was interrupted" in project.tarn("run").stderr
    project.tarn(*ERASE)
    assert places(project, *HIS) == set()


@pytest.mark.long
def test_going_on_after_a_kill_costs_no_history(project):
    people(project)
    project.model("coded", 'SELECT md5(email) AS code, id FROM ${ref("people")}')
    project.model("codes", 'SELECT code FROM ${ref("coded")}')
    project.write("data/1.csv", HEADER + him() + person(1))
    project.run()
    project.tarn(*ERASE, fault="kill:erase.before_commit:3", status=-signal.SIGKILL)
    project.tarn("erase", "people", "email=nobody@example.com", "--yes")
    listed = project.folder / "lake/_tarn/erased/bronze/people.json"
    assert "unfinished" in listed.read_text()
    project.tarn(*ERASE)
    assert "unfinished" not in listed.read_text()
    assert {len(rows) for rows in every_version(project, "silver.codes").values()} == {1}
    assert min(every_version(project, "silver.codes")) == 0


def test_failures_leave_nothing_in_the_history(project):
    people(project, checks=[{"unique": ["email"]}])
    project.model("cast", 'SELECT name::INT AS n FROM ${ref("people")}')
    project.write("data/1.csv", HEADER + him() + person(1))
    project.run(status=1)
    project.write("data/2.csv", HEADER + him("+1-000-222"))
    project.run("--vars", f"who={EMAIL}", status=1)
    assert {name.split("/")[0] for name in places(project, *HIS)} == {"lake", "logs", "artifacts", ".tarn"}
    project.tarn(*ERASE)
    assert places(project, *HIS) == set()
    assert project.query("SELECT status FROM tarn.runs") == [("failed",), ("failed",)]
    assert project.query("SELECT status FROM tarn.checks ORDER BY 1") == [("failed",), ("passed",)]


@pytest.mark.long
@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_stream_and_its_spool(project, kind):
    def lines(*rows):
        if kind == "csv":
            return "".join(f"{number},{email},{name}\n" for number, email, name in rows)
        return "".join(
            json.dumps(dict(zip(["id", "email", "name"], row, strict=True))) + "\n" for row in rows
        )

    his = (77, EMAIL, "Aaron Zed")
    streams.source(project, "people", format=kind, columns={"id": "bigint", "email": "text", "name": "text"})
    project.model("n", 'SELECT count(*) AS n FROM ${newRows("people")}', type="incremental")
    streams.feed(project, lines((1, "a", "b"), his))
    streams.feed(
        project, lines(his, (2, "a", "b")), fault="kill:stream.before_batch:1", status=-signal.SIGKILL
    )
    assert any("_spool" in name for name in places(project, EMAIL))
    assert "1 line in the spool" in project.tarn(*ERASE).stderr
    assert places(project, *HIS) == {"input.bin"}
    streams.feed(project, lines((3, "a", "b"), his, ("x", EMAIL, "Aaron Zed")))
    assert project.rows("bronze.people", "id") == [(1,), (2,), (3,)]
    assert project.rows("silver.n") == [(3,)]
    assert places(project, *HIS) == {"input.bin"}


@pytest.mark.long
def test_other_tools_versions_vacuumed_files_and_a_field(project):
    def rows(*mails):
        return pa.table({"who": [{"mail": mail} for mail in mails], "part": list(mails)})

    foreign_append(project, rows(EMAIL, "b"))
    foreign_append(project, rows(EMAIL, "c"), mode="overwrite", schema_mode="overwrite")
    project.delta("bronze.events").delete(f"part = '{EMAIL}'")
    project.delta("bronze.events").create_checkpoint()
    foreign_append(project, rows("d", EMAIL))
    [first] = [a["add"]["path"] for a in map(json.loads, entry_path(project, 0).open()) if "add" in a]
    before = without(every_version(project, "bronze.events"), is_his)
    shutil.move(
        project.path("bronze.events") / first, project.path("bronze.events") / "never-committed.parquet"
    )
    project.tarn("erase", "events", f"who.mail={EMAIL}", "--yes")
    assert places(project, *HIS) == set()
    table = project.delta("bronze.events")
    for version in (1, 2, 3):
        table.load_as_version(version)
        assert sorted(table.to_pyarrow_table().to_pylist(), key=repr) == before[version]


@pytest.mark.long
def test_a_database_a_retired_table_and_an_operation(project):
    def execute(sql):
        with contextlib.closing(sqlite3.connect(project.folder / "data/app.db")) as db:
            db.executescript(sql)

    (project.folder / "data").mkdir()
    execute(f"""CREATE TABLE people (id INTEGER PRIMARY KEY, email TEXT, name TEXT);
        INSERT INTO people VALUES (1, 'b', 'B'), (77, '{EMAIL}', 'Aaron Zed')""")
    project.write("sources/people.yaml", {"from": "sqlite:data/app.db", "table": "people", "key": ["id"]})
    project.model("was", 'FROM ${ref("people")}')
    project.model(
        "made",
        'CREATE OR REPLACE TABLE ${self()} AS SELECT id, name FROM ${ref("people")}',
        type="operations",
        hasOutput=True,
    )
    project.run()
    project.model("was", 'SELECT count(*) AS n FROM ${ref("people")}', type="view")
    project.run()
    assert "the database that bronze.people" in project.tarn(*ERASE).stderr
    assert places(project, *HIS) == set()
    execute("INSERT INTO people VALUES (2, 'c', 'C')")
    project.run()
    assert project.rows("silver.made") == [(1, "B"), (2, "C")]
    assert project.query("FROM silver.was") == [(2,)]
    assert places(project, *HIS) == set()


@pytest.mark.long
def test_a_record_in_chunks_and_files_that_were_trimmed(project):
    people(project, partitionBy=["email"])
    for number in range(1500):
        project.write(f"data/{number}.csv", HEADER + person(1, number + 1))
    for turn in (1, 2, 3):
        project.write("data/his.csv", HEADER + him(spent=turn) + him(spent=-turn) + person(3, -turn))
        project.run()
        if turn == 2:
            project.tarn("vacuum", "--retain", "0s")
    assert any(project.path("bronze.people").glob("_delta_log/_tarn/chunk-*"))
    project.tarn(*ERASE)
    assert places(project, *HIS) == set()
    project.tarn("restore", "people", "--version", "1")
    assert project.rows("bronze.people_quarantine", "id", "spent") == [(3, -2)]
    project.run()
    assert len(project.rows("bronze.people")) == 1500


@pytest.mark.long
def test_versions_that_other_sql_made(project):
    people(project, select="SELECT id, email AS mail, name, spent FROM input")
    project.model("t", 'SELECT upper(name) AS shout FROM ${ref("people")}')
    project.write("data/1.csv", HEADER + him() + person(1))
    project.run()
    people(project)
    project.model("t", 'SELECT id, email FROM ${ref("people")}')
    project.run()
    said = project.tarn(*ERASE).stderr
    assert "earlier versions of bronze.people lack the column" in said
    assert "every earlier version of silver.t" in said
    assert places(project, *HIS) == set()
    assert [row["id"] for row in every_version(project, "bronze.people")[0]] == [1]


@pytest.mark.long
def test_no_rebuild_strands_a_protected_model(project):
    people(project)
    project.model("twice", 'SELECT spent * 2 AS n FROM ${newRows("people")}', type="incremental")
    project.model("total", 'SELECT sum(n) AS n FROM ${newRows("twice")}', type="incremental", protected=True)
    project.write("data/1.csv", HEADER + him() + person(1))
    project.run()
    assert "silver.total could not go on from it" in project.tarn(*ERASE).stderr
    project.write("data/2.csv", HEADER + person(2))
    project.run()
    assert project.rows("silver.total") == [(34,)]


@pytest.mark.long
def test_it_refuses_beside_a_running_stream(project):
    streams.source(project, "people", format="json")
    with streams.Running(project) as stream:
        stream.send(json.dumps({"email": EMAIL}) + "\n")
        stream.wait_rows(1)
        assert "another tarn command" in project.tarn(*ERASE, status=2).stderr


def copy_of(project, name):
    folder = project.folder.with_name(name)
    shutil.rmtree(folder, ignore_errors=True)
    return Project(shutil.copytree(project.folder, folder))


def small_shop(project):
    people(project)
    project.model("shouted", 'SELECT upper(name) AS name FROM ${ref("people")}', tarn={"export": "out/s.csv"})
    project.write("data/1.csv", HEADER + person(1) + him() + him(spent=-1) + person(3, -1))
    project.run()
    set_properties(project, {"delta.checkpointInterval": "1"}, "bronze.people")
    project.write("data/1.csv", HEADER + person(1) + him("+1-000-222") + person(2))
    project.run()


@pytest.mark.long
def test_a_kill_at_any_point_is_survived(project):
    """Erase's own fault points, and every 29th hit of all points. TARN_STRIDE=1 takes every hit."""
    small_shop(project)
    names = ["bronze.people", "bronze.people_quarantine"]
    before = {table: every_version(project, table) for table in names}
    after = {table: without(versions, is_his) for table, versions in before.items()}

    def survives(fault):
        trial = copy_of(project, "trial")
        killed = trial.tarn(*ERASE, "--threads", "1", fault=f"kill:{fault}", status=None)
        if not killed.returncode:
            return False
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        for table in names:
            seen = without(every_version(trial, table), is_his)
            assert {v: seen[v] for v in after[table]} == after[table], (fault, table)
        trial.tarn(*ERASE)
        assert places(trial, *HIS) == set(), fault
        for table in names:
            seen = every_version(trial, table)
            assert {v: seen[v] for v in after[table]} == after[table], (fault, table)
            assert seen[max(seen)] == after[table][max(after[table])], (fault, table)
        assert trial.rows("silver.shouted") == [("PERSON 1",), ("PERSON 2",)]
        return True

    own = ["before_commit:2", "after_commit:2", "before_removal:2", "artifact:1", "history:1", "before_run:1"]
    for fault in [f"erase.{point}" for point in own] + ["purge.between_passes:3"]:
        assert survives(fault), fault
    stride = int(os.environ.get("TARN_STRIDE", "29"))
    hits = list(itertools.takewhile(lambda hit: survives(f"*:{hit}"), itertools.count(stride, stride)))
    assert hits[-1] > 80
    print(f"survived {len(hits)} kills")
