"""Which files a run loads, and what happens to the rows of those that change, move or go."""

import gzip
import itertools
import json
import os
import random
import shutil
import signal

import deltalake
import pyarrow as pa
import pytest


def source(project, **settings):
    project.write("sources/t.yaml", {"from": "data"} | settings)


def deliver(project, name, *ids):
    return project.write(f"data/{name}.parquet", {"id": pa.array(ids, pa.int64())})


def stored(project, table="bronze.t"):
    rows = project.rows(table, "id", "_source_file")
    return [(id, name.removeprefix("data/").removesuffix(".parquet")) for id, name in rows]


def version(project):
    return project.delta("bronze.t").version()


@pytest.fixture
def loaded(project):
    source(project)
    deliver(project, "a", 1, 2)
    deliver(project, "b", 3)
    project.run()
    return project


def test_a_new_file_is_appended_and_the_rest_left_alone(loaded):
    before = set(loaded.delta("bronze.t").file_uris())
    deliver(loaded, "c", 4)
    assert "1 new file" in loaded.tarn("run", "--dry-run", "--json").stdout
    assert version(loaded) == 0
    loaded.run()
    assert stored(loaded) == [(1, "a"), (2, "a"), (3, "b"), (4, "c")]
    assert before < set(loaded.delta("bronze.t").file_uris())


def test_touching_a_file_or_losing_local_state_builds_nothing(loaded):
    os.utime(loaded.folder / "data/a.parquet", (1, 1))
    assert loaded.run() == {"bronze.t": "unchanged"}
    shutil.rmtree(loaded.folder / ".tarn")
    assert loaded.run() == {"bronze.t": "unchanged"}
    assert version(loaded) == 0


def test_a_changed_file_replaces_its_rows_even_with_its_old_size_and_time(loaded):
    path = loaded.folder / "data/a.parquet"
    before = path.stat()
    deliver(loaded, "a", 1, 5)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert 'file "data/a.parquet" changed' in loaded.tarn("run").stderr
    assert stored(loaded) == [(1, "a"), (3, "b"), (5, "a")]


def test_a_changed_file_replaces_its_quarantined_rows(project):
    source(project, checks=[{"name": "plus", "expect": "id > 0", "onFail": "quarantine", "tolerate": "100%"}])
    deliver(project, "a", 1, -1)
    deliver(project, "b", 2, -2)
    project.run()
    deliver(project, "a", 1, -3)
    project.run()
    assert stored(project, "bronze.t_quarantine") == [(-3, "a"), (-2, "b")]


def test_a_renamed_file_moves_its_rows(loaded):
    (loaded.folder / "data/a.parquet").rename(loaded.folder / "data/z.parquet")
    assert "renamed" in loaded.tarn("run").stderr
    assert stored(loaded) == [(1, "z"), (2, "z"), (3, "b")]
    assert version(loaded) == 1


def test_rotated_files_are_each_there_once(loaded):
    data = loaded.folder / "data"
    (data / "b.parquet").rename(data / "c.parquet")
    (data / "a.parquet").rename(data / "b.parquet")
    deliver(loaded, "a", 9)
    loaded.run()
    assert stored(loaded) == [(1, "b"), (2, "b"), (3, "c"), (9, "a")]


@pytest.mark.parametrize("first_load", [True, False])
def test_a_copy_blocks_until_duplicates_is_set(project, first_load):
    source(project)
    original = deliver(project, "a", 1)
    if not first_load:
        project.run()
    shutil.copy(original, project.folder / "data/b.parquet")
    errors = project.tarn("run", status=1).stderr
    assert '"data/b.parquet" is a copy of "data/a.parquet"' in errors and "duplicates" in errors
    source(project, duplicates="skip")
    project.run()
    assert stored(project) == [(1, "a")]
    source(project, duplicates="load")
    project.run()
    assert stored(project) == [(1, "a"), (1, "b")]


def test_a_skipped_copy_is_loaded_once_the_original_changes(project):
    source(project, duplicates="skip")
    shutil.copy(deliver(project, "a", 1), project.folder / "data/b.parquet")
    project.run()
    deliver(project, "a", 2)
    project.run()
    assert stored(project) == [(1, "b"), (2, "a")]


def test_files_without_rows_are_not_copies(loaded):
    deliver(loaded, "sunday")
    deliver(loaded, "holiday")
    loaded.run()
    deliver(loaded, "strike")
    assert loaded.run() == {"bronze.t": "built"}
    assert len(stored(loaded)) == 3


