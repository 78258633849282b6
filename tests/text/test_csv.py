"""Layouts, encodings, malformed rows and limits."""

import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pytest

from support.reading import read, refusal

PLAIN = "part,qty\nnut,2\nbolt,15\n"
TABLE = {"part": ["nut", "bolt"], "qty": [2, 15]}

SAME_TABLE = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "spaced": 'part, qty\nnut, "2"\nbolt, 15\n',
    "excel's hint": "sep=~\n" + PLAIN.replace(",", "~"),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "mixed line ends": "part,qty\r\nnut,2\nbolt,15",
    "mark": '\ufeff"part","qty"\nnut,2\nbolt,15\n',
    "blank rows": "\n\npart,qty\n\nnut,2\n,\n  \nbolt,15\n\n",
    "title": "Stock list\n" + PLAIN,
    "padded title": "Stock list,\n,\n" + PLAIN,
    "title with commas": "Stock, as of May 1, 2024\n\n" + PLAIN,
    "comments": "# exported today\n# by the shop\n" + PLAIN,
    "separator ends each row": PLAIN.replace("\n", ",\n"),
    "separator ends the data": "part,qty\nnut,2,\nbolt,15,\n",
    "joined files": "part,qty\nnut,2\npart,qty\nbolt,15\n",
    "gzip members": gzip.compress(PLAIN[:12].encode()) + gzip.compress(PLAIN[12:].encode()),
    "zstd": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_forms_of_one_table(folder, form):
    assert read(folder, SAME_TABLE[form]).to_pydict() == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,nut\n2,bolt\n", {"column1": [1, 2], "column2": ["nut", "bolt"]}),
        ("shop,2021,2022\neast,5,6\n", {"shop": ["east"], "2021": [5], "2022": [6]}),
        ("ann,1990\nbo,1985\n", {"column1": ["ann", "bo"], "column2": [1990, 1985]}),
        (",n\n0,5\n1,6\n", {"column1": [0, 1], "n": [5, 6]}),
        ("a,A,a_2\n1,2,3\n", {"a": [1], "A_3": [2], "a_2": [3]}),
        ("job\ndust\nwipe;rinse\nsweep\n", {"job": ["dust", "wipe;rinse", "sweep"]}),
        ("price\n3,75\n12,5\n", {"price": [3.75, 12.5]}),
        ("ref,n\n#1,2\nx,3\n", {"ref": ["#1", "x"], "n": [2, 3]}),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", {"id": [1, 2], "tags": ["a;b;c", "d;e;f"]}),
        (
            'id,s\n1,""\n2,\n3,5" nail\n4,"a\r\n""b"""\n',
            {"id": [1, 2, 3, 4], "s": ["", None, '5" nail', 'a\r\n"b"']},
        ),
        (
            'id, s, n\n1, "x,y", 2\n3, "a\nb,""c""", 4\n',
            {"id": [1, 3], "s": ["x,y", 'a\nb,"c"'], "n": [2, 4]},
        ),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_layouts(folder, text, expected):
    assert read(folder, text).to_pydict() == expected


def test_layout_options(folder):
    table = read(folder, "x\ny\n'a b' c\n", "--skip", "2", "--sep", " ", "--quote", "'", "--header", "false")
    assert table.to_pydict() == {"column1": ["a b"], "column2": ["c"]}
    assert read(folder, 'a,b\n"x,1\n', "--quote", "none").to_pydict() == {"a": ['"x'], "b": [1]}
    assert read(folder, '1\r\n\n"a,b\n', "--format", "text").to_pydict() == {"line": ["1", "", '"a,b']}


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252", "shift_jis"])
def test_other_encodings_must_be_named(folder, encoding):
    word = "東京" if encoding == "shift_jis" else "crème €"
    text = ("n,word\n" + f"1,{word}\n" * 30_000).encode(encoding)
    assert "--encoding" in refusal(folder, text)
    assert read(folder, text, "--encoding", encoding)["word"].to_pylist() == [word] * 30_000


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (PLAIN + "a,b,3\n", [], "in.csv:4: the row has 3 fields, but the file has 2 columns"),
        ('a,b,c\r\n"x\r\ny",1,2\r\nz,1\r\n', [], "in.csv:4: the row has 2 fields"),
        (PLAIN + "\nPrinted on Monday\n", [], "in.csv:5: the row has 1 field"),
        (PLAIN + "Total,17\n\n", [], "in.csv:4: the last row looks like a total"),
        (PLAIN + '"pin,1\nrod,2\n', [], "in.csv:4: a quote opens in this row and never closes"),
        (PLAIN + '"pin,1\n"rod",2\n', [], "in.csv:4: text follows a closing quote"),
        ("People\nname,town\nAnn,Faro\nBo,Porto\n", [], "set sep, quote, skip or header"),
        (PLAIN.encode() + b"caf\xe9,1\n", [], "in.csv:4: the file is not UTF-8"),
        (PLAIN.encode("utf-16-le"), [], "--encoding"),
        (PLAIN.encode() + b"\x81,1\n", ["--encoding", "windows-1252"], "in.csv:4: the bytes are not valid"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-3], [], "cut off"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-8] + bytes(8), [], "gzip data is damaged"),
        ("", [], "empty"),
        (b"PK\3\4\x14\0\0\0", [], "a ZIP archive or an Excel workbook"),
        (b"ARROW1\0\0\xff", ["--encoding", "latin1"], "Arrow's format"),
    ],
)
def test_refusals(folder, text, flags, words):
    assert words in refusal(folder, text, *flags)


def test_limits(folder):
    def table(width):
        return ",".join(f"c{i}" for i in range(width)) + "\n" + ",".join(["1"] * width) + "\n"

    assert read(folder, table(10_000)).shape == (1, 10_000)
    assert "more than 10000 columns" in refusal(folder, table(10_001))
    assert "over 10,000 fields" in refusal(folder, PLAIN + "x," * 100_000)
    assert len(read(folder, PLAIN + "x" * (5 << 20) + ",1\n")["part"][2].as_py()) == 5 << 20
    assert "in.csv:4: the record is longer than 64 MiB" in refusal(folder, PLAIN + "x" * (65 << 20) + ",1\n")


def test_quarantine_accounts_for_every_row(folder):
    lines = ["id,qty,padding"] + [f"{i},{i % 7},{'x' * 20}" for i in range(120_000)]
    bad = {5: "5,1", 60_000: "60000,few,x", 110_000: '"1"1,2,x', 120_001: '"open,1,x'}
    for line, text in bad.items():
        lines[line - 1] = text
    table = read(folder, "\r\n".join(lines), "--bad-rows", "quarantine", "--columns", "qty=integer")
    assert table["id"].to_pylist() == [i for i in range(120_000) if i + 2 not in bad]
    kept = [json.loads(line) for line in (folder.folder / "out_quarantine.jsonl").read_text().splitlines()]
    assert [(row["file"], row["line"], row["text"]) for row in kept] == [
        ("in.csv", *item) for item in bad.items()
    ]
    assert 'cannot hold "few"' in kept[1]["reason"]


def test_random_text_survives_blocks_and_threads(folder):
    rng = random.Random(3)
    words = ["w" + "".join(rng.choices('ab ,"\n\ré;', k=rng.randint(0, 40))) for _ in range(2000)]
    columns = {
        "n": list(range(150_000)),
        "a": rng.choices(words, k=150_000),
        "b": rng.choices(words, k=150_000),
    }
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    assert read(folder, text.getvalue(), "--threads", "3").to_pydict() == columns
