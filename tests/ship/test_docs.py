"""The manual's links lead somewhere, and its commands do what it says."""

import re
import shlex
import subprocess

import pytest

from support import ROOT, Project
from support.server import Server

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """The file and anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) - {target for target, _ in links(ROOT / "README.md")} == set()


class Reader:
    """Types each command, and keeps what the last one printed."""

    def __init__(self, project):
        self.project, self.shown = project, ""

    def type(self, line):
        program, *args = shlex.split(line, comments=True)
        if program == "cd":
            self.project = Project(self.project.folder / args[0])
        elif program == "make":  # CI runs the demo, and test_installed.py the installation
            subprocess.run(["make", "--dry-run", *args], cwd=ROOT, check=True)
        elif [program, *args] == ["tarn", "serve"]:
            with Server(self.project) as server:
                assert server.get("/api/status")["error"] is None
        else:
            assert program == "tarn"
            self.shown = self.project.tarn(*args, status=1 if line.endswith("# fails") else 0).stdout


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands(folder, page):
    """A `sh` block is typed, a `text` block is some of its output, and any other is the file named above it."""
    text, reader = (ROOT / page).read_text(), Reader(folder)
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "sh":
            for line in body.splitlines():
                reader.type(line)
        elif language == "text":
            shown = [line.split() for line in reader.shown.splitlines()]
            assert all(line.split() in shown for line in body.splitlines()), reader.shown
        else:
            reader.project.write(re.search(r"`([^`]+)`:\s+$", text[: block.start()])[1], body)
    assert reader.project.rows("gold.daily")
