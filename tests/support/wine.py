"""Runs the Windows build under Wine.

Beside each NAME.exe goes a launcher, NAME, which becomes the Windows process: it keeps its process ID,
its pipes and its exit status. So tests start it as they start the Linux program. SIGINT reaches it as
Ctrl-C. SIGTERM and SIGKILL both end it at once, as Task Manager would.

The program sees this system's root as drive Z:, and /tmp/a means Z:/tmp/a to it.
`python tests/support/wine.py build/windows` prepares the same for use by hand.
"""

import contextlib
import fcntl
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

LOADER = "/usr/lib/wine/wine64"  # Debian's /usr/bin/wine is a script around it
PACKAGING = Path(__file__).parents[2] / "packaging/windows"
# Without these values in the registry, a process takes its temporary folder from the launcher.
NO_TEMP = """REGEDIT4
[HKEY_CURRENT_USER\\Environment]
"TEMP"=-
"TMP"=-
[HKEY_LOCAL_MACHINE\\System\\CurrentControlSet\\Control\\Session Manager\\Environment]
"TEMP"=-
"TMP"=-
"""


def prefix(build):
    """The folder that holds Wine's drives and registry."""
    return Path(os.environ.get("WINEPREFIX", build / "wine"))


def settings(build):
    shared = re.findall(r"^(\w+)=(.*)", (PACKAGING / "wine.env").read_text(), re.MULTILINE)
    return dict(shared) | {
        "WINEPREFIX": str(prefix(build)),
        "WINELOADER": LOADER,
        "WINELOADERNOEXEC": "1",
    }


def write_launcher(build, program):
    exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in settings(build).items())
    # Not /tmp: tarn cannot see the locks of another system's tarn, and would remove its scratch files.
    text = f"""#!/bin/sh
trap '' XFSZ  # so that a write past a limit on the size of files fails, as on a full disk
export WINETMP="Z:${{TMPDIR:-{prefix(build)}/drive_c/windows/temp}}" {exports}
exec {LOADER} {shlex.quote(str(program))} "$@"
"""
    launcher = program.with_suffix("")
    if not launcher.exists() or launcher.read_text() != text:
        launcher.write_text(text)
        launcher.chmod(0o755)


def prepare(build):
    """Starts Wine's server and services, which end by themselves, and writes the launchers."""
    prefix(build).mkdir(parents=True, exist_ok=True)
    with open(prefix(build) / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest's workers all come here
        script = prefix(build) / "no-temp.reg"
        script.write_text(NO_TEMP)
        command = [PACKAGING / "wine", prefix(build), "reg", "import", script]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        for program in build.glob("*.exe"):
            write_launcher(build, program)


def processes_in(folder):
    """The programs that run there. To this system, one that another has started is not its child."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder and (process / "comm").read_text() != "conhost.exe\n":
                found.append(int(process.name))
    return found


if __name__ == "__main__":
    prepare(Path(sys.argv[1]).resolve())
