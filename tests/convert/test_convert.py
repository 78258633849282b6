import gzip
import json
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.reading import refusal

NESTED = '{"id":1,"o":{"s":"","t":{"u":"a,\\"b"}},"l":[1,2]}\n{"id":2,"o":null,"l":null}\n'


def test_narrowing_loses_nothing_and_is_reported(folder):
    folder.write(
        "in.csv", "tiny,mid,big,half,tenth,kept\n1,40000,5000000000,0.5,0.1,1\n-128,1,1,2.25,0.5,2\n"
    )
    done = folder.tarn("convert", "in.csv", "-o", "out.parquet", "--json", "--columns", "kept=bigint")
    report = json.loads(done.stdout)
    assert [c["after"] for c in report["columns"]] == [
        "TINYINT",
        "INTEGER",
        "BIGINT",
        "FLOAT",
        "DOUBLE",
        "BIGINT",
    ]
    assert [c["before"] for c in report["columns"]] == ["BIGINT"] * 3 + ["DOUBLE"] * 2 + ["BIGINT"]
    assert (report["rows"], report["bytes_after"]) == (2, (folder.folder / "out.parquet").stat().st_size)
    table = pq.read_table(folder.folder / "out.parquet")
    assert table.schema.types == [pa.int8(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.int64()]
    assert list(table.to_pylist()[1].values()) == [-128, 1, 1, 2.25, 0.5, 2]


def test_a_late_value_undoes_narrowing(folder):
    folder.write("in.csv", "id,v\n" + "1,0.5\n" * 200_000 + "70000,0.1\n")
    folder.tarn("convert", "in.csv", "-o", "out.parquet")
    assert pq.read_table(folder.folder / "out.parquet").slice(200_000).to_pylist() == [
        {"id": 70000, "v": 0.1}
    ]


def test_csv_flattens_and_keeps_null_apart_from_empty(folder):
    out = folder.tarn("convert", "-", "-o", "-", input=NESTED).stdout
    assert out == 'id,o.s,o.t.u,l\n1,"","a,""b","[1,2]"\n2,,,\n'


def test_formulas_are_kept_unless_for_a_spreadsheet(folder):
    text = "s,n\n=1+1,-5\n"
    assert folder.tarn("convert", "-", "-o", "-", input=text).stdout == text
    assert folder.tarn("convert", "-", "-o", "-", "--spreadsheet", input=text).stdout == 's,n\n"\'=1+1",-5\n'


@pytest.mark.parametrize("middle", ["m.parquet", "m.jsonl.zst", "m.ndjson"])
def test_json_round_trip(folder, middle):
    folder.write("in.jsonl", NESTED)
    folder.tarn("convert", "in.jsonl", "-o", middle)
    assert folder.tarn("convert", middle, "-o", "-", "--to", "json").stdout == NESTED


def test_order_is_kept_across_files_and_formats(folder):
    folder.write("in/1.csv", "n\n" + "".join(f"{i}\n" for i in range(300_000)))
    folder.write("in/2.parquet", {"n": list(range(300_000, 500_000))})
    folder.write("in/3.jsonl", '{"n": 500000}\n')
    folder.tarn("convert", "in", "-o", "out.tsv.gz")
    assert gzip.decompress((folder.folder / "out.tsv.gz").read_bytes()).split()[1:] == [
        b"%d" % i for i in range(500_001)
    ]
    folder.tarn("convert", "in", "-o", "out.parquet")
    assert pq.read_table(folder.folder / "out.parquet")["n"].to_pylist() == list(range(500_001))


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
def test_a_failure_leaves_the_old_output(folder, output):
    folder.write("in.csv", "a,b\n" + "1,2\n" * 800_000 + "3\n")
    folder.write(output, b"old")
    assert "in.csv:800002" in folder.tarn("convert", "in.csv", "-o", output, status=1).stderr
    folder.write("in.csv", "a,b\n1,2\n")
    folder.tarn("convert", "in.csv", "-o", output, status=1, fault="fail:store.write:1")
    assert sorted(os.listdir(folder.folder)) == ["in.csv", output]
    assert (folder.folder / output).read_bytes() == b"old"


def test_an_input_is_never_overwritten(folder):
    folder.write("data/in.csv", "a\n01\n")
    (folder.folder / "link").symlink_to("data")
    for args in (["data/in.csv", "-o", "./data/in.csv"], ["data", "-o", "link/in.csv"]):
        assert "also an input" in folder.tarn("convert", *args, status=2).stderr


def test_usage(folder):
    folder.write("in.csv", "a\n1\n")
    assert "-o FILE" in folder.tarn("convert", "in.csv", status=2).stderr
    assert ".parquet" in folder.tarn("convert", "in.csv", "-o", "out.docx", status=2).stderr
    assert "absent.csv" in refusal(folder, {}, "absent.csv", status=2)


def test_what_is_passed_over_is_reported(folder):
    done = folder.tarn("convert", "-", "-o", "-", input="Stock\n\na,b\n1,2\n,\n\n3,4\n")
    assert done.stdout == "a,b\n1,2\n3,4\n"
    assert "2 lines above the header" in done.stderr and "1 row with no values" in done.stderr


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "flags"),
    [("a,b\n1,x\n,\n2,y\n,\n", ()), ("a\n\n1\n\n2\n", ()), (",\n1,2\n,\n3,4\n", ("--header", "false"))],
)
def test_rows_of_nulls_are_kept_or_counted(folder, text, flags, end):
    folder.write("in.csv", text.replace("\n", end).encode())
    command = ("convert", "in.csv", "-o", "-", *flags)
    assert "2 rows with no values" in folder.tarn(*command).stderr
    kept = folder.tarn(*command, "--empty-rows", "keep")
    assert kept.stdout.removeprefix("column1,column2\n") == text and not kept.stderr


