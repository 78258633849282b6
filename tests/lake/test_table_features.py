"""Tables with the features that Spark, Databricks and Fabric turn on."""

import datetime as dt
import json
import random
import shutil
import tarfile
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import SHARED, foreign_tables, lakes
from support.foreign_tables import Table, bitmap, field, mapped_table
from support.lakes import deliver, load, source, tarn_ids
from support.server import Server

ID = [field("id", "long")]


def result(project, sql):
    project.tarn("query", sql, "-o", "out.parquet")
    return [tuple(row.values()) for row in pq.read_table(project.folder / "out.parquet").to_pylist()]


def bounds(low, high, column="id", **more):
    return {"minValues": {column: low}, "maxValues": {column: high}} | more


def declare(project):
    project.write("definitions/t.sqlx", 'config {type: "declaration", schema: "ext", name: "t"}')


def test_deleted_rows_are_left_out(project):
    table = Table(project, "ext.t", ID, ["deletionVectors"])
    gone = {
        *random.Random(1).sample(range(65536), 9000),
        70000,
        *range(131072, 131080),
        *range(139000, 140000),
    }
    large = table.append({"id": range(140000)})
    table.delete(table.delete(large, [1]), gone)
    table.delete(table.append({"id": [-1, -2, -3]}), [0, 2], inline=True)
    table.append({"id": [-4]})
    expected = [-4, -2, *(n for n in range(140000) if n not in gone)]
    masks = pa.table(project.delta("ext.t").deletion_vectors())["selection_vector"].to_pylist()
    assert {n for n, is_kept in enumerate(max(masks, key=len)) if not is_kept} == gone
    assert [n for [n] in result(project, "FROM ext.t ORDER BY id")] == expected
    script = "SELECT count(*) FROM ext.t; SELECT count(*), max(id) FROM ext.t WHERE id >= 69999"
    assert project.query(script) == [(len(expected),), (68992, 138999)]
    assert f"{len(expected):,}" in project.tarn("tables").stdout


@pytest.mark.long
@pytest.mark.parametrize("seed", range(6))
def test_any_set_of_rows_can_be_deleted_and_no_bitmap_is_misread(project, seed):
    chance, gone = random.Random(seed), set()
    for start in range(0, 65536 * (seed + 1), 65536):
        block = range(start, start + 65536)
        runs = [n for first in chance.sample(block, 20) for n in range(first, min(first + 500, block.stop))]
        gone |= set(chance.choice([[], block, runs, chance.sample(block, 4096), chance.sample(block, 4097)]))
    table = Table(project, "ext.t", ID, ["deletionVectors"])
    add = table.delete(table.append({"id": range(block.stop)}), gone)
    kept = set(range(block.stop)) - gone
    totals = "SELECT count(*), coalesce(sum(id * id), 0)::BIGINT FROM ext.t"
    assert project.query(totals) == [(len(kept), sum(n * n for n in kept))]
    whole = bitmap(gone)
    for _ in range(15):
        damaged = bytearray(whole[: chance.choice([len(whole), chance.randrange(4, len(whole))])])
        damaged[chance.randrange(min(len(damaged), 80))] ^= 1 << chance.randrange(8)
        add = table.delete(add, gone, data=bytes(damaged))
        done = project.tarn("query", "SELECT count(id + 1) FROM ext.t", "--format", "csv", status=None)
        assert "is damaged" in done.stderr or done.stdout.split()[-1] == str(len(kept))


@pytest.mark.long
def test_a_large_table_is_not_copied_as_it_is_stored(project):
    """A model copies the columns of a large plain file without DuckDB."""
    count = 600_000
    numbers = pa.array(np.random.default_rng(1).integers(0, 2**62, count))
    fields = [field("id", "long", 1), field("n", "long", 2)]
    table = Table(
        project, "ext.t", fields, ["columnMapping", "deletionVectors"], **{"columnMapping.mode": "name"}
    )
    add = table.append({"col-1": range(count), "col-2": numbers, "n": range(count)})
    declare(project)
    project.model("m", 'SELECT id, n FROM ${ref("t")}', tarn={"maintain": "never"})
    for gone in (0, 2):
        if gone:
            table.delete(add, range(gone))
        project.run()
        assert (
            project.delta("silver.m").to_pyarrow_table().sort_by("id")["n"].to_pylist()
            == numbers[gone:].to_pylist()
        )


