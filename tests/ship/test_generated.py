"""The man page, completion, schemas, and the files in packaging/ that users copy."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from support import BUILD, NO_CLOUD, ROOT, environment

SCHEMAS = {
    "project": "tarn.yaml",
    "source": "sources/*.yaml",
    "workflow": "workflows/*.yaml",
    "dashboard": "dashboards/*.yaml",
}


def generate(folder, what, name):
    return folder.write(name, folder.tarn("generate", what).stdout.encode())


def test_the_man_page_has_what_help_has(folder):
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    page = generate(folder, "man", "tarn.1")
    shown = subprocess.run(
        "groff -man -ww -Tascii -P-cbou -rLL=300n".split() + [page], capture_output=True, text=True
    )
    assert shown.stderr == ""
    text = " ".join(shown.stdout.split())
    commands = re.findall(r"^  (\w+) +(.+)", folder.tarn("--help").stdout, re.M)
    assert len(commands) > 15
    assert [name for name, summary in commands if f"tarn {name} " not in text or summary not in text] == []
    for line in re.findall(r"^ +(-.*)", folder.tarn("convert", "--help").stdout, re.M)[:-1]:
        assert " ".join(line.split()) in text


COMPLETIONS = [
    ("ru", "run"),
    ("-C there qu", "query"),
    ("run --full", "--full-refresh"),
    ("-C there run --tags daily --include-d", "--include-deps --include-dependents"),
    ("convert --date-order m", "mdy"),
    ("convert ru", ""),
    ("sandb", ""),
]


@pytest.mark.parametrize("typed, offered", COMPLETIONS)
def test_bash_completes(folder, typed, offered):
    script = generate(folder, "bash", "tarn.bash")
    complete = '. "$0"; COMP_WORDS=(tarn "$@"); COMP_CWORD=$#; _tarn; echo "${COMPREPLY[*]}"'
    assert (
        subprocess.check_output(["bash", "-c", complete, script, *typed.split()], text=True).strip()
        == offered
    )


def test_an_unknown_product_lists_the_known(folder):
    assert "source-schema" in folder.tarn("generate", "fish", status=2).stderr


@pytest.mark.service
def test_zsh_completes(folder, tools):
    generate(folder, "zsh", "_tarn")
    folder.write(".zshrc", "fpath+=($PWD); autoload compinit; compinit -u; tarn() { echo got:${(j:,:)@} }\n")
    ours, theirs = pty.openpty()
    env = {"ZDOTDIR": str(folder.folder), "TERM": "xterm", "PATH": os.environ["PATH"]} | NO_CLOUD
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        [tools / "zsh", "-di"], cwd=folder.folder, env=env, start_new_session=True, **streams
    ) as shell:
        os.write(ours, b"tarn -C . conv\t--date-o\tm\t\n")
        shown = b""
        while not re.search(rb"got:.*\n", shown) and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 4096)
        shell.kill()
    assert b"got:-C,.,convert,--date-order,mdy" in shown


@pytest.mark.service
def test_powershell_completes(folder, tools, tmp_path):
    folder.write("my data.csv", "")
    cases = {f"tarn {typed}": offered for typed, offered in COMPLETIONS} | {
        "tarn convert --date-order ": "dmy mdy ymd",
        "tarn convert my": "'./my data.csv'",
        "tarn -C my": "'./my data.csv'",
        "tarn.exe -C 'a b' ru": "run",
        "echo 1 | tarn qu": "query",
        "tarn ru^ --json": "run",
    }
    script = folder.write(
        "complete.ps1",
        """
        Set-StrictMode -Version Latest
        tarn generate powershell | Out-String | Invoke-Expression
        foreach ($line in $input) {
            $found = TabExpansion2 $line.Replace('^', '') "$line^".IndexOf('^')
            ($found.CompletionMatches | ForEach-Object CompletionText) -join ' '
        }
        (TabExpansion2 'tarn ru' 7).CompletionMatches[0].ToolTip
        """,
    )
    env = environment(
        PATH=f"{BUILD}:{os.environ['PATH']}",
        HOME=str(tmp_path),
        POWERSHELL_TELEMETRY_OPTOUT="1",
        DOTNET_CLI_TELEMETRY_OPTOUT="1",
        POWERSHELL_UPDATECHECK="Off",
        DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1",
    )
    command = [tools / "pwsh", "-NoProfile", "-NonInteractive", "-File", script]
    shown = subprocess.check_output(command, input="\n".join(cases), cwd=folder.folder, env=env, text=True)
    *offered, tip = shown.splitlines()
    assert dict(zip(cases, offered, strict=True)) == cases
    assert re.search(rf"run +{re.escape(tip)}\n", folder.tarn("--help").stdout)


@pytest.mark.service
@pytest.mark.parametrize("kind", SCHEMAS)
def test_schemas_take_the_examples_and_refuse_a_misspelt_key(folder, tools, kind):
    check = [tools / "check-jsonschema", "--schemafile", generate(folder, f"{kind}-schema", "schema.json")]
    files = sorted(ROOT.glob(f"examples/*/{SCHEMAS[kind]}"))
    subprocess.run([*check, *files], check=True)
    wrong = folder.write("wrong.yaml", files[0].read_bytes() + b"\ndescriptoin: x\n")
    assert (
        "'descriptoin' was unexpected"
        in subprocess.run([*check, wrong], capture_output=True, text=True).stdout
    )


@pytest.mark.service
def test_the_github_workflow(folder, tools):
    workflow = ROOT / "packaging/github-workflow.yml"
    subprocess.run([tools / "actionlint", workflow], check=True)
    steps = re.findall(r"name: (?:Compile|Test)\n +run: \|\n((?: {10}.*\n)+)", workflow.read_text())
    assert len(steps) == 2
    env = environment(PATH=f"{BUILD}:{os.environ['PATH']}")

    def status():
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", "".join(steps)], cwd=folder.folder, env=env
        ).returncode

    folder.tarn("init")
    assert status() == 0
    folder.model("one", "SELECT 1 AS n")
    folder.write("definitions/one_test.sqlx", 'config {type: "test", dataset: "one"}\nSELECT 2 AS n')
    assert status() == 1


def test_the_systemd_unit(folder):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = (ROOT / "packaging/tarn@.service").read_text().replace("/usr/local/bin", str(BUILD))
    verdict = subprocess.run(
        ["systemd-analyze", "verify", folder.write("tarn@trips.service", unit)],
        capture_output=True,
        text=True,
    )
    assert verdict.returncode == 0 and "tarn@" not in verdict.stderr, verdict.stderr
