"""Dataform's own command and tarn, each against a stand-in for BigQuery, leave the same tables."""

import json
import re
import subprocess

import pytest

from support import dataform, environment

pytestmark = pytest.mark.service

PROJECT = """
==> definitions/orders.sqlx
config { type: "declaration", database: "acme-data", schema: "raw", name: "orders" }
==> definitions/double.sqlx
config { type: "operations", hasOutput: true }
CREATE OR REPLACE FUNCTION ${self()}(x INT64) AS (x * 2)
==> definitions/clean.sqlx
config {
  type: "table",
  description: "Orders, doubled",
  columns: { id: "The order", who: { description: "The buyer", columns: { name: "In full" } } },
  bigquery: {
    partitionBy: "day", clusterBy: ["id", "amount"], labels: { team: "sales" }, partitionExpirationDays: 30,
    additionalOptions: { friendly_name: "'Clean'" }
  },
  assertions: { uniqueKey: ["id"], nonNull: ["day"], rowConditions: ["amount > 0"] }
}
pre_operations { DECLARE least_id INT64 DEFAULT 1; -- a comment
}
SELECT id, day, ${ref("double")}(amount) AS amount, STRUCT('x' AS name) AS who
FROM ${ref("orders")} WHERE id >= least_id -- another
post_operations { UPDATE ${self()} SET amount = amount + least_id WHERE TRUE }
==> definitions/big.sqlx
config { type: "view", description: "The large ones" }
SELECT id FROM ${ref("clean")} WHERE amount > 30
==> definitions/totals.sqlx
config { type: "view", materialized: true, bigquery: { clusterBy: ["day"] } }
SELECT day, SUM(amount) AS amount FROM ${ref("clean")} GROUP BY day
==> definitions/appended.sqlx
config { type: "incremental", bigquery: { partitionBy: "day", requirePartitionFilter: true } }
pre_operations {
  DECLARE since DEFAULT (${when(incremental(), `SELECT MAX(id) FROM ${self()} WHERE day > '2024-12-31'`, "SELECT 0")})
}
SELECT * FROM ${ref("orders")} WHERE id > since
==> definitions/merged.sqlx
config {
  type: "incremental", uniqueKey: ["id"], assertions: { nonNull: ["id"] },
  bigquery: { partitionBy: "day", updatePartitionFilter: "day >= '2025-01-02'" }
}
SELECT * FROM ${ref("orders")}
==> definitions/overwritten.sqlx
config { type: "incremental", incrementalStrategy: "INSERT_OVERWRITE", bigquery: { partitionBy: "day" } }
SELECT * FROM ${ref("orders")} ${when(incremental(), "WHERE id > 2")}
==> definitions/replaced.sqlx
config { type: "incremental", assertions: { uniqueKey: ["id"] } }
pre_operations { ${when(incremental(), `DELETE FROM ${self()} WHERE id > 1`)} }
SELECT * FROM ${ref("orders")} ${when(incremental(), "WHERE id > 1")}
==> definitions/counted.sqlx
config { type: "operations", hasOutput: true, schema: "reports" }
CREATE OR REPLACE TABLE ${self()} AS SELECT COUNT(*) AS n FROM ${ref("big")}
---
INSERT INTO ${self()} (n) VALUES (-1)
==> definitions/no_large_ids.sqlx
config { type: "assertion" }
SELECT * FROM ${ref("merged")} WHERE id > 100
==> definitions/off.sqlx
config { type: "table", disabled: true }
SELECT 1 AS a
"""
ORDERS = [
    "(1, DATE '2025-01-01', 10), (2, DATE '2025-01-02', 20), (3, DATE '2025-01-02', 30)",
    "(1, DATE '2025-01-01', 11), (3, DATE '2025-01-02', 33), (4, DATE '2025-01-03', 40)",
]


