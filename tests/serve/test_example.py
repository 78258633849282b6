"""The workflows of examples/web_report, under tarn serve."""

from support.server import Server, wait_until
from support.web_report import LAST_MONTH, make_month


def test_both_workflows_run(example):
    with Server(example, *example.offline, clock="2031-01-08T07:00Z") as server:
        example.tarn("trigger", "crawl-complete")
        assert [run["status"] for run in server.settled("crawl_complete", 1)] == ["succeeded"]
        assert example.rows("bronze.public_suffixes", "suffix") == [("*.ck",), ("example",)]
        assert example.rows("reports.suffixes", "suffix", "origins") == [("example", 30)] * 3

        server.set_clock("2031-01-08T08:00Z")
        wait_until(lambda: server.workflow("crux_ready")["sensor"]["detail"] == "the query gave false")
        make_month(example, LAST_MONTH)
        server.set_clock("2031-01-08T08:06Z")
        assert [run["status"] for run in server.settled("crux_ready", 1)] == ["succeeded"]
    assert example.rows("reports.technologies")


def test_the_event_names_the_month(example):
    example.run()
    make_month(example, "2025-04")
    example.run(env={"TARN_EVENT_PAYLOAD": '{"month": "2025-04-01"}'})
    assert example.query("SELECT count(DISTINCT month), max(month) FROM crawl.pages") == [(4, "2025-04-01")]


def test_compile_checks_workflows(example):
    example.tarn("compile")
    example.write("workflows/typo.yaml", "run: {tags: [crux_redy]}")
    assert "workflows/typo.yaml:1" in example.tarn("compile", status=2).stderr