def test_equal_files_in_other_partition_folders_are_not_copies(project):
    source(project)
    deliver(project, "shop=a/part", 1)
    deliver(project, "shop=b/part", 1)
    project.run()
    assert project.rows("bronze.t", "id", "shop") == [(1, "a"), (1, "b")]


def test_a_deleted_file_keeps_its_rows_until_it_is_forgotten(loaded):
    (loaded.folder / "data/a.parquet").unlink()
    assert loaded.run() == {"bronze.t": "unchanged"}
    assert "data/a.parquet" in loaded.tarn("forget", "t", "a.parquet", status=2).stderr
    assert len(stored(loaded)) == 3
    assert "2 rows" in loaded.tarn("forget", "t", "./data/a.parquet", "--yes").stderr
    assert stored(loaded) == [(3, "b")]
    assert loaded.run() == {"bronze.t": "unchanged"}


def test_forget_expands_a_pattern_that_the_shell_did_not(loaded):
    assert "data/a.parquet, data/b.parquet" in loaded.tarn("forget", "t", "data/*.parquet", "--yes").stderr
    assert stored(loaded) == []


def test_a_forgotten_file_that_is_still_there_comes_back(loaded):
    assert "still there" in loaded.tarn("forget", "bronze.t", "data/a.parquet", "--yes").stderr
    assert stored(loaded) == [(3, "b")]
    loaded.run()
    assert len(stored(loaded)) == 3


def test_overwrite_mirrors_the_files_but_never_an_empty_folder(loaded):
    source(loaded, mode="overwrite")
    (loaded.folder / "data/a.parquet").unlink()
    loaded.run()
    assert stored(loaded) == [(3, "b")]
    (loaded.folder / "data/b.parquet").unlink()
    assert "no file matches" in loaded.tarn("run", status=1).stderr
    assert stored(loaded) == [(3, "b")]
    loaded.write("data/c.parquet", {"other": ["x"]})
    assert "shares no column" in loaded.tarn("run", status=1).stderr
    loaded.tarn("forget", "t", "data/b.parquet", "--yes")
    loaded.run()
    assert loaded.rows("bronze.t") == [("x", "data/c.parquet")]


def test_no_file_on_a_first_load_blocks(project):
    source(project)
    assert 'no file matches "data"' in project.tarn("run", status=1).stderr


def test_snapshot_keeps_every_delivery(project):
    source(project, mode="snapshot")
    for id in (1, 2, 1):
        deliver(project, "a", id)
        project.run()
    assert project.run() == {"bronze.t": "unchanged"}
    history = project.rows("bronze.t", "_snapshot_at", "id")
    assert [id for _, id in history] == [1, 2, 1]
    (project.folder / "data/a.parquet").rename(project.folder / "data/b.parquet")
    assert '"data/a.parquet" is gone' in project.tarn("run", "--full-refresh").stderr
    assert project.rows("bronze.t", "_snapshot_at", "id") == history
    assert stored(project) == [(1, "a"), (1, "b"), (2, "a")]
    source(project, mode="append")
    project.tarn("run", status=1)
    assert len(stored(project)) == 3


@pytest.mark.parametrize(
    "edit, ids",
    [
        ({"select": "SELECT id * 10 AS id FROM input"}, [10, 20, 30]),
        ({"partitionBy": ["id"]}, [1, 2, 3]),
        ({"checks": [{"expect": "id > 1", "onFail": "quarantine", "tolerate": "100%"}]}, [2, 3]),
    ],
)
def test_an_edit_reloads(loaded, edit, ids):
    source(loaded, **edit)
    assert loaded.run() == {"bronze.t": "built"}
    assert [id for id, _ in stored(loaded)] == ids
    assert loaded.delta("bronze.t").metadata().partition_columns == edit.get("partitionBy", [])
    assert loaded.run() == {"bronze.t": "unchanged"}


def test_nothing_rebuilds_a_table_whose_files_are_gone(loaded):
    rows = stored(loaded)
    (loaded.folder / "data/a.parquet").unlink()
    assert '"data/a.parquet" is gone' in loaded.tarn("run", "--full-refresh").stderr
    source(loaded, select="SELECT id * 10 AS id FROM input")
    assert '"data/a.parquet" is gone' in loaded.tarn("run", status=1).stderr
    assert stored(loaded) == rows