def test_a_count_of_nulls_takes_in_deleted_rows(project):
    table = Table(project, "ext.t", ID, ["deletionVectors"])
    table.delete(
        table.append({"id": [None, 5]}, stats=bounds(5, 5, nullCount={"id": 1}, tightBounds=False)), [0]
    )
    skipped = table.delete(table.append({"id": [8, 9]}, stats=bounds(8, 9)), [0], inline=True)
    (table.folder / skipped["path"]).unlink()
    assert project.query("FROM ext.t WHERE id = 5") == [(5,)]


def test_a_damaged_deletion_vector_is_an_error(project):
    table = Table(project, "ext.t", ID, ["deletionVectors"])
    add = table.delete(table.append({"id": [1, 2, 3]}), [1])
    [path] = table.folder.glob("ab/*.bin")
    whole = path.read_bytes()
    for damaged in (whole[:-6] + b"\2" + whole[-5:], whole[:-1]):
        path.write_bytes(damaged)
        assert path.name in project.tarn("query", "FROM ext.t", status=1).stderr
    path.unlink()
    assert "deletion vector is missing" in project.tarn("query", "FROM ext.t", status=1).stderr
    table.delete(add, [3], inline=True)
    assert "is damaged (in the log)" in project.tarn("query", "FROM ext.t", status=1).stderr


def test_models_and_sources_follow_deletions(project):
    table = Table(project, "ext.t", ID, ["deletionVectors"])
    declare(project)
    project.write("sources/copy.yaml", {"from": "lake/ext/t"})
    project.model("kept", 'SELECT id FROM ${ref("t")}', tarn={"maintain": "always"})
    project.model("fed", 'SELECT id FROM ${newRows("t")}', type="incremental")
    add = table.append({"id": range(6)})
    project.run()
    for rows in ([1], [1, 4]):
        add = table.delete(add, rows)
        why = project.tarn("why", "silver.fed").stdout
        assert "changed or removed" in why
        project.run()
        for name in ("silver.kept", "silver.fed", "bronze.copy"):
            assert lakes.ids(project, name) == [n for n in range(6) if n not in rows], name
    assert project.delta("silver.kept").history(1)[0]["operation"] == "MERGE"
    assert project.delta("bronze.copy").protocol().min_reader_version == 1
    table.append({"id": [9]})
    project.run()
    assert project.delta("silver.fed").history(1)[0]["operation"] == "APPEND"
    assert lakes.ids(project, "silver.fed") == lakes.ids(project, "silver.kept") == [0, 2, 3, 5, 9]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns(project, mode):
    table, rows = mapped_table(project, "ext.t", mode)
    assert result(project, "FROM ext.t ORDER BY a, pair NULLS LAST") == rows
    [second] = [p for p in table.folder.glob("*.parquet") if pq.read_table(p)["col-1"][0].as_py() == 2]
    second.unlink()
    script = "; ".join(f"SELECT sum(b) FROM ext.t WHERE {f}" for f in ("a = 1", "b = 10", "part = 'p1'"))
    assert project.query(script) == [(20,)] * 3


