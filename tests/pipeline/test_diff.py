"""`tarn diff`, and the other ways of looking from one environment at another."""

import json
import random
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest

ENVIRONMENTS = """
    defaultEnv: dev
    environments:
      dev: {schemaSuffix: dev, defer: prod}
      prod: {}
    """


def diff(project, *args, status=1):
    report = json.loads(project.tarn("diff", "--json", *args, status=status).stdout)
    return {table["table"]: table for table in report["tables"]}


def counts(table):
    return table["added"], table["removed"], table["changed"], table["columns"]


def two_versions(project, **tables):
    """A source for each name, whose versions 0 and 1 hold the two tables given."""
    for version in (0, 1):
        for name, both in tables.items():
            project.write(f"sources/{name}.yaml", {"from": f"{name}.parquet", "mode": "overwrite"})
            project.write(f"{name}.parquet", both[version])
        project.run()


@pytest.fixture
def shop(project):
    project.write("tarn.yaml", ENVIRONMENTS)
    project.write("data/1.csv", "id,amount,note\n1,10,a\n2,20,b\n3,30,c\n")
    project.write("sources/orders.yaml", {"from": "data/*.csv"})
    clean(project, "amount")
    project.model("big", 'FROM ${ref("clean")} SELECT id WHERE amount > 15', type="view")
    project.model("other", 'SELECT count(*) AS n FROM ${ref("orders")}')
    project.run("--env", "prod")
    return project


def clean(project, columns, where="true"):
    sql = f'SELECT id, {columns} FROM ${{ref("orders")}} WHERE {where}'
    project.model("clean", sql, assertions={"uniqueKey": ["id"]}, tarn={"loadedAt": "at"})


def test_reviewing_a_branch_is_two_commands(shop):
    clean(shop, "amount + (id = 1)::INT * 7 AS amount, note", "id <> 3")
    assert shop.run("-s", "changed+") == {"silver_dev.clean": "built", "silver_dev.big": "built"}
    assert shop.tarn("diff", "--against", "prod", status=1).stdout == (
        "### 2 tables differ from prod\n\n"
        "| Table        | Rows before | Rows now | Added | Removed | Changed | Columns   |\n"
        "|--------------|-------------|----------|-------|---------|---------|-----------|\n"
        "| silver.clean | 3           | 2        | 0     | 1       | 1       | 1 changed |\n"
        "| silver.big   | 2           | 2        | 1     | 1       | 0       | same      |\n\n"
        "#### silver.clean\n\nRows are matched by id. Not compared: at.\n\n"
        "| Column | Was    | Now     |\n|--------|--------|---------|\n| note   | (none) | VARCHAR |\n\n"
        "| Column | Rows changed |\n|--------|--------------|\n| amount | 1            |\n\n"
        "Changed, for example:\n\n"
        "| id | Column | Was | Now |\n|----|--------|-----|-----|\n| 1  | amount | 10  | 17  |\n\n"
        "Removed, for example:\n\n| id | amount |\n|----|--------|\n| 3  | 30     |\n\n"
        "#### silver.big\n\nWithout `--key`, a changed row counts as one added and one removed.\n\n"
        "Added, for example:\n\n| id |\n|----|\n| 1  |\n\n"
        "Removed, for example:\n\n| id |\n|----|\n| 3  |\n"
    )
    assert shop.query("""
        SELECT (SELECT sum(amount) FROM prod.silver.clean), (SELECT sum(amount) FROM dev.silver.clean),
               (SELECT sum(id) FROM PROD.silver.big), (SELECT sum(id) FROM silver.big)
        """) == [(60, 37, 5, 3)]  # fmt: skip


