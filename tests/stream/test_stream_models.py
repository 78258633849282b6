"""What follows a stream: models, blocked batches, expiry, watched files and the example."""

import collections
import re
import subprocess
import sys
import time

from support import ROOT, STOP, lakes
from support.streams import Running, feed, source, wait_for

TOTAL = """
    SELECT 1 AS id, CAST(sum(n) AS BIGINT) AS n FROM (
      SELECT count(*) AS n FROM ${newRows("events")}
      ${when(incremental(), `UNION ALL SELECT n FROM ${self()}`)})
"""


def running_total(project):
    project.model("total", TOTAL, type="incremental", uniqueKey=["id"])


def test_a_failing_model_holds_up_nothing_and_catches_up_later(project):
    source(project)
    project.model("numbers", 'SELECT CAST(line AS INT) AS n FROM ${newRows("events")}', type="incremental")
    running_total(project)
    with Running(project) as tarn:
        tarn.send("one\n")
        tarn.wait_said("Failed silver.numbers")
        tarn.send("2\n")
        tarn.stop(status=1)
        assert "not caught up: silver.numbers" in tarn.said
    assert project.rows("silver.total") == [(1, 2)]
    project.model(
        "numbers", 'SELECT TRY_CAST(line AS INT) AS n FROM ${newRows("events")}', type="incremental"
    )
    assert project.run("--full-refresh")["bronze.events"] == "unchanged"
    assert project.rows("silver.numbers") == [(2,), (None,)]


def test_a_slow_model_delays_no_batch(project):
    source(project)
    project.model("endless", 'SELECT sum(range)::DOUBLE AS n FROM ${ref("events")}, range(1e15::BIGINT)')
    with Running(project, "--threads", "1") as tarn:
        for count in (1, 2, 3):
            tarn.send("a\n")
            tarn.wait_rows(count)
        wait_for(lambda: tarn.process.send_signal(STOP) or tarn.process.poll() is not None, "a second signal")
    assert project.rows("bronze.events", "line") == [("a",)] * 3


def test_a_blocked_batch_stops_the_stream_and_waits_in_the_spool(project):
    source(project, checks=[{"unique": ["line"]}])
    feed(project, "a\n")
    said = feed(project, "a\nb\n", status=1)
    assert "spool" in said and "--quarantine-blocked" in said
    assert project.rows("bronze.events", "line") == [("a",)]
    source(project)
    feed(project, "")
    assert project.rows("bronze.events", "line") == [("a",), ("a",), ("b",)]


def test_a_blocked_batch_can_be_set_aside(project):
    source(project, checks=[{"unique": ["line"]}])
    feed(project, "a\n")
    with Running(project, "--quarantine-blocked") as tarn:
        tarn.send("a\n")
        tarn.wait_rows(1)
        tarn.send("b\n")
        tarn.stop()
    assert project.rows("bronze.events", "line") == [("a",), ("b",)]
    assert project.rows("bronze.events_quarantine", "_raw") == [("a",)]


def test_an_edit_cannot_change_a_columns_type(project):
    source(project, select="SELECT length(line) AS n FROM input")
    feed(project, "a\n")
    source(project, select="SELECT line AS n FROM input")
    assert "never change" in feed(project, "b\n", status=1)


def test_retain_expires_rows_out_of_a_merged_file_and_totals_stand(project):
    source(project, format="json")
    running_total(project)
    feed(project, '{"a": 1}\n{"a": 2}\nbad\n')
    time.sleep(1.5)
    feed(project, '{"a": 3}\n')
    project.tarn("optimize", "bronze.events")
    first = min(t.timestamp() for (t,) in project.rows("bronze.events", "_batch_time"))
    source(project, format="json", retain=f"{int((time.time() - first) * 1000)}ms")
    with Running(project) as tarn:
        tarn.wait_said("expired")
        tarn.send('{"a": 4, "new": 1}\n')
        tarn.stop()
    assert [a for (a,) in project.rows("bronze.events", "a")] in ([3, 4], [4])
    assert project.rows("bronze.events_quarantine") == []
    project.run("--full-refresh")
    assert project.rows("silver.total") == [(1, 4)]


def test_no_row_expires_before_every_model_has_read_it(project):
    source(project, retain="100ms")
    project.model("copy", 'SELECT nothing FROM ${newRows("events")}', type="incremental")
    with Running(project) as tarn:
        tarn.send("a\n")
        wait_for(lambda: tarn.said.count("no rows expire until silver.copy") >= 2)
    project.model("copy", 'SELECT line FROM ${newRows("events")}', type="incremental")
    with Running(project) as tarn:
        tarn.wait_said("1 row expired")
        tarn.stop()
    assert project.rows("silver.copy") == [("a",)] and project.rows("bronze.events") == []


