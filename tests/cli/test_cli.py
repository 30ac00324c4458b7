"""The command as a whole: its help, its screens, its JSON, its package and its manual."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import suppress

import jsonschema
import pytest
import typer
from support.docs import blocks
from support.history import History, crashed, job
from support.records import campaign_folder, round_lines
from support.repo import PROJECT, TEST, workflow
from support.world import commit_id

from ledger import __version__
from ledger.cli import app
from ledger.model.schemas import schemas
from ledger.model.settings import Settings
from ledger.store.parsing import parse_toml

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_every_option_is_in_the_manual(laptop, name):
    assert f"Example:\n    fuzz-ledger {name}" in laptop.run(name, "--help").out
    row = re.search(rf"(?m)^\| `{name}\b.*", (PROJECT / "docs/commands.md").read_text())[0]
    assert not [
        option
        for each in COMMANDS[name].params
        for option in each.opts
        if option[0] == "-" and option != "--json" and option not in row
    ]


def test_every_setting_is_in_the_manual_and_its_examples_are_valid():
    manual, schema = (PROJECT / "docs/settings.md").read_text(), Settings.model_json_schema()
    assert not [
        key for shape in (schema, *schema["$defs"].values()) for key in shape["properties"] if key not in manual
    ]
    for example in blocks("docs/settings.md", "toml"):
        parse_toml(example, Settings, "docs/settings.md")


def test_links_between_pages_lead_somewhere():
    for page in (PROJECT / "README.md", *PROJECT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ], (page.name, anchor)


def test_ci_runs_the_readmes_test_command():
    (command,) = (
        line for block in blocks("README.md", "sh") for line in block.splitlines() if line.endswith("bin/nox")
    )
    assert command in (PROJECT / ".ci/run").read_text()


def test_schemas_follow_the_models():
    stored = {
        path.relative_to(PROJECT / "schemas").as_posix(): path.read_text() for path in PROJECT.glob("schemas/**/*.json")
    }
    assert stored == schemas(), "Run: nox -s schemas"


def validate(data, name):
    jsonschema.validate(
        json.loads(json.dumps(data, default=str)), json.loads((PROJECT / f"schemas/{name}.json").read_text())
    )


def test_real_output_and_files_match_the_schemas(project):
    history = History(5, merged={7: commit_id(3)})
    history.crash(4)
    repo = project(history)
    log = repo.outside("a.log", crashed(kind="timeout"))
    repo.set(f'[commands]\nrepro = "{sys.executable} -c pass {{input}}"')
    for schema, *command in (
        ("done", "sync"),
        ("done", "close", "csv", "--fix", "#7", *TEST),
        ("finding", "record", "--target", "yaml", "--log", log),
        ("done", "import", campaign_folder(repo, "c", repo.commit())),
        ("done", "import", repo.outside("r.jsonl", round_lines(range(3))), "--round", "r"),
        ("repro", "repro", "yaml"),
        ("done", "retire", "json", "--reason", "No."),
        ("done", "issues"),
        ("done", "sync"),
        ("done", "render"),
        ("status", "status"),
        ("status", "gate"),
        ("list", "list"),
        ("show", "show", "csv"),
        ("rounds", "rounds"),
        ("triage", "triage", log),
        ("health", "health"),
    ):
        validate(repo.json(*command, code=None), f"output/{schema}")
    checked = set()
    for name, content in repo.files().items():
        if name.startswith("findings/evidence/"):
            data, schema = json.loads(content), f"evidence/{name.split('/')[2]}"
        elif re.fullmatch(r"findings/.*\.(md|toml)", name):
            data = tomllib.loads(content.decode().split("+++")[name.endswith(".md")])
            schema = "finding-file" if name.endswith(".md") else "decision-file" if "decisions" in name else "settings"
        else:
            continue
        validate(data, schema)
        checked.add(schema)
    assert len(checked) == 12


def test_status_of_twenty_targets_fits_one_screen(project):
    history = History(30, targets=[f"parser{n}" for n in range(20)], skip=[9])
    history.put(5, job("parser3", "error: could not compile `widget`\n", "failure"))
    history.crash(2, "parser7")
    repo = project(history)
    name = repo.synced().ids[0]
    screen = repo.run("status").out
    assert len(screen.splitlines()) <= 24 and max(map(len, screen.splitlines())) <= 100
    for words in (
        *history.targets,
        "NOT MET",
        "all targets: no run",
        "did not build",
        f"Next: fuzz-ledger close {name} --fix",
    ):
        assert words in screen


def test_show_has_the_run_the_crash_the_input_and_the_history(project):
    history = History(2)
    history.crash(2, message="odd \x1b]0;title\x07\n::error::forged")
    repo = project(history)
    shown = repo.run("show", repo.synced().ids[0][:5].upper(), folder="docs").out
    for words in (
        f"actions/runs/{history.nights[2].id}",
        "widget::cell",
        "cargo fuzz run csv findings/inputs/",
        "found in csv",
    ):
        assert words in shown
    assert not re.search(r"(?m)[\x07\x1b]|^\s*::", shown)


def test_init_finds_the_fuzzing_workflows_and_the_page(project):
    files = {
        ".github/workflows/weekly.yaml": workflow("0 3 * * 6", "go test -fuzz=FuzzA"),
        ".github/workflows/stale.yml": workflow(command="./close-stale.sh")
        .replace("Nightly fuzzing", "Stale")
        .replace("Fuzz", "Close"),
        ".github/workflows/broken.yml": "on: [",
        "docs/fuzzing.md": "# Other\n",
        "guide/testing.md": "Known findings\n==\n",
    }
    settings = tomllib.loads((project(History(1), files=files).root / "findings/ledger.toml").read_text())
    assert settings.pop("recipients")[0].startswith("age1")
    assert settings == {
        "format": 2,
        "repo": "example/widget",
        "workflows": ["fuzz.yml", "weekly.yaml"],
        "docs": "guide/testing.md",
        "cadence": {"weekly.yaml": {"every": 7, "max_gap": 7}},
    }


def on_a_terminal(repo, *arguments):
    ours, theirs = pty.openpty()
    with repo.spawn(*arguments, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_progress_and_colour_are_for_terminals_only(project):
    repo = project(History(3))
    assert not repo.clone().run("sync").err
    repo.env["TERM"] = "xterm"
    assert "Reading runs" in on_a_terminal(repo, "sync")
    assert "\x1b[" in on_a_terminal(repo, "status")
    repo.env["NO_COLOR"] = "1"
    assert not re.search(r"\x1b\[[\d;]*m", on_a_terminal(repo, "status"))


@pytest.mark.parametrize(
    ("typed", "offered"), [("show c", r"csv-\w{6}"), ("retire j", "json"), ("record --target c", "csv")]
)
def test_completion(project, typed, offered):
    history = History(1)
    history.crash(1)
    repo = project(history)
    repo.run("sync")
    repo.env |= {
        "_FUZZ_LEDGER_COMPLETE": "complete_bash",
        "COMP_WORDS": f"fuzz-ledger {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert re.fullmatch(offered, repo.run().out.strip())


def test_pre_commit_hook_is_the_check(laptop):
    entry = re.search(r"entry: fuzz-ledger (.*)", (PROJECT / ".pre-commit-hooks.yaml").read_text())[1]
    assert "out of date" in laptop.run(*entry.split(), code=1).out


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_runs_outside_the_checkout_from_a_fresh_install(laptop, tmp_path, source):
    shutil.copytree(PROJECT / "ledger", laptop.root / "ledger", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, laptop.root)
    laptop.commit()
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip, what = tmp_path / "venv/bin/pip", f"git+{laptop.root.as_uri()}"
    if source == "wheel":
        subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", tmp_path / "dist", laptop.root], check=True)
        (what,) = tmp_path.glob("dist/*.whl")
    subprocess.run([pip, "install", "-q", "--no-compile", what], check=True)

    def run(*arguments):
        env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path)}
        return subprocess.run(
            [pip.with_name("fuzz-ledger"), *arguments],
            cwd=tmp_path,
            env=env,
            check=True,
            capture_output=True,
            text=True,
        ).stdout

    assert run("--version") == f"fuzz-ledger {__version__}\n"
    shown = run("demo")
    for words in ("made up", "Earliest release: 2026-11-25", "stopped by 2 findings", "met on 2026-12-03", "**Fixed**"):
        assert words in shown
    assert len(list(tmp_path.glob("fuzz-ledger-demo-*/report/*"))) == 2
