import pytest

from support.spark import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("spark"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
def spark(folder, cluster):
    """An empty project on the cluster, whose token must reach no file but tarn.yaml."""
    folder.write("tarn.yaml", {"engine": "spark", "spark": {"remote": cluster.remote}})
    yield folder
    for path in folder.folder.rglob("*"):
        if path.is_file() and path.name != "tarn.yaml":
            assert cluster.token.encode() not in path.read_bytes(), path
