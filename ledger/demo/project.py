"""The demo's made-up project: a real git repository, whose commits say what each night finds."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ledger.errors import LedgerError
from ledger.store import files
from ledger.store.git import Git
from ledger.store.workspace import SETTINGS
from ledger.text import blob_id

REPO = "example/widget"
TARGETS = ("csv", "markup", "stylesheet")
WORKFLOW_FILE = ".github/workflows/fuzz.yml"

_WORKFLOW = """name: Fuzz
on:
  schedule:
    - cron: "43 1 * * *"
jobs:
  fuzz:
    name: fuzz ${{ matrix.target }}
    runs-on: ubuntu-latest
    strategy:
      matrix:
        target: [csv, markup, stylesheet]
    steps:
      - name: Fuzz
        run: cargo fuzz run ${{ matrix.target }} fuzz/seeds/${{ matrix.target }} -- -max_total_time=600
"""
_TIMEOUT_REPORT = """ALARM: working on the last Unit for 11 seconds
{saved}==4242== ERROR: libFuzzer: timeout after 11 seconds
    #0 0x55d1c0a1 in widget::style::resolve_import /widget/src/style.rs:212:9
    #1 0x55d1c0b7 in widget::style::parse /widget/src/style.rs:48:17
SUMMARY: libFuzzer: timeout
"""
_PANIC_REPORT = """thread '<unnamed>' panicked at src/csv.rs:88:21:
index out of bounds: the len is 2 but the index is 2
==4242== ERROR: libFuzzer: deadly signal
    #0 0x55d1c0c3 in widget::csv::quoted_cell /widget/src/csv.rs:88:21
    #1 0x55d1c0d9 in widget::csv::parse /widget/src/csv.rs:31:9
SUMMARY: libFuzzer: deadly signal
{saved}"""


@dataclass(frozen=True)
class Bug:
    source_file: str
    cure: str  # The bug is in every commit whose source file lacks this line.
    input: bytes
    input_prefix: str  # How libFuzzer starts the name of the saved input.
    report: str


BUGS = {
    "csv": Bug("src/csv.rs", "// A quote may end the input.", b'a,"', "crash", _PANIC_REPORT),
    "stylesheet": Bug("src/style.rs", "// Imports may form a cycle.", b"@import self;", "timeout", _TIMEOUT_REPORT),
}


def seed_folder(target: str) -> str:
    return f"fuzz/seeds/{target}"


class Project:
    def __init__(self, root: Path, today: date) -> None:
        self.root = root
        self._git = Git(root)
        self._commits: list[tuple[date, str]] = []
        contents = {
            SETTINGS: f'format = 2\nrepo = "{REPO}"\nworkflows = ["fuzz.yml"]\n',
            WORKFLOW_FILE: _WORKFLOW,
            ".gitignore": "/report/\n",
            "docs/fuzzing.md": "# Fuzzing\n\n## The four-week clock\n\n## Known findings\n",
        }
        for bug in BUGS.values():
            contents[bug.source_file] = "// A parser.\n"
        for target in TARGETS:
            contents[f"{seed_folder(target)}/plain"] = "plain\n"
        files.write_all({root / name: text.encode() for name, text in contents.items()})
        self._run(today, "init", "--quiet", "--template=", "--initial-branch=main")
        self.commit(today, "Fuzz every night")

    def edit(self, name: str, line: str) -> None:
        with (self.root / name).open("a", encoding="utf-8") as file:
            print(line, file=file)

    def commit(self, today: date, message: str) -> str:
        self._run(today, "add", "--all")
        self._run(today, "commit", "--quiet", "--allow-empty", "--message", message)
        commit = self._run(today, "rev-parse", "HEAD")
        self._commits.append((today, commit))
        return commit

    def fuzzed_on(self, night: date) -> str:
        """A night's run starts before that day's work."""
        return [commit for day, commit in self._commits if day < night][-1]

    def has_bug(self, commit: str, target: str) -> bool:
        bug = BUGS.get(target)
        return bug is not None and bug.cure not in (self._git.ask("show", f"{commit}:{bug.source_file}") or "")

    def seeds(self, commit: str, target: str) -> list[str]:
        """Their blob ids."""
        listing = self._git.ask("ls-tree", f"{commit}:{seed_folder(target)}") or ""
        return [line.split()[2] for line in listing.splitlines()]

    def has_crashing_seed(self, commit: str, target: str) -> bool:
        return self.has_bug(commit, target) and blob_id(BUGS[target].input) in self.seeds(commit, target)

    def _run(self, today: date, *arguments: str) -> str:
        # The user's own git settings might sign commits or run hooks.
        environment = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            environment[f"GIT_{role}_NAME"] = "Demo"
            environment[f"GIT_{role}_EMAIL"] = "demo@example.com"
            environment[f"GIT_{role}_DATE"] = f"{today}T12:00:00Z"
        done = self._git.call(*arguments, env=environment)
        if done.returncode:
            raise LedgerError(f"The demo could not run git {arguments[0]}: {done.stderr.strip()}")
        return done.stdout.strip()
