import pytest

from support.server import StandIn


@pytest.fixture
def recording(project):
    """A project whose table silver.seen gains a row, with the event, in each run."""
    project.model("seen", "SELECT * FROM tarn.event", type="incremental")
    project.write("workflows/load.yaml", {"on": [{"event": "ping"}]})
    return project


@pytest.fixture
def slow(project):
    """A project whose only model runs until it is stopped."""
    project.model("endless", "SELECT sum(hash(i) % 7)::BIGINT AS n FROM range(100000000000000) t(i)")
    return project


@pytest.fixture
def example(folder):
    """With `offline`, the options that point it at a suffix list on loopback."""
    folder.tarn("init", "--example", "web_report")
    with StandIn(lambda *_: (200, b"// a comment\n\nexample\n*.ck\n")) as service:
        folder.offline = ["--vars", f"suffix_list_url={service.url}/public_suffix_list.dat"]
        yield folder
