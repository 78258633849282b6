import contextlib
import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from support.reading import read, refusal

RECORDS = [{"id": 1, "o": {"s": 'é"}\n', "l": [[1], []]}}, {"id": 2, "o": None}]


def lines(records):
    return {"in.jsonl": "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)}


@pytest.mark.parametrize(
    "text",
    [
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
        "\ufeff" + json.dumps(RECORDS, ensure_ascii=False),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "".join(map(json.dumps, RECORDS)),
    ],
)
def test_forms(folder, text):
    assert read(folder, {"no_extension": text}).to_pylist() == RECORDS


@pytest.mark.parametrize(
    ("values", "type_", "expected"),
    [
        (["1", "2.5"], pa.float64(), [1, 2.5]),
        (["12345678901234567890123"], pa.decimal128(38), [12345678901234567890123]),
        (["1234567890123456.78", "1"], pa.decimal128(38, 2), [Decimal("1234567890123456.78"), 1]),
        (["1.50", '"12b"', "true"], pa.string(), ["1.50", "12b", "true"]),
        (['"12"', '"NA"', '""'], pa.string(), ["12", "NA", ""]),
        (['"20-11-05"', '"03/04/2024"'], pa.string(), ["20-11-05", "03/04/2024"]),
        (['"00112233445566778899AABBCCDDEEFF"'], pa.string(), ["00112233445566778899AABBCCDDEEFF"]),
        (['"2024-01-02T03:00:00-02:00"'], pa.timestamp("us", "UTC"), [datetime(2024, 1, 2, 5, tzinfo=UTC)]),
        (["null"], pa.string(), [None]),
        (["[]", "null"], pa.list_(pa.string()), [[], None]),
    ],
)
def test_kinds(folder, values, type_, expected):
    found = read(folder, lines(f'{{"v": {value}}}' for value in values))["v"]
    assert (found.type, found.to_pylist()) == (type_, expected)


@pytest.mark.parametrize(
    "values",
    [[{}, {}], [{"a": 1}, [{"a": 2}], None], [[1], "x", 2.5], [{f"user{i}": i} for i in range(600)]],
    ids=["empty", "object or list", "list or scalar", "lookup table"],
)
def test_values_of_no_one_shape_stay_json(folder, values):
    found = read(folder, lines({"v": value} for value in values))["v"].to_pylist()
    assert [text and json.loads(text) for text in found] == values


def test_key_case(folder):
    assert read(folder, lines([{"userId": 1}, {"userID": 2.5}])).to_pydict() == {"userId": [1, 2.5]}
    assert read(folder, lines([{"E": 0}, {"e": "x", "E": 1}])).to_pydict() == {
        "E": [0, 1],
        "e_2": [None, "x"],
    }


def test_wide_records_stay_columns(folder):
    record = {f"k{i}": i for i in range(900)}
    assert read(folder, lines([record])).to_pylist() == [record]


def test_late_keys_and_late_files(folder):
    early = [{"id": i, "o": {"a": [], "padding": "x" * 40}} for i in range(40_000)]
    files = lines([*early, {"o": {"a": [{"deep": 1}], "b": 2}}]) | {
        f"z{i}.jsonl": '{"id": 1}' for i in range(8)
    }
    rows = read(folder, files | {"zz.jsonl": '{"late": true}'}).to_pylist()
    assert rows[0] == {"id": 0, "o": {"a": [], "padding": "x" * 40, "b": None}, "late": None}
    assert rows[40_000]["o"] == {"a": [{"deep": 1}], "padding": None, "b": 2}
    assert (len(rows), rows[-1]["late"]) == (40_010, True)


@pytest.mark.parametrize("as_array", [False, True])
def test_random_nesting(folder, as_array):
    rng = random.Random(8)

    def maybe(make):
        return None if rng.random() < 0.2 else make()

    def many(make):
        return maybe(lambda: [maybe(make) for _ in range(rng.randint(0, 4))])

    def item():
        return {"s": maybe(lambda: "".join(rng.choices('a"\\\n]}😀', k=20))), "n": many(rng.random)}

    records = [
        {"items": many(item), "one": maybe(item), "ok": maybe(lambda: rng.random() < 0.5)}
        for _ in range(9000)
    ]
    assert (
        read(folder, {"in.json": json.dumps(records)} if as_array else lines(records)).to_pylist() == records
    )


BAD = {
    '{"id": 2, "na': "truncated",
    '{"id": 02}': "malformed",
    '{"id": tru}': "malformed",
    '{"id": 2,}': "malformed",
    '{"id": 2}}': "malformed",
    '{"id": 2, "o": "a": 1, "b": 2}}': "malformed",
    '{"id": 2} {"id": 3}': "follows the record",
    '{"s": "\\ud800"}': "invalid escape",
    '{"l": [9], "id": 2, "id": 3}': 'key "id" appears twice',
    "17": "not a JSON object",
    '{"a":' * 65 + "1" + "}" * 65: "more than 64 deep",
}


@pytest.mark.parametrize("record", BAD, ids=range(len(BAD)))
def test_a_bad_record_blocks_or_is_put_aside(folder, record):
    good = [{"id": 1, "l": [1, 2]}, {"id": 4, "l": [3]}]
    files = lines([good[0], record, good[1]])
    message = refusal(folder, files)
    assert "in.jsonl:2" in message and BAD[record] in message
    assert read(folder, files, "--bad-rows", "quarantine").to_pylist() == good
    assert json.loads((folder.folder / "out_quarantine.jsonl").read_text())["text"] == record


def test_an_array_that_is_cut_off(folder):
    assert "truncated" in refusal(folder, {"in.json": '[{"id": 1},\n{"id": 2}'}, "--bad-rows", "quarantine")


@pytest.mark.parametrize(
    "start", ['{"features": [{"id": 1},\n{"id": 2},\n', '{"features": [{"id": 1}, {"id": 2},\n']
)
def test_one_object_with_an_item_a_line(folder, start):
    """As GeoJSON feeds are written."""
    table = read(folder, {"in.json": start + '{"id": 3}\n]}\n'})
    assert table.to_pylist() == [{"features": [{"id": 1}, {"id": 2}, {"id": 3}]}]


def test_a_bare_nan_is_a_missing_value_except_among_numbers(folder):
    folder.write(
        "in.jsonl",
        '{"s": "a", "b": true, "d": "2024-01-02", "l": [1], "n": 1, "any": {"x": NaN, "y": Infinity}}\n'
        '{"s": NaN, "b": NaN, "d": NaN, "l": NaN, "n": NaN, "any": -Infinity}\n',
    )
    lines = folder.tarn("convert", "in.jsonl", "-o", "-", "--to", "json").stdout.splitlines()
    assert [json.loads(line, parse_constant=pytest.fail) for line in lines] == [
        {"s": "a", "b": True, "d": "2024-01-02", "l": [1], "n": 1, "any": {"x": None, "y": "Infinity"}},
        {"s": None, "b": None, "d": None, "l": None, "n": "NaN", "any": "-Infinity"},
    ]


def test_damaged_records_are_refused_exactly_when_python_refuses_them(folder):
    rng = random.Random(5)
    scalars = ["0", "-12.50e+3", "123456789.012345678", "true", "null", '""', '"a\\"\\u00e9\\\\"', '"é ,]"']

    def value(depth):
        kind, count = rng.randrange(3 if depth else 1), rng.randrange(3)
        if kind == 1:
            return f"[{', '.join(value(depth - 1) for _ in range(count))}]"
        if kind == 2:
            return "{" + ",".join(f'"k\\t{"abc"[n] * 3}" :{value(depth - 1)} ' for n in range(count)) + "}"
        return rng.choice(scalars)

    texts, good = [], []
    for number in range(6_000):
        body = list(value(3) + "}")
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(body) + 1)
            body[at : at + rng.randrange(2)] = rng.choice(["", *'{}[],:"\\ 0-.e'])
        texts.append(f'{{"n":{number},"v":{"".join(body)}')
        with contextlib.suppress(json.JSONDecodeError):
            good.append(json.loads(texts[-1]))
    flags = ("--bad-rows", "quarantine", "--columns", "v=json")
    found = read(folder, lines(['{"n":-1}'] * 3 + texts), *flags).to_pylist()[3:]
    assert 2_000 < len(good) < 4_000
    assert [{"n": row["n"], "v": json.loads(row["v"] or "null")} for row in found] == good


def test_keys_that_differ_in_one_byte_and_numbers_of_every_length(folder):
    rng = random.Random(6)
    names = ["k" * size + last for size in (0, 6, 7, 8, 14, 15, 16, 20) for last in "ab"]

    def number(name):
        if name.endswith("a"):
            return rng.randrange(-(size := 10 ** rng.randrange(1, 19)), size)
        return rng.randrange(-(size := 10 ** rng.randrange(1, 16)), size) / 10 ** rng.randrange(12)

    records = [{name: number(name) for name in rng.sample(names, len(names))} for _ in range(1_500)]
    assert read(folder, lines(records)).to_pylist() == records