def test_columns_are_found_by_id_under_any_name(project):
    def numbered(name, kind, number):
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    fields = [field("id", "long", 1), field("s", foreign_tables.struct_of(field("x", "long", 3)), 2)]
    table = Table(project, "ext.t", fields, ["columnMapping"], **{"columnMapping.mode": "id"})
    table.append(pa.table([[7]], schema=pa.schema([numbered("any", pa.int64(), 1)])))
    assert project.query("FROM ext.t") == [(7, None)]
    table.append(
        pa.table([[(1,)]], schema=pa.schema([numbered("s", pa.struct([numbered("x", pa.int64(), 3)]), 2)]))
    )
    assert 'has the name "x" for the nested field' in project.tarn("query", "FROM ext.t", status=1).stderr


def test_a_column_that_is_dropped_and_added_again_is_empty(project):
    fields = [field("id", "long", 1), field("v", "long", 2)]
    table = Table(project, "ext.t", fields, ["columnMapping"], **{"columnMapping.mode": "name"})
    table.append({"col-1": [1], "col-2": [5]})
    declare(project)
    project.write("sources/copy.yaml", {"from": "lake/ext/t"})
    project.model("kept", 'SELECT id, v FROM ${ref("t")}', tarn={"maintain": "always"})
    project.run()
    assert project.rows("silver.kept", "id", "v") == [(1, 5)]
    table.commit(table.reshaped([fields[0], field("v", "long", 3)]))
    project.run()
    assert project.rows("silver.kept", "id", "v") == project.rows("bronze.copy", "id", "v") == [(1, None)]


def test_widened_types(project):
    day = dt.date(2024, 1, 2)
    changes = {
        "n": ("integer", "long", pa.array([7], pa.int32()), pa.array([2**40])),
        "x": ("float", "double", pa.array([3.4], pa.float32()), pa.array([0.1])),
        "m": (
            "decimal(4,1)",
            "decimal(9,3)",
            pa.array([Decimal("123.5")]),
            pa.array([Decimal("1.234")], pa.decimal128(9, 3)),
        ),
        "d": ("date", "timestamp_ntz", pa.array([day]), pa.array([dt.datetime(2025, 1, 2, 3)])),
    }
    table = Table(
        project, "ext.t", [field(n, c[0]) for n, c in changes.items()], ["typeWidening", "timestampNtz"]
    )
    table.append({name: change[2] for name, change in changes.items()}, stats=bounds(3.4, 3.4, "x"))

    def changed(name, old, new, *_):
        return field(name, new, **{"delta.typeChanges": [{"fromType": old, "toType": new}]})

    table.commit(table.reshaped([changed(name, *change) for name, change in changes.items()]))
    table.append({name: change[3] for name, change in changes.items()})
    assert result(project, "FROM ext.t ORDER BY n") == [
        (7, changes["x"][2][0].as_py(), Decimal("123.5"), dt.datetime(2024, 1, 2)),
        (2**40, 0.1, Decimal("1.234"), dt.datetime(2025, 1, 2, 3)),
    ]
    filters = ["x > 3.40000001", "n < 5000000000", "m > 123.499", "d < '2024-01-02 00:00:01'"]
    assert project.query("; ".join(f"SELECT n FROM ext.t WHERE {f}" for f in filters)) == [(7,)] * 4
    table.commit(table.reshaped([changed("n", "long", "integer")]))
    assert 'column "n" is no widening' in project.tarn("query", "FROM ext.t", status=1).stderr


TEXTS = pa.map_(pa.string(), pa.string())


def action_table(kind, bodies):
    """Parquet has maps where JSON has objects."""
    maps = ("partitionValues", "configuration")
    rows = [{key: value for key, value in body.items() if key not in (*maps, "format")} for body in bodies]
    column = pa.array(rows)
    names = [name for name in maps if name in bodies[0]]
    extra = [pa.array([list(body[name].items()) for body in bodies], TEXTS) for name in names]
    return pa.table(
        {kind: pa.StructArray.from_arrays(column.flatten() + extra, [*column.type.names, *names])}
    )