def test_rows_equal_to_the_header_are_kept_or_counted(folder):
    text = "word,kind\ncat,noun\nword,kind\nrun,verb\nword,kind\n"
    folder.write("in.csv", text)
    done = folder.tarn("convert", "in.csv", "-o", "out.parquet", "--json")
    assert "2 rows equal to the header; --repeated-headers keep" in done.stderr
    assert (json.loads(done.stdout)["rows"], json.loads(done.stdout)["rows_skipped"]) == (2, 2)
    kept = folder.tarn("convert", "in.csv", "-o", "-", "--repeated-headers", "keep")
    assert kept.stdout == text and not kept.stderr

    folder.write("in.yml", {"name": "in", "sep": ","})
    assert "2 rows equal to the header" in folder.tarn("convert", "in.yml").stderr
    folder.write("tarn.yaml", "")
    folder.write("sources/t.yaml", {"from": "in.csv"})
    assert "2 rows equal to the header; repeatedHeaders: keep" in folder.tarn("run").stderr
    folder.write("sources/t.yaml", {"from": "in.csv", "repeatedHeaders": "keep"})
    folder.run()
    assert len(folder.rows("bronze.t")) == 4


def test_text_that_meets_another_kind_in_parquet_stays_as_written(folder):
    folder.write("raw/a.csv", "code,ver,day,n,late\nNA,1.10,30/03/2024,1.50,1.0\n12,1.1,1/4/2024,2,2.0\n")
    other = {"code": "DE", "ver": "x", "day": 5, "n": None, "late": None}
    schema = pa.schema({name: pa.int8() if name == "day" else pa.string() for name in other})
    folder.write("raw/b.parquet", pa.Table.from_pylist([other] * 5000 + [other | {"late": "z"}], schema))
    assert folder.tarn("convert", "raw", "-o", "-").stdout.splitlines()[1:4] == [
        "NA,1.10,30/03/2024,1.5,1.0",
        "12,1.1,1/4/2024,2.0,2.0",
        "DE,x,5,,",
    ]


def test_nested_json_that_meets_text_in_parquet_stays_as_written(folder):
    folder.write("raw/a.jsonl", '{"o":{"v":1.10,"n":1.50},"l":[1.10],"whole":{"v":1.10},"one":1.10}\n')
    folder.write("raw/b.parquet", {"o": [{"V": "x", "n": 2}], "l": [["x"]], "whole": ["x"], "one": [[1]]})
    first = folder.tarn("convert", "raw", "-o", "-", "--to", "json").stdout.splitlines()[0]
    assert json.loads(first) == {
        "o": {"v": "1.10", "n": 1.5},
        "l": ["1.10"],
        "whole": '{"v":1.10}',
        "one": "1.10",
    }


