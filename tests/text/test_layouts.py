"""A file's layout is proved: no row is lost or misread, and a doubt names its line and its setting."""

import bz2
import json
import lzma
import os
import random
from datetime import date

import pytest

from support.reading import read, refusal

PARTS = {"id": [1, 2, 3], "part": ["nut", "hex bolt", None], "fee": [0.5, 1.25, 20.0]}
ROWS = [["id", "part", "fee"], ["1", "nut", "0.5"], ["2", "hex bolt", "1.25"], ["3", "", "20"]]
SALES = "shop,day,sold\nleeds,2024-01-02,12\nyork,2024-01-03,30\nbath,2024-01-04,7\n"


def joined(sep):
    return "".join(sep.join(row) + "\n" for row in ROWS)


DIALECTS = {sep: joined(sep) for sep in ["\x01", "~|~", "||", "::", "|^", "~", "#", "\x1e", "\u00a7"]} | {
    "left aligned": "id  part      fee\n1   nut       0.5\n2   hex bolt  1.25\n3             20\n",
    "right aligned": "id     part  fee\n 1      nut  0.5\n 2 hex bolt 1.25\n 3            20\n",
    "underlined": "Parts in stock\n\nid  part      fee\n--  --------  ----\n1   nut       0.5\n2   hex bolt  1.25\n"
    "3             20\n",
    "double spaced": joined(",").replace("\n", "\r\r\n"),
    "null marks": joined("\t").replace("\t\t", "\t\\N\t"),
    "long preamble": "# a remark\n" * 150 + joined(","),
    "keys above": "Account,1234\nBranch,Leeds\nOpened,2020-01-02\n\n" + joined(","),
    "bzip2": bz2.compress(joined(",")[:15].encode()) + bz2.compress(joined(",")[15:].encode()),
    "xz": lzma.compress(joined(",")[:15].encode()) + lzma.compress(joined(",")[15:].encode()),
}


@pytest.mark.parametrize("form", DIALECTS)
def test_found_with_no_options(folder, form):
    assert read(folder, DIALECTS[form]).to_pydict() == PARTS


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("P7\tAnn\t\\N\t\\N\nQ8\tBo\t2024-02-01\t4\n", {"column1": "P7", "column2": "Ann", "column3": None, "column4": None}),
        ("ann@a.example,Ann\nbo@b.example,Bo\n", {"column1": "ann@a.example", "column2": "Ann"}),
        ("SKU-1,nut\nSKU-22,bolt\n", {"column1": "SKU-1", "column2": "nut"}),
        ("2020   1,250.50\n2021   2,300.00\n", {"column1": 2020, "column2": 1250.5}),
        ("0.5 1.5\n-2.25 3\n", {"column1": 0.5, "column2": 1.5}),
        ("site,1,2,3\na,0.5,0.25,0.75\nb,1.5,2.5,0.5\n", {"site": "a", "1": 0.5, "2": 0.25, "3": 0.75}),
        ("full name\nAnn Lee\nBo Chan\n", {"full name": "Ann Lee"}),
        ("<DATE>,<OPEN>\n20240102,5\n", {"<DATE>": 20240102, "<OPEN>": 5}),
        ('id,s\n1,"a \\"b\\", c\\\\"\n2,C:\\temp\n', {"id": 1, "s": 'a "b", c\\'}),
        ("1|a\\|b\\\nc|2\n3|d|4\n5|e|6\n", {"column1": 1, "column2": "a|b\nc", "column3": 2}),
        ('id,s\n1,"C:\\new\\"\n2,"\\N"\n', {"id": 1, "s": "C:\\new\\"}),
        ('n,to\n1,"1 High St\nLeeds, UK"\n2,x\n', {"n": 1, "to": "1 High St\nLeeds, UK"}),
    ],
)  # fmt: skip
def test_the_first_row(folder, text, first_row):
    assert read(folder, text).to_pylist()[0] == first_row


@pytest.mark.parametrize(
    "last",
    [
        "hull,2024-01-05,49",  # a sum by chance, in a row like any other
        "hull,,",
        "Total Recall,2024-01-05,3",
        "hull,closed,closed",
    ],
)
def test_an_odd_last_row_that_fits_is_data(folder, last):
    assert len(read(folder, SALES + last + "\n")) == 4