def test_a_full_refresh_keeps_what_was_read_through_a_view_and_has_expired(project):
    source(project)
    project.model("v", 'SELECT line FROM ${ref("events")}', type="view")
    project.model("kept", 'FROM ${ref("v")}', type="incremental", uniqueKey=["line"])
    feed(project, "a\n")
    source(project, retain="100ms")
    with Running(project) as tarn:
        tarn.wait_said("1 row expired")
        tarn.stop()
    said = project.tarn("run", "--full-refresh").stderr
    assert project.rows("silver.kept") == [("a",)]
    assert "rows of bronze.events that it was built from have expired" in said


def test_no_total_is_rebuilt_from_tables_that_lack_expired_rows(project):
    source(project)
    project.model("plain", 'SELECT line FROM ${ref("events")}')
    project.model("v", 'FROM ${ref("plain")}', type="view")
    project.model("further", 'FROM ${ref("v")}')
    project.model("total", TOTAL.replace("events", "further"), type="incremental", uniqueKey=["id"])
    project.model("merged", 'FROM ${ref("plain")}', type="incremental", uniqueKey=["line"])
    project.model("whole", 'SELECT line FROM ${newRows("events")}', type="incremental")
    project.model("safe", TOTAL.replace("events", "whole"), type="incremental", uniqueKey=["id"])
    feed(project, "a\nb\n")
    source(project, retain="100ms")
    with Running(project) as tarn:
        tarn.wait_said("2 rows expired")
        tarn.send("c\n")
        wait_for(lambda: project.rows("silver.safe") == [(1, 3)])
    said = project.tarn("run", "--full-refresh", status=1).stderr
    assert "but rows of bronze.events that it was built from have expired" in said
    assert project.rows("silver.total") == [(1, 2)]
    assert project.rows("silver.merged")[:2] == [("a",), ("b",)]
    # What keeps every row can still be built upon.
    assert project.run("--full-refresh", "--actions", "safe") == {"silver.safe": "built"}
    assert project.rows("silver.safe") == [(1, 3)]


def expire_first_file(project):
    """Leaves a.csv expired, b.csv stored, and all three of their rows in silver.copy."""
    watched = {"from": "drop/*.csv"}
    source(project, retain="100ms", **watched)
    project.model("copy", 'SELECT id FROM ${newRows("events")}', type="incremental")
    project.write("drop/a.csv", "id\n1\n2\n")
    with Running(project) as tarn:
        tarn.wait_said("2 rows expired")
        tarn.stop()
    source(project, retain="1d", **watched)
    project.write("drop/b.csv", "id\n3\nthree\n")
    project.tarn("stream", "--until-closed")
    return project.folder / "drop"


def test_renaming_watched_files_after_an_expiry_changes_only_their_names(project):
    drop = expire_first_file(project)
    (drop / "b.csv").rename(drop / "c.csv")
    (drop / "a.csv").rename(drop / "b.csv")
    project.write("drop/a.csv", "id\n4\n")
    project.tarn("stream", "--until-closed")
    (drop / "b.csv").rename(drop / "old.csv")
    assert "renamed" in project.tarn("stream", "--until-closed").stderr
    assert project.rows("bronze.events", "id", "_source_file") == [(3, "drop/c.csv"), (4, "drop/a.csv")]
    assert project.rows("bronze.events_quarantine", "_source_file") == [("drop/c.csv",)]
    assert project.rows("silver.copy") == [(1,), (2,), (3,), (4,)]


def test_correcting_a_watched_file_after_an_expiry_says_how_to_go_on(project):
    expire_first_file(project)
    project.write("drop/b.csv", "id\n30\n")
    assert "tarn drop silver.copy" in project.tarn("stream", "--until-closed", status=1).stderr
    assert project.rows("silver.copy") == [(1,), (2,), (3,)]
    project.tarn("drop", "silver.copy", "--yes")
    project.tarn("stream", "--until-closed")
    assert project.rows("silver.copy") == [(30,)]


def test_models_that_cannot_be_rebuilt_go_on_when_their_stream_widens(project):
    source(project, format="json", retain="100ms")
    copy = 'SELECT a, o FROM ${newRows("events")}'
    project.model("behind", copy, type="incremental")
    project.model("total", 'SELECT sum(a) AS a FROM ${newRows("events")}', type="incremental")
    with Running(project) as tarn:
        tarn.send('{"a": 1, "o": {"j": 1}}\n')
        tarn.wait_said("1 row expired")
        tarn.stop()
    source(project, format="json")
    project.model("behind", copy, type="incremental", disabled=True)
    feed(project, '{"a": 2, "o": {"j": 2}}\n')
    feed(project, '{"a": 2.5, "o": {"k": "new"}}\n')
    project.model("behind", copy, type="incremental")
    project.run()
    assert project.query("SELECT a, o.j, o.k FROM silver.behind ORDER BY a") == [
        (1, 1, None),
        (2, 2, None),
        (2.5, None, "new"),
    ]
    assert project.rows("silver.total") == [(5.5,)]


