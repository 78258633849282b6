"""A run of a thousand unchanged models, beside the time that compiling them takes."""

import json
import subprocess

from harness import Bench, Contender, require_equal
from jobs.compile import MODELS, write_project


def run(bench: Bench) -> None:
    project = bench.work / "thousand-built"
    write_project(project)
    (project / "tarn.yaml").touch()
    for status in ("built", "unchanged"):
        done = subprocess.run([bench.tarn, "-C", project, "run", "--json"], check=True, capture_output=True)
        statuses = [action["status"] for action in json.loads(done.stdout)["actions"]]
        require_equal("the statuses", {"tarn": statuses, "expected": [status] * MODELS})
    contenders: dict[str, Contender] = {
        "run": lambda _: [bench.tarn, "-C", project, "run"],
        "compile": lambda _: [bench.tarn, "-C", project, "compile"],
    }
    times = bench.race("unchanged models", contenders)
    print(f"  the run takes {times['run'].seconds / times['compile'].seconds:.2f} times as long as compiling")