@pytest.mark.parametrize(("form", "has_sidecars"), [("json", True), ("json", False), ("parquet", True)])
def test_v2_checkpoints(project, form, has_sidecars):
    table = Table(project, "ext.t", ID, ["v2Checkpoint", "deletionVectors"])
    adds = [table.delete(table.append({"id": [1, 2]}), [0]), table.append({"id": [3]})]
    log = table.folder / "_delta_log"
    actions = {
        "protocol": [table.protocol],
        "metaData": [table.metadata],
        "checkpointMetadata": [{"version": 3}],
    }
    if has_sidecars:
        for number, add in enumerate(adds):
            foreign_tables.write_parquet(log / f"_sidecars/{number}.parquet", action_table("add", [add]))
        actions["sidecar"] = [{"path": "0.parquet"}, {"path": (log / "_sidecars/1.parquet").as_uri()}]
    else:
        actions["add"] = adds
    path = log / f"{3:020}.checkpoint.{uuid.uuid4()}.{form}"
    if form == "json":
        path.write_text(
            "".join(json.dumps({kind: body}) + "\n" for kind in actions for body in actions[kind])
        )
    else:
        pq.write_table(
            pa.concat_tables([action_table(*pair) for pair in actions.items()], promote_options="default"),
            path,
        )
    for version in range(3):
        lakes.entry_path(project, version, "ext.t").unlink()
    table.append({"id": [4]})
    assert tarn_ids(project, "ext.t") == [2, 3, 4]
    if has_sidecars:
        (log / "_sidecars/1.parquet").unlink()
        assert "1.parquet" in project.tarn("query", "FROM ext.t", status=1).stderr


def test_a_wrong_hint_is_passed_over(project):
    source(project)
    load(project, [1], [2])
    for hint in ('{"version": 1}', '{"version": 99}', "{"):
        (lakes.log_folder(project) / "_last_checkpoint").write_text(hint)
        assert tarn_ids(project) == [1, 2]


def test_opening_reads_no_entry_before_the_checkpoint(project):
    table = Table(project, "ext.t", ID)
    for n in range(3):
        table.append({"id": [n]})
    project.delta("ext.t").create_checkpoint()
    for version in range(3):
        lakes.entry_path(project, version, "ext.t").write_text("reading this would fail")
    assert tarn_ids(project, "ext.t") == [0, 1, 2]


def test_in_commit_timestamps_are_read_and_written(project):
    source(project)
    load(project, [1])
    [metadata] = [action["metaData"] for action in lakes.actions(project, 0) if "metaData" in action]
    future = 4_000_000_000_000
    lakes.commit(
        project,
        1,
        {"commitInfo": {"inCommitTimestamp": future, "timestamp": 1}},
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["inCommitTimestamp"]}},
        {"metaData": metadata | {"configuration": {"delta.enableInCommitTimestamps": "true"}}},
    )
    assert "2096-10-02" in project.tarn("history", "bronze.events").stdout
    load(project, [2], first=1)
    assert lakes.actions(project, 2)[0]["commitInfo"]["inCommitTimestamp"] == future + 1


def test_binary_and_instant_partition_values(project):
    values = [b"ab", b"\0\xff", b"\\x41", None]
    lakes.foreign_append(project, pa.table({"p": values, "id": range(4)}), "ext.rs", partition_by=["p"])
    assert result(project, "SELECT p FROM ext.rs ORDER BY id") == [(value,) for value in values]
    fields = [*ID, field("p", "binary"), field("s", "string"), field("t", "timestamp")]
    table = Table(project, "ext.t", fields, partition_by=["p", "s", "t"])
    texts = {"é\0\\x41": "2024-01-02T03:04:05.5Z", "é": "2024-01-02 03:04:05.500000"}
    for n, (text, time) in enumerate(texts.items()):
        table.append({"id": [n]}, {"p": text, "s": text, "t": time})
    at = dt.datetime(2024, 1, 2, 3, 4, 5, 500000, dt.UTC)
    assert result(project, "SELECT p, s, t FROM ext.t ORDER BY id") == [
        (text.encode(), text, at) for text in texts
    ]


