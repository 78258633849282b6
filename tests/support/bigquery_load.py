"""Load jobs, for the stand-in for BigQuery. pyarrow reads the file, which must have exactly the
Parquet types that Google's own clients send for the job's schema."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

SCALARS = {
    "INTEGER": ("INT64", pa.int64()),
    "FLOAT": ("FLOAT64", pa.float64()),
    "BOOLEAN": ("BOOL", pa.bool_()),
    "NUMERIC": ("NUMERIC", pa.decimal128(38, 9)),
    "STRING": ("STRING", pa.string()),
    "BYTES": ("BYTES", pa.binary()),
    "DATE": ("DATE", pa.date32()),
    "TIME": ("TIME", pa.time64("us")),
    "DATETIME": ("DATETIME", pa.timestamp("us")),
    "TIMESTAMP": ("TIMESTAMP", pa.timestamp("us", "UTC")),
}


def types_of(field):
    """In GoogleSQL, and in Arrow."""
    if field.get("mode") == "REPEATED":
        name, arrow = types_of(field | {"mode": "NULLABLE"})
        return f"ARRAY<{name}>", pa.list_(arrow)
    if field["type"] != "RECORD":
        return SCALARS[field["type"]]
    members = {member["name"]: types_of(member) for member in field["fields"]}
    names = ", ".join(f"`{name}` {types[0]}" for name, types in members.items())
    return f"STRUCT<{names}>", pa.struct({name: types[1] for name, types in members.items()})


def literal(value, field):
    name = types_of(field)[0]
    if field.get("mode") == "REPEATED":
        assert None not in (value or []), "an array cannot hold a null"
        return f"{name}[{', '.join(literal(item, field | {'mode': 'NULLABLE'}) for item in value or [])}]"
    if value is None:
        return f"CAST(NULL AS {name})"
    if field["type"] == "RECORD":
        return f"{name}({', '.join(literal(value[f['name']], f) for f in field['fields'])})"
    if field["type"] == "BYTES":
        return f"FROM_HEX('{value.hex()}')"
    return f"CAST({json.dumps(str(value), ensure_ascii=False)} AS {name})"


def load(warehouse, settings, data):
    """Gives the error, if there is one."""
    name = "{projectId}.{datasetId}.{tableId}".format(**settings["destinationTable"])
    row = {"type": "RECORD"} | settings["schema"]
    file = pq.read_table(pa.BufferReader(bytes(data)))
    assert settings["sourceFormat"] == "PARQUET"
    assert settings["parquetOptions"]["enableListInference"]
    assert pa.struct(file.schema) == types_of(row)[1], file.schema
    rows = f"SELECT * FROM UNNEST({literal(file.to_pylist(), row | {'mode': 'REPEATED'})})"
    disposition = settings["writeDisposition"]
    assert disposition in ("WRITE_EMPTY", "WRITE_APPEND", "WRITE_TRUNCATE", "WRITE_TRUNCATE_DATA")
    if name not in warehouse.tables:
        if settings["createDisposition"] == "CREATE_NEVER":
            return f"Not found: Table {name}"
        return warehouse.run(f"CREATE TABLE `{name}` AS {rows}")[1]
    table = warehouse.describe(name)
    if disposition == "WRITE_EMPTY" and table["numRows"] != "0":
        return f"Already Exists: Table {name}"
    if disposition == "WRITE_TRUNCATE":
        _, error = warehouse.run(f"CREATE OR REPLACE TABLE `{name}` AS {rows}")
        warehouse.tables[name]["creationTime"] = table["creationTime"]
        return error
    if types_of({"type": "RECORD"} | table["schema"])[0] != types_of(row)[0]:
        return f"Provided Schema does not match Table {name}"
    clear = "" if disposition == "WRITE_APPEND" else f"DELETE FROM `{name}` WHERE TRUE; "
    return warehouse.run(f"{clear}INSERT INTO `{name}` {rows}")[1]
