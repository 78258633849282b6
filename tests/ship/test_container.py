"""The Dockerfile's image, run as packaging/compose.yaml says.

The stage that compiles is replaced by what `make install` has given here, unless TARN_WHOLE_IMAGE is set.
"""

import json
import os
import shutil
import signal
import subprocess

import pyarrow.parquet as pq
import pytest

from support import ROOT
from support.container import Images, Service, program_in
from support.s3 import free_port
from support.server import Server, StandIn
from support.wheels import write_wheel

pytestmark = [pytest.mark.service, pytest.mark.xdist_group("container")]
USER = "1234:1234"  # not the image's own, nor one that it has a name for


@pytest.fixture(scope="module")
def compose(tools, tmp_path_factory):
    """The folder that Compose works in, and its services."""
    folder = tmp_path_factory.mktemp("compose")
    command = [tools / "docker-compose", "--env-file", ".env.example", "--project-directory", folder]
    command += ["--file", "compose.yaml", "--profile", "serve", "config", "--format", "json"]
    env = {"TARN_USER": USER, "TARN_PORT": str(free_port()), "MINIO_PASSWORD": "not-a-secret"}
    return folder, json.loads(subprocess.check_output(command, cwd=ROOT / "packaging", env=env))["services"]


@pytest.fixture(scope="module")
def images(compose, prefix, tmp_path_factory):
    if os.geteuid() or not all(map(shutil.which, ["buildah", "debootstrap", "micromamba"])):
        pytest.skip("needs root, buildah, debootstrap and micromamba")
    folder, services = compose
    service = services["convert"]
    context = ROOT / "packaging" / os.path.relpath(service["build"]["context"], folder)
    shortcut = [] if "TARN_WHOLE_IMAGE" in os.environ else [f"--build-context=build={prefix.parents[1]}"]
    with Images(tmp_path_factory.mktemp("images")) as images:
        images.add_bases()
        images.build(service["image"], context, *shortcut)
        yield images


def hand_over(folder):
    subprocess.run(["chown", "-R", USER, folder], check=True)


def test_compose_publishes_only_on_loopback(compose):
    _, services = compose
    assert [mapping["host_ip"] for s in services.values() for mapping in s.get("ports", [])] == ["127.0.0.1"]


def test_the_converter_with_python_plugins_and_their_requirements(images, compose, tmp_path):
    folder, services = compose
    converter = Service(images, services["convert"], folder)
    for name in ("config", "data", "plugins"):
        shutil.copytree(ROOT / "examples/converter" / name, folder / name)
    converter.write("data/prices.csv", "id;net\n1;10\n2;20\n")
    converter.write("config/prices.yml", "name: prices.csv\ncompression: false\nplugins: {after: [add_tax]}")
    converter.write(
        "plugins/add_tax.py", "import rates\ndef apply(df): return df.assign(tax=df.net * rates.RATE)"
    )
    wheel = write_wheel(tmp_path, "rates", "RATE = 7\n")
    output = folder / "data/prices.parquet"

    assert services["convert"].get("network_mode") != "none"
    with StandIn(lambda *_: (200, wheel.read_bytes())) as index:
        converter.write("plugins/requirements.txt", f"--no-index\n{index.url}/{wheel.name}\n")
        hand_over(folder)
        converter.tarn()
    assert pq.read_table(output)["tax"].to_pylist() == [70, 140]
    assert f"{output.stat().st_uid}:{output.stat().st_gid}" == USER
    assert (folder / "data/readings.parquet.7z").exists()

    # The next container finds the package installed, with the index gone.
    converter.write("data/prices.csv", "id;net\n1;3\n")
    converter.tarn()
    assert pq.read_table(output)["tax"].to_pylist() == [21]


def test_a_project_is_run_and_served(images, compose):
    folder, services = compose
    project = Service(images, services["serve"], folder / "project")
    hand_over(project.folder)
    project.tarn("init", "--example", "taxi")
    project.write("plugins/twice.py", "def apply(df): return df * 2")
    project.model("doubled", "SELECT 21 AS n", tarn={"plugins": ["twice"]})
    assert set(project.run().values()) == {"built"}
    assert project.rows("silver.doubled") == [(42,)]
    raw = sum(pq.read_metadata(file).num_rows for file in project.folder.glob("data/raw/*"))
    assert len(project.rows("bronze.trips")) == raw

    _, *options = services["serve"]["command"]
    with Server(project, *options) as server:
        assert server.url == f"http://127.0.0.1:{options[-1]}"
        assert "<script" in server.request("GET", "/").text
        assert server.finished(server.post("/api/runs", {})["run"])["status"] == "succeeded"
        os.kill(program_in(server.process.pid), signal.SIGTERM)  # as `docker compose stop` does
        assert server.process.wait(60) == 0