# The line that is refused, the flags that settle it, and the number of rows that each gives.
DOUBTS = {
    "word in a dump": ("Ann,unknown,40\nBo,2024-01-02,35\nCy,2024-01-03,20\n", 1, {"--header false": 3, "--header true": 2}),
    "nulls in a dump": ("Ann,,NULL\nBo,2024-01-02,35\n", 1, {"--header false": 2}),
    "words that come again": ("Ann,north\nBo,south\nCy,north\n", 1, {"--header false": 3}),
    "price like a year": ("desk,2000\nlamp,350\n", 1, {"--header false": 2}),
    "hours": ("site,1,2,3\na,7,0,4\nb,2,9,9\n", 1, {"--header true": 2}),
    "title over words": ("People,\nname,town\nAnn,Faro\n", 1, {"--skip 1": 1}),
    "table above": ("part,qty\nnut,2\npin,3\n\n" + SALES, 5, {"--skip 4": 3, "--footer 4": 2}),
    "table below": (SALES + "\ntown,opened,staff\nhull,2020-01-02,4\n", 6, {"--footer 2": 3, "--repeated-headers keep": 5}),
    "joined in another order": (SALES + "sold,day,shop\n5,2024-01-05,hull\n", 5, {"--footer 2": 3}),
    "units": ("depth,heat\nm,K\n1,280\n2,279\n", 2, {"--header-rows 2": 2, "--header-rows 1": 3}),
    "one unit": ("site,rain\n,(mm)\na,2\nb,3\n", 2, {"--header-rows 2": 2}),
    "spanning names over words": ("q,all,age,\n,,young,old\nyes,5%,2%,3%\n", 2, {"--header-rows 2": 1}),
    "a spanning name over most columns": ("who,,how much\ncode,name,share\nx,y,1.5\nv,w,2.5\n", 2, {"--header-rows 2": 2}),
    "spanning names": (",2023,,2024,\nshop,in,out,in,out\na,1,2,3,5\n", 1, {"--header-rows 2": 1, "--skip 1": 1}),
    "total in German": ("Laden;Tag;Betrag\nA;Mo;100,50\nB;Di;29,50\nSumme;;130,00\n", 4, {"--footer 1": 2, "--footer 0": 3}),
    "total further in": (SALES + ",TOTAL:,49\n", 5, {"--footer 1": 3}),
    "total with no label": (SALES + ",,49\n,,\n", 5, {"--footer 1": 3, "--footer 0": 4}),
    "total under any label": ("land,n\na,120\nb,345\nc,6\nWorld,471\n", 5, {"--footer 1": 3}),
    "total of two rows": ("s,n,fee\na,2,3.5\nb,1,2.5\n,3,6\n", 4, {"--footer 1": 2}),
    "total of text": ("s,fee\na,$3.50\nb,$2.50\nTotal sales,$6.00\n", 4, {"--footer 1": 2}),
    "closing balance": ("day,s,n\n2024-01-02,a,5\n2024-01-03,b,6\nBalance,,90\n", 4, {"--footer 1": 2}),
    "a currency under the header": ("id,fee\n,$\n1,2.5\n2,3\n", 2, {"--header-rows 2": 2}),
    "total above a note": (SALES + "Total,,49\n\nSource: tills,,\n", 5, {"--footer 3": 3}),
    "padded notes": (SALES + ",,\nFigures are provisional,,\nAsk the office,,\n", 6, {"--footer 2": 3, "--footer 0": 5}),
    "count of rows": ("id,s\n1,a\n2,b\n(2 rows),\n", 4, {"--footer 1": 2}),
    "ditto marks": ('id,size,n\n1,",5\n2,big,6\n3,",7\n4,x,8\n', 2, {"--quote none": 4, '--quote "': 2}),
    "escapes in a dump": ("1\ta\\tb\t\\N\n2\tc\t5\n", 1, {"--escape backslash": 2, "--escape none": 2}),
    "two separators": ("a;b,c\nd;e,f\n", 1, {"--sep ;": 1, "--sep ,": 1}),
    "one space": ("model year\nGolf 7\nPolo 6\n", 1, {"--sep spaces": 2, "--sep none": 2}),
}  # fmt: skip


@pytest.mark.parametrize("doubt", DOUBTS)
def test_two_readings_are_refused_until_one_is_chosen(folder, doubt):
    text, line, settings = DOUBTS[doubt]
    message = refusal(folder, text)
    assert f"in.csv:{line}:" in message and next(iter(settings)).split()[0] in message
    for flags, rows in settings.items():
        assert len(read(folder, text, *flags.split())) == rows


def test_header_rows_are_joined_where_the_first_does_not_name_a_column(folder):
    text = "shop,2023,,staff\n,in,out,heads\na,1,2,3\n"
    assert read(folder, text, "--header-rows", "2").column_names == ["shop", "2023 in", "2023 out", "staff"]
    table = read(folder, ",sold,,\nshop,a,b,c\nx,1,2,3\ny,4,5,6\n", "--header-rows", "2")
    assert (table.column_names, len(table)) == (["shop", "sold a", "sold b", "sold c"], 2)


