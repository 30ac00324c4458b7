"""The unattended update: sync, render, commit, and keep one pull request up to date with the result."""

import base64
import os
from urllib.parse import quote

from ledger.commands.issues import file_issues
from ledger.commands.render import update_page
from ledger.commands.result import CommandResult
from ledger.commands.sync import Options, connect, sync
from ledger.errors import CannotTell, LedgerError
from ledger.sources.github import host, runs
from ledger.sources.github.client import Client, Refused
from ledger.sources.github.shapes import Repository
from ledger.store.ledger import Ledger
from ledger.store.saving import save_unsaved
from ledger.store.workspace import Workspace
from ledger.text import one_line, some

BRANCH, TITLE = "fuzz-ledger/update", "Update the fuzzing ledger"
BODY = (
    "New fuzzing evidence, and the docs page that follows from it. "
    "GitHub deletes runs and their inputs, so this may be "
    "the only copy: merge it rather than delete its branch.\n\nEach update rewrites this branch, and keeps whatever it "
    "holds under `findings/`."
)


class _Remote:
    def __init__(self, workspace: Workspace) -> None:
        self.git, name, email = (
            workspace.git,
            "github-actions[bot]",
            "41898282+github-actions[bot]@users.noreply.github.com",
        )
        self.env = {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", name), ("EMAIL", email))
        }
        # Through the environment, the token is in no file and no command line, and goes to GitHub's own host only.
        header = f"http.https://{host.web_host()}/.extraheader"
        secret = base64.b64encode(f"x-access-token:{host.token()}".encode()).decode()
        config = [(header, ""), (header, f"Authorization: basic {secret}"), ("core.hooksPath", os.devnull)]
        self.env |= {"GIT_CONFIG_COUNT": str(len(config)), "GIT_LITERAL_PATHSPECS": "1"}
        for index, (key, value) in enumerate(config):
            self.env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}

    def run(self, *arguments: str, feed: str = "") -> str:
        done = self.git.call(*arguments, feed=feed, env=self.env)
        if done.returncode:
            raise CannotTell(f"git {arguments[0]} failed: {one_line(done.stderr, 500)}")
        return done.stdout.strip("\n")

    def changed(self, since: str, until: str, kinds: str) -> set[str]:
        names = self.run(
            "diff", "-z", "--name-only", "--no-renames", f"--diff-filter={kinds}", since, until, "--", "findings"
        )
        return set(filter(None, names.split("\0")))

    def carry_over(self) -> str:
        """Bring in what waits on the branch: data under findings/ only, and never settings. Returns its tip, if any."""
        if not self.run("ls-remote", "--heads", "origin", f"refs/heads/{BRANCH}"):
            return ""
        self.run(
            "fetch",
            "--quiet",
            "--no-tags",
            *(["--unshallow"] if self.git.shallow else []),
            "origin",
            f"+refs/heads/{BRANCH}:refs/remotes/origin/{BRANCH}",
        )
        tip = self.run("rev-parse", f"refs/remotes/origin/{BRANCH}")
        base = self.git.ask("merge-base", "HEAD", tip)
        waiting = (
            self.changed(base, tip, "AM") - self.changed(base, "HEAD", "AMD")
            if base
            else self.changed("HEAD", tip, "A")
        )
        if data := [name for name in waiting if name != "findings/ledger.toml" and "/." not in name]:
            self.run("checkout", tip, "--pathspec-from-file=-", "--pathspec-file-nul", feed="\0".join(data))
        return tip


def _pull_request(client: Client, repository: Repository, *, wanted: bool) -> str:
    owner, base = repository.full_name.partition("/")[0], repository.default_branch
    pulls = client.get(f"/pulls?state=open&head={quote(f'{owner}:{BRANCH}', safe='')}")
    if pull := next(
        (
            each
            for each in pulls
            if each["head"]["ref"] == BRANCH and each["head"]["repo"]["id"] == each["base"]["repo"]["id"]
        ),
        None,
    ):
        return f"Pull request #{pull['number']} is up to date."
    if not wanted:
        return "There is nothing new to propose."
    try:
        made = client.send("POST", "/pulls", {"title": TITLE, "head": BRANCH, "base": base, "body": BODY})
    except Refused as error:
        raise CannotTell(
            f"The evidence is safe on the branch {BRANCH}, but no pull request could be opened. {error} "
            'Under Settings > Actions > General, tick "Allow GitHub Actions to create and approve pull requests".'
        ) from None
    return f"Opened pull request #{made['number']}."


def publish(ledger: Ledger, *, push: bool, issues: bool) -> tuple[CommandResult, list[str]]:
    """What was done, and what could not be. Whatever was read is pushed even if the rest fails."""
    workspace, client = ledger.workspace, connect(ledger)
    if changed := workspace.git.changes():
        raise LedgerError(
            f"The worktree has changes ({some(changed)}), and publish commits and pushes. Run it in a fresh checkout."
        )
    remote, repository = _Remote(workspace), runs.repository(client)
    base, did, problems = repository.default_branch, CommandResult(), list[str]()
    if workspace.git.ask("symbolic-ref", "--short", "-q", "HEAD") not in (base, None):
        raise LedgerError(f"publish works on the default branch. Check out {base} first.")
    head, tip = remote.run("rev-parse", "HEAD"), remote.carry_over()
    problems += sync(ledger, client, Options(save=True, health=True)).problems
    try:
        did.messages += file_issues(ledger, client, dry_run=False).messages if issues else []
    except CannotTell as error:
        problems.append(str(error))
    save_unsaved(workspace)
    paths = ["findings"]
    try:
        update_page(workspace, None, check=False)
        paths.append(str(workspace.inside(ledger.settings.docs, "docs")))
    except LedgerError as error:
        problems.append(str(error))
    remote.run("add", "--all", "--", *paths)
    tree = remote.run("write-tree")
    news = tree != remote.run("rev-parse", "HEAD^{tree}")
    current = bool(tip) and remote.run("rev-parse", f"{tip}^{{tree}}") == tree
    if news and (push or not current):
        commit = remote.run("commit-tree", "--no-gpg-sign", tree, "-p", head, "-m", TITLE)
        where = (
            [f"{commit}:refs/heads/{base}"]
            if push
            else [f"--force-with-lease=refs/heads/{BRANCH}:{tip}", f"{commit}:refs/heads/{BRANCH}"]
        )
        remote.run("push", "--quiet", "origin", *where)
        did.messages.append(f"Pushed {commit[:12]} to {base if push else BRANCH}.")
    did.messages.append(_pull_request(client, repository, wanted=news) if not push else "The ledger is up to date.")
    did.standing = ledger.standing()
    return did, problems
