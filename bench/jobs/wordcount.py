"""Words from a loopback socket: throughput against PySpark, latency, and a run of many batches.

BENCH_BATCHES sets the length of that run; 10,000 batches take about twenty minutes.
"""

import collections
import itertools
import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import deltalake
from harness import HERE, ROUNDS, Bench, require_equal

BATCHES = int(os.environ.get("BENCH_BATCHES", "600"))
SPARK = HERE.parent / ".deps/spark"
COUNT = (
    "SELECT word, count(*) AS n FROM (SELECT unnest(string_split(line, ' ')) AS word FROM input) GROUP BY 1"
)


@contextmanager
def streaming(
    bench: Bench, every: str, models: list[str], **settings: str
) -> Iterator[tuple[Path, subprocess.Popen[str], socket.socket]]:
    """The wordcount example with these models, connected to a socket of ours until that is closed."""
    folder = bench.out("wordcount", "tarn")
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([bench.tarn, "init", folder, "--example", "wordcount"], check=True, capture_output=True)
    for model in folder.glob("definitions/*"):
        if model.stem not in models:
            model.unlink()
    with socket.create_server(("127.0.0.1", 0)) as server, (folder / "log").open("w") as log:
        server.settimeout(60)
        source = {"from": f"tcp://127.0.0.1:{server.getsockname()[1]}", "format": "text", "every": every}
        (folder / "sources/lines.yaml").write_text(json.dumps(source | settings))
        os.sync()
        command = [str(bench.tarn), "-C", str(folder), "stream", "--until-closed", "--json", "--quiet"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as tarn:
            with server.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                yield folder, tarn, client
            tarn.communicate()
    if tarn.returncode:
        sys.exit(f"tarn stream failed:\n{(folder / 'log').read_text()}")


def count_with_tarn(bench: Bench, text: bytes, keep_lines: bool) -> tuple[float, dict[str, int]]:
    """PySpark keeps no lines. The example does, and counts them in a model."""
    run = streaming(bench, "1s", ["counts"]) if keep_lines else streaming(bench, "1s", [], select=COUNT)
    with run as (folder, _, client):
        start = time.perf_counter()
        client.sendall(text)
    seconds = time.perf_counter() - start
    table = "lake/silver/counts" if keep_lines else "lake/bronze/lines"
    counts = deltalake.DeltaTable(folder / table).to_pyarrow_table()
    totals = counts.group_by("word").aggregate([("n", "sum")]).to_pydict()
    return seconds, dict(zip(totals["word"], totals["n_sum"], strict=True))


def count_with_spark(bench: Bench) -> tuple[float, int]:
    python = SPARK / "bin/python"
    env = {"JAVA_HOME": str(SPARK / "lib/jvm"), "PYSPARK_PYTHON": str(python), "SPARK_LOCAL_IP": "127.0.0.1"}
    out = bench.out("wordcount", "pyspark")
    shutil.rmtree(out, ignore_errors=True)
    command = [python, HERE / "peers.py", "pyspark", "wordcount", bench.data(), out]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, cwd=bench.work)
    found = re.search(r"(\d+) words in ([\d.]+) s", done.stdout)
    if not found:
        sys.exit(f"PySpark failed:\n{done.stderr}")
    return float(found[2]), int(found[1])


def throughput(bench: Bench) -> None:
    subprocess.run([HERE.parent / "scripts/install-deps", "spark"], check=True)
    text = (bench.data() / "sentences.txt").read_bytes()
    expected = collections.Counter(text.decode().split())
    times: dict[str, list[float]] = collections.defaultdict(list)
    rounds = min(ROUNDS, 3)
    for _ in range(rounds):
        seconds, words = count_with_spark(bench)
        times["pyspark"].append(seconds)
        for name, keep_lines in (("tarn", False), ("tarn, with lines", True)):
            seconds, counts = count_with_tarn(bench, text, keep_lines)
            times[name].append(seconds)
            require_equal("the number of words", {"tarn": sum(counts.values()), "pyspark": words})
            if counts != expected:
                sys.exit("tarn's count of some word is wrong")
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    print(f"\nwordcount, {len(text) / 1e6:.0f} MB, from connecting to the last count: median of {rounds}")
    for name, median in medians.items():
        print(f"  {name:16} {median:7.3f} s  {medians['pyspark'] / median:5.1f} times as fast as pyspark")


def usage(process: subprocess.Popen[str]) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return cpu, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def steady(bench: Bench) -> None:
    """A line every 10 ms. tarn reports a batch once it is committed, which is when any reader sees it."""
    with (bench.data() / "sentences.txt").open("rb") as file:
        lines = list(itertools.islice(file, 1000))
    sent: list[float] = []
    waits: list[float] = []
    done = threading.Event()
    part = max(BATCHES // 5, 1)
    print(f"\na line every 10 ms, with every: 100ms and the example's models, for {BATCHES:,} batches")
    with streaming(bench, "100ms", ["counts", "totals", "per_minute"]) as (folder, tarn, client):

        def send() -> None:
            for line in itertools.cycle(lines):
                sent.append(time.perf_counter())
                client.sendall(line)
                if done.wait(0.01):
                    return

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        cpu_before, merges_before = 0.0, 0
        sizes: list[float] = []
        for number, report in enumerate(itertools.islice(tarn.stdout or [], BATCHES), 1):
            now, first = time.perf_counter(), len(waits)
            waits += [now - start for start in sent[first : first + json.loads(report)["rows"]]]
            cpu, memory = usage(tarn)
            sizes.append(memory)
            if number % part == 0:
                commits = folder.glob("lake/gold/totals/_delta_log/*.json")
                merges = max((int(path.stem) for path in commits), default=0)
                entries = len(list(folder.glob("lake/bronze/lines/_delta_log/*.json")))
                print(
                    f"  to batch {number:6,}  {(cpu - cpu_before) / part * 1000:5.1f} CPU ms a batch"
                    f"  {merges - merges_before:5,} commits of totals  {entries:5,} log entries"
                    f"  {statistics.median(sizes):4.0f} MB, at most {max(sizes):.0f}"
                )
                cpu_before, merges_before, sizes = cpu, merges, []
        done.set()
        sender.join()
    stored = deltalake.DeltaTable(folder / "lake/bronze/lines")
    require_equal(
        "the number of lines", {"tarn": stored.to_pyarrow_dataset().count_rows(), "sent": len(sent)}
    )
    cuts = statistics.quantiles(waits, n=100)
    print(f"  {len(stored.file_uris())} live files")
    print(
        f"  from sent to readable: median {cuts[49] * 1000:.0f} ms, 99th percentile {cuts[98] * 1000:.0f} ms"
    )


def run(bench: Bench) -> None:
    throughput(bench)
    steady(bench)