def test_a_watched_file_that_grows_after_its_rows_expired_is_not_counted_twice(project):
    drop = expire_first_file(project)
    project.write("drop/a.csv", "id\n1\n2\n5\n")
    assert "counted twice" in project.tarn("stream", "--until-closed", status=1).stderr
    (drop / "a.csv").write_text("id\n5\n")
    project.tarn("stream", "--until-closed")
    assert project.rows("silver.copy") == [(1,), (2,), (3,), (5,)]


def test_a_stream_trims_its_log(project):
    source(project)
    feed(project, "a\n")
    lakes.fill_log(project, 1)
    feed(project, "b\n")
    assert lakes.versions(project) == list(range(150, 1201))
    assert project.rows("bronze.events", "line") == [("a",), ("b",)]


def test_watched_files_are_loaded_once_each_beside_another_stream(project):
    source(project, **{"from": "drop/*.csv"})
    source(project, "typed")
    running_total(project)
    with Running(project) as tarn:
        tarn.wait_said("watching")
        tarn.send("hello\n")
        project.write("drop/a.tmp", "id\n1\n2\n").rename(project.folder / "drop/a.csv")
        tarn.wait_rows(3)
    project.write("drop/b.csv", "id\n3\nthree\n")
    assert project.run()["bronze.events"] == "unchanged"
    project.tarn("stream", "events", "--until-closed")
    assert project.rows("bronze.events", "id") == [(1,), (2,), (3,)]
    assert len(set(project.rows("bronze.events", "_batch_time"))) == 2
    assert project.rows("bronze.events_quarantine", "_raw") == [("three",)]
    assert project.rows("silver.total") == [(1, 3)] and project.rows("bronze.typed", "line") == [("hello",)]


def test_the_documented_windows_take_in_late_rows(project):
    page = (ROOT / "docs/streams.md").read_text()
    for name, text in re.findall(r"```sql\n-- (definitions/\S+)\n(.*?)```", page, re.S):
        project.write(name, text)
    source(project, "clicks", format="json")
    for times in (["00:10", "01:10"], ["07:00"], ["00:50"]):
        feed(project, "".join(f'{{"page": "p", "clicked_at": "2024-01-01 10:{t}"}}\n' for t in times))
    assert project.query("FROM gold.page_totals") == [("p", 4)]
    assert project.query("SELECT minute(start), n FROM gold.per_minute ORDER BY start") == [
        (0, 2),
        (1, 1),
        (7, 1),
    ]
    sliding = dict(project.query("SELECT minute(start), n FROM gold.last_five_minutes"))
    assert sliding == {56: 2, 57: 3, 58: 3, 59: 3, 0: 3, 1: 1, 3: 1, 4: 1, 5: 1, 6: 1, 7: 1}


def test_the_example_counts_its_generators_words(folder):
    folder.tarn("init", "--example", "wordcount")
    command = [sys.executable, "sentences.py", "0", "300"]
    with subprocess.Popen(command, cwd=folder.folder, stdout=subprocess.PIPE, text=True) as generator:
        try:
            port = generator.stdout.readline().split()[-1]
            settings = folder.folder / "sources/lines.yaml"
            text, replaced = re.subn(r"tcp://\S+", f"tcp://127.0.0.1:{port}", settings.read_text())
            assert replaced == 1
            settings.write_text(text.replace("5s", "100ms"))
            with Running(folder) as tarn:
                wait_for(lambda: len(tarn.batches) >= 4)
                tarn.stop()
        finally:
            generator.kill()
    words = collections.Counter(w for (line,) in folder.rows("bronze.lines", "line") for w in line.split())
    for table in ("silver.counts", "gold.per_minute"):
        assert dict(folder.query(f"SELECT word, sum(n)::INT FROM {table} GROUP BY 1")) == words
    assert dict(folder.rows("gold.totals")) == words


def test_totals_outlive_the_stream_that_they_were_gathered_from(project):
    source(project)
    running_total(project)
    feed(project, "a\nb\n")
    project.tarn("drop", "bronze.events", "--yes")
    assert "tarn drop silver.total" in feed(project, "c\n", status=1)
    assert project.rows("silver.total") == [(1, 2)]
    project.tarn("drop", "silver.total", "--yes")
    project.run()
    assert project.rows("silver.total") == [(1, 1)]
