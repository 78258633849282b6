"""Plain CMake, with libraries that are not the pinned ones."""

import subprocess

import pytest

from support import ROOT

pytestmark = pytest.mark.service
PINNED = ROOT / ".deps/c"


def test_a_library_that_is_too_old_is_named_and_can_be_replaced(folder):
    def configure(*prefixes):
        command = [PINNED / "bin/cmake", "-S", ROOT, "-B", folder.folder / "build"]
        path = "-DCMAKE_PREFIX_PATH=" + ";".join(map(str, prefixes))
        return subprocess.run([*command, path], capture_output=True, text=True)

    library = folder.write("old/lib/libsimdjson.so", "")
    folder.write("old/lib/pkgconfig/simdjson.pc", "Name: simdjson\nVersion: 3.0.1\n")
    refused = configure(folder.folder / "old", PINNED)
    assert refused.returncode and f"{library} is version 3.0.1, and tarn needs 3.9.0" in refused.stderr
    assert configure(PINNED).returncode == 0
