"""The manual's links lead somewhere, and its commands do what it says."""

import contextlib
import os
import re
import shlex
import sqlite3
import subprocess
from urllib.parse import urlsplit

import pytest

from support import BUILD, ROOT, WINDOWS, Project, environment
from support.server import Server

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")])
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


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links(index)} == {index}


def commands(block):
    """A command goes on to the next line while a double quote is open."""
    return re.findall(r'(?:[^"\n]|"[^"]*")+', block)


def lines(output):
    """Without alignment, the rules of tables, or durations."""
    output = re.sub(r" in [\d.]+s\b", "", output)
    return [" ".join(line.split()) for line in output.splitlines() if line.strip("─|- ")]


class Reader(contextlib.ExitStack):
    """Types each command into a shell, and keeps what the last one printed.

    Servers get a free port in place of the page's. Python stands in for sqlite3 and curl, which a
    machine may lack."""

    def __init__(self, project):
        super().__init__()
        self.project, self.command, self.shown, self.server, self.ports = project, "", "", None, {}
        self.env = environment(PATH=f"{BUILD}:{os.environ['PATH']}", GIT_CONFIG_GLOBAL=os.devnull)
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "reader", f"GIT_{role}_EMAIL": "reader@example.com"}

    def save(self, name, text):
        for shown, real in self.ports.items():
            text = text.replace(f"127.0.0.1:{shown}", f"127.0.0.1:{real}")
        self.project.write(name, text)

    def shell(self, line, status=0):
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run(["bash", "-c", line], cwd=self.project.folder, env=self.env, **pipes)
        assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
        return done

    def serve(self):
        self.server = self.enter_context(Server(self.project))
        assert self.server.get("/api/status")["error"] is None

    def serve_files(self, port, options):
        command = ["python3", "-u", "-m", "http.server", "0", *options]
        process = subprocess.Popen(command, cwd=self.project.folder, stdout=subprocess.PIPE, text=True)
        self.enter_context(process)
        self.callback(process.kill)
        self.ports[port] = re.search(r"port (\d+)", process.stdout.readline())[1]

    def type(self, line):
        self.command, self.shown = line, ""
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                self.project = Project(self.project.folder / folder)
            case ["export", assignment, *_]:
                name = assignment.partition("=")[0]
                self.env[name] = self.shell(f"{line}; printenv {name}").stdout.strip()
            case ["make", *args]:  # CI runs the demo, and test_installed.py the installation
                subprocess.run(["make", "--dry-run", *args], cwd=ROOT, check=True)
            case ["tarn", "serve"] | ["tarn", "serve", "&"]:
                self.serve()
            case ["python3", "-m", "http.server", port, *options, "&"]:
                self.serve_files(port, options)
            case ["sqlite3", file, sql]:
                with contextlib.closing(sqlite3.connect(self.project.folder / file)) as database:
                    database.executescript(sql)
            case ["curl", "-H", header, "-d", body, url]:
                name, value = self.shell(f'echo "{header}"').stdout.strip().split(": ")
                self.shown = self.server.request(
                    "POST", urlsplit(url).path, body.encode(), {name: value}
                ).text
            case _:
                done = self.shell(line, status=1 if "# exits with 1" in line else 0)
                self.shown = done.stdout if line.startswith("tarn query") else done.stdout + done.stderr

    def expect(self, block):
        """All of a query's result; of other output some lines, in order, where "..." is any text."""
        if self.command.startswith("tarn query"):
            assert lines(self.shown) == lines(block)
        else:
            rest = iter(lines(self.shown))
            for line in lines(block):
                pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
                assert any(re.fullmatch(pattern, shown) for shown in rest), f"{line}\n{self.shown}"


RECIPES = sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/recipes/*.md"))


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", *RECIPES])
def test_commands(folder, page):
    """A `sh` block is typed, a `text` block is its output, and any other is the file named above it."""
    text = (ROOT / page).read_text()
    assert "```text" in text, "the page checks no output"
    if WINDOWS and "gitRef" in text:
        pytest.skip("not under Wine: needs git for Windows")
    with Reader(folder) as reader:
        for block in BLOCK.finditer(text):
            language, body = block.groups()
            if language == "sh":
                for command in commands(body):
                    reader.type(command)
            elif language == "text":
                reader.expect(body)
            else:
                reader.save(re.search(r"`([^`]+)`:\s+$", text[: block.start()])[1], body)