def test_tarns_instant_partition_values_name_their_zone(project):
    sql = "SELECT 1 AS id, TIMESTAMPTZ '2024-01-02 03:04:05+02' AS instant, TIMESTAMP '2024-01-02 03:04:05' AS wall"
    project.model("t", sql, tarn={"partitionBy": ["instant", "wall"]})
    project.run()
    [add] = [action["add"] for action in lakes.actions(project, 0, "silver.t") if "add" in action]
    assert add["partitionValues"] == {
        "instant": "2024-01-02T01:04:05.000000Z",
        "wall": "2024-01-02 03:04:05.000000",
    }


def test_a_change_data_feed_stays_true(project):
    source(project)
    project.model("m", 'SELECT id FROM ${ref("events")}', tarn={"maintain": "always"})
    project.model(
        "u", 'SELECT id, _source_file AS f FROM ${newRows("events")}', type="incremental", uniqueKey=["id"]
    )
    load(project, [1, 2])
    for name in ("bronze.events", "silver.m", "silver.u"):
        lakes.set_properties(project, {"delta.enableChangeDataFeed": "true"}, name)
    deliver(project, "f1", [2])
    assert (
        "cannot be maintained, because it has a change data feed"
        in project.tarn("run", "-s", "+silver.m", status=1).stderr
    )
    assert "cannot change rows in place" in project.tarn("run", "-s", "silver.u", status=1).stderr
    assert project.rows("silver.u") == [(1, "data/f0.parquet"), (2, "data/f0.parquet")]
    feed = pa.table(project.delta("bronze.events").load_cdf(starting_version=2).read_all())
    assert feed.select(["id", "_change_type"]).to_pylist() == [{"id": 2, "_change_type": "insert"}]


def newest_checkpoint(project):
    return pq.read_table(max(lakes.log_folder(project).glob("*.checkpoint.parquet")))


@pytest.mark.long
def test_a_checkpoint_keeps_the_removals_of_files_that_are_still_there(project):
    source(project)
    load(project, [1])
    lakes.set_properties(project, {"delta.checkpointInterval": "1"})
    now = int(dt.datetime.now(dt.UTC).timestamp() * 1000)
    project.write("lake/bronze/events/a b+c.parquet", b"")
    paths = ["a%20b+c.parquet", *(f"{n}.parquet" for n in range(50_001))]
    lakes.commit(
        project, 2, *({"remove": {"path": p, "deletionTimestamp": now, "dataChange": False}} for p in paths)
    )
    load(project, [2], first=1)
    assert [r["path"] for r in newest_checkpoint(project)["remove"].drop_null().to_pylist()] == paths[:1]


def test_statistics_that_are_kept_as_structs(project):
    at = dt.datetime(2024, 1, 2, 3, 4, 5, tzinfo=dt.UTC)
    source(project, partitionBy=["p"])
    for n in (1, 2):
        deliver(project, f"f{n}", [n], p=[n], at=[at], m=[Decimal("1234567890123456789.01")], s=[{"x": n}])
        project.run()
    structs = {"delta.checkpoint.writeStatsAsStruct": "true", "delta.checkpointInterval": "1"}
    lakes.set_properties(project, structs)
    deliver(project, "f3", [3], p=[3])
    project.run()
    rows = newest_checkpoint(project)
    adds = sorted(rows["add"].drop_null().to_pylist(), key=lambda add: add["path"])
    assert [add["partitionValues_parsed"] for add in adds] == [{"p": 1}, {"p": 2}, {"p": 3}]
    least = {"id": 1, "at": at, "m": Decimal("1234567890123456789.01"), "s": {"x": 1}}
    assert least.items() <= adds[0]["stats_parsed"]["minValues"].items()
    assert lakes.ids(project) == [1, 2, 3]

    # As a writer that keeps no JSON would leave it.
    column = rows["add"].combine_chunks()
    names = [name for name in column.type.names if name != "stats"]
    column = pa.StructArray.from_arrays([column.field(name) for name in names], names, mask=column.is_null())
    rows = rows.set_column(rows.column_names.index("add"), "add", column).replace_schema_metadata()
    pq.write_table(rows, max(lakes.log_folder(project).glob("*.checkpoint.parquet")))
    shutil.rmtree(project.path("bronze.events") / "p=2")
    assert project.query("SELECT p FROM bronze.events WHERE id = 1") == [(1,)]
    deliver(project, "f4", [4], p=[4])
    project.run()
    [kept] = [
        a for a in newest_checkpoint(project)["add"].drop_null().to_pylist() if a["path"] == adds[0]["path"]
    ]
    assert kept["stats_parsed"] == adds[0]["stats_parsed"]
    assert json.loads(kept["stats"])["maxValues"]["at"] == "2024-01-02T03:04:05.000000Z"


