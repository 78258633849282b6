"""Times whole processes, in alternating order, and prints how they compare."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
SCALE = float(os.environ.get("BENCH_SCALE", "1"))

Command = list[str | Path]
# Given an output folder that does not exist yet, sets up what is not timed and returns the command.
Contender = Callable[[Path], Command]


@dataclass
class Sample:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(command: Command) -> Sample:
    with tempfile.NamedTemporaryFile("r") as usage:
        # Under GNU time, since a child's peak memory starts from that of the process that forked it.
        timed = ["time", "--format=%U %S %M", f"--output={usage.name}", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        user, system, peak_kb = map(float, usage.read().split())
    return Sample(seconds, user + system, peak_kb * 1024 / 1e6)


def parquet_mb(folder: Path) -> float:
    """A file with another link was there before."""
    files = (path.stat() for path in folder.rglob("*.parquet"))
    return sum(file.st_size for file in files if file.st_nlink == 1) / 1e6


class Bench:
    def __init__(self, tarn: Path, work: Path) -> None:
        self.tarn = tarn
        self.work = work

    def data(self, scale: float = 1) -> Path:
        """The seeded inputs of make_data.py, made once."""
        folder = self.work / f"data-{scale:g}"
        if not (folder / "done").exists():
            subprocess.run([sys.executable, HERE / "make_data.py", folder, str(scale)], check=True)
            (folder / "done").touch()
        return folder

    def peer(self, name: str, job: str, data: Path) -> Contender:
        return lambda out: [sys.executable, HERE / "peers.py", name, job, data, out]

    def project(self, name: str, data: Path) -> Contender:
        """tarn, running a new copy of one of bench/projects."""

        def prepare(out: Path) -> Command:
            shutil.copytree(HERE / "projects" / name, out)
            return [self.tarn, "-C", out, "run", "--vars", f"data={data}"]

        return prepare

    def out(self, job: str, contender: str) -> Path:
        return self.work / "out" / job.replace(" ", "_") / contender.replace(" ", "_")

    def race(self, job: str, contenders: dict[str, Contender], rounds: int = ROUNDS) -> dict[str, Sample]:
        """Prints and returns each one's medians. Their last outputs stay, for comparing answers."""
        samples: dict[str, list[Sample]] = {name: [] for name in contenders}
        for number in range(rounds):
            for name in list(contenders)[:: -1 if number % 2 else 1]:
                out = self.out(job, name)
                shutil.rmtree(out, ignore_errors=True)
                out.parent.mkdir(parents=True, exist_ok=True)
                command = contenders[name](out)
                os.sync()  # so that nobody pays for the writes of the one before
                samples[name].append(measure(command))
        return self.report(job, samples)

    def floor(self, job: str, queries: list[str]) -> None:
        """What no writer on DuckDB can avoid: it runs the queries, and a lake like tarn's reaches the disk."""
        sql = "; ".join(f"SELECT last(COLUMNS(*)) FROM ({query})" for query in queries)
        script = 'duckdb -c "$0" && cp -r "$1" "$2" && sync -f "$2"'
        lake = self.out(job, "tarn") / "lake"
        self.race(f"floor of {job}", {"query, copy": lambda out: ["sh", "-c", script, sql, lake, out]})

    def report(self, job: str, samples: dict[str, list[Sample]]) -> dict[str, Sample]:
        """Prints and returns each one's medians. A peak of 0 was not measured."""
        print(f"\n{job}: median of {max(map(len, samples.values()))}")
        medians = {}
        for name, taken in samples.items():
            median = medians[name] = Sample(
                statistics.median(s.seconds for s in taken),
                statistics.median(s.cpu_seconds for s in taken),
                max(s.peak_mb for s in taken),
            )
            written = parquet_mb(self.out(job, name))
            print(
                f"  {name:14} {median.seconds:7.3f} s  {median.cpu_seconds:6.2f} CPU s"
                + (f"  {median.peak_mb:5.0f} MB peak" if median.peak_mb else "")
                + (f"  {written:6.1f} MB written" if written else "")
            )
        return medians


def report_lead(medians: dict[str, Sample]) -> None:
    fastest = min((name for name in medians if name != "tarn"), key=lambda name: medians[name].seconds)
    print(f"  tarn is {medians[fastest].seconds / medians['tarn'].seconds:.2f} times as fast as {fastest}")


def require_equal(what: str, answers: dict[str, object]) -> None:
    if any(answer != answers["tarn"] for answer in answers.values()):
        sys.exit(f"the answers for {what} differ: {answers}")
