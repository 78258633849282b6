"""Seeded random tables, and one form in which any reader's values can be compared."""

import datetime as dt
import decimal
import math
import struct

import pyarrow as pa

decimal.getcontext().prec = 60

DECIMALS = [pa.decimal128(*size) for size in [(3, 1), (9, 2), (18, 6), (19, 0), (26, 4), (28, 28), (38, 10)]]
INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
MOMENTS = [pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")]
FLAT = [pa.bool_(), *INTEGERS, pa.float32(), pa.float64(), *DECIMALS, *MOMENTS, pa.string(), pa.binary()]

# Long ones end a bound of 256 bytes in every way: within a character, and on ones that cannot be raised.
ODD_TEXTS = ["", " ", "a\0b", 'q"\\\n', "null", "é" * 200, "x" + "€" * 100, "x" * 255 + "\x7f" * 5]
ODD_TEXTS += ["x" * 256, "x" * 257, "y" + "\U0010ffff" * 80, "\ud7ff" * 90, "twelve bytes", "thirteen byte"]
FIRST, LAST = dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)


def random_type(rng, depth):
    kind = rng.choice(["list", "struct", "map", "flat"]) if depth else "flat"
    if kind == "list":
        return pa.list_(random_type(rng, depth - 1))
    if kind == "struct":
        return pa.struct([(f"f{i}", random_type(rng, depth - 1)) for i in range(rng.randint(1, 3))])
    if kind == "map":
        return pa.map_(rng.choice([pa.string(), pa.int32()]), random_type(rng, depth - 1))
    return rng.choice(FLAT)


def _whole(rng, least, most, extreme):
    if extreme:
        return rng.choice([least, most, 0, -1, rng.randint(least, most)])
    reach = 2 ** rng.choice([3, 12, 30, 54, 126])
    return rng.randint(max(least, -reach), min(most, reach))


def _flat_value(rng, kind, extreme):
    if kind == pa.bool_():
        return rng.random() < 0.5
    if pa.types.is_integer(kind):
        return _whole(rng, -(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1) - 1, extreme)
    if pa.types.is_floating(kind):
        odd = [0.0, -0.0, math.nan, math.inf, -math.inf, 1e-45, 3e38]
        value = rng.choice(odd) if extreme else rng.choice([0.0, -0.0, 0.1, rng.uniform(-1e6, 1e6)])
        return struct.unpack("f", struct.pack("f", value))[0] if kind == pa.float32() else value
    if pa.types.is_decimal(kind):
        most = 10**kind.precision - 1
        return decimal.Decimal(_whole(rng, -most, most, extreme)).scaleb(-kind.scale)
    if kind in MOMENTS:
        usual = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=rng.randint(-(10**15), 2 * 10**15))
        moment = rng.choice([FIRST, LAST, dt.datetime(1582, 10, 10)]) if extreme else usual
        return moment.date() if kind == pa.date32() else moment.replace(tzinfo=kind.tz and dt.UTC)
    if kind == pa.binary():
        return rng.choice([b"", b"\xff" * 300, b"\0"]) if extreme else rng.randbytes(rng.randint(0, 20))
    return rng.choice(ODD_TEXTS) if extreme else "".join(rng.choices("abcXYZ é漢😀", k=rng.randint(0, 20)))


def random_value(rng, kind, nulls, extremes):
    if rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(rng, field.type, nulls, extremes) for field in kind}
    if pa.types.is_map(kind):
        keys = {random_value(rng, kind.key_type, 0, 0): 0 for _ in range(rng.randint(0, 3))}
        return [(key, random_value(rng, kind.item_type, nulls, extremes)) for key in keys]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_type, nulls, extremes) for _ in range(rng.choice([0, 1, 2, 5]))]
    return _flat_value(rng, kind, rng.random() < extremes)


def random_column(rng, kind, rows):
    """Constant, in runs, of few values or of many, since each takes another encoding."""
    nulls, extremes = rng.choice([0, 0, 0.02, 0.3, 0.3, 1]), rng.choice([0, 0, 0.1])
    pool = [random_value(rng, kind, nulls, extremes) for _ in range(min(rows, rng.choice([1, 3, 40, 700])))]
    run = rng.choice([1, 1, 1, 7, 300])
    picks = rng.choices(range(len(pool)), k=rows // run + 1)
    return pa.array(pool, kind).take([picks[row // run] for row in range(rows)])


def random_table(rng, rows, flat=8, nested=3):
    """The column `id` numbers the rows."""
    kinds = rng.sample(FLAT, flat) + [random_type(rng, 3) for _ in range(nested)]
    columns = {f"c{i}": random_column(rng, kind, rows) for i, kind in enumerate(kinds)}
    return pa.table({"id": pa.array(range(rows), pa.int64())} | columns)


def _comparable(value):
    if isinstance(value, dict):
        return [_comparable(item) for item in value.values()]  # Polars has a map's entries as structs
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    return repr(value) if isinstance(value, float) else value


def assert_same_rows(actual, expected, reader):
    """Every column of `expected`, in any order of rows. NaN equals NaN, and -0.0 is not 0.0."""
    assert actual.num_rows == expected.num_rows, reader
    ids = actual["id"].to_pylist()
    order = pa.array(sorted(range(len(ids)), key=ids.__getitem__), pa.int64())
    for name in expected.column_names:
        got, want = actual[name], expected[name]
        if got.type in FLAT and got.type == want.type and not pa.types.is_floating(got.type):
            if got.take(order).equals(want):
                continue
        values = _comparable(got.to_pylist())
        wrong = [
            (i, values[at], w)
            for i, (at, w) in enumerate(zip(order.to_pylist(), _comparable(want.to_pylist()), strict=True))
            if values[at] != w
        ]
        assert not wrong, f"{reader} reads {name} {want.type} as (row, got, expected) {wrong[:3]}"