def test_the_record_outlasts_the_expiry_of_transactions(project):
    source(project)
    load(project, [1])
    [txn] = [action["txn"] for action in lakes.actions(project, 0) if "txn" in action]
    assert txn["lastUpdated"] > dt.datetime(9000, 1, 1, tzinfo=dt.UTC).timestamp() * 1000

    # Spark's checkpoint drops a txn with no time, which is what an earlier tarn wrote.
    lakes.set_properties(project, {"delta.setTransactionRetentionDuration": "interval 1 day"})
    project.delta("bronze.events").create_checkpoint()
    [path] = lakes.log_folder(project).glob("*.checkpoint.parquet")
    rows = pq.read_table(path)
    assert rows["txn"].drop_null()[0]["appId"].as_py() == "tarn"
    pq.write_table(rows.filter(rows["txn"].is_null()), path)
    load(project, [2], first=1)
    assert lakes.ids(project) == [1, 2]


OLD = 'SELECT day::VARCHAR, "at"::TIMESTAMP::VARCHAR, days[1]::VARCHAR FROM {} ORDER BY id'
MEANT = [(str(day), f"{day} 12:00:00", str(day)) for day in foreign_tables.OLD_DATES] + [(None,) * 3]
LEGACY = {"version": "3.5.0", "legacyDateTime": "", "timeZone": "UTC"}


def test_sparks_julian_calendar_in_raw_files(project):
    int96 = {"use_deprecated_int96_timestamps": True}
    files = {
        "micros": (LEGACY, {}, 0),
        "int96": (LEGACY | {"legacyINT96": ""}, int96, 0),
        "spark2": ({"version": "2.4.8"}, int96, 0),
        "offset": (LEGACY | {"timeZone": "GMT+08:00"}, {}, 8),
        "zoned": (LEGACY | {"timeZone": "America/Los_Angeles"}, {}, -8),
        "modern": ({"version": "3.5.0"}, {}, 0),
    }
    for name, (footer, options, hours) in files.items():
        data = pa.table(foreign_tables.old_moments(hours))[5 if name == "modern" else 0 :]
        for n, part in enumerate([data[:3], data[3:]]):
            foreign_tables.write_parquet(project.folder / f"{name}/{n}.parquet", part, footer, **options)
        project.write(f"sources/{name}.yaml", {"from": f"{name}/*.parquet"})
    project.run()
    found = project.query("; ".join(OLD.format(f'bronze."{name}"') for name in files))
    micros, int96s, spark2, offset, zoned, modern = (
        found[n : n + len(MEANT)] for n in range(0, len(found), len(MEANT))
    )
    assert micros == int96s == spark2 == MEANT
    assert offset[5][1] == "1500-01-01 04:00:00"
    # Los Angeles was 7:52:58 behind Greenwich until 1883.
    assert [row[1] for row in zoned[8:10]] == ["1850-06-01 19:52:58", "2024-02-29 20:00:00"]
    assert zoned[5][1] == "1500-01-01 19:52:58"
    assert modern[0][0] == "1500-01-10"


