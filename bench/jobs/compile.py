"""A thousand models, compiled by tarn and by Dataform's own command."""

import json
import random
import shutil
import sys
from pathlib import Path

from harness import HERE, Bench, Command, Contender, report_lead, require_equal

sys.path.append(str(HERE.parent / "tests"))
from support import dataform

MODELS = 1000


def write_project(folder: Path) -> None:
    """Each model joins two earlier ones and calls an include; every fifth has assertions.

    With a tarn.yaml added, it also runs.
    """
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "definitions").mkdir(parents=True)
    (folder / "includes").mkdir()
    (folder / "workflow_settings.yaml").write_text("defaultProject: bench\ndefaultDataset: models\n")
    (folder / "includes/bands.js").write_text(
        "exports.of = (column) => `CASE WHEN ${column} > 10 THEN 'high' ELSE 'low' END`;\n"
    )
    rng = random.Random(1)
    for n in range(MODELS):
        config: dict[str, object] = {"type": "table", "tags": [f"group_{n % 7}"], "description": f"Model {n}"}
        if n % 5 == 0:
            config["assertions"] = {"uniqueKey": ["id"], "nonNull": ["amount"]}
        first, second = (
            f'${{ref("m{rng.randrange(n)}")}}' if n else "(SELECT 1 AS id, 2 AS amount)" for _ in range(2)
        )
        (folder / f"definitions/m{n}.sqlx").write_text(
            f"config {json.dumps(config)}\n\n-- Model {n}\n"
            f'SELECT id, a.amount, ${{bands.of("b.amount")}} AS band\n'
            f"FROM {first} AS a\nJOIN {second} AS b USING (id)\nWHERE a.amount > 0\n"
        )


def printing_to_file(*command: str | Path) -> Contender:
    def prepare(out: Path) -> Command:
        out.mkdir()
        return ["sh", "-c", 'exec "$@" >"$0"', out / "graph.json", *command]

    return prepare


def run(bench: Bench) -> None:
    project = bench.work / "thousand-models"
    write_project(project)
    dataform.install()
    dataform.prepare(project)
    contenders = {
        "tarn": printing_to_file(bench.tarn, "compile", "--json", project),
        "dataform": printing_to_file(*dataform.command(str(project))),
    }
    report_lead(bench.race("compile", contenders, rounds=3))
    graphs = {
        name: json.loads((bench.out("compile", name) / "graph.json").read_text()) for name in contenders
    }
    require_equal("compile", graphs)
