"""Lakes that earlier versions wrote must open and go on. tests/lake/fixtures holds one for each state format;
a fixture is never written again. `python -m lake.test_format NAME`, run in tests/, makes a new one."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support import Project
from support.lakes import POSITIVE, ids, log_folder

FIXTURES = Path(__file__).parent / "fixtures"


def deliver(project, number):
    project.write(f"data/{number}.csv", f"id,day\n{number},2024-01-0{number}\n-{number},2024-01-01\n")


def make(project):
    project.write("tarn.yaml", "")
    project.write("sources/events.yaml", {"from": "data/*.csv", "partitionBy": ["day"], "checks": [POSITIVE]})
    project.model("running", 'SELECT id FROM ${newRows("events")}', type="incremental")
    project.model("total", 'SELECT sum(id)::BIGINT AS id FROM ${ref("events")}')
    project.model("recent", "SELECT id FROM ${ref(\"events\")} WHERE day > '2024-01-01'", type="view")
    for number in (1, 2, 3):
        deliver(project, number)
        project.run()
        if number == 2:
            project.tarn("vacuum", "--retain", "0s")
    for name in ("artifacts", "logs", ".tarn"):
        shutil.rmtree(project.folder / name)


@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.iterdir()))
def test_an_earlier_lake_opens_and_goes_on(tmp_path, name):
    project = Project(shutil.copytree(FIXTURES / name, tmp_path / "work"))
    assert any(log_folder(project).glob("*.checkpoint.parquet"))
    assert project.query("FROM silver.recent ORDER BY id") == [(2,), (3,)]
    assert project.run()["bronze.events"] == "unchanged"

    deliver(project, 4)
    steps = {step["name"]: step for step in json.loads(project.tarn("run", "--json").stdout)["actions"]}
    assert steps["bronze.events"]["rows"] == steps["silver.running"]["rows"] == 1
    assert ids(project) == ids(project, "silver.running") == [1, 2, 3, 4]
    assert (ids(project, "bronze.events_quarantine"), ids(project, "silver.total")) == (
        [-4, -3, -2, -1],
        [10],
    )
    project.tarn("restore", "events", "--version", "1")
    assert (ids(project), ids(project, "bronze.events_quarantine")) == ([1, 2], [-2, -1])


if __name__ == "__main__":
    make(Project(FIXTURES / sys.argv[1]))
