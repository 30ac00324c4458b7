"""A project's real history, which the loopback GitHub serves too, and the kinds of clone that people have of it."""

import subprocess
import tempfile
from pathlib import Path

from ledger.sources.github.client import Client
from ledger.store.workspace import Workspace
from support.hub import REPO, TOKEN
from support.repo import Repo

# A full clone; a shallow one whose remote answers; a shallow one that only the API can help.
VIEWS = ("full", "shallow", "api")
SOURCE = "".join(f"fn step_{number}() {{\n    read({number});\n}}\n\n" for number in range(12))


class Upstream(Repo):
    """Its own folder is the remote. Each commit is an hour after the last."""

    def start(self, files=None):
        self.root.mkdir(parents=True, exist_ok=True)
        self.seconds = 1_700_000_000
        self.hub.world.git = self.root
        self.git("init", "-q", "-b", "main")
        self.git("config", "uploadpack.allowFilter", "true")
        return self.change("Start", {"findings/ledger.toml": "weeks = 4\n", "src/parse.rs": SOURCE} | (files or {}))

    def tick(self, seconds=3600):
        self.seconds += seconds
        self.env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self.seconds} +0000")

    def head(self):
        return self.git("rev-parse", "HEAD")

    def change(self, message, files=None, seconds=3600):
        for name, content in (files or {}).items():
            self.write(name, content)
        self.tick(seconds)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head()

    def edit(self, message, old, new, **options):
        source = (self.root / "src/parse.rs").read_text()
        assert old in source
        return self.change(message, {"src/parse.rs": source.replace(old, new)}, **options)

    def do(self, *arguments):
        """A git command that makes a commit."""
        self.tick()
        self.git(*arguments)
        return self.head()

    def branch(self, name, start="HEAD"):
        self.git("checkout", "-q", "-b", name, start)

    def switch(self, name):
        self.git("checkout", "-q", name)

    def pile_up(self, count):
        """Quickly. Gives the commits, oldest first."""
        stream = ""
        for number in range(count):
            self.tick()
            stream += f"commit refs/heads/main\ncommitter T <t@example.com> {self.seconds} +0000\ndata 4\nMore\n"
            stream += "from refs/heads/main^0\n" if number == 0 else ""
            stream += f"M 100644 inline src/lib.rs\ndata 11\n{self.seconds}\n\n"
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=self.root, env=self.env, input=stream.encode(), check=True
        )
        self.git("reset", "-q", "--hard")
        return self.git("rev-list", "--reverse", f"-{count}", "HEAD").split()

    def view(self, kind, ref=None):
        clone = Repo(Path(tempfile.mkdtemp(dir=self.root.parent)), self.hub)
        options = [] if kind == "full" else ["--depth=1"]
        self.git("clone", "-q", *options, *(["-b", ref] if ref else []), self.root.as_uri(), clone.root)
        if kind == "api":
            clone.git("remote", "set-url", "origin", self.root.parent / "nowhere")
        return clone

    def client(self):
        return Client(REPO, self.hub.url, TOKEN)

    def workspace(self, kind, ref=None):
        return Workspace(self.view(kind, ref).root)
