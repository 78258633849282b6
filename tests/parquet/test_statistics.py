"""Readers skip by statistics, so each is checked against the values that it must cover."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support.readers import added_files, row_groups


def file_of(project, sql):
    project.model("t", sql)
    project.run()
    (file,) = added_files(project, "silver.t")
    return file


def chunk_bounds(file):
    (group,) = row_groups(file["path"])
    chunks = [group.column(i) for i in range(group.num_columns)]
    return {
        c.path_in_schema: c.statistics.has_min_max and (c.statistics.min, c.statistics.max) for c in chunks
    }


def test_each_type_has_the_form_that_delta_asks_for(project):
    file = file_of(
        project,
        """SELECT i AS "a.b", (i * 0.1)::FLOAT AS f, (i * 1234567890123456.78)::DECIMAL(18, 2) AS d,
                  DATE '2024-02-28' + i AS day, TIMESTAMP '2024-01-02 03:04:05.000001' AS wall,
                  TIMESTAMPTZ '2024-01-02 03:04:05.5+01' AS instant, i > 0 AS flag, NULL::INT AS nothing,
                  [i] AS list, CASE WHEN i > 0 THEN {text: 'é"' || i, list: [i]} END AS s
           FROM (VALUES (-1), (1), (2)) t(i)""",
    )
    times = {"wall": "2024-01-02T03:04:05.000001", "instant": "2024-01-02T02:04:05.5Z"}
    tenth = pa.scalar(0.1, pa.float32()).as_py()
    assert file["stats"] == {
        "numRecords": 3,
        "minValues": {
            "a.b": -1,
            "f": -tenth,
            "d": "-1234567890123456.78",
            "day": "2024-02-27",
            "s": {"text": 'é"1'},
        }
        | times,
        "maxValues": {
            "a.b": 2,
            "f": 2 * tenth,
            "d": "2469135780246913.56",
            "day": "2024-03-01",
            "s": {"text": 'é"2'},
        }
        | times,
        "nullCount": dict.fromkeys(["a.b", "f", "d", "day", "wall", "instant", "flag"], 0)
        | {"nothing": 3, "s": {"text": 1}},
    }


@pytest.mark.parametrize(
    "value", ["'NaN'::DOUBLE", "-'NaN'::FLOAT", "'inf'::DOUBLE", "repeat(chr(127), 300)"]
)
def test_one_column_without_bounds_leaves_the_file_with_none(project, value):
    file = file_of(project, f"SELECT 1 AS id, {value} AS x")
    assert file["stats"] == {"numRecords": 1, "nullCount": {"id": 0, "x": 0}}
    assert chunk_bounds(file)["id"] == (1, 1)
    assert bool(chunk_bounds(file)["x"]) == ("inf" in value)


def test_a_bound_at_zero_covers_both_zeros(project):
    file = file_of(project, "SELECT 0.0::DOUBLE AS plus, '-0.0'::FLOAT AS minus")
    for name in ("plus", "minus"):
        assert repr(chunk_bounds(file)[name]) == "(-0.0, 0.0)"
        assert repr((file["stats"]["minValues"][name], file["stats"]["maxValues"][name])) == "(-0.0, 0.0)"


def test_long_texts_are_cut_between_characters(project):
    texts = ["é" * 200, "x" + "€" * 100, "x" * 255 + "\x7f" * 5, "y" + "\U0010ffff" * 80, "a\0b", "x" * 256]
    project.write("in.parquet", {f"c{i}": [text] for i, text in enumerate(texts)})
    file = file_of(project, "FROM 'in.parquet'")
    for i, text in enumerate(texts):
        in_log = file["stats"]["minValues"][f"c{i}"], file["stats"]["maxValues"][f"c{i}"]
        for least, most in (in_log, chunk_bounds(file)[f"c{i}"]):
            assert least <= text <= most
            assert max(len(least.encode()), len(most.encode())) <= 256


@pytest.mark.parametrize(
    ("value", "test"),
    [
        ("'ab'::BLOB", pc.field("x") == b"ab"),
        ("'ab'::BLOB", pc.field("x") > b"a"),
        ("true", pc.field("x") == True),  # noqa: E712
        ("[1]", pc.field("x").is_valid()),
        ("NULL::INT[]", pc.field("x").is_null()),
        ("{a: 1, b: [2]}", pc.field("x", "a") == 1),
        ("{a: 1, b: 'b'::BLOB}", pc.field("x", "b") == b"b"),
        ("{a: NULL::INT}", pc.field("x").is_valid()),
        ("{a: NULL::INT}", pc.field("x", "a").is_null()),
    ],
)
def test_columns_without_bounds_can_still_be_filtered(project, value, test):
    file_of(project, f"SELECT 1 AS id, {value} AS x")
    assert project.delta("silver.t").to_pyarrow_dataset().to_table(filter=test).num_rows == 1


def test_duckdb_skips_row_groups(project):
    """The row groups that a filter rules out are overwritten, so reading them would fail."""
    path = file_of(
        project, "SELECT i, 'k' || lpad(i::TEXT, 6, '0') AS key FROM range(600000) t(i) ORDER BY i"
    )["path"]
    first, *_, last = row_groups(path)
    start, end = (group.column(0).data_page_offset for group in (first, last))
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * (end - start))
    for test in ("i >= 599990", "key >= 'k599990'"):
        assert project.query(f"SELECT count(key) FROM '{path}' WHERE {test}") == [(10,)]
