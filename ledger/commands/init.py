"""Finds the repository, its fuzzing workflows and its docs page, and writes the first settings."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from ledger.commands.result import CommandResult
from ledger.commands.sync import visibility_news
from ledger.errors import CannotTell, LedgerError
from ledger.model.settings import Settings
from ledger.output.page.layout import has_findings_heading
from ledger.rules.cadence import cadence as cadence_in_settings
from ledger.rules.schedule import cadence
from ledger.sources.github import host, runs
from ledger.sources.github.client import Client, Refused
from ledger.sources.sync import workflows
from ledger.sources.sync.workflows import Workflow
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.parsing import parse_toml
from ledger.store.workspace import SETTINGS, Workspace
from ledger.text import some

GITIGNORE = b"/.cache/\n/.private/\n"
GITATTRIBUTES = (
    b"# Inputs must stay byte for byte, whatever git does to line ends.\ninputs/** binary\nevidence/** -text "
    b"linguist-generated\n"
)
DEFAULTS = """
# Defaults. To change one, write it above any [table], without the #.
#   weeks = 4      Weeks of clean nights that the clock needs.
#   every = 1      Nights that one clean run covers.
#   max_gap = 3    Missed nights in a row that pause the count; one more resets it.
"""


def origin(workspace: Workspace) -> str | None:
    """OWNER/NAME, if a remote is on GitHub. In a fork, the runs that count are upstream's."""
    for remote in ("upstream", "origin"):
        url = workspace.git.ask("remote", "get-url", remote) or ""
        found = re.fullmatch(r"(?:\w+://)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?", url)
        if found and (
            re.search(r"github|\.ghe\.com$", found[1].lower()) or found[1].lower() == host.web_host().partition(":")[0]
        ):
            return found[2]
    return None


def docs_page(workspace: Workspace) -> str:
    listed = (
        workspace.git.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(icase)*.md", "*.mdx")
        or ""
    )
    pages = sorted(
        filter(None, listed.split("\0")), key=lambda name: ("fuzz" not in name.lower(), name.count("/"), name)
    )
    pages = [
        name
        for name in pages
        if (path := workspace.root / name).is_file() and not path.is_symlink() and not name.startswith("findings/")
    ]
    with_heading = (name for name in pages if has_findings_heading((workspace.root / name).read_bytes()))
    named = (name for name in pages if Path(name).stem.lower() in ("fuzzing", "fuzz"))
    return next(with_heading, None) or next(named, "docs/fuzzing.md")


def _all_workflows(workspace: Workspace, client: Client | None) -> dict[str, Workflow]:
    found = workflows.local(workspace.root)
    for item in client.listing("/actions/workflows", "workflows")[0] if client else ():
        folder, _, file = item["path"].rpartition("/")
        if (
            client
            and folder == workflows.FOLDER
            and file not in found
            and (remote := workflows.workflow_in(workflows.github_files(client), file))
        ):
            found[file] = remote
    return found


def _text(repo: str | None, chosen: list[Workflow], workspace: Workspace) -> str:
    paces = {each.file: cadence(each.crons, workspace.now) for each in chosen if each.crons}
    values: dict[str, object] = {
        "format": 1,
        "repo": repo,
        "workflows": [each.file for each in chosen] or None,
        "docs": docs_page(workspace),
    }
    if len(set(paces.values())) == 1 and (pace := next(iter(paces.values()))) != (1, 3):
        values |= {"every": pace[0], "max_gap": pace[1]}
    text = "# Settings for fuzz-ledger.\n" + tomlkit.dumps(
        {key: value for key, value in values.items() if value is not None}
    )
    if len(set(paces.values())) > 1:
        text += "".join(
            f"cadence.{json.dumps(file)} = {{ every = {every}, max_gap = {gap} }}\n"
            for file, (every, gap) in paces.items()
            if (every, gap) != (1, 3)
        )
    return text + DEFAULTS