def test_an_edit_to_a_protected_source_reaches_only_new_files(loaded):
    source(loaded, protected=True, select="SELECT id * 10 AS id FROM input")
    deliver(loaded, "c", 4)
    assert "protected" in loaded.tarn("run", "--full-refresh").stderr
    assert [id for id, _ in stored(loaded)] == [1, 2, 3, 40]
    source(loaded)
    loaded.run()
    assert [id for id, _ in stored(loaded)] == [1, 2, 3, 4]


def test_full_refresh_reads_every_file_again(loaded):
    before = set(loaded.delta("bronze.t").file_uris())
    loaded.run("--full-refresh")
    assert len(stored(loaded)) == 3
    assert not before & set(loaded.delta("bronze.t").file_uris())


def test_rows_that_another_tool_changed_are_loaded_again(loaded):
    loaded.delta("bronze.t").optimize.compact()
    assert loaded.run() == {"bronze.t": "unchanged"}
    deliver(loaded, "b", 4)
    loaded.run()
    assert stored(loaded) == [(1, "a"), (2, "a"), (4, "b")]
    loaded.delta("bronze.t").delete("id = 1")
    assert "another tool" in json.loads(loaded.tarn("run", "--json").stdout)["actions"][0]["reason"]
    assert stored(loaded) == [(1, "a"), (2, "a"), (4, "b")]


def test_a_table_that_tarn_did_not_load_is_left_alone(project):
    deltalake.write_deltalake(project.path("bronze.t"), pa.table({"id": [7]}))
    source(project)
    deliver(project, "a", 1)
    assert "tarn drop" in project.tarn("run", status=1).stderr
    assert project.rows("bronze.t") == [(7,)]


def test_a_file_that_changes_while_it_is_read_blocks(loaded):
    deliver(loaded, "c", 4)
    with loaded.start("run", fault="pause:source.read:1") as run:
        os.waitpid(run.pid, os.WUNTRACED)
        deliver(loaded, "c", 4, 5)
        run.send_signal(signal.SIGCONT)
        assert "changed while it was being read" in run.communicate()[1]
    assert run.returncode == 1 and version(loaded) == 0
    loaded.run()
    assert len(stored(loaded)) == 5


def test_a_blocked_load_consumes_nothing(loaded):
    source(loaded, checks=[{"expect": "id < 10"}])
    deliver(loaded, "c", 4)
    deliver(loaded, "d", 11)
    loaded.tarn("run", status=1)
    (loaded.folder / "data/d.parquet").unlink()
    loaded.run()
    assert [id for id, _ in stored(loaded)] == [1, 2, 3, 4]


def test_any_history_of_files_ends_like_a_load_from_scratch(project):
    chance = random.Random(7)
    source(
        project, mode="overwrite", duplicates="load", select="SELECT id, length(_source_file) AS n FROM input"
    )
    for _ in range(8):
        names = chance.sample(["a", "bb", "ccc", "dddd"], chance.randint(1, 4))
        files = {name: chance.randint(1, 3) for name in names}
        shutil.rmtree(project.folder / "data", ignore_errors=True)
        for name, id in files.items():
            deliver(project, name, id)
        project.run()
        expected = [(id, len(name) + 13, f"data/{name}.parquet") for name, id in files.items()]
        assert project.rows("bronze.t") == sorted(expected)


def test_two_runs_at_once_load_a_file_once(loaded):
    deliver(loaded, "c", 4)
    with loaded.start("run", fault="pause:source.read:1") as slow:
        os.waitpid(slow.pid, os.WUNTRACED)
        try:
            loaded.run()
        finally:
            slow.send_signal(signal.SIGCONT)
        slow.communicate()
    assert slow.returncode == 0
    assert [id for id, _ in stored(loaded)] == [1, 2, 3, 4]


def test_an_emptied_file_blocks_unless_its_rows_moved(project):
    source(project)
    project.write("data/a.csv", "id\n1\n")
    project.run()
    project.write("data/a.csv", "")
    assert "is now empty" in project.tarn("run", status=1).stderr
    project.write("data/old.csv", "id\n1\n")
    project.run()
    assert project.rows("bronze.t") == [(1, "data/old.csv")]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_rows_that_another_tool_appended_outlive_every_load(project, mode):
    source(project, mode=mode)
    deliver(project, "a", 1)
    project.run()
    theirs = pa.table({"id": [7], "_source_file": ["theirs"]})
    deltalake.write_deltalake(project.path("bronze.t"), theirs, mode="append")
    assert project.run() == {"bronze.t": "unchanged"}
    deliver(project, "a", 2)
    project.run()
    assert "another tool added" in project.tarn("run", "--full-refresh").stderr
    source(project, mode=mode, select="SELECT id + 1 AS id FROM input")
    assert "another tool added" in project.tarn("run", status=1).stderr
    assert stored(project) == [(2, "a"), (7, "theirs")]