@pytest.mark.long
def test_changed_follows_definitions_and_not_data(shop):
    def changed(*flags):
        return set(shop.run("--dry-run", "-s", "changed", *flags))

    shop.write("data/2.csv", "id,amount,note\n4,40,d\n")
    assert changed() == set()
    clean(shop, "amount * 2 AS amount")
    shop.model("new", "SELECT 1 AS n")
    shop.write("sources/orders.yaml", {"from": "data/*.csv", "checks": ["notEmpty"]})
    assert changed() == {"silver_dev.clean", "silver_dev.new", "bronze_dev.orders"}
    shop.run("-s", "clean,new")
    assert counts(diff(shop, "new")["silver.new"]) == (1, 0, 0, {})
    clean(shop, "amount")  # undone, but dev's table is still from the edit
    assert changed("--exclude", "new,orders") == {"silver_dev.clean"}
    assert "defer" in shop.tarn("run", "-s", "changed", "--env", "prod", status=2).stderr


@pytest.mark.long
def test_a_name_never_quietly_means_the_same_table_on_both_sides(shop):
    assert "not been built here" in shop.tarn("diff", "clean", "--against", "prod", status=2).stderr
    assert "very tables" in shop.tarn("diff", "--against", "dev", status=2).stderr
    assert "dev, prod" in shop.tarn("diff", "--against", "staging", status=2).stderr
    assert "has not built" in shop.tarn("query", "FROM dev.silver.clean", status=1).stderr
    own = "ATTACH ':memory:' AS prod; CREATE TABLE prod.main.t AS SELECT 7; FROM prod.main.t"
    assert shop.query(own) == [(7,)]
    shop.run("-s", "clean")
    assert "key nope" in shop.tarn("diff", "--key", "nope", status=2).stderr
    assert counts(diff(shop, status=0)["silver.clean"]) == (0, 0, 0, {})

    shop.write("data/2.csv", "id,amount,note\n4,40,d\n")
    assert "hides" not in shop.tarn("query", "FROM silver.clean").stderr
    shop.run("--env", "prod")
    for command in (["query", "FROM silver.clean"], ["run", "-s", "big"], ["diff", "clean"]):
        assert "silver_dev.clean is from" in shop.tarn(*command, status=None).stderr
    assert "hides" not in shop.tarn("run", "-s", "clean").stderr


@pytest.mark.long
def test_production_can_be_looked_at_without_its_secrets_and_as_the_same_sample(project):
    project.write("tarn.yaml", """
        defaultEnv: dev
        environments:
          dev: {lake: scratch, sample: 20%, defer: prod, vars: {token: none}}
          prod: {vars: {token: "${env:PROD_TOKEN}"}}
        """)  # fmt: skip
    project.write("ids.parquet", {"id": list(range(500))})
    project.write("sources/ids.yaml", {"from": "ids.parquet", "sampleBy": "id"})
    project.run("--env", "prod", env={"PROD_TOKEN": "very-secret"})
    assert project.run("-s", "changed") == {}
    project.run()
    table = diff(project, status=0)["bronze.ids"]
    assert 50 < table["rows_before"] == table["rows_now"] < 150


def test_values_that_hash_or_compare_alike_still_differ_and_stay_text(project):
    def table(big, items, text):
        return {"id": [1], "big": pa.array([Decimal(big)], pa.decimal128(38)), "items": items, "text": [text]}

    lists = pa.list_(pa.int32())
    same = pa.array([[1]], lists)
    two_versions(
        project,
        wide=(table(0, same, "a"), table(-1, same, "a")),
        nested=(table(0, pa.array([None], lists), "a"), table(0, pa.array([[]], lists), "a")),
        markup=(table(0, same, None), table(0, same, "@me | `x`\n<b>")),
        copies=(
            {"id": [1, 1, 1, None, 2, 2], "n": [0] * 6},
            {"id": [1, 1, None, 2, 2], "n": [0, 0, 5, 1, 1]},
        ),
        widened=({"id": pa.array([1, 2], pa.int32())}, {"id": [1.0, 2.5]}),
    )
    found = diff(project, "--against", 0, "--key", "id")
    assert {name.removeprefix("bronze."): counts(table) for name, table in found.items()} == {
        "wide": (0, 0, 1, {"big": 1}),
        "nested": (0, 0, 1, {"items": 1}),
        "markup": (0, 0, 1, {"text": 1}),
        "copies": (2, 3, 1, {"n": 1}),
        "widened": (1, 1, 0, {}),
    }
    assert found["bronze.widened"]["schema"] == [{"column": "id", "was": "INTEGER", "now": "DOUBLE"}]
    text = project.tarn("diff", "markup", "--against", -1, "--key", "id", status=1).stdout
    assert "| NULL | `` @me \\| `x`\\n<b> `` |" in text


