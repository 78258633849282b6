"""What every command, model and commit pays, counted in libraries and system calls."""

import os
import platform
import re
import signal
import subprocess

import pytest

from support import BUILD, environment
from support.streams import wait_for
from support.tracing import needs_strace, system_calls


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other machines load all libraries at start")
@pytest.mark.posix("asks Linux's loader")
def test_a_library_is_loaded_only_by_a_command_that_calls_it(project):
    def loaded(*command):
        said = project.tarn(*command, env={"LD_DEBUG": "files"}).stderr
        return set(re.findall(r"file=lib(curl|archive|rdkafka|microhttpd|sqlite3|ssl|gnutls)\.", said))

    project.model("t", "SELECT 1 AS x")
    assert loaded("run") == {"sqlite3"}
    assert loaded("query", "FROM silver.t") == set()


@needs_strace
def test_a_model_is_bound_once_to_describe_it_and_once_to_run_it(project):
    raw = project.write("raw.parquet", {"x": [1, 2]})
    project.model("t", f"SELECT x FROM read_parquet('{raw}')", assertions={"nonNull": ["x"]})

    def footers_read(*command):
        return sum(
            "raw.parquet" in call and "PAR1" in call for call in system_calls(project, "pread64", *command)
        )

    once = footers_read("query", f"CREATE TEMP TABLE t AS FROM '{raw}'")
    assert footers_read("run") == 2 * once > 0


@needs_strace
def test_a_new_table_does_not_look_at_every_other(project):
    for number in range(30):
        project.path(f"silver.other{number}").mkdir(parents=True)
    project.model("t", "SELECT 1 AS x")
    assert [call for call in system_calls(project, "%%stat", "run") if "silver/other" in call] == []


@needs_strace
def test_all_that_a_commit_names_is_synced_before_its_entry_appears(project):
    project.model("t", "SELECT 1 AS x")
    synced, under_way, commits = set(), {}, 0
    lake = str(project.folder / "lake")
    for line in system_calls(project, "fsync,mkdir,mkdirat,rename,renameat,link,linkat", "run"):
        thread, call = line.split(None, 1)
        paths = re.findall(rf'[<"]({re.escape(lake)}[^>"]*)', call)
        if call.startswith("fsync"):
            under_way[thread] = paths
        if "fsync" in call and call.endswith("= 0"):
            synced.update(under_way.pop(thread))
        if call.startswith("link") and paths:
            table = project.path("silver.t")
            files = [*table.glob("*.parquet"), *table.glob("_delta_log/_tarn/*")]
            folders = [
                table.parents[1],
                table.parent,
                table,
                table / "_delta_log",
                table / "_delta_log/_tarn",
            ]
            assert len(files) == 2 and {paths[0], *map(str, files + folders)} <= synced
            commits += 1
        if call.startswith(("mkdir", "rename", "link")) and paths:
            synced.discard(paths[-1].rpartition("/")[0])
            if paths[0] in synced:
                synced.add(paths[-1])
    assert commits == 1 and str(project.path("silver.t") / "_delta_log") in synced


@needs_strace
def test_threads_are_used_again(project):
    """A commit alone has five at work."""
    for number in range(10):
        project.model(f"m{number}", "SELECT 1 AS x")
    calls = system_calls(project, "clone,clone3", "run", "--threads", "1")
    assert sum("CLONE_THREAD" in call for call in calls) < 50


@needs_strace
def test_a_model_starts_while_others_commit(project):
    """No commit ever ends here, so the third model has its file only if it does not wait for one."""
    for name in "abc":
        project.model(name, "SELECT 1 AS x")
    stall = ["strace", "--follow-forks", "-o", os.devnull, "-e", "inject=link,linkat:delay_enter=3600s"]
    command = [*stall, BUILD / "tarn", "run", "--threads", "2"]
    with subprocess.Popen(command, cwd=project.folder, env=environment(), start_new_session=True) as run:
        try:
            wait_for(lambda: len(list(project.folder.glob("lake/silver/*/*.parquet"))) == 3)
            assert not list(project.folder.glob("lake/silver/*/_delta_log/*.json"))
        finally:
            os.killpg(run.pid, signal.SIGKILL)
