"""Small pipelines for the tests of the lake, and ways to look inside a table's folder."""

import json
import os
import time

import deltalake

from support import Project

POSITIVE = {"name": "positive", "expect": "id > 0", "onFail": "quarantine", "tolerate": "100%"}


def source(project, **settings):
    """bronze.events, from data/*.parquet."""
    project.write("sources/events.yaml", {"from": "data/*.parquet"} | settings)


def deliver(project, name, ids, **columns):
    project.write(f"data/{name}.parquet", {"id": list(ids)} | columns)


def load(project, *batches, first=0, **options):
    """One run, and so one commit, for each list of ids."""
    for number, ids in enumerate(batches, first):
        deliver(project, f"f{number}", ids)
        project.run(**options)


def ids(project, table="bronze.events"):
    """As delta-rs reads them; None if there is no table."""
    if not any(log_folder(project, table).glob("*.json")):
        return None
    return [row[0] for row in project.rows(table, "id")]


def tarn_ids(project, table="bronze.events", *args, **options):
    return [row[0] for row in project.query(f"SELECT id FROM {table} ORDER BY id", *args, **options)]


def log_folder(project, table="bronze.events"):
    return project.path(table) / "_delta_log"


def versions(project, table="bronze.events"):
    return sorted(int(path.stem) for path in log_folder(project, table).glob("[0-9]*.json"))


def entry_path(project, version, table="bronze.events"):
    return log_folder(project, table) / f"{version:020}.json"


def actions(project, version, table="bronze.events"):
    return [json.loads(line) for line in entry_path(project, version, table).read_text().splitlines()]


def commit(project, version, *new_actions, table="bronze.events"):
    """As another tool might."""
    path = entry_path(project, version, table)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(action) + "\n" for action in new_actions))


def set_properties(project, properties, table="bronze.events"):
    project.delta(table).alter.set_table_properties(properties)


def data_files(project, table="bronze.events"):
    """On disk, whether or not the log names them."""
    return {path for path in project.path(table).rglob("*.parquet") if "_delta_log" not in path.parts}


def age(path, days):
    then = time.time() - days * 86400
    os.utime(path, (then, then))


def foreign_append(project: Project, data, table="bronze.events", **options):
    deltalake.write_deltalake(project.path(table), data, **{"mode": "append"} | options)


def paused(project, *args, at, **options):
    """Starts a command and returns it stopped at the fault point; send SIGCONT to go on."""
    process = project.start(*args, fault=f"pause:{at}", **options)
    _, status = os.waitpid(process.pid, os.WUNTRACED)
    assert os.WIFSTOPPED(status), process.stderr.read()
    return process


def fill_log(project, first):
    """Commits versions `first` to 1,199, with a checkpoint at 150. To save running tarn that many times, the last
    of them takes them all for tarn's own."""
    for version in range(first, 1199):
        commit(project, version, {"commitInfo": {"operation": "NOTHING"}})
        if version == 150:
            project.delta("bronze.events").create_checkpoint()
    [state] = log_folder(project).glob("_tarn/state-*")
    state.with_name("state-7.json").write_text(json.dumps(json.loads(state.read_text()) | {"version": 1199}))
    commit(project, 1199, {"txn": {"appId": "tarn", "version": 7}})