@pytest.mark.long
def test_random_tables_agree_with_counting_by_hand(project):
    rng = random.Random(20)
    tables, expected = {}, {}
    for number in range(25):
        size = rng.choice([1, 5, 40, 5000])
        values = [None, 0, 1, 2]
        old = [(rng.choice([None, *range(3)]) if size < 9 else rng.randrange(size), rng.choice(values), rng.choice(values)) for _ in range(size)]  # fmt: skip
        new = [row if rng.random() < 0.7 else (row[0], rng.choice(values), row[2]) for row in old[1:]]
        new.append((size, 3, 3))
        rng.shuffle(new)
        schema = pa.schema({name: pa.int64() for name in "kab"})
        tables[f"t{number}"] = [pa.table(list(zip(*rows, strict=True)), schema=schema) for rows in (old, new)]
        gone, come = (list((Counter(x) - Counter(y)).elements()) for x, y in ((old, new), (new, old)))
        gone_keys, come_keys = Counter(row[0] for row in gone), Counter(row[0] for row in come)
        before = {row[0]: row for row in gone}
        pairs = [(before[row[0]], row) for row in come if gone_keys[row[0]] == come_keys[row[0]] == 1]
        columns = Counter(name for x, y in pairs for name, p, q in zip("kab", x, y, strict=True) if p != q)
        expected[f"bronze.t{number}"] = (len(come) - len(pairs), len(gone) - len(pairs), len(pairs), columns)
    two_versions(project, **tables)
    found = diff(project, "--against", 0, "--key", "k")
    assert {name: counts(table) for name, table in found.items()} == expected


@pytest.mark.long
def test_a_table_with_more_hashes_than_fit_in_memory(project):
    rows = pa.array(range(3_000_000))
    two_versions(project, ids=({"id": rows[:-3]}, {"id": rows[5:]}))
    assert counts(diff(project, "--against", 0, "--memory", "200MB")["bronze.ids"]) == (3, 5, 0, {})


@pytest.mark.long
def test_large_tables_in_which_most_rows_differ(project):
    ids = [None, *range(1, 250_000)]
    old = {"id": ids, "a": [0] * len(ids), "b": [0] * len(ids)}
    new = {"id": [*ids[:-1], -1], "a": [1] * len(ids), "b": [None, *old["b"][1:]]}
    two_versions(project, unique=(old, new), repeats=(old, new | {"id": [*ids[:-1], 7]}))
    found = diff(project, "--against", 0, "--key", "id")
    assert counts(found["bronze.unique"]) == (1, 1, 249_999, {"a": 249_999, "b": 1})
    assert counts(found["bronze.repeats"]) == (2, 2, 249_998, {"a": 249_998, "b": 1})
    examples = found["bronze.unique"]["examples"]
    assert [examples[kind][0]["id"] for kind in ("added", "removed")] == [-1, 249_999]
    assert [(value["was"], value["now"]) for value in examples["changed"]] == [(0, 1)] * 5


