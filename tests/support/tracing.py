"""Counting a command's work in system calls."""

import shutil
import subprocess

import pytest

from support import BUILD, environment


def needs_strace(test):
    test = pytest.mark.posix("would count Wine's own system calls")(test)
    return pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")(test)


def system_calls(project, calls, *command):
    """As strace prints them, with the path of each descriptor. A call that overlaps another has two lines."""
    trace = project.folder / "trace"
    strace = ["strace", "--follow-forks", "-y", "-o", trace, "-e", f"trace={calls}"]
    env = environment(ASAN_OPTIONS="detect_leaks=0")  # which cannot work under a tracer
    subprocess.run([*strace, BUILD / "tarn", *command], cwd=project.folder, env=env, check=True)
    return trace.read_text().splitlines()
