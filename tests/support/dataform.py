"""Dataform's own command, as the oracle for tarn's compiler."""

import fcntl
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ORACLE = ROOT / "tests/project/oracle"


def install():
    """Installs the pinned packages, unless they are there already."""
    lock = (ORACLE / "package-lock.json").read_text()
    done = ORACLE / "node_modules/.installed"
    with open(ORACLE / "package.json") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        if not done.exists() or done.read_text() != lock:
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            subprocess.run(["npm", "ci", *flags], cwd=ORACLE, check=True, capture_output=True)
            done.write_text(lock)


def prepare(folder):
    """Gives the project an installed core, so that the command has nothing to download."""
    shutil.copytree(
        ORACLE / "node_modules/@dataform/core", folder / "node_modules/@dataform/core", dirs_exist_ok=True
    )
    (folder / "package.json").write_text(json.dumps({"dependencies": {"@dataform/core": "3.0.62"}}))


def command(*flags):
    return [str(ORACLE / "node_modules/.bin/dataform"), "compile", "--json", "--timeout=10m", *flags]


def compile_graph(folder, *flags):
    prepare(folder)
    # Through a file, since the command can exit before a pipe has taken all of its output.
    with open(folder.parent / "dataform-output.json", "w+") as out:
        done = subprocess.run(
            command(*flags), cwd=folder, stdout=out, stderr=subprocess.PIPE, env=os.environ | {"TZ": "UTC"}
        )
        out.seek(0)
        text = out.read()
    assert text, done.stderr.decode()
    return json.loads(text)


def unpack(project, archive):
    """Writes the files of a text in which each follows a line "==> PATH"."""
    _, *parts = re.split(r"^==> (.*)\n", archive, flags=re.MULTILINE)
    for path, text in zip(parts[::2], parts[1::2], strict=True):
        project.write(path, text.encode())
