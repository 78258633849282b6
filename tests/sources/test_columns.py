"""normalizeNames, `select` and `_source_file`."""

import pytest


def source(project, **settings):
    project.write("sources/t.yaml", {"from": "data"} | settings)


def columns(project):
    return [field.name for field in project.delta("bronze.t").schema().fields]


def test_names_are_normalized(project):
    names = {
        "Trip Distance ": "trip_distance",
        "VendorID": "vendorid",
        "GRÖSSE (m²)": "grösse_m²",
        "价格": "价格",
        "Cafe\u0301 – Preis": "café_preis",
        "_id": "_id",
        "a.b": "a_b",
        "%": "column_8",
        "2020": "2020",
        "_source_file": "_source_file_2",
        'x"; --': "x",
    }
    source(project)
    project.write("data/a.parquet", {name: [1] for name in names})
    project.run()
    assert columns(project) == [*names.values(), "_source_file"]


def test_names_that_collide_stay_apart_in_every_file(project):
    source(project)
    project.write("data/1.parquet", {"Price €": [1]})
    project.run()
    project.write("data/2.parquet", {"Price $": [20], "Price €": [2]})
    project.write("data/3.parquet", {"Price $": [30]})
    project.run()
    assert project.rows("bronze.t", "price", "price_2") == [(1, None), (2, 20), (None, 30)]


def test_select_sees_one_file_at_a_time_and_the_table_keeps_its_name(project):
    source(project, select="SELECT sum(unit_price) AS total FROM input -- per file")
    project.write("data/a.parquet", {"Unit Price": [1, 2]})
    project.write("data/it's.parquet", {"unit price": [4]})
    project.run()
    assert project.rows("bronze.t") == [(3, "data/a.parquet"), (4, "data/it's.parquet")]


@pytest.mark.parametrize(
    "select, cause",
    [
        ("SELECT * REPLACE ('x' AS _source_file) FROM input", "tarn's own"),
        ("SELECT *, id + 1 AS id FROM input", '"id"'),
        ("SELECT nope FROM input", "data/a.parquet"),
    ],
)
def test_a_select_that_cannot_work_says_why(project, select, cause):
    source(project, select=select)
    project.write("data/a.parquet", {"id": [1]})
    assert cause in project.tarn("run", status=1).stderr


def test_an_empty_file_adds_nothing(project):
    source(project, select="SELECT id + 1 AS id FROM input")
    project.write("data/a.csv", "")
    project.write("data/b.csv", "id\n1\n")
    project.run()
    assert project.rows("bronze.t") == [(2, "data/b.csv")]


def test_the_run_says_what_it_passed_over(project):
    source(project)
    project.write("data/a.csv", "Sales report\nid,item,n\n1,tea,2\n,,\n2,rice,3\n")
    errors = project.tarn("run").stderr
    assert "1 line above the header" in errors and "1 row with no values" in errors


def test_a_source_can_keep_rows_of_nulls(project):
    project.write("data/t.csv", "a,b\n1,x\n,\n")
    project.write("sources/t.yaml", {"from": "data/t.csv", "emptyRows": "keep"})
    assert "no values" not in project.tarn("run").stderr
    assert project.delta("bronze.t").to_pyarrow_table()["a"].to_pylist() == [1, None]
