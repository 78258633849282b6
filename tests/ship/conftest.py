import shutil
import subprocess

import pytest

from support import BUILD, ROOT
from support.s3 import installed


@pytest.fixture(scope="session")
def make():
    if "libasan" in subprocess.check_output(["ldd", BUILD / "tarn"], text=True):
        pytest.skip("a sanitized build is not shipped")
    return lambda *args: subprocess.run(["make", "-s", "-C", ROOT, f"BUILD={BUILD}", *args], check=True)


@pytest.fixture(scope="session")
def tools():
    """The folder of the programs in deps/packaging.txt."""
    return installed("packaging") / "bin"


@pytest.fixture(scope="session")
def prefix(make, tmp_path_factory):
    """Installed as the Dockerfile does it."""
    staged = tmp_path_factory.mktemp("staged")
    make("install", f"DESTDIR={staged}", "PREFIX=/opt/tarn")
    yield staged / "opt/tarn"
    shutil.rmtree(staged)