@pytest.mark.parametrize(
    "own, named, shown",
    [
        ('"2024-01-01"', "2024-01-02", ["2024-01-01", "2024-01-02"]),
        ("1.10", "x", ["1.10", "x"]),
        ('"x"', "1.10", ["x", "1.10"]),
    ],
)
def test_a_json_file_gets_its_folders_value_although_another_has_the_key(folder, own, named, shown):
    folder.write("ev/dt=0/e.json", f'{{"id":1,"DT":{own}}}\n{{"id":2}}\n')
    folder.write(f"ev/dt={named}/e.json", '{"id":3}')
    lines = folder.tarn("convert", "ev", "-o", "-").stdout.splitlines()
    assert lines[1:] == [f"1,{shown[0]}", "2,", f"3,{shown[1]}"]


@pytest.mark.parametrize("command", [("convert", "in.csv"), ("query", "FROM 'in.csv'")])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.posix("needs modes, symbolic links and a named pipe")
def test_an_output_keeps_its_mode_and_links_and_replaces_no_pipe(folder, command, kind):
    folder.write("in.csv", "n\n7\n")
    real, link, pipe = (folder.folder / f"{name}.{kind}" for name in ("kept/real", "link", "pipe"))
    real.parent.mkdir()
    link.symlink_to(f"kept/real.{kind}")
    folder.tarn(*command, "-o", link.name)
    for mode, path in (0o600, real), (0o440, link):
        real.write_text("old")
        real.chmod(mode)
        folder.tarn(*command, "-o", path)
        assert link.is_symlink() and real.stat().st_mode & 0o777 == mode
        assert folder.query(f"FROM '{real}'") == [(7,)]
    os.mkfifo(pipe)
    assert "not a file" in folder.tarn(*command, "-o", pipe.name, status=2).stderr
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl.gz"])
def test_text_is_written_in_order_with_the_shortest_digits(folder, name):
    """Enough rows for several threads, of values that repeat and values that do not."""
    rng = random.Random(17)
    values = [
        rng.randrange(-(10 ** rng.randrange(1, 16)), 99) / 10 ** rng.randrange(5) for _ in range(200_000)
    ]
    folder.write("a.parquet", {"n": range(len(values)), "x": values})
    folder.tarn("convert", "a.parquet", "-o", name, "--threads", 4)
    content = (folder.folder / name).read_bytes()
    if name == "a.csv":
        assert content.decode().split() == ["n,x", *(f"{n},{x!r}" for n, x in enumerate(values))]
    else:
        assert gzip.decompress(content).decode().split() == [
            f'{{"n":{n},"x":{x!r}}}' for n, x in enumerate(values)
        ]


@pytest.mark.long
def test_long_rows_go_to_text_within_the_memory_limit(folder):
    rows = [{"id": n, "body": f"{n}{'x' * 150_000}"} for n in range(2_500)]
    with gzip.open(folder.folder / "long.jsonl.gz", "wt", compresslevel=1) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    folder.tarn_within(
        200e6, "convert", "long.jsonl.gz", "-o", "copy.jsonl.gz", "--memory", "200MB", "--threads", 2
    )
    with gzip.open(folder.folder / "copy.jsonl.gz") as file:
        assert [json.loads(line) for line in file] == rows


@pytest.mark.parametrize("memory", ["200MB", "2GB"])
def test_parquet_is_written_in_order_on_all_cores(folder, memory):
    """Each row group is encoded by itself, and with little memory a few batches at a time."""
    rows = pa.table({"n": range(600_000)})
    for name, first, count in ("a", 0, 100), ("b", 100, 599_000), ("c", 599_100, 900):
        folder.write(
            f"in/{name}.parquet", rows.slice(first, count).append_column("same", pa.repeat("x" * 30, count))
        )
    folder.tarn("convert", "in", "-o", "out.parquet", "--memory", memory, "--threads", 3)
    written = pq.ParquetFile(folder.folder / "out.parquet")
    assert written.read()["n"].cast(pa.int64()).equals(rows["n"])
    assert written.num_row_groups == 5