def run_dataform(folder, stand_in, status=0):
    user = {"type": "external_account_authorized_user", "token_url": f"{stand_in.url}/token"}
    user |= dict.fromkeys(["client_id", "client_secret", "refresh_token"], "made-up")
    folder.write(
        ".df-credentials.json", {"projectId": "shop", "location": "EU", "credentials": json.dumps(user)}
    )
    env = environment(BIGQUERY_EMULATOR_HOST=stand_in.url, **stand_in.environment())
    command = [dataform.ORACLE / "node_modules/.bin/dataform", "run", "--timeout=10m"]
    done = subprocess.run(command, cwd=folder.folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def contents(stand_in):
    """Built-in assertions are checks in tarn, and have no views."""
    return {
        name: stand_in.warehouse.describe(name)
        | dict.fromkeys(["lastModifiedTime", "creationTime"])
        | {"rows": stand_in.rows(name)}
        for name in stand_in.warehouse.tables
        if "_assertions_" not in name
    }


def test_both_leave_the_same_tables(shop, bigquery, start_stand_in):
    theirs = start_stand_in()
    theirs.sql("CREATE TABLE `shop.raw.batch` AS SELECT 1 AS id")
    dataform.unpack(shop, PROJECT)
    dataform.prepare(shop.folder)
    for orders in ORDERS:
        rows = f"UNNEST(ARRAY<STRUCT<id INT64, day DATE, amount INT64>>[{orders}])"
        for stand_in in (theirs, bigquery):
            stand_in.sql(f"CREATE OR REPLACE TABLE `acme-data.raw.orders` AS SELECT * FROM {rows}")
        run_dataform(shop, theirs)
        shop.run()
        ours, expected = contents(bigquery), contents(theirs)
        for name in ours | expected:
            assert ours[name] == expected[name]
    assert len(contents(bigquery)) == 11
    assert bigquery.rows("shop.silver.overwritten") == [
        (1, "2025-01-01", 10),
        (3, "2025-01-02", 33),
        (4, "2025-01-03", 40),
    ]
    assert contents(bigquery)["shop.silver.clean"]["labels"] == {"team": "sales"}

    bigquery.requests.clear()
    assert set(shop.run().values()) == {"unchanged"}
    assert {request.split()[0] for request in bigquery.requests} == {"GET"}

    # tarn takes over what Dataform has built, and an incremental keeps its rows.
    appended = theirs.rows("shop.silver.appended")
    shop.write("tarn.yaml", (shop.folder / "tarn.yaml").read_text().replace(bigquery.url, theirs.url))
    (shop.folder / "lake").rename(shop.folder / "other-lake")
    shop.run()
    assert theirs.rows("shop.silver.appended") == appended


def test_on_schema_change_leaves_the_same_tables(shop, bigquery, start_stand_in):
    theirs = start_stand_in()
    theirs.sql("CREATE TABLE `shop.raw.batch` AS SELECT 1 AS id")
    dataform.prepare(shop.folder)
    changes = {"added": "2 AS id, 'b' AS old, 1.5 AS extra", "removed": "2 AS id"}
    cases = [
        (rule, *change) for rule in ["IGNORE", "FAIL", "EXTEND", "SYNCHRONIZE"] for change in changes.items()
    ]
    cases += [("FAIL", "same", "2 AS id, 'b' AS old"), ("SYNCHRONIZE", "keyless", "'b' AS old")]
    for rule, change, columns in cases:
        name = f"{rule.lower()}_{change}"
        shop.model(name, f"SELECT {columns}", type="incremental", onSchemaChange=rule, uniqueKey=["id"])
        for stand_in in (theirs, bigquery):
            stand_in.sql(f"CREATE TABLE `shop.silver.{name}` AS SELECT 1 AS id, 'a' AS old")
    failed = {name for name, status in shop.run(status=1).items() if status == "failed"}

    # Dataform's command writes the columns that the table had before, so it needs a second run.
    run_dataform(shop, theirs, status=1)
    assert theirs.rows("shop.silver.extend_added") == [(1, "a", None), (2, "b", None)]
    output = run_dataform(shop, theirs, status=1)
    assert failed == set(re.findall(r"failed:.*?(silver\.\w+)", output))
    assert len(failed) == 5
    assert contents(bigquery) == contents(theirs)
