"""`tarn run` in a project with a stream."""

from support.streams import feed, source


def test_models_wait_for_a_streams_first_batch(project):
    source(project)
    project.model("copy", 'SELECT line FROM ${ref("events")}')
    project.model("total", 'SELECT count(*) AS n FROM ${ref("copy")}')
    assert set(project.run().values()) == {"unchanged"}
    assert "silver.total: it waits for the first batch of bronze.events" in project.tarn("run").stderr
    feed(project, "a\n")
    assert project.rows("silver.total") == [(1,)]
