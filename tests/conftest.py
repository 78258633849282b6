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