@pytest.mark.parametrize("between", [[0], []])
def test_a_snapshot_that_equals_one_long_gone_is_a_new_delivery(project, between):
    source(project, mode="snapshot")
    values = [5, *between, 5]
    for day, value in enumerate(values):
        path = deliver(project, f"day{day}", value)
        assert "renamed" not in project.tarn("run").stderr
        path.unlink()
        if not between:
            assert project.run() == {"bronze.t": "unchanged"}
    assert [id for _, id in project.rows("bronze.t", "_snapshot_at", "id")] == values


def test_a_snapshot_that_is_put_back_can_be_renamed_again(project):
    source(project, mode="snapshot")
    deliver(project, "a", 1)
    project.run()
    (project.folder / "data").rename(project.folder / "away")
    project.run()
    (project.folder / "away").rename(project.folder / "data")
    assert project.run() == {"bronze.t": "unchanged"}
    (project.folder / "data/a.parquet").rename(project.folder / "data/b.parquet")
    project.run()
    assert stored(project) == [(1, "b")]


def repack(path, name, keep=False):
    """As gzip, gunzip and zstd do, which keep the file's time."""
    with pa.input_stream(path) as old, pa.output_stream(path.with_name(name)) as new:
        new.write(old.read())
    shutil.copystat(path, path.with_name(name))
    if not keep:
        path.unlink()


REPACKINGS = [
    ("a.csv", "a.csv.gz"),
    ("a.csv", "a.1.csv.zst"),
    ("a.csv.gz", "a.csv"),
    ("a.csv.gz", "a.csv.zst"),
]


def load_one(project, name, **settings):
    source(project, **settings)
    path = project.write(f"data/{name}", gzip.compress(b"id\n1\n") if name.endswith(".gz") else "id\n1\n")
    project.run()
    return path


@pytest.mark.parametrize("mode", ["append", "snapshot"])
@pytest.mark.parametrize("old, new", REPACKINGS)
def test_compressing_or_decompressing_a_file_renames_it(project, mode, old, new):
    repack(load_one(project, old, mode=mode), new)
    assert "renamed" in project.tarn("run").stderr
    assert stored(project) == [(1, new)]
    assert project.run() == {"bronze.t": "unchanged"}


@pytest.mark.parametrize("old, new", REPACKINGS)
def test_a_copy_is_one_however_it_is_compressed(project, old, new):
    repack(load_one(project, old), new, keep=True)
    assert "is a copy of" in project.tarn("run", status=1).stderr
    source(project, duplicates="skip")
    assert project.run() == project.run() == {"bronze.t": "unchanged"}
    assert stored(project) == [(1, old)]


def test_a_compressed_file_with_a_gone_files_name_and_other_rows_is_new(project):
    path = load_one(project, "a.csv")
    time = path.stat().st_mtime_ns
    path.unlink()
    os.utime(project.write("data/a.csv.gz", gzip.compress(b"id\n2\n")), ns=(time, time))
    project.run()
    assert stored(project) == [(1, "a.csv"), (2, "a.csv.gz")]


@pytest.mark.parametrize("old", ["a.csv", "d=1/a.csv"])
def test_a_file_moved_to_another_partition_folder_is_renamed(project, old):
    os.renames(load_one(project, old), project.folder / "data/d=2/a.csv")
    assert "renamed" in project.tarn("run").stderr
    assert project.rows("bronze.t", "id", "d") == [(1, 2)]


def test_an_equal_file_written_to_another_partition_folder_is_new(project):
    path = load_one(project, "d=1/a.csv")
    time = path.stat().st_mtime_ns
    path.unlink()
    os.utime(project.write("data/d=2/a.csv", "id\n1\n"), ns=(time, time))
    assert "if it was moved" in project.tarn("run").stderr
    assert project.rows("bronze.t", "id", "d") == [(1, 1), (1, 2)]


