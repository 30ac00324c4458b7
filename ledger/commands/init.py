"""Finds the repository, its fuzzing workflows and its docs page, and writes the first settings."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from statistics import median_low

from ledger.commands.first_settings import campaign_table, extended_settings, new_settings
from ledger.commands.result import CommandResult
from ledger.commands.seal import set_up_key
from ledger.commands.sync import visibility_news
from ledger.errors import CannotTell, LedgerError
from ledger.model.evidence import UnreadStep
from ledger.model.settings import Settings, repository_name
from ledger.output.page.layout import has_findings_heading
from ledger.output.unreadable import unreadable_lines
from ledger.rules import schedule
from ledger.rules.cadence import Cadence, cadence
from ledger.sources import survey
from ledger.sources.github import runs
from ledger.sources.github.client import Client, Refused
from ledger.sources.github.shapes import Repository, Run
from ledger.sources.sync import plan, workflows
from ledger.sources.sync.attempt import AttemptReader
from ledger.sources.sync.workflow_file import FOLDER, Workflow
from ledger.store import files, ignored
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.parsing import parse_toml
from ledger.store.workspace import SETTINGS, Workspace
from ledger.text import some

# A workflow that ran on so many days of the last two weeks has a rhythm, though its file has no schedule.
REGULAR_DAYS = 5
# What may earn nights where there is no schedule, the likeliest first.
_OTHER_SOURCES = {
    "push": "runs after a push",
    "workflow_run": "runs after another workflow",
    "workflow_dispatch": "runs that are started by hand or by an outside timer",
    "log": "logs that you give to `fuzz-ledger night`",
}


class _NoSuchRepository(CannotTell):
    pass


@dataclass(frozen=True, slots=True)
class _GitHub:
    client: Client
    repository: Repository

    def recent_runs(self, workflow: Workflow) -> list[Run]:
        """Those of the first page that have finished and count. Empty if GitHub does not say."""
        try:
            listed = runs.list_runs(self.client, workflow.file, date.max).runs
        except CannotTell:
            return []
        return [run for run in listed if run.status == "completed" and plan.counts(run, self.repository, Settings())]


class _Project:
    """The workflows of the checkout, and those that only GitHub has."""

    def __init__(self, workspace: Workspace) -> None:
        self.github: _GitHub | None = None
        self.workflows = workflows.local(workspace.root)
        self._files = dict.fromkeys(self.workflows, workflows.checkout_files(workspace.root))

    def ask_github(self, repo: str) -> str | None:
        """Gives the reason if it could not."""
        try:
            client = Client.connect(repo)
            self.github = _GitHub(client, _repository(client))
            on_github = workflows.github_files(client)
            for file in workflows.names_on_github(client):
                if file not in self.workflows and (workflow := workflows.workflow_in(on_github, file)):
                    self.workflows[file] = workflow
                    self._files[file] = on_github
        except _NoSuchRepository:
            raise
        except CannotTell as error:
            return str(error)
        return None

    def fuzzing(self) -> list[Workflow]:
        return [each for file, each in self.workflows.items() if workflows.seems_to_fuzz(each, self._files[file])]

    def starts_known_engine(self, workflow: Workflow) -> bool:
        return workflows.starts_known_engine(workflow, self._files[workflow.file])

    def targets(self, chosen: Sequence[Workflow]) -> set[str]:
        return {target for each in chosen for target in workflows.named_targets(each, self._files[each.file])}


def _repository(client: Client) -> Repository:
    try:
        return runs.repository(client)
    except Refused as error:
        if error.status != 404:
            raise
        raise _NoSuchRepository(
            f"GitHub has no repository {client.repo} that this token can see. "
            "Check the token, or give --repo OWNER/NAME."
        ) from None


def _repo(workspace: Workspace, given: str | None, earlier: Settings | None) -> str | None:
    repo = given or (earlier and earlier.repo) or survey.repository_on_github(workspace)
    try:
        return repo and repository_name(repo)
    except ValueError:
        raise LedgerError(f"{repo!r} is not a repository. Write it as OWNER/NAME.") from None


def _chosen(project: _Project, repo: str | None, named: Sequence[str], earlier: Settings | None) -> list[Workflow]:
    """Those that were asked for or, while none is listed, all that fuzz."""
    asked = list(dict.fromkeys(Path(name).name for name in named))
    if unknown := [file for file in asked if file not in project.workflows]:
        known = some(project.workflows, 20) or "none"
        raise LedgerError(f"There is no workflow {unknown[0]} in {FOLDER}. Its workflows are: {known}.")
    if asked and not repo:
        raise LedgerError(
            "No remote of this repository is on GitHub. Give --repo OWNER/NAME, and set GH_HOST for an Enterprise host."
        )
    if asked or not repo or (earlier and earlier.workflows):
        return [project.workflows[file] for file in asked]
    return [each for each in project.fuzzing() if not (earlier and each.file in earlier.ignore_workflows)]


def _has_a_rhythm(project: _Project, workflow: Workflow, today: date) -> bool:
    """It runs on a schedule or after each change, or an outside timer starts it."""
    if workflow.crons or workflow.follows_changes:
        return True
    if not project.github:
        return False
    days = {run.created_at.date() for run in project.github.recent_runs(workflow)}
    return sum(today - day <= timedelta(days=14) for day in days) >= REGULAR_DAYS


def _campaign_targets(workspace: Workspace, project: _Project, chosen: Sequence[Workflow]) -> list[str]:
    return sorted(project.targets(chosen) or survey.targets_in_source(workspace))


def _text(workspace: Workspace, project: _Project, repo: str | None, chosen: list[Workflow]) -> str:
    cadences = {each.file: Cadence(*schedule.cadence(each.crons, workspace.now)) for each in chosen if each.crons}
    path = workspace.root / SETTINGS
    if path.exists():
        added = [each.file for each in chosen if each.file not in workspace.settings.workflows]
        return extended_settings(files.read_text(path), workspace.settings, repo, added, cadences)
    campaign = []
    # Away from GitHub there is no seeing a schedule, so there the choice is left to the team.
    if repo and not any(_has_a_rhythm(project, each, workspace.today) for each in chosen):
        campaign = _campaign_targets(workspace, project, chosen)
    docs = survey.docs_page(workspace, has_findings_heading)
    return new_settings(repo, [each.file for each in chosen], docs, cadences, campaign)


def _write(workspace: Workspace, text: str) -> list[Path]:
    path = workspace.root / SETTINGS
    contents = {}
    for name, content in ((".gitignore", ignored.GITIGNORE), (".gitattributes", ignored.GITATTRIBUTES)):
        if not (workspace.findings / name).exists():
            contents[workspace.findings / name] = content
    # Settings that were saved with other line ends, or in another encoding, stay so while nothing changes.
    if not path.exists() or text != files.read_text(path):
        contents[path] = text.encode()
    prepared = ignored.make_git_take(
        workspace.git, [f"findings/{name}" for name in ignored.EXAMPLES], workspace.scratch
    )
    return prepared + files.write_all(contents, workspace.scratch)


def _note_visibility(root: Path, repository: Repository) -> list[Path]:
    with Ledger(Workspace(root)) as ledger:
        changes = Changes(ledger.workspace)
        changes.evidence(*visibility_news(ledger, repository))
        return changes.write()


def _pace(settings: Settings, file: str, workflow: Workflow | None) -> str:
    if workflow and workflow.events.isdisjoint(settings.nights_from):
        return "no schedule: its crashes count, but it earns no nights"
    every = cadence(settings, "", {file}).every
    if every == 1:
        return "nightly"
    return f"every {every} nights"


def _about_workflow(workspace: Workspace, file: str, workflow: Workflow | None) -> list[str]:
    settings = workspace.settings
    lines = [f"Workflow: {file} ({_pace(settings, file, workflow)})"]
    if workflow:
        gap = median_low(schedule.days_between_runs(workflow.crons, workspace.now))
        if gap > cadence(settings, "", {file}).every:
            lines.append(f"It runs only every {gap} days. To let one run cover them all, set every = {gap}.")
    return lines


def _about_workflows(workspace: Workspace, project: _Project) -> list[str]:
    settings = workspace.settings
    if not settings.repo:
        return []
    lines = []
    for file in settings.workflows:
        lines += _about_workflow(workspace, file, project.workflows.get(file))
    for workflow in project.fuzzing():
        if workflow.file not in (*settings.workflows, *settings.ignore_workflows):
            lines.append(f"Not listed, but seems to fuzz: {workflow.file} (add it with --workflow {workflow.file})")
    if not settings.workflows:
        lines.append("No fuzzing workflow was found. If there is one, name it with --workflow FILE.")
    return lines


def _about_the_clock(workspace: Workspace, project: _Project, listed: Sequence[Workflow]) -> list[str]:
    """What a team that earns no nights can be judged by."""
    settings = workspace.settings
    events = {event for workflow in listed for event in workflow.events}
    if "log" in settings.nights_from or not events.isdisjoint(settings.nights_from):
        if settings.weeks:
            return []
        return [f"The clock is off. To have one, remove weeks = 0 from {SETTINGS}."]
    source = next((event for event in _OTHER_SOURCES if event in events), "log")
    what = _OTHER_SOURCES[source]
    clock = f'nights_from = ["{source}"] at the top of {SETTINGS}'
    if campaign := settings.criteria.campaign:
        return [
            f"Nothing fuzzes on a schedule, so a release needs a campaign: {campaign.hours:g} h of each of "
            f"{some(campaign.targets)}.",
            f"To count nights from {what}, write {clock}, and remove any weeks = 0.",
        ]
    if settings.criteria.identity or not settings.weeks:
        return []
    return [
        f"Nothing is known to fuzz on a schedule. To count nights from {what}, write {clock}.",
        "To release on a campaign instead, write weeks = 0 there, and this at its end:",
        campaign_table(_campaign_targets(workspace, project, listed) or ["NAME"]).rstrip(),
    ]


def _unread_steps(workspace: Workspace, github: _GitHub | None, workflow: Workflow) -> list[UnreadStep] | None:
    """Only a log can tell whether a script starts an engine that we know. None if there is no run to look at."""
    if not github or not (finished := github.recent_runs(workflow)):
        return None
    run = max(finished, key=lambda run: (run.event == "schedule", run.created_at))
    with ThreadPoolExecutor(4) as pool:
        reader = AttemptReader(github.client, workspace.settings, github.repository, pool, workspace)
        try:
            read = reader.read(plan.Task(workflow.file, run, 1), run.created_at.date())
        except CannotTell:
            return None
    return [step for job in read.attempt.jobs for step in job.unread_steps]


def _about_unknown_fuzzers(workspace: Workspace, project: _Project, listed: Sequence[Workflow]) -> list[str]:
    lines = []
    for workflow in listed:
        if project.starts_known_engine(workflow):
            continue
        steps = _unread_steps(workspace, project.github, workflow)
        if steps is not None:
            lines += unreadable_lines([(workflow.file, step) for step in steps])
            continue
        suspects = some(f'step "{step}" of job "{job}"' for job, step in workflows.steps_called_fuzzing(workflow))
        lines.append(
            f"{workflow.file} starts no known engine itself ({suspects or 'no step sounds like fuzzing'}). "
            "If its logs show none either, status will print the settings that it needs."
        )
    return lines


def _report(workspace: Workspace, project: _Project) -> list[str]:
    settings = workspace.settings
    listed = [project.workflows[file] for file in settings.workflows if file in project.workflows]
    return [
        f"Repository: {settings.repo or 'none on GitHub (for one, give --repo OWNER/NAME)'}",
        *_about_workflows(workspace, project),
        f"Docs page: {settings.docs}",
        *_about_the_clock(workspace, project, listed),
        *_about_unknown_fuzzers(workspace, project, listed),
    ]


def init(workspace: Workspace, repo: str | None, named: Sequence[str], *, in_ci: bool = False) -> CommandResult:
    result = CommandResult()
    earlier = None
    if (workspace.root / SETTINGS).exists():
        earlier = workspace.settings
    repo = _repo(workspace, repo, earlier)
    project = _Project(workspace)
    if repo and (trouble := project.ask_github(repo)):
        result.messages.append(f"Going by the files here alone. {trouble}")
    text = _text(workspace, project, repo, _chosen(project, repo, named, earlier))
    parse_toml(text, Settings, SETTINGS)
    result.files += _write(workspace, text)
    if project.github:
        result.files += _note_visibility(workspace.root, project.github.repository)
    key = set_up_key(Workspace(workspace.root), in_ci=in_ci)
    result.messages += _report(Workspace(workspace.root), project) + key.messages
    result.files += key.files
    result.errors += key.errors
    result.exit_code = key.exit_code
    return result
