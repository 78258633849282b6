"""The zip that `make package-windows` writes."""

import re
import subprocess
import zipfile

import pytest

from support import BUILD, ROOT, Project, wine

pytestmark = [pytest.mark.windows, pytest.mark.xdist_group("archive")]

OF_WINDOWS = (
    "api-ms-win-.*|advapi32|bcrypt|crypt32|dbghelp|iphlpapi|kernel32|ncrypt|normaliz|ntdll|ole32|psapi"
    "|rstrtmgr|secur32|shell32|shlwapi|user32|userenv|version|wldap32|ws2_32|xmllite"
)


@pytest.fixture(scope="module")
def unzipped(tmp_path_factory):
    [archive] = BUILD.parent.glob("tarn-*-windows-x86_64.zip")
    folder = tmp_path_factory.mktemp("Program Files é")
    zipfile.ZipFile(archive).extractall(folder)
    wine.write_launcher(BUILD, folder / archive.stem / "tarn.exe")
    return folder / archive.stem


def test_it_runs_wherever_it_is_unzipped(unzipped, folder):
    folder.build = unzipped
    folder.tarn("init", "shop")
    project = Project(folder.folder / "shop")
    project.build = unzipped
    assert set(project.run().values()) == {"built"}
    assert project.query("SELECT TIMESTAMPTZ '2024-07-01 12:00:00+00' AT TIME ZONE 'Europe/Oslo'") == [
        ("2024-07-01 14:00:00",)
    ]


def test_it_has_every_library_that_windows_lacks(unzipped):
    """Wine has some that Windows does not, such as the runtime of Visual C++."""
    objdump = ROOT / ".deps/windows-tools/bin/x86_64-w64-mingw32-objdump"
    headers = subprocess.check_output(
        [objdump, "-p", *unzipped.glob("*.dll"), unzipped / "tarn.exe"], text=True
    )
    imported = re.findall(r"DLL Name: (.+)\.dll", headers, re.IGNORECASE)
    stubs = "".join(path.read_text() for path in BUILD.glob("generated/*_stubs.S"))
    delayed = re.findall(r", (.+)\.dll", stubs)
    assert "duckdb" in imported and "libcurl" in delayed
    lacking = {name.lower() for name in imported + delayed} - {path.stem for path in unzipped.glob("*.dll")}
    assert {name for name in lacking if not re.fullmatch(OF_WINDOWS, name)} == set()


def test_every_library_has_its_licence(unzipped):
    rows = [line.split("\t") for line in (unzipped / "licenses/index.tsv").read_text().splitlines()[1:]]
    assert {"duckdb", "icu", "mariadb", "quickjs", "vc14_runtime", "preact"} <= {row[0] for row in rows}
    for name, _, licence, _ in rows:
        is_free_of_notices = licence == "blessing" or "GCC-exception" in licence
        assert is_free_of_notices or any(path.is_file() for path in (unzipped / "licenses" / name).rglob("*"))
