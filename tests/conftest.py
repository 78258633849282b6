import os

import pytest

from support import BUILD, NO_CLOUD, WINDOWS, Project, wine

os.environ.update(NO_CLOUD)  # for whatever a test starts without `environment`


@pytest.fixture
def folder(tmp_path):
    """An empty folder to run tarn in."""
    return Project(tmp_path / "work")


@pytest.fixture
def project(folder):
    """An empty project."""
    folder.write("tarn.yaml", "")
    return folder


def pytest_sessionstart():
    if WINDOWS:
        wine.prepare(BUILD)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("posix"):
        (reason,) = mark.args
        if WINDOWS:
            pytest.skip(f"not under Wine: {reason}")
    if item.get_closest_marker("windows") and not WINDOWS:
        pytest.skip("needs TARN_BUILD to name a build for Windows")


def pytest_make_parametrize_id(val, argname):
    """Keeps file contents out of test names, which every worker must spell alike."""
    return argname if isinstance(val, bytes) else None
