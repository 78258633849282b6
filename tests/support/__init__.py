"""What the tests share: a project in a temporary folder, driven through the real program."""

import json
import os
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TARN_BUILD", "build")
WINDOWS = (BUILD / "tarn.exe").exists()  # and so runs under Wine; see wine.py
NATIVE_BUILD = BUILD.parent if WINDOWS else BUILD  # for the programs that stand in for services
STOP = signal.SIGINT if WINDOWS else signal.SIGTERM  # asks the program to stop
SHARED = ROOT.parent / "shared"
# Without these, a program that finds no keys asks the machine's metadata service, or takes its user's role.
NO_CLOUD = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def environment(**extra):
    """The tests' own environment: no cloud credentials, and a status of its own for sanitizer reports."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    env |= NO_CLOUD
    env["ASAN_OPTIONS"] = env["UBSAN_OPTIONS"] = "exitcode=99:print_stacktrace=1"
    # GCC 12's leak checker misjudges the thread-local storage of libraries that are loaded late, and crashes.
    env["ASAN_OPTIONS"] += ":intercept_tls_get_addr=0"
    return env | extra


def long_cases(*cases):
    """Marks these cases of a parametrised test `long`. A tuple holds the values of one case."""
    return [pytest.param(*(c if isinstance(c, tuple) else [c]), marks=pytest.mark.long) for c in cases]


def shell(line, on_windows=None):
    """The command that has the program's shell run a line, which Windows may need in other words."""
    return ["cmd", "/c", on_windows or line] if WINDOWS else ["sh", "-c", line]


def shown(path):
    """An absolute path as the program prints it."""
    return f"Z:{path}" if WINDOWS else str(path)


class Project:
    def __init__(self, folder, build=BUILD):
        self.folder, self.build = Path(folder), build
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Text (dedented), bytes, or for a .parquet name a table or a dict of columns."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(textwrap.dedent(content).removeprefix("\n"))
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif path.suffix == ".parquet":
            pq.write_table(pa.table(content), path)
        else:
            path.write_text(json.dumps(content))  # JSON is YAML too
        return path

    def model(self, name, sql, /, **config):
        """definitions/NAME.sqlx, a table in the schema `silver` unless `config` says otherwise."""
        config = json.dumps({"type": "table", "schema": "silver"} | config)
        return self.write(f"definitions/{name}.sqlx", f"config {config}\n{textwrap.dedent(sql)}\n")

    def start(self, *args, fault=None, env=None, **options):
        """`fault` is a TARN_FAULT plan, such as "kill:store.name:2"."""
        extra = (env or {}) | ({"TARN_FAULT": fault} if fault else {})
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.build / ("tarn-faults" if fault else "tarn"), *map(str, args)]
        return subprocess.Popen(
            command, cwd=self.folder, env=environment(**extra), encoding="utf-8", **(pipes | options)
        )

    def tarn_within(self, most_bytes, *args):
        """Runs to the end, and requires that its memory stays under that, unless sanitizers add to it."""
        with self.start(*args) as process:
            peak = 0
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak] + [int(line.split()[1]) for line in status.splitlines() if "VmHWM" in line])
                time.sleep(0.01)
            assert process.returncode == 0, process.stderr.read()
        assert "sanitized" in BUILD.name or 0 < peak * 1024 < most_bytes

    def tarn(self, *args, status=0, input="", timeout=120, **options):
        """Runs to the end and requires the exit status, unless that is None."""
        with self.start(*args, **options) as process:
            try:
                out, errors = process.communicate(input, timeout)
            finally:
                process.kill()
        assert process.returncode != 99, errors
        assert status is None or process.returncode == status, f"exit {process.returncode}\n{errors}"
        return subprocess.CompletedProcess(args, process.returncode, out, errors)

    def run(self, *args, **options):
        """`tarn run`, as {action: status}."""
        report = json.loads(self.tarn("run", "--json", *args, **options).stdout)
        return {action["name"]: action["status"] for action in report["actions"]}

    def query(self, sql, *args, **options):
        """`tarn query`, as a list of tuples."""
        lines = self.tarn("query", "--format", "json", sql, *args, **options).stdout.split("\n")
        return [tuple(json.loads(line).values()) for line in lines if line]

    def path(self, table):
        return self.folder / "lake" / Path(*table.split("."))

    def delta(self, table):
        return deltalake.DeltaTable(self.path(table))

    def rows(self, table, *columns):
        """What delta-rs reads, as sorted tuples."""
        data = self.delta(table).to_pyarrow_table(columns=list(columns) or None).to_pylist()
        return sorted((tuple(row.values()) for row in data), key=lambda row: [_order(v) for v in row])


def _order(value):
    return (value is None, repr(value) if isinstance(value, dict | list) else value)
