import pytest

from support import Project


@pytest.fixture
def folder(tmp_path):
    """An empty folder to run tarn in."""
    return Project(tmp_path / "work")


@pytest.fixture
def project(folder):
    """An empty project."""
    folder.write("tarn.yaml", "")
    return folder


def pytest_make_parametrize_id(val, argname):
    """Keeps file contents out of test names, which every worker must spell alike."""
    return argname if isinstance(val, bytes) else None
