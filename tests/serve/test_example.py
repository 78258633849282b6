"""The workflows of examples/web_report, under tarn serve and under Airflow."""

import ast
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from support import BUILD, ROOT, environment
from support.server import Server, StandIn, wait_until

LAST_MONTH = (datetime.now(UTC).replace(day=1) - timedelta(1)).strftime("%Y-%m")


@pytest.fixture
def example(folder):
    """With `offline`, the options that point it at a suffix list on loopback."""
    folder.tarn("init", "--example", "web_report")
    with StandIn(lambda *_: (200, b"// a comment\n\nexample\n*.ck\n")) as service:
        folder.offline = ["--vars", f"suffix_list_url={service.url}/public_suffix_list.dat"]
        yield folder


def make_month(example, month):
    subprocess.run([sys.executable, "make_sample.py", month], cwd=example.folder, check=True)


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


EVERYTHING = {
    "description": 'Quotes """ and \\ {{ braces }}',
    "on": [
        {"cron": "0 8 * * fri-sun"},
        {"cron": "@midnight"},
        {"event": "a"},
        {"event": "b"},
        {"files": "in/*"},
    ],
    "timezone": "Europe/Berlin",
    "timeout": "90m",
    "notify": "${env:HOOK}",
}


def test_a_dag_has_its_triggers_and_no_secret(project):
    project.model("a", "SELECT 1 AS n", tags=["t"])
    project.model("b", 'FROM ${ref("a")}')
    project.model("c", 'FROM ${ref("b")}', tags=["t"])
    subscription = {"pubsub": "projects/${env:CLOUD}/subscriptions/s"}
    project.write(
        "workflows/w.yaml", EVERYTHING | {"on": [*EVERYTHING["on"], subscription], "run": {"tags": "t"}}
    )
    project.tarn("airflow", "-o", "dags", env={"HOOK": "http://private-hook", "CLOUD": "private-project"})
    text = (project.folder / "dags/w_dag.py").read_text()
    assert EVERYTHING["description"] in [getattr(node, "value", None) for node in ast.walk(ast.parse(text))]
    assert 'tasks.action("silver.c", after=["silver.a"])' in text
    assert 'project_id=expand("${env:CLOUD}")' in text and "private-" not in text


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    """Runs a program of Airflow's on the DAGs in a folder. No server is started."""
    subprocess.run([ROOT / "scripts/install-deps", "airflow"], check=True)
    home, programs = tmp_path_factory.mktemp("airflow"), ROOT / ".deps/airflow/bin"

    def run(dags, program, *args, status=0, **env):
        env = environment(
            PATH=f"{programs}{os.pathsep}{os.environ['PATH']}",
            AIRFLOW_HOME=str(home),
            AIRFLOW__CORE__DAGS_FOLDER=str(dags),
            AIRFLOW__CORE__LOAD_EXAMPLES="False",
            AIRFLOW__USAGE_DATA_COLLECTION__ENABLED="False",
            SCARF_ANALYTICS="false",
            TARN_PROGRAM=str(BUILD / "tarn"),
            **env,
        )
        done = subprocess.run(
            [programs / program, *args], env=env, text=True, capture_output=True, timeout=600
        )
        assert done.returncode == status, done.stdout[-6000:] + done.stderr[-3000:]
        return done.stdout

    run(home, "airflow", "db", "migrate")
    return run


@pytest.mark.service
def test_airflow_runs_the_example(example, airflow):
    dags = example.folder / "dags"
    example.tarn("airflow", "-o", dags, *example.offline)
    airflow(dags, "airflow", "dags", "test", "crawl_complete")
    assert example.rows("reports.suffixes", "suffix", "origins") == [("example", 30)] * 3

    make_month(example, LAST_MONTH)
    airflow(dags, "airflow", "dags", "test", "crux_ready", "2025-01-08")
    assert example.rows("reports.technologies")
    runs = example.query("SELECT count(*) FROM tarn.runs")
    airflow(dags, "airflow", "dags", "test", "crux_ready", "2025-01-09")
    assert example.query("SELECT count(*) FROM tarn.runs") == runs


@pytest.mark.service
def test_airflow_passes_a_payload_and_reports_a_failure(project, airflow):
    dags, posts = project.folder / "dags", []
    project.model("seen", "SELECT payload FROM tarn.event")
    project.model("broken", 'SELECT nope FROM ${ref("seen")}')
    project.model("held", 'FROM ${ref("broken")}')
    project.write("workflows/everything.yaml", EVERYTHING)
    project.tarn("airflow", "-o", dags)
    conf = {"text": "'; $(id) {{ 1 }}"}
    with StandIn(lambda path, headers, body: (200, posts.append(body))) as hook:
        airflow(
            dags, "airflow", "dags", "test", "everything", "--conf", json.dumps(conf), status=1, HOOK=hook.url
        )
    assert [json.loads(text) for (text,) in project.rows("silver.seen")] == [conf]
    assert project.query("SELECT name, status FROM tarn.steps") == [
        ("silver.seen", "built"),
        ("silver.broken", "failed"),
    ]
    assert [post["status"] for post in posts] == ["failed"]
