"""Builds the Dockerfile with buildah and runs Compose's services in it, with no engine and no image registry."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from support import NO_CLOUD, ROOT, Project

ADDED_AUTHORITIES = Path("/usr/local/share/ca-certificates")
BASE_ENVIRONMENT = [
    "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "--env=NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt",
]


class Images:
    """A store of images and volumes that is all in `folder`, and goes with the context. Needs root."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        self.env = {"PATH": os.environ["PATH"], "TMPDIR": str(folder / "tmp"), "BUILDAH_ISOLATION": "chroot"}
        self.command = ["buildah", "--root", folder / "images", "--runroot", folder / "run"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.buildah("rm", "--all")
        shutil.rmtree(self.folder)

    def buildah(self, *args):
        return subprocess.check_output([*self.command, *args], env=self.env, text=True).strip()

    def add_base(self, name, source, place):
        """Stands in for the image of the Dockerfile's that has `name` in it."""
        tag = re.search(rf"FROM (\S*{name}:\S+)", (ROOT / "Dockerfile").read_text())[1]
        container = self.buildah("from", "scratch")
        self.buildah("add", "--quiet", container, source, place)
        self.buildah("config", *BASE_ENVIRONMENT, container)
        self.buildah("commit", "--quiet", "--rm", container, f"localhost/{tag}")

    def add_bases(self):
        """Debian trusts the authorities that this system has added, as it must behind a company's proxy."""
        root = self.folder / "debian"
        subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], check=True)
        shutil.rmtree(root / "var/cache/apt")
        shutil.copytree(ADDED_AUTHORITIES, root / ADDED_AUTHORITIES.relative_to("/"))
        self.add_base("debian", root, "/")
        self.add_base("micromamba", shutil.which("micromamba"), "/bin/micromamba")
        shutil.rmtree(root)

    def build(self, tag, context, *options):
        subprocess.run(
            [*self.command, "bud", "--pull-never", "--tag", tag, *options, context], env=self.env, check=True
        )


class Service(Project):
    """One service of `docker compose config`. `folder` is what the host sees of its working folder.

    As with an engine, each start is a new container, and only mounts outlive it."""

    def __init__(self, images, config, folder):
        super().__init__(folder)
        self.images, self.config = images, config
        image = json.loads(images.buildah("inspect", "--type=image", config["image"]))
        self.entrypoint = image["OCIv1"]["config"]["Entrypoint"]

    def mount(self, container, volume):
        source, target = Path(volume["source"]), volume["target"]
        if volume["type"] == "volume":
            # A named volume starts as a copy of the image's folder, with its owner and mode.
            source = self.images.folder / "volumes" / source
            if not source.exists():
                source.parent.mkdir(exist_ok=True)
                subprocess.run(
                    ["cp", "-a", self.images.buildah("mount", container) + target, source], check=True
                )
        return f"--volume={source}:{target}:{'ro' if volume.get('read_only') else 'rw'}"

    def start(self, *args, fault=None, env=None, **options):
        """With no arguments, it runs the service's own command."""
        container = self.images.buildah("from", "--pull-never", self.config["image"])
        variables = self.config.get("environment", {}) | NO_CLOUD
        command = [*self.images.command, "run", f"--user={self.config['user']}"]
        command += [self.mount(container, volume) for volume in self.config["volumes"]]
        command += [f"--env={name}={value}" for name, value in variables.items() if value is not None]
        command += [container, "--", *self.entrypoint, *map(str, args or self.config["command"])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.images.env, encoding="utf-8", **(pipes | options))


def program_in(pid):
    """The tarn that this buildah has started. A signal to buildah itself would kill it outright."""
    while Path(f"/proc/{pid}/comm").read_text() != "tarn\n":
        (pid,) = " ".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return int(pid)
