"""examples/web_report, as its README uses it."""

import json
import statistics
import subprocess
import sys


def page_weights(project):
    """The report's rows, worked out from the raw files."""
    groups = {}
    for path in project.folder.glob("data/crawl/*.jsonl"):
        for page in map(json.loads, path.read_text().splitlines()):
            if page["status"] == 200:
                groups.setdefault((page["month"], page["client"]), []).append(page["bytes_total"] / 1000)
    return [(*key, len(sizes), round(statistics.median(sizes), 1)) for key, sizes in sorted(groups.items())]


def test_the_report_grows_by_a_month(folder):
    folder.tarn("init", "--example", "web_report")
    folder.tarn("test")
    assert set(folder.run().values()) <= {"built", "unchanged"}
    report = "SELECT month, client, pages, p50 FROM reports.page_weight ORDER BY ALL"
    assert folder.query(report) == page_weights(folder)

    april = ["--vars", "current_month=2025-04-01", "--tags"]
    statuses = folder.run(*april, "crawl_complete,crawl_complete_reports", status=1)
    assert (statuses["crawl.both_clients"], statuses["reports.page_weight"]) == ("failed", "blocked")

    subprocess.run([sys.executable, "make_sample.py", "2025-04"], cwd=folder.folder, check=True)
    folder.run(*april, "crawl_complete,crawl_complete_reports")
    folder.run(*april, "crux_ready,crux_ready_reports")
    production = folder.query(report)
    assert production == page_weights(folder)
    assert folder.query("SELECT count(DISTINCT month) FROM reports.technologies") == [(4,)]

    assert folder.run("--env", "dev", "-s", "reports.page_weight") == {"reports_dev.page_weight": "built"}
    sampled = sum(row[2] for row in folder.query(report, "--env", "dev"))
    assert 0 < sampled < sum(row[2] for row in production) / 2
    assert folder.query(report) == production
