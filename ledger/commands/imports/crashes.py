"""Replays a folder of crash inputs, and records those that crash."""

from pathlib import Path

from ledger.commands.record import Recorder, Report
from ledger.commands.replayer import replay_file, uncommitted
from ledger.commands.result import CommandResult
from ledger.errors import CannotTell
from ledger.model.evidence import Replay
from ledger.output.replays import why_inconclusive
from ledger.sources.files.crashes import CrashInput, read_crash_folder
from ledger.sources.programs.replay import Crashed, Inconclusive
from ledger.store.ledger import Ledger
from ledger.text import some


def _replay_all(ledger: Ledger, inputs: list[CrashInput], result: CommandResult) -> dict[CrashInput, Crashed]:
    rulings = ledger.query.rulings()
    crashed = {}
    for each in inputs:
        if rulings.name(each.target) in rulings.retired:
            result.messages.append(f"{each.name}: skipped, since {each.target} is retired")
            continue
        outcome = replay_file(ledger, each.target, each.path)
        if isinstance(outcome, Inconclusive):
            why = why_inconclusive(outcome.obstacle)
            raise CannotTell(f"Nothing was imported. The replay of {each.path} proves nothing: {why}")
        if isinstance(outcome, Crashed):
            crashed[each] = outcome
        else:
            result.messages.append(f"{each.name}: no crash, so not recorded")
    return crashed


def _is_news(recorder: Recorder, finding: str, report: Report) -> bool:
    """Of a known bug: another input, or a crash on a new commit although a fix was named."""
    original = recorder.assessment.original(recorder.assessment.findings[finding])
    if original.state in ("fixed", "verifying"):
        sightings = recorder.ledger.query.family(original.id).sightings
        if all(sighting.commit != report.commit for sighting in sightings):
            return True
    return report.crash.data is not None and not recorder.holder(report.crash.data, report.target)


def _baseline(finding: str, report: Report, command: str) -> list[Replay]:
    """That this command crashed on this input, which a later `repro` then need not show by building the old commit."""
    blob = report.fingerprint.input
    if not report.commit or not blob:
        return []
    replay = Replay(
        finding=finding, commit=report.commit, date=report.date, result="same", command=command, inputs=(blob,)
    )
    return [replay]


def import_crashes(ledger: Ledger, folder: Path, given_target: str | None) -> CommandResult:
    found = read_crash_folder(folder, given_target)
    result = CommandResult()
    if found.other_files:
        result.messages.append(f"Skipped, since they are not named as crash inputs: {some(found.other_files)}")
    git = ledger.workspace.git
    commit = git.resolve("HEAD")
    if commit and git.changes("findings", ledger.settings.docs, untracked=False):
        # Edited code is no commit's, and its crash would be taken for that commit's for good.
        commit = None
    is_that_commits_code = bool(commit) and not uncommitted(ledger)
    crashed = _replay_all(ledger, found.inputs, result)
    with ledger.editing():
        recorder = Recorder(ledger)
        baselines = []
        for each, outcome in crashed.items():
            for crash in outcome.crashes:
                report = Report(crash, each.target, ledger.today, commit, "import", engine=outcome.engine)
                stored = recorder.match(report.fingerprint)
                if stored and not _is_news(recorder, stored.id, report):
                    result.messages.append(f"{each.name}: already in {stored.id}")
                    continue
                novelty = "known" if recorder.index.find(report.fingerprint) else "new"
                finding = recorder.add(report)
                result.messages.append(f"{each.name}: {novelty}, {finding}")
                if is_that_commits_code:
                    baselines += _baseline(finding, report, outcome.command)
        recorder.save(result, *baselines)
    return result
