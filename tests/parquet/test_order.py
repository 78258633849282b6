"""A model's ORDER BY holds within each file, though several threads encode its row groups."""

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support.tracing import needs_strace, system_calls

ROWS = 1_400_000
# The first groups are the slowest to encode, so that later ones are ready before their turn.
QUERY = f"""
    SELECT range AS n, range % 2 AS odd, CASE WHEN range < 300000 THEN md5(range::VARCHAR) END AS text
    FROM range({ROWS}) ORDER BY n"""


@pytest.mark.parametrize(
    "settings, files", [({}, 1), ({"partitionBy": ["odd"]}, 2), ({"maxRecordsPerFile": 600_000}, 3)]
)
def test_row_groups_keep_their_order(project, settings, files):
    project.model("t", QUERY, tarn=settings)
    project.run("--threads", 4)
    columns = [pq.ParquetFile(file).read(["n"])["n"] for file in project.path("silver.t").rglob("*.parquet")]
    step = 2 if "partitionBy" in settings else 1
    assert len(columns) == files and sum(map(len, columns)) == ROWS
    for n in columns:
        assert pc.all(pc.equal(pc.subtract(n[1:], n[:-1]), step)).as_py()


@needs_strace
@pytest.mark.parametrize("threads", [1, 3])
def test_spare_cores_write_row_groups(project, threads):
    project.model("t", "SELECT range AS n FROM range(600000) ORDER BY n")
    calls = system_calls(project, "write", "run", "--threads", str(threads))
    writers = {call.split()[0] for call in calls if "silver/t/." in call}
    (leader,) = {call.split()[0] for call in calls if "/logs/" in call}
    assert (writers != {leader}) == (threads > 1)


@pytest.mark.parametrize("hit", [2, 3, 5])
def test_a_helper_that_fails_leaves_nothing(project, hit):
    project.model("t", "SELECT range AS n FROM range(900000) ORDER BY n")
    assert (
        "store.write" in project.tarn("run", "--threads", 4, fault=f"fail:store.write:{hit}", status=1).stderr
    )
    assert [path for path in project.path("silver.t").rglob("*") if path.is_file()] == []


def test_sorted_texts_of_every_length_come_out_whole(project):
    rows = "SELECT nullif(repeat('é', range), 'éé') AS text, range AS n, [text] AS l FROM range(40)"
    project.model("t", f"{rows} ORDER BY n DESC")
    project.run()
    (file,) = project.path("silver.t").glob("*.parquet")
    texts = [None if n == 2 else "é" * n for n in range(39, -1, -1)]
    assert pq.read_table(file).to_pydict() == {
        "text": texts,
        "n": list(range(39, -1, -1)),
        "l": [[text] for text in texts],
    }