def _extended(workspace: Workspace, repo: str | None, chosen: list[Workflow]) -> bytes:
    """Running init again adds what was asked for and changes nothing else."""
    old, settings = files.read_bytes(workspace.root / SETTINGS), workspace.settings
    added = [each for each in chosen if each.file not in settings.workflows]
    if not added and repo == settings.repo:
        return old
    document = tomlkit.parse(files.decode(old, SETTINGS))
    document["repo"] = repo
    if added:
        document["workflows"] = [*settings.workflows, *(each.file for each in added)]
    for each in (each for each in added if each.crons):
        every, gap = cadence(each.crons, workspace.now)
        if (every, gap) != (settings.every, settings.max_gap):
            document.setdefault("cadence", tomlkit.table(is_super_table=True))[each.file] = {
                "every": every,
                "max_gap": gap,
            }
    return tomlkit.dumps(document).encode()


def init(workspace: Workspace, repo: str | None, named: Sequence[str]) -> CommandResult:
    exists, did = (workspace.root / SETTINGS).exists(), CommandResult()
    repo = repo or (workspace.settings.repo if exists else None) or origin(workspace)
    if repo and not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", repo):
        raise LedgerError(f"{repo!r} is not a repository. Write it as OWNER/NAME.")
    client = repository = None
    try:
        client = Client.connect(repo) if repo else None
        repository = runs.repository(client) if client else None
        found = _all_workflows(workspace, client)
    except CannotTell as error:
        if isinstance(error, Refused) and error.status == 404 and not repository:
            raise CannotTell(
                f"GitHub has no repository {repo} that this token can see. Check the token, or give --repo OWNER/NAME."
            ) from None
        did.messages.append(f"Going by the files here alone. {error}")
        client, found = None, workflows.local(workspace.root)
    asked = [Path(name).name for name in named]
    if unknown := [name for name in asked if name not in found]:
        raise LedgerError(
            f"There is no workflow {unknown[0]} in {workflows.FOLDER}. Its workflows are: {some(found, 20) or 'none'}."
        )
    if asked and not repo:
        raise LedgerError(
            "No remote of this repository is on GitHub. Give --repo OWNER/NAME, and set GH_HOST for an Enterprise host."
        )
    detect = not asked and repo and not (exists and workspace.settings.workflows)
    chosen = (
        [each for each in found.values() if workflows.seems_to_fuzz(each, workflows.checkout_files(workspace.root))]
        if detect
        else [found[name] for name in asked]
    )
    content = _extended(workspace, repo, chosen) if exists else _text(repo, chosen, workspace).encode()
    settings = parse_toml(files.decode(content, SETTINGS), Settings, SETTINGS)
    extras = {workspace.findings / ".gitignore": GITIGNORE, workspace.findings / ".gitattributes": GITATTRIBUTES}
    did.files = files.write_all(
        {**{path: text for path, text in extras.items() if not path.exists()}, workspace.root / SETTINGS: content},
        workspace.scratch,
    )
    if repository:
        with Ledger(Workspace(workspace.root)) as ledger:
            changes = Changes(ledger.workspace)
            changes.evidence(*visibility_news(ledger, repository))
            did.files += changes.write()
    did.messages.append(f"Repository: {settings.repo or 'none on GitHub (for one, give --repo OWNER/NAME)'}")
    for name in settings.workflows:
        every = cadence_in_settings(settings, "", {name})[0]
        pace = (
            "no schedule: its crashes count, but it earns no nights"
            if name in found and not found[name].crons
            else "nightly"
            if every == 1
            else f"every {every} nights"
        )
        did.messages.append(f"Workflow: {name} ({pace})")
    others = [
        each.file
        for each in found.values()
        if workflows.seems_to_fuzz(each, workflows.checkout_files(workspace.root))
        and each.file not in settings.workflows
    ]
    did.messages += [
        f"Not listed, but seems to fuzz: {name} (add it with --workflow {name})" for name in others if settings.repo
    ]
    did.messages += (
        ["No fuzzing workflow was found. If there is one, name it with --workflow FILE."]
        if settings.repo and not settings.workflows
        else []
    )
    did.messages.append(f"Docs page: {settings.docs}")

    return did
