"""SQL and Python plugins, in sources and in convert."""

import datetime as dt
import math
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.wheels import write_wheel

PYTHON = {"TARN_PYTHON": sys.executable}
needs_pyarrow = pytest.mark.posix("needs pyarrow for Windows")


def convert(folder, *flags, **options):
    return folder.tarn("convert", "in.parquet", "-o", "out.parquet", *flags, **({"env": PYTHON} | options))


@needs_pyarrow
def test_a_source_runs_plugins_around_its_select_one_file_at_a_time(project):
    plugins = {"before": ["paid", "count"], "after": ["double"]}
    project.write(
        "sources/t.yaml",
        {"from": "data", "select": "SELECT net_amount + n AS x FROM input", "plugins": plugins},
    )
    project.write("plugins/paid.sql", 'FROM input WHERE "Net Amount" > 0; -- done\n')
    project.write("plugins/count.py", "def apply(df):\n    print('noise')\n    return df.assign(N=len(df))\n")
    project.write("plugins/double.sql", "SELECT x * 2 AS x FROM input")
    project.write("data/a.csv", "Net Amount\n10\n-1\n20\n")
    project.write("data/b.csv", "Net Amount\n30\n")
    project.run(env=PYTHON)
    assert project.rows("bronze.t") == [(24, "data/a.csv"), (44, "data/a.csv"), (62, "data/b.csv")]
    assert project.run(env={"TARN_PYTHON": "absent"}) == {"bronze.t": "unchanged"}


@needs_pyarrow
def test_editing_a_plugin_or_its_helper_reloads(project):
    project.write("sources/t.yaml", {"from": "a.csv", "plugins": {"before": ["scale"]}})
    project.write("plugins/scale.py", "from rates import RATE\ndef apply(df): return df * RATE\n")
    project.write("a.csv", "x\n1\n")
    for rate in (2, 3):
        project.write("plugins/rates.py", f"RATE = {rate}\n")
        project.run(env=PYTHON)
        assert project.rows("bronze.t", "x") == [(rate,)]


@needs_pyarrow
def test_no_value_changes_on_the_way_through_pandas(folder):
    columns = {
        "big": [2**53 + 1, None],
        "flag": [True, None],
        "text": ["007", None],
        "money": [Decimal("12345678901234567890.10"), None],
        "day": [dt.date(1, 1, 1), None],
        "time": [dt.datetime(9999, 1, 2, 3, 4, 5, 6, dt.UTC), None],
        "nested": [[{"n": 2**53 + 1}, {"n": None}], None],
        "bytes": [b"\xff", None],
    }
    folder.write("in.parquet", columns | {"real": [math.nan, None]})
    folder.write("plugins/same.py", "def apply(df): return df\n")
    convert(folder, "--before", "same")
    got = pq.read_table(folder.folder / "out.parquet").to_pydict()
    nan, null = got.pop("real")
    assert got == columns and math.isnan(nan) and null is None


@needs_pyarrow
def test_after_plugins_compute_in_full_width_and_may_group(folder):
    folder.write("in.parquet", {"k": ["a", "a", "b"], "n": [1, 2, 3], "x": [0.5] * 3})
    folder.write("plugins/square.sql", "SELECT k, n * n * n * n * n AS n, x FROM input")
    folder.write(
        "plugins/group.py",
        "def apply(df): return df.assign(n=df.n * 100, third=df.x / 3).groupby('k').max()\n",
    )
    convert(folder, "--after", "square", "--after", "group")
    table = pq.read_table(folder.folder / "out.parquet")
    assert table.to_pydict() == {"k": ["a", "b"], "n": [3200, 24300], "x": [0.5] * 2, "third": [0.5 / 3] * 2}
    assert list(map(str, table.schema.types[1:])) == ["int16", "float", "double"]


@pytest.mark.parametrize(
    "file, text, shown",
    [
        pytest.param(
            "p.py",
            "def apply(df):\n    return df['nope']\n",
            ["plugins/p.py:2", "KeyError", "Traceback"],
            marks=needs_pyarrow,
        ),
        pytest.param(
            "p.py", "def apply(df):\n    df.dropna()\n", ["NoneType", "return df"], marks=needs_pyarrow
        ),
        pytest.param(
            "p.py",
            "import os\ndef apply(df): os._exit(0)\n",
            ["before the plugins had finished"],
            marks=needs_pyarrow,
        ),
        ("p.sql", "-- note\nSELECT n,\n  nope\nFROM input", ["plugins/p.sql:3", "nope"]),
        ("p.sql", "SELECT 1; SELECT 2", ["one SELECT"]),
        ("pp.sql", "FROM input", ['"p" does not exist']),
    ],
)
def test_a_failing_plugin_is_shown_and_nothing_is_written(folder, file, text, shown):
    folder.write("in.parquet", {"n": [1]})
    folder.write(f"plugins/{file}", text)
    done = convert(folder, "--before", "p", status=None)
    assert done.returncode and all(part in done.stderr for part in shown), done.stderr
    assert not (folder.folder / "out.parquet").exists()


def test_python_is_needed_only_for_python_plugins(folder):
    folder.write("in.parquet", {"n": [1]})
    folder.write("plugins/a.sql", "FROM input")
    folder.write("plugins/b.py", "def apply(df): return df\n")
    convert(folder, "--before", "a", env={"PATH": "/absent"})
    assert "TARN_PYTHON" in convert(folder, "--before", "b", env={"PATH": "/absent"}, status=1).stderr


@pytest.mark.long
@needs_pyarrow
def test_requirements_are_installed_once_for_the_project_alone(folder):
    wheel = write_wheel(folder.folder, "rates", "RATE = 7\n")
    folder.write("plugins/requirements.txt", f"--no-index\n./{wheel.name}\n")
    folder.write("plugins/scale.py", "import rates\ndef apply(df): return df * rates.RATE\n")
    folder.write("in.parquet", {"n": pa.array([1])})
    convert(folder, "--before", "scale")
    wheel.unlink()
    convert(folder, "--before", "scale")
    assert pq.read_table(folder.folder / "out.parquet")["n"].to_pylist() == [7]
    assert list(folder.folder.glob(".tarn/python/**/rates.py"))
    folder.write("plugins/requirements.txt", "--no-index\n./absent-1.0-py3-none-any.whl\n")
    assert "absent-1.0" in convert(folder, "--before", "scale", status=1).stderr


@pytest.mark.parametrize(
    "result, expected",
    [
        ("df[[]].assign(m=month)", {"m": ["2024-01", None]}),
        ("df[[]].assign(m=month.astype(object))", {"m": ["2024-01", None]}),
        ("df[[]].assign(m=month.astype('category'))", {"m": ["2024-01", None]}),
        ("df.groupby(month)[['n']].sum()", {"at": ["2024-01"], "n": [5]}),
        ("df[[]].assign(band=pd.cut(df.n, [0, 10]))", {"band": ["(0, 10]", None]}),
        ("df[['n']].describe().head(2)", {"index": ["count", "mean"], "n": [2, 10]}),
        ("df[df.n > 5][['n']]", {"n": [15]}),
    ],
)
@pytest.mark.long
@needs_pyarrow
def test_what_only_pandas_has_comes_back_readable(folder, result, expected):
    folder.write("in.parquet", {"at": [dt.datetime(2024, 1, 2), None], "n": [5, 15]})
    folder.write(
        "plugins/p.py",
        f"import pandas as pd\ndef apply(df):\n  month = df['at'].dt.to_period('M')\n  return {result}\n",
    )
    convert(folder, "--before", "p")
    assert pq.read_table(folder.folder / "out.parquet").to_pydict() == expected
