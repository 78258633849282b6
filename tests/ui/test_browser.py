"""Starts the real server for each file of Playwright tests in browser/."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.page import MARKUP, make_shop, orders
from support.server import Server

pytestmark = pytest.mark.service

CHARTS = """
    staleAfter: 1ms
    tiles:
      - {title: number, chart: number, x: day, y: amount, format: usd, sql: &rows FROM silver.sales}
      - {title: line, chart: line, x: day, y: amount, series: city, sql: *rows}
      - {title: area, chart: area, x: day, y: amount, series: city, stack: true, sql: *rows}
      - {title: bar, chart: bar, x: day, y: [amount, id], sql: *rows}
      - {title: pie, chart: pie, x: day, y: amount, sql: *rows}
      - {title: scatter, chart: scatter, x: day, y: amount, label: city, sql: *rows}
      - {title: heatmap, chart: heatmap, x: day, y: city, value: amount, sql: *rows}
      - {title: histogram, chart: histogram, x: amount, sql: *rows}
      - {title: map, chart: map, lat: a, lon: b, sql: "SELECT 59.9 AS a, 10.7 AS b"}
      - {title: dense, chart: scatter, x: a, y: a, sql: "FROM range(12000) t(a)"}
      - {title: bad SQL, sql: SELECT nope FROM silver.sales}
      - {title: bad column, chart: bar, x: town, y: amount, sql: *rows}
      - {title: ungrouped, chart: bar, x: city, y: amount, sql: *rows}
      - {title: ids, chart: histogram, x: a, sql: "SELECT 1700000000 + range AS a FROM range(3)"}
      - {title: months, chart: bar, x: a, y: n, sql: "SELECT TIMESTAMP '2024-03-01' AS a, 1 AS n"}
      - {title: change, chart: number, previous: b, sql: "SELECT 80 AS b, 100 AS a"}
      - {title: latest, chart: number, x: m, sql: "SELECT unnest(['2024-03', '2024-02']) m, unnest([30, 20]) n"}
      - {title: waits, sql: "SELECT unnest(['2 days', '5 hours', '1 month', '10 days']::INTERVAL[]) AS wait"}
      - {title: nulls, chart: bar, x: a, y: n, sql: "SELECT unnest([NULL, '(null)']) AS a, 1 AS n"}
"""


def drive(project, name):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("Chromium is missing: sudo apt install chromium")
    with Server(project) as server:
        env = {"CHROMIUM": chromium, "PAGE": server.page, "PROJECT": str(project.folder), "MARKUP": MARKUP}
        script = Path(__file__).parent / "browser" / f"{name}.mjs"
        done = subprocess.run(
            ["node", "--test-reporter=spec", script], env=os.environ | env, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_dashboards(project):
    make_shop(project).write("dashboards/charts.yaml", CHARTS)
    project.write("later.parquet", orders((6, 22, "Lima", "2.00", "")))
    project.tarn("report", "sales", "--filter", "city=Oslo")
    drive(project, "dashboards")


def test_tables_and_sql(project):
    drive(make_shop(project), "tables")


def test_pipeline_runs_and_workflows(project):
    make_shop(project)
    small = {"name": "small", "expect": "amount < 500"}
    project.model("cheap", 'SELECT * FROM ${ref("sales")}', tarn={"checks": [small]})
    project.model("after", 'SELECT * FROM ${ref("cheap")}')
    project.run(status=1)
    project.write(
        "workflows/nightly.yaml", "on: [{cron: '0 3 * * *'}, {event: go}]\nwaitFor: {sql: SELECT 1 > 2}"
    )
    drive(project, "pipeline")


def test_a_thousand_models(project):
    project.write(
        "definitions/many.js",
        """
        for (let i = 0; i < 1000; i++) {
          const reads = i < 40 ? [] : [i - 40, (i * 7919) % (i - (i % 40))];
          publish(`m${i}`, { type: "view", schema: "s", dependencies: reads.map((n) => `m${n}`) }).query("SELECT 1 AS n");
        }
        """,
    )
    drive(project, "large_graph")
