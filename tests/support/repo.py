"""A user's repository, with real git, in which the command runs."""

import io
import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from support.hub import REPO, TOKEN

PROJECT = Path(__file__).parents[2]
WORKFLOW = """name: Nightly fuzzing
on:
  schedule:
    - cron: "{cron}"
jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      - name: Fuzz
        run: {command}
"""
PAGE = "# Fuzzing\n\n## The clock\n\n## Known findings\n\n## Later\n\nThe end.\n"
TEST = ("--test", "tests/seeds.rs")


def workflow(cron="5 2 * * *", command="cargo fuzz run csv"):
    return WORKFLOW.format(cron=cron, command=command)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class Repo:
    def __init__(self, root, hub=None):
        self.root, self.hub, self.page = root, hub, root / "docs/fuzzing.md"
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        # With no server, the address is a closed loopback port, so that nothing can ever leave the machine.
        api = hub.url if hub else "http://127.0.0.1:1"
        self.env = {"PATH": path, "HOME": str(root.parent), "GITHUB_API_URL": api, "GH_TOKEN": TOKEN, "LANG": "C.UTF-8"}
        self.env |= {
            f"GIT_{who}_{key}": value
            for who in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
        }
        self.env |= {"PYTHONDONTWRITEBYTECODE": "1", "GIT_CONFIG_NOSYSTEM": "1"}
        # git refuses any remote that is not a local folder, before it opens a connection.
        self.env["GIT_ALLOW_PROTOCOL"] = "file"

    @classmethod
    def create(cls, root, hub=None, files=None, init=True):
        repo = cls(root, hub)
        defaults = {"docs/fuzzing.md": PAGE, "tests/seeds.rs": "#[test]\nfn lone_quote() {}\n"}
        defaults |= {".github/workflows/fuzz.yml": workflow()} if hub else {}
        for name, content in (defaults | (files or {})).items():
            repo.write(name, content)
        repo.git("init", "-q", "-b", "main")
        if hub:
            repo.git("remote", "add", "origin", f"git@github.com:{REPO}.git")
        if init:
            repo.run("init")
        repo.commit()
        return repo

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def outside(self, name, content):
        """A file that does not dirty the worktree."""
        return self.write(f"../outside/{name}", content).resolve()

    def set(self, text):
        """Tables go at the end of the settings, and keys at the start."""
        old = (self.root / "findings/ledger.toml").read_text()
        self.write("findings/ledger.toml", f"{old}\n{text}\n" if text.lstrip().startswith("[") else f"{text}\n{old}")

    def git(self, *arguments):
        return subprocess.run(
            ["git", *map(str, arguments)], cwd=self.root, env=self.env, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A change")
        return self.git("rev-parse", "HEAD")

    def files(self):
        """Everything that git would commit."""
        names = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        return {name: (self.root / name).read_bytes() for name in names if name and (self.root / name).is_file()}

    def clone(self, *options):
        self.commit()
        copy = Repo(Path(tempfile.mkdtemp(dir=self.root.parent)), self.hub)
        self.git("clone", "-q", *options, self.root.as_uri(), copy.root)
        return copy

    def run(self, *arguments, code=0, folder=".", stdin=b""):
        """In this process, which is many times quicker. `spawn` is for what needs a real one."""
        from ledger import cli

        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env, clear=True),
            mock.patch.multiple(
                sys, argv=["fuzz-ledger", *map(str, arguments)], stdin=io.TextIOWrapper(io.BytesIO(stdin))
            ),
            chdir(self.root / folder),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                cli.run()
            except SystemExit as ended:
                ran = Ran(ended.code or 0, out.getvalue(), err.getvalue())
        assert "Traceback (most recent call last)" not in ran.err, ran.err
        assert code in (None, ran.code), f"{arguments} exited {ran.code}\n{ran.text}"
        assert TOKEN not in ran.text
        return ran

    def spawn(self, *arguments, prelude="", **options):
        program = f"{prelude}\nfrom ledger.__main__ import main\nmain()"
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "text": True,
        } | options
        return subprocess.Popen(
            [sys.executable, "-c", program, *map(str, arguments)], cwd=self.root, env=self.env, **options
        )

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code).out)

    def status(self, *arguments):
        return Status(self.json("status", *arguments))

    def synced(self):
        self.run("sync")
        return self.status()

    def close(self, *how):
        """Closes the only finding that blocks, and syncs."""
        (finding,) = self.json("list", "--blocking")
        self.run("close", finding["id"], *how)
        return self.synced()

    def refuses(self, *arguments, code=2, says=()):
        """One message that has these words, and no file changed."""
        before, ran = self.files(), self.run(*arguments, code=code)
        assert ran.err.count("fuzz-ledger: ") == 1, ran.text
        assert all(words in ran.err for words in ([says] if isinstance(says, str) else says)), ran.err
        assert self.files() == before


class Status(dict):
    @property
    def clock(self):
        return self["clock"]["state"], self["clock"]["clean_nights"]

    @property
    def nights(self):
        return {name: target["clean_nights"] for name, target in self["targets"].items()}

    @property
    def states(self):
        return [finding["state"] for finding in self["findings"]]

    @property
    def kinds(self):
        return [finding["kind"] for finding in self["findings"]]

    @property
    def ids(self):
        return [finding["id"] for finding in self["findings"]]
