"""Saves a campaign that a team's own script ran. Its logs are read as ours are, whatever its summary says."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ledger.commands.campaign_log import crash_inputs, settle
from ledger.commands.record import Recorder
from ledger.commands.result import CommandResult
from ledger.logs.standalone import read_standalone
from ledger.model.evidence import CampaignRun
from ledger.output.words.criteria import flaw_words
from ledger.rules.campaigns import SLACK_SECONDS
from ledger.sources.files.campaign import Campaign, TargetRun, read_campaign
from ledger.store.ledger import Ledger
from ledger.text import duration


def _draft(run: TargetRun, commit: str, *, dirty: bool) -> CampaignRun:
    """The run by the script's account, before its log is read."""
    span = int((run.ended - run.started).total_seconds())
    # A spreadsheet drops the seconds from times, so they get the same slack as the criterion.
    is_plausible = run.elapsed_seconds <= span + SLACK_SECONDS
    return CampaignRun(
        target=run.target,
        commit=commit,
        source="import",
        dirty=dirty,
        dry_run=run.dry_run,
        started=run.started,
        ended=run.ended,
        requested=run.requested_seconds,
        seconds=run.elapsed_seconds if is_plausible else span,
        outcome="not-fuzzed",
    )


def _crash_titles(path: Path) -> set[str]:
    """Of a log in which an engine ran."""
    with path.open("rb") as log:
        read = read_standalone(log)
    if not read.reading.engine:
        return set()
    return {crash.title for crash, _ in read.crashes}


def _unlisted_runs(campaign: Campaign) -> list[TargetRun]:
    """A failed run for each log that the summary leaves out and that shows a further crash.

    A log of the whole campaign only repeats the crashes of the others.
    """
    crashed = {path: titles for path in campaign.other_logs if (titles := _crash_titles(path))}
    if not crashed:
        return []
    seen = {title for run in campaign.runs if run.log for title in _crash_titles(run.log)}
    failed = replace(campaign.runs[-1], dry_run=False, passed=False, elapsed_seconds=0, input_count=0)
    runs = []
    for path, titles in crashed.items():
        if titles - seen:
            runs.append(replace(failed, target=path.stem, log=path))
        seen |= titles
    return runs


def import_campaign(ledger: Ledger, folder: Path) -> CommandResult:
    campaign = read_campaign(folder, ledger.workspace.now)
    commit = ledger.workspace.git.commit(campaign.report.commit)
    campaign = replace(campaign, runs=[*campaign.runs, *_unlisted_runs(campaign)])
    targets = [*(run.target for run in campaign.runs), *(log.stem for log in campaign.other_logs)]
    owners = {path: campaign.owner(path.relative_to(folder)) for path in crash_inputs(folder, targets)}
    recorder = Recorder(ledger)
    result = CommandResult()
    settled = []
    for run in campaign.runs:
        draft = _draft(run, commit, dirty=campaign.report.dirty)
        inputs = [path for path, owner in owners.items() if owner == run.target]
        with run.log.open("rb") if run.log else nullcontext() as log:
            done = settle(recorder, draft, log, passed=run.passed, inputs=inputs, claimed_inputs=run.input_count)
        settled.append(done)
        outcome = flaw_words(done) or "clean"
        result.messages.append(f"{done.target}: {duration(done.seconds)} on {commit[:12]}, {outcome}")
    recorder.save(result, *settled)
    return result