def test_sparks_julian_calendar_in_a_table(project):
    table = Table(project, "ext.t", foreign_tables.OLD_FIELDS)
    data = pa.table(foreign_tables.old_moments())
    table.append(data[:3], footer=LEGACY)
    table.append(data[3:6], footer=LEGACY | {"legacyINT96": ""}, use_deprecated_int96_timestamps=True)
    table.append(data[6:], footer={"version": "2.4.8"})
    assert project.query(OLD.format("ext.t")) == MEANT
    table.append({"id": [99], "day": [dt.date(1500, 1, 1)]}, footer={"version": "3.5.0"})
    assert project.query("SELECT id FROM ext.t WHERE day = '1500-01-01' ORDER BY id") == [(5,), (99,)]


def test_julian_dates_that_have_become_timestamps_are_refused(project):
    table = Table(project, "ext.t", [field("day", "date")], ["typeWidening", "timestampNtz"])
    table.append({"day": foreign_tables.old_moments()["day"]}, footer=LEGACY)
    changes = {"delta.typeChanges": [{"fromType": "date", "toType": "timestamp_ntz"}]}
    table.commit(table.reshaped([field("day", "timestamp_ntz", **changes)]))
    assert (
        'Julian dates from before 1900 in column "day"'
        in project.tarn("query", "FROM ext.t", status=1).stderr
    )


def test_the_pages_confined_sql_reads_them_too(project):
    table = Table(project, "ext.t", foreign_tables.OLD_FIELDS, ["deletionVectors"])
    for _ in range(2):
        table.delete(table.append(foreign_tables.old_moments(), footer=LEGACY), range(5))
    with Server(project) as server:
        assert "1500-01-01" in json.dumps(server.post("/api/sql", {"sql": "SELECT min(day) FROM ext.t"}, 200))


def plain(kind):
    """Without what differs between writers: units and zones of times, and views of text."""
    if pa.types.is_struct(kind):
        return pa.struct([(part.name, plain(part.type)) for part in kind])
    if pa.types.is_map(kind):
        return pa.map_(plain(kind.key_type), plain(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(plain(kind.value_type))
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us")
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)


@pytest.mark.long
@pytest.mark.skipif(not (SHARED / "delta").exists(), reason="needs the test tables of Delta's own projects")
def test_deltas_own_test_tables_also_under_filters(project, tmp_path):
    with tarfile.open(SHARED / "delta/tables.tar.gz") as archive:
        archive.extractall(tmp_path / "cases", filter="data")
    project.path("ext").mkdir(parents=True)
    for number, case in enumerate(sorted((tmp_path / "cases").iterdir())):
        shutil.move(case / "delta", project.path(f"ext.t{number}"))
        rows = pq.read_table(case / "expected.parquet")
        rows = rows.cast(pa.schema([(column.name, plain(column.type)) for column in rows.schema]))
        pq.write_table(rows, case / "expected.parquet")
        filters = ["true"]
        for name in rows.column_names:
            filters.append(f'"{name}" IS NULL')
            if not pa.types.is_nested(rows[name].type) and not pa.types.is_binary(rows[name].type):
                values = sorted(map(str, rows[name].drop_null().to_pylist()))
                filters += [f"\"{name}\" {sign} '{value}'" for value in values[-1:] for sign in ("=", "<")]
        columns = ", ".join(f'"{name}"' for name in rows.column_names)
        script = ""
        for condition in filters:
            ours, theirs = (
                f"SELECT {columns} FROM {side} WHERE {condition}"
                for side in (f"ext.t{number}", f"'{case}/expected.parquet'")
            )
            script += (
                f"SELECT count(*) FROM (({ours} EXCEPT ALL {theirs}) UNION ALL ({theirs} EXCEPT ALL {ours}));"
            )
        differences = dict(zip(filters, project.query(script), strict=True))
        assert differences == dict.fromkeys(filters, (0,)), case.name