@pytest.mark.long
@pytest.mark.parametrize("rows, memory", [(210_000, "2GB"), (1_800_000, "200MB")])
def test_one_changed_value_is_found_beside_a_column_that_differs_everywhere(project, rows, memory):
    """In a column of each width, and with more keys than fit in memory at once."""
    pairs = {
        "BOOLEAN": ("true", "false"),
        "TINYINT": ("0", "NULL"),
        "SMALLINT": ("1", "257"),
        "FLOAT": ("1", "-1"),
        "DOUBLE": ("NULL", "'nan'"),
        "DECIMAL(38)": ("0", "18446744073709551616"),
        "VARCHAR": ("''", "NULL"),
        "BLOB": ("'more than twelve bytes: a'", "'more than twelve bytes: b'"),
        "INTEGER[]": ("[]", "NULL"),
    }
    for side in (0, 1):
        values = [
            f"CAST(if(id = {1000 + n}, CAST({both[side]} AS {kind}), CAST({both[0]} AS {kind})) AS {kind}) AS c{n}"
            for n, (kind, both) in enumerate(pairs.items())
        ]
        swapped = f"if({side} AND id IN (5, 6), 11 - id, id) AS swapped"
        zeros = f"CAST('{'-' * side}0' AS DOUBLE) AS zeros"
        sql = f"SELECT id, {side} AS side, {swapped}, {zeros}, {', '.join(values)} FROM range({side}, {rows + side}) t(id)"
        project.model("t", sql)
        project.run()
    table = diff(project, "--against", 0, "--key", "id", "--memory", memory)["silver.t"]
    columns = {"side": rows - 1, "swapped": 2} | {f"c{n}": 1 for n in range(len(pairs))}
    assert counts(table) == (1, 1, rows - 1, columns)
    assert [table["examples"][kind][0]["swapped"] for kind in ("added", "removed")] == [rows, 0]


@pytest.mark.long
def test_files_that_both_sides_have_are_not_read(project):
    project.write("sources/days.yaml", {"from": "data/*.csv", "partitionBy": ["day"]})
    for day in (1, 2):
        project.write(f"data/{day}.csv", f"day,n\n{day},{day}\n")
        project.run()
    (shared,) = project.path("bronze.days").glob("day=1/*.parquet")
    shared.write_bytes(b"x" * shared.stat().st_size)
    table = diff(project, "--against", 0)["bronze.days"]
    assert (counts(table), table["rows_unread"], table["rows_now"]) == ((1, 0, 0, {}), 1, 2)
    assert "0 to 1" in project.tarn("diff", "days", "--against", 7, status=2).stderr


@pytest.mark.long
def test_a_rebuild_is_made_aside(project):
    project.write("data/1.csv", "id,n\n1,1\n2,2\n")
    rule = {"expect": "n > 0", "onFail": "quarantine", "tolerate": "100%"}
    project.write("sources/raw.yaml", {"from": "data/*.csv", "checks": [rule]})
    sql = (
        'SELECT id, n FROM ${ref("raw")} ${when(incremental(), `WHERE id > (SELECT max(id) FROM ${self()})`)}'
    )
    project.model("drifts", sql, type="incremental", uniqueKey=["id"], tarn={"export": "out.csv"})
    project.model("total", 'SELECT sum(n) AS n FROM ${ref("drifts")}')
    project.model("shown", 'FROM ${ref("total")}', type="view")
    project.run()
    project.write("data/1.csv", "id,n\n1,5\n2,2\n3,3\n4,0\n")
    project.run()

    def files():
        found = [*project.folder.glob("lake/**/*"), project.folder / "out.csv"]
        return {path: path.stat().st_mtime_ns for path in found}

    before = files()
    found = diff(project, "silver.*", "raw", "raw_quarantine", "--against", "rebuild")
    assert {name: counts(table) for name, table in found.items()} == {
        "bronze.raw": (0, 0, 0, {}),
        "bronze.raw_quarantine": (0, 0, 0, {}),
        "silver.drifts": (0, 0, 1, {"n": 1}),
        "silver.total": (0, 0, 0, {}),
    }
    assert found["silver.drifts"]["examples"]["changed"] == [
        {"key": {"id": 1}, "column": "n", "was": 5, "now": 1}
    ]
    assert files() == before


@pytest.mark.long
def test_a_rebuild_does_not_show_erased_rows(project):
    project.write("people.csv", "name\nmargaret\nleopold\n")
    project.write("sources/people.yaml", {"from": "people.csv"})
    project.run()
    project.tarn("erase", "people", "name=leopold", "--yes", status=None)
    assert project.rows("bronze.people", "name") == [("margaret",)]
    assert diff(project, "--against", "rebuild", status=0)["bronze.people"]["rows_before"] == 1
