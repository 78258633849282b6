"""Delta tables and Parquet files as Spark and Databricks write them, made from Delta's PROTOCOL.md."""

import ctypes
import datetime as dt
import json
import struct
import sys
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

from support import lakes

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
SPARK = "org.apache.spark."


def z85(data):
    data += bytes(-len(data) % 4)
    return "".join(
        Z85[word // 85**n % 85] for [word] in struct.iter_unpack(">I", data) for n in range(4, -1, -1)
    )


def bitmap(rows):
    """As CRoaring writes it, with a list, runs or bits for each 65,536 rows."""
    roaring = ctypes.CDLL(f"{sys.prefix}/lib/libroaring.so")
    roaring.roaring64_bitmap_of_ptr.restype = ctypes.c_void_p
    values = (ctypes.c_uint64 * len(rows))(*rows)
    made = ctypes.c_void_p(roaring.roaring64_bitmap_of_ptr(ctypes.c_size_t(len(rows)), values))
    roaring.roaring64_bitmap_run_optimize(made)
    data = ctypes.create_string_buffer(roaring.roaring64_bitmap_portable_size_in_bytes(made))
    roaring.roaring64_bitmap_portable_serialize(made, data)
    roaring.roaring64_bitmap_free(made)
    return struct.pack("<I", 1681511377) + data.raw


def field(name, kind, number=None, **metadata):
    """With a `number`, it is mapped to that ID and to the name col-NUMBER."""
    if number:
        metadata |= {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def struct_of(*fields):
    return {"type": "struct", "fields": list(fields)}


def array_of(kind):
    return {"type": "array", "elementType": kind, "containsNull": True}


def map_of(key, value):
    return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}


def write_parquet(path, data, footer=None, **options):
    """`footer` has Spark's keys, without their prefix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = pa.table(data)
    with pq.ParquetWriter(path, data.schema, store_schema=False, **options) as writer:
        writer.write_table(data, row_group_size=30000)
        writer.add_key_value_metadata({SPARK + key: value for key, value in (footer or {}).items()})


class Table:
    def __init__(self, project, name, fields, features=(), partition_by=(), **properties):
        """`properties` lack the prefix "delta."."""
        self.project, self.name, self.folder, self.version = project, name, project.path(name), -1
        self.protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
        self.protocol |= {"readerFeatures": list(features), "writerFeatures": list(features)}
        self.metadata = {"id": str(uuid.uuid4()), "format": {"provider": "parquet", "options": {}}}
        self.metadata["configuration"] = {f"delta.{key}": value for key, value in properties.items()}
        self.commit({"protocol": self.protocol}, self.reshaped(fields, partition_by))

    def commit(self, *actions):
        self.version += 1
        lakes.commit(self.project, self.version, *actions, table=self.name)

    def reshaped(self, fields, partition_by=()):
        self.metadata |= {
            "schemaString": json.dumps(struct_of(*fields)),
            "partitionColumns": list(partition_by),
        }
        return {"metaData": self.metadata}

    def append(self, data, partition=None, stats=None, **options):
        """Commits one file, and gives the body of its add."""
        path = self.folder / f"{uuid.uuid4()}.parquet"
        write_parquet(path, data, **options)
        add = {"path": path.name, "partitionValues": partition or {}, "size": path.stat().st_size}
        add |= {"modificationTime": 1, "dataChange": True}
        add["stats"] = json.dumps({"numRecords": len(pa.table(data))} | (stats or {}))
        self.commit({"add": add})
        return add

    def delete(self, add, rows, inline=False, data=None):
        """Commits a deletion vector of `rows` in place of the file's last, and gives the new add."""
        data = data or bitmap(rows)
        vector = {
            "storageType": "i",
            "pathOrInlineDv": z85(data),
            "sizeInBytes": len(data),
            "cardinality": len(rows),
        }
        if not inline:
            name = uuid.uuid4()
            vector |= {"storageType": "u", "pathOrInlineDv": "ab" + z85(name.bytes), "offset": 1}
            (self.folder / "ab").mkdir(exist_ok=True)
            framed = struct.pack(">BI", 1, len(data)) + data + struct.pack(">I", zlib.crc32(data))
            (self.folder / f"ab/deletion_vector_{name}.bin").write_bytes(framed)
        new = add | {"deletionVector": vector}
        self.commit({"add": new}, {"remove": {key: add[key] for key in add if key != "stats"}})
        return new


def julian_day(year, month, day):
    """Days from 1970 to a date of the Julian calendar."""
    months = [31, 28 + (year % 4 == 0), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
    since_year_1 = (year - 1) * 365 + (year - 1) // 4 + sum(months[: month - 1]) + day - 1
    return since_year_1 - 2 - (dt.date(1970, 1, 1) - dt.date(1, 1, 1)).days


def spark_day(date):
    """As Spark's older calendar stores it."""
    is_julian = date < dt.date(1582, 10, 15)
    return julian_day(date.year, date.month, date.day) if is_julian else (date - dt.date(1970, 1, 1)).days


OLD_DATES = [
    dt.date(*parts)
    for parts in [
        (1, 1, 1), (100, 2, 28), (100, 3, 1), (400, 2, 29), (1000, 3, 1), (1500, 1, 1), (1582, 10, 4),
        (1582, 10, 15), (1850, 6, 1), (2024, 2, 29),
    ]
]  # fmt: skip


def old_moments(offset_hours=0):
    """OLD_DATES, and their noons on the writer's standard clock, as Spark's older calendar stores them."""
    days = [*map(spark_day, OLD_DATES), None]
    micros = [None if day is None else (day * 24 + 12 - offset_hours) * 3600 * 10**6 for day in days]
    return {
        "id": range(len(days)),
        "day": pa.array(days, pa.date32()),
        "at": pa.array(micros, pa.timestamp("us", "UTC")),
        "days": pa.array([[day] for day in days], pa.list_(pa.date32())),
    }


OLD_FIELDS = [
    field("id", "long"),
    field("day", "date"),
    field("at", "timestamp"),
    field("days", array_of("date")),
]


def mapped_table(project, name, mode):
    """Has renamed, swapped and nested columns, a partition and a deleted row. Gives it and its rows."""

    def numbered(number, kind):
        return pa.field(f"col-{number}", kind, metadata={"PARQUET:field_id": str(number)})

    def fields(a, b, part):
        return [
            field(a, "long", 1),
            field(b, "long", 2),
            field(part, "string", 3),
            field(
                "pair",
                struct_of(
                    field("x", "long", 5), field("items", array_of(struct_of(field("y", "string", 7))), 6)
                ),
                4,
            ),
            field("lookup", map_of("string", struct_of(field("z", "long", 9))), 8),
        ]

    pair = pa.struct([numbered(5, pa.int64()), numbered(6, pa.list_(pa.struct([numbered(7, pa.string())])))])
    lookup = pa.map_(pa.string(), pa.struct([numbered(9, pa.int64())]))
    schema = pa.schema(
        [numbered(1, pa.int64()), numbered(2, pa.int64()), numbered(4, pair), numbered(8, lookup)]
    )
    features = ["columnMapping", "deletionVectors"]
    table = Table(project, name, fields("b", "a", "old"), features, ["old"], **{"columnMapping.mode": mode})
    for n in (1, 2):
        columns = [
            [n, n, n],
            [10 * n] * 3,
            [(n, [("y",), None]), None, None],
            [[("k", (n,)), ("l", None)], None, []],
        ]
        bounds = {"col-1": n, "col-2": 10 * n}
        add = table.append(
            pa.table(columns, schema=schema), {"col-3": f"p{n}"}, {"minValues": bounds, "maxValues": bounds}
        )
        table.delete(add, [2])
    table.commit(table.reshaped(fields("a", "b", "part"), ["part"]))
    return table, [
        (n, 10 * n, f"p{n}", *nested)
        for n in (1, 2)
        for nested in [({"x": n, "items": [{"y": "y"}, None]}, [("k", {"z": n}), ("l", None)]), (None, None)]
    ]