def test_parts_with_no_header_are_not_each_given_one(folder):
    parts = {"1.csv": "Ann,Faro\nBo,Porto\n", "2.csv": "Cy,Braga\nDi,Evora\n"}
    assert "1.csv:1: the first row may be a header" in refusal(folder, parts)
    assert len(read(folder, parts, "--header", "false")) == 4


def test_rows_far_down_count_too(folder):
    count = 150_000
    body = "id,note,n\n" + "".join(f"{i},washer and nut,{i % 10}\n" for i in range(count))
    line = f"in.csv:{count + 2}:"
    assert line in refusal(folder, body + f",,{count * 45 // 10}\n" + ",,\n" * 900_000)
    assert line in refusal(folder, body + '1,"open,2\n3,shut",4\n')
    assert read(folder, body + '1,"a \\"b\\"",2\n')["note"][count].as_py() == 'a "b"'
    assert len(read(folder, body, "--footer", "100000")) == count - 100_000


def test_a_footer_can_be_put_aside(folder):
    assert len(read(folder, SALES + "Total,,49\n* provisional,,\n", "--bad-rows", "quarantine")) == 3
    kept = (folder.folder / "out_quarantine.jsonl").read_text().splitlines()
    assert [json.loads(row)["line"] for row in kept] == [5, 6]


@pytest.mark.parametrize("writer", ["postgresql", "mysql", "spark"])
def test_random_text_survives_escapes(folder, writer):
    def write(value):
        if value is None:
            return "" if writer == "spark" else "\\N"
        doubled = value.replace("\\", "\\\\")
        if writer == "postgresql":
            return doubled.replace("\t", "\\t").replace("\n", "\\n")
        if writer == "mysql":
            return doubled.replace("\t", "\\\t").replace("\n", "\\\n")
        return '"' + doubled.replace('"', '\\"') + '"' if set(value) & set('"\t\n') else value

    rng = random.Random(7)
    words = [None, *("w" + "".join(rng.choices('tN\\\\"\t\n é', k=rng.randint(0, 30))) for _ in range(500))]
    values = rng.choices(words, k=120_000)
    text = "".join(f"{i}\t{write(value)}\t{i}\n" for i, value in enumerate(values))
    table = read(folder, text, "--escape", "backslash", "--threads", "2")
    assert table["column2"].to_pylist() == values


def test_text_that_looks_like_a_null_survives_being_written(folder):
    folder.write("in.jsonl", '{"n": 1, "s": "\\\\N"}\n')
    folder.tarn("convert", "in.jsonl", "-o", "in.csv")
    assert read(folder, {}, "in.csv")["s"].to_pylist() == ["\\N"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.csv", "\n<!doctype html>\n<title>Sign in</title>\n", "a web page"),
        ("in.json", "<html><body>Session ended</body></html>", "a web page"),
        ("in.csv", "<Error><Code>AccessDenied</Code></Error>", "a web page"),
        ("in.csv", "404: Not Found", "error message"),
        ("in.csv", '{"error": "expired", "status": 401}\n', "holds JSON"),
        ("in.csv", "version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS"),
        ("in.csv.bz2", bz2.compress(SALES.encode())[:-6], "bzip2 data is damaged"),
        ("in.csv.bz2", bz2.compress(SALES.encode()) + b"BZh9", "bzip2 data is damaged"),
        ("in.csv.xz", lzma.compress(SALES.encode())[:-6], "xz data is damaged"),
    ],
)
def test_what_is_not_data_is_refused(folder, name, content, words):
    assert words in refusal(folder, {name: content})


@pytest.mark.posix("needs a named pipe")
def test_manifests_and_pipes_are_no_parts(folder):
    folder.write("out/0000_part_00", "1|nut\n")
    folder.write("out/manifest", '{"entries": [{"url": "s3://b/moved_part_00"}]}')
    folder.write("out/run-Manifest.json", '{"reportKeys": ["out/0000_part_00"]}')
    folder.write("out/ship_manifest.psv", "2|cargo\n")
    os.mkfifo(folder.folder / "out/pipe.csv")
    assert read(folder, {}, "out").to_pydict() == {"column1": [1, 2], "column2": ["nut", "cargo"]}
    assert "a pipe" in refusal(folder, {}, "out/pipe.csv")


def test_a_source_takes_the_same_settings(project):
    settings = {"escape": "backslash", "headerRows": 2, "footer": 1, "century": 1930, "sep": "<>"}
    project.write("sources/t.yaml", {"from": "data", **settings})
    project.write("data/1.csv.bz2", bz2.compress(b"name<>born\ntext<>date\na\\tb<>30-Jun-47\nend\n"))
    project.run()
    assert project.rows("bronze.t", "name", "born") == [("a\tb", date(1947, 6, 30))]
