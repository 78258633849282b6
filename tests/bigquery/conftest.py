import json

import pytest

from support import NATIVE_BUILD, Project, shell
from support.bigquery import StandIn
from support.bigquery_api import published


@pytest.fixture
def start_stand_in(tmp_path, tmp_path_factory, monkeypatch):
    started = []

    def start():
        folder = Project(tmp_path / "stand-in", NATIVE_BUILD)
        started.append(StandIn(published(tmp_path_factory.getbasetemp()), folder))
        for name, value in started[0].environment().items():
            monkeypatch.setenv(name, value)
        return started[-1]

    yield start
    for stand_in in started:
        stand_in.close()


@pytest.fixture
def bigquery(start_stand_in):
    stand_in = start_stand_in()
    stand_in.sql("CREATE TABLE `shop.raw.batch` AS SELECT 1 AS id")
    return stand_in


@pytest.fixture
def shop(folder, bigquery):
    """A project on the stand-in. `configure` writes its settings again, with these under `bigquery`."""

    def configure(**settings):
        usual = {"endpoint": bigquery.url, "tokenCommand": shell("echo token-of-the-command")}
        usual["tokenEndpoint"] = f"{bigquery.url}/token"
        folder.write("tarn.yaml", {"engine": "bigquery", "bigquery": usual | settings})

    folder.write(
        "workflow_settings.yaml", "defaultProject: shop\ndefaultDataset: silver\ndefaultLocation: EU\n"
    )
    folder.configure = configure
    folder.read_settings = lambda: json.loads((folder.folder / "tarn.yaml").read_text())
    configure()
    return folder