@pytest.mark.parametrize("with_new_file", [False, True])
def test_rows_that_another_tool_appended_face_the_checks(loaded, with_new_file):
    def append(id):
        theirs = pa.table({"id": [id], "_source_file": ["theirs"]})
        deltalake.write_deltalake(loaded.path("bronze.t"), theirs, mode="append")

    source(loaded, checks=[{"expect": "id > 0"}])
    loaded.model("m", 'SELECT min(id) AS least, max(id) AS most FROM ${ref("t")}')
    loaded.run()
    append(9)
    loaded.run()
    assert set(loaded.run().values()) == {"unchanged"}
    append(-1)
    if with_new_file:
        deliver(loaded, "c", 4)
    for _ in range(2):
        assert loaded.run(status=1) == {"bronze.t": "failed", "silver.m": "blocked"}
    assert loaded.rows("silver.m") == [(1, 9)]
    loaded.delta("bronze.t").delete("id < 0")
    loaded.run()


@pytest.mark.parametrize("way", ["forget", "load"])
def test_a_reload_that_another_tool_called_for_outlasts_other_commits(loaded, way):
    loaded.delta("bronze.t").update({"id": "7"}, predicate="id = 1")
    (loaded.folder / "data/b.parquet").rename(loaded.folder / "b.parquet")
    if way == "forget":
        loaded.tarn("forget", "t", "data/b.parquet", "--yes")
    else:
        deliver(loaded, "c", 4)
        loaded.run()
    (loaded.folder / "b.parquet").rename(loaded.folder / "data/b.parquet")
    loaded.run()
    assert stored(loaded)[:3] == [(1, "a"), (2, "a"), (3, "b")]
    assert loaded.run() == {"bronze.t": "unchanged"}


def test_a_file_keeps_what_it_was_joined_to_and_why_says_so(project):
    project.model("rate", "SELECT 10 AS factor")
    project.run()
    source(project, select="SELECT id * factor AS id FROM input, silver.rate")
    deliver(project, "a", 1)
    project.run()
    project.model("rate", "SELECT 100 AS factor")
    project.run()
    assert "keeps what it read from silver.rate" in project.tarn("why", "t").stdout
    deliver(project, "b", 2)
    project.run()
    assert stored(project) == [(10, "a"), (200, "b")]
    project.run("--full-refresh")
    assert stored(project) == [(100, "a"), (200, "b")]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
@pytest.mark.parametrize("blank", [b"", b"\n", b"\xef\xbb\xbf", b"\xef\xbb\xbf \r\n", b"\xff\xfe\n\0"])
def test_a_file_that_turns_blank_blocks_but_a_header_alone_does_not(project, name, blank):
    pack = gzip.compress if name.endswith(".gz") else bytes
    path = load_one(project, name)
    path.write_bytes(pack(blank))
    assert "is now empty" in project.tarn("run", status=1).stderr
    assert stored(project) == [(1, name)]
    path.write_bytes(pack(b"id\n"))
    project.run()
    assert stored(project) == []


@pytest.mark.posix("Wine changes a file's time of creation when it is written to")
def test_a_file_that_grows_and_is_renamed_is_loaded_once(project):
    """As a download, a rotated log, one that is copied and truncated, and one that is compressed."""
    first, whole = b"id\n1\n2", b"id\n1\n20\n3\n"
    names = {
        "got": "a.csv.6Fa1bC2d",
        "moved": "a.csv",
        "copied": "a.csv",
        "packed": "a.csv",
        "other": "a.csv",
    }
    for table, name in names.items():
        project.write(f"sources/{table}.yaml", {"from": table, "format": "csv"})
        project.write(f"{table}/{name}", first)
    project.run()
    for table, new in {"got": "a.csv", "moved": "old.csv"}.items():
        path = project.folder / table / names[table]
        with path.open("ab") as file:
            file.write(whole[len(first) :])
        path.rename(path.with_name(new))
    project.write("moved/a.csv", "")
    project.write("copied/a.csv.1", whole)
    project.write("copied/a.csv", "")
    project.write("packed/a.csv.1.gz", gzip.compress(whole))
    project.write("other/a.csv.1", "id\n7\n20\n3\n")
    for table in ("packed", "other"):
        (project.folder / table / "a.csv").unlink()
    assert "grew and was renamed" in project.tarn("run").stderr
    for table in ("got", "moved", "copied", "packed"):
        assert project.rows(f"bronze.{table}", "id") == [(1,), (3,), (20,)], table
    assert project.rows("bronze.other", "id") == [(1,), (2,), (3,), (7,), (20,)]


