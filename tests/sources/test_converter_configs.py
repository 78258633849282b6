"""`tarn convert` on the dataset converter's config files."""

import subprocess
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest

from support import ROOT

PYTHON = {"TARN_PYTHON": sys.executable}


def outputs(folder, inside="data"):
    return sorted(path.name for path in (folder.folder / inside).iterdir() if path.suffix != ".csv")


def test_defaults_give_an_archive_and_a_pickle_that_pandas_takes(folder):
    rows = [
        f"{i};{'' if i == 3 else i * 100};{'ab'[i % 2]};00{i};2024-01-0{i + 1};{i / 2};{i / 10};x"
        for i in range(6)
    ]
    folder.write("data/größe.csv", "id;gaps;kind;code;day;half;tenth;junk\n" + "\n".join(rows))
    columns = ["tenth", "id", "gaps", "kind", "code", "day", "half"]
    folder.write("config/a.yml", {"name": "größe.csv", "usecols": columns, "parse_dates": ["day"]})
    folder.tarn("convert", "config/a.yml")
    assert outputs(folder) == ["größe.dtypes.pickle", "größe.parquet.7z"]
    unpack = [ROOT / ".deps/c/bin/bsdtar", "-xf", "data/größe.parquet.7z"]
    subprocess.run(unpack, cwd=folder.folder, env={"LC_ALL": "C.UTF-8"}, check=True)
    dtypes = pd.read_pickle(folder.folder / "data/größe.dtypes.pickle")
    assert list(dtypes.items()) == [
        ("id", "int8"),
        ("gaps", "Int16"),
        ("kind", "category"),
        ("code", "object"),
        ("day", "datetime64[us]"),
        ("half", "float32"),
        ("tenth", "float64"),
    ]
    frame = pd.read_parquet(folder.folder / "größe.parquet").astype(dtypes)
    assert frame.iloc[1].tolist() == [1, 100, "b", "001", pd.Timestamp("2024-01-02"), 0.5, 0.1]


def test_a_pattern_that_the_shell_did_not_expand(folder):
    for name in "ab":
        folder.write(f"data/{name}.csv", "id;n\n1;2\n")
        folder.write(f"config/{name}.yml", {"name": f"{name}.csv"})
    folder.tarn("convert", "config/*.yml")
    assert {"a.parquet.7z", "b.parquet.7z"} < set(outputs(folder))


@pytest.mark.parametrize("partition, seen_after", [(True, [2999, 3000, 1000]), (False, [6999])])
@pytest.mark.posix("needs pyarrow for Windows")
def test_chunks(folder, partition, seen_after):
    folder.write("t.csv", "n;odd\n" + "".join(f"{n};{n if n % 2 else ''}\n" for n in range(7000)))
    folder.write(
        "plugins/first.sql",
        "SELECT *, (SELECT count(*) FROM input) AS before FROM input WHERE n <> 5 ORDER BY n",
    )
    folder.write(
        "plugins/last.py", "def apply(df): return df.assign(after=len(df), x=0.5 if len(df) == 1000 else 1)\n"
    )
    config = {"name": "t", "chunksize": 3000, "partition": partition, "compression": False}
    folder.write("t.yml", config | {"plugins": {"before": ["first"], "after": ["last"]}})
    folder.tarn("convert", "t.yml", "-o", "out", env=PYTHON)
    names = [f"t.{i}.parquet" for i in (1, 2, 3)] if partition else ["t.parquet"]
    assert outputs(folder, "out") == sorted([*names, "t.dtypes.pickle"])
    tables = [pq.read_table(folder.folder / "out" / name) for name in names]
    assert len({table.schema for table in tables}) == 1
    assert [table["after"][0].as_py() for table in tables] == seen_after
    rows = [(row["n"], row["odd"], row["before"]) for table in tables for row in table.to_pylist()]
    assert rows == [(n, n if n % 2 else None, 3000 if n < 6000 else 1000) for n in range(7000) if n != 5]


def test_a_shorter_run_leaves_no_chunk_of_the_last(folder):
    folder.write("data/t.csv", "n\n1\n2\n3\n")
    for size in (1, 2):
        folder.write("t.yml", {"name": "t.csv", "chunksize": size, "partition": True})
        folder.tarn("convert", "t.yml")
    assert outputs(folder) == ["t.1.parquet.7z", "t.2.parquet.7z", "t.dtypes.pickle"]


@pytest.mark.parametrize(
    "config, cause",
    [
        ({"name": "absent.csv"}, "absent.csv"),
        ({"name": "bad.csv", "usecol": ["n"]}, "usecols"),
        ({"name": "bad.csv", "usecols": ["m"]}, '"m"'),
        ({"name": "bad.csv", "parse_dates": ["day"]}, "bad.csv:3"),
        ({"name": "bad.csv", "plugins": {"after": ["absent"]}}, '"absent"'),
    ],
)
def test_one_bad_config_does_not_stop_the_others(folder, config, cause):
    folder.write("data/bad.csv", "n;day\n1;2024-01-02\n2;soon\n")
    folder.write("data/good.csv", "n\n1\n")
    folder.write("config/a.yml", config)
    folder.write("config/b.yml", "name: good.csv\nplugins:\n  before:\n  after: []\n")
    assert cause in folder.tarn("convert", "config", status=1).stderr
    assert outputs(folder) == ["good.dtypes.pickle", "good.parquet.7z"]


def test_a_row_with_no_values_is_kept_as_by_pandas(folder):
    folder.write("data/t.csv", "a;b\n1;x\n;\n2;y\n")
    folder.write("t.yml", {"name": "t.csv", "compression": False})
    folder.tarn("convert", "t.yml")
    assert pq.read_table(folder.folder / "data/t.parquet")["a"].to_pylist() == [1, None, 2]


@pytest.mark.posix("needs pyarrow for Windows")
def test_an_after_plugin_computes_before_numbers_are_narrowed(folder):
    folder.write("t.csv", "n\n1\n3\n")
    folder.write("plugins/scale.py", "def apply(df): return df * 100\n")
    folder.write("t.yml", {"name": "t", "compression": False, "plugins": {"after": ["scale"]}})
    folder.tarn("convert", "t.yml", "-o", "out", env=PYTHON)
    column = pq.read_table(folder.folder / "out/t.parquet")["n"]
    assert column.to_pylist() == [100, 300] and column.type == "int16"
