"""A project with a local bare repository for its origin."""

import tempfile
from pathlib import Path

from support.repo import Repo

UPDATE = "fuzz-ledger/update"


class Hosted:
    def __init__(self, repo):
        self.repo = repo
        self.world = repo.hub.world
        self.bare = Path(tempfile.mkdtemp(dir=repo.root.parent, suffix=".git"))
        repo.run("render")
        repo.commit()
        repo.git("clone", "-q", "--bare", ".", self.bare)

    def checkout(self, branch="main", *options):
        """A fresh clone, such as a runner's or a person's."""
        clone = Repo(Path(tempfile.mkdtemp(dir=self.repo.root.parent)), self.repo.hub)
        self.repo.git("clone", "-q", "-b", branch, *options, self.bare.as_uri(), clone.root)
        return clone

    def publish(self, *options, code=0):
        runner = self.checkout()
        runner.env |= {"CI": "true", "HOME": tempfile.mkdtemp(dir=self.repo.root.parent)}
        return runner.run("publish", *options, code=code)

    def git(self, *arguments):
        return self.repo.git("--git-dir", self.bare, *arguments)

    def tip(self, branch=UPDATE):
        """Empty if there is no such branch."""
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def commit(self, branch, files):
        """A person pushes these files."""
        clone = self.checkout(branch)
        for name, content in files.items():
            clone.write(name, content)
        return self.push(clone)

    def push(self, clone):
        commit = clone.commit()
        clone.git("push", "-q")
        return commit

    def merge(self, how="--squash"):
        """A person merges the update branch, which fails on a conflict."""
        clone = self.checkout()
        clone.git("merge", "-q", how, f"origin/{UPDATE}")
        self.push(clone)
        for pull in self.world.pulls:
            pull |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z"}

    def hook(self, name, script):
        path = self.bare / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def protect(self, branch="main"):
        refusal = "echo 'GH006: Protected branch update failed' >&2; exit 1"
        return self.hook("pre-receive", f"if grep -q ' refs/heads/{branch}$'; then {refusal}; fi")