def test_a_name_that_is_used_again_after_its_file_was_gone_is_a_new_delivery(project):
    source(project, select="SELECT id, _source_file LIKE '%.parquet' AS is_plain FROM input")
    first = deliver(project, "a", 1)
    project.run()
    first.rename(project.folder / "archived")
    assert project.run() == {"bronze.t": "unchanged"}
    deliver(project, "a", 2)
    assert "new delivery" in project.tarn("run").stderr
    deliver(project, "a", 3)
    project.run()
    rows = [(1, True, "data/a.parquet"), (3, True, "data/a.parquet#2")]
    assert project.rows("bronze.t") == rows
    first.unlink()
    project.run()
    (project.folder / "archived").rename(first)
    assert project.run() == {"bronze.t": "unchanged"}
    assert project.rows("bronze.t") == rows
    project.tarn("forget", "t", "data/a.parquet#2", "--yes")
    assert stored(project) == [(1, "a")]


def test_an_error_page_or_an_unrelated_file_never_replaces_a_table(project):
    error = '{"error": "too many requests", "status": 429}\n'
    cases = {
        "overwrite": ("overwrite", "d=1/a.json", error),
        "append": ("append", "d=1/a.json", error),
        "snapshot": ("snapshot", "d=1/a.json", error),
        "unrelated": ("append", "d=1/a.json", '{"x": 1}\n{"x": 2}\n'),
        "beside": ("append", "d=1/b.json", '{"message": "Not Found"}'),
    }
    for table, (mode, *_) in cases.items():
        settings = {"from": table, "mode": mode, "select": "SELECT *, 1 AS one FROM input"}
        project.write(f"sources/{table}.yaml", settings)
        project.write(f"{table}/d=1/a.json", '{"id": 1, "rate": 1.5, "status": 200}\n')
    project.run()
    for table, (_, name, text) in cases.items():
        project.write(f"{table}/{name}", text)
    for flags in ([], ["--full-refresh", "-s", "overwrite"]):
        assert set(project.run(*flags, status=1).values()) == {"failed"}
    for table in cases:
        assert project.rows(f"bronze.{table}", "id", "rate") == [(1, 1.5)]


def test_a_file_that_may_be_a_loaded_one_decompressed_blocks(project):
    packed = load_one(project, "a.csv.gz")
    project.write("data/a.csv", gzip.decompress(packed.read_bytes()))
    packed.unlink()
    assert "tarn forget bronze.t data/a.csv.gz" in project.tarn("run", status=1).stderr
    project.tarn("forget", "t", "data/a.csv.gz", "--yes")
    project.run()
    assert stored(project) == [(1, "a.csv")]


def test_a_damaged_table_is_not_loaded_as_a_source(project):
    project.model("m", "SELECT hash(range)::VARCHAR AS h FROM range(1000)")
    project.run()
    [path] = project.path("silver.m").glob("*.parquet")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    source(project, **{"from": "lake/silver/m"})
    assert path.name in project.tarn("run", "-s", "t", status=1).stderr
    assert not project.path("bronze.t").joinpath("_delta_log").exists()


def test_each_row_is_loaded_once_however_files_grow_move_and_go(project):
    """Several sources at once, each with a history of its own."""
    chance, ids = random.Random(3), itertools.count()
    seen = {f"t{number}": set() for number in range(8)}
    for table in seen:
        project.write(f"sources/{table}.yaml", {"from": table})
        project.write(f"{table}/start.csv", f"id\n{next(ids)}\n")
    for _ in range(7):
        for table, rows in seen.items():
            folder = project.folder / table
            for move in range(chance.randint(1, 4)):
                path, other = (folder / f"{name}.csv" for name in chance.sample("abcd", 2))
                if not path.exists():
                    path.write_text(f"id\n{next(ids)}\n")
                elif chance.random() < 0.4:
                    with path.open("a") as file:
                        file.write(f"{next(ids)}\n")
                elif not other.exists():
                    path.rename(other)
                elif not move:
                    path.unlink()
                    break  # the next run sees it gone before its name is used again
            rows |= {int(id) for path in folder.iterdir() for id in path.read_text().split()[1:]}
        project.run()
    for table, rows in seen.items():
        assert project.rows(f"bronze.{table}", "id") == [(id,) for id in sorted(rows)], table


def test_a_source_waits_for_the_table_that_it_reads_from_its_own_lake(project):
    paths = {"plain": "lake/silver/z", "roundabout": "./data/../lake/silver/z/", "pattern": "lake/silver/*"}
    (project.folder / "data").mkdir()
    for name, path in paths.items():
        project.write(f"sources/{name}.yaml", {"from": path, "mode": "overwrite"})
    for n in (1, 2):
        project.model("z", f"SELECT {n} AS n")
        project.run("--threads", "1")
        assert [project.rows(f"bronze.{name}", "n") for name in paths] == [[(n,)]] * 3
