import pytest

from support import Project
from support.page import make_shop


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Shared by a file's tests. Its folder's name is one that DuckDB would take for a pattern."""
    return make_shop(Project(tmp_path_factory.mktemp("ui") / "shop [1]"))
