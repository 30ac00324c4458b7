"""Replays a folder of crash inputs, and records those that crash."""

from pathlib import Path

from ledger.commands.record import Recorder, Report
from ledger.commands.repro import replay_file
from ledger.commands.result import CommandResult
from ledger.errors import CannotTell
from ledger.output.replays import why_inconclusive
from ledger.sources.files.crashes import CrashInput, read_crash_folder
from ledger.sources.programs.replay import Crashed, Inconclusive
from ledger.store.ledger import Ledger
from ledger.text import some


def _replayed(ledger: Ledger, crash_input: CrashInput, commit: str | None) -> list[Report]:
    outcome = replay_file(ledger, crash_input.target, crash_input.path)
    if isinstance(outcome, Inconclusive):
        why = why_inconclusive(outcome.obstacle)
        raise CannotTell(f"Nothing was imported. The replay of {crash_input.path} proves nothing: {why}")
    if not isinstance(outcome, Crashed):
        return []
    return [
        Report(crash, crash_input.target, ledger.today, commit, "import", engine=outcome.engine)
        for crash in outcome.crashes
    ]


def _is_news(recorder: Recorder, finding: str, report: Report) -> bool:
    """Of a known bug: another input, or a crash on a new commit although a fix was named."""
    original = recorder.assessment.original(recorder.assessment.findings[finding])
    if original.state in ("fixed", "verifying"):
        sightings = recorder.ledger.query.family(original.id).sightings
        if all(sighting.commit != report.commit for sighting in sightings):
            return True
    return report.crash.data is not None and not recorder.holder(report.crash.data, report.target)


def _record(recorder: Recorder, report: Report) -> str:
    """Gives what became of it."""
    stored = recorder.match(report.fingerprint)
    if stored and not _is_news(recorder, stored.id, report):
        return f"already in {stored.id}"
    if recorder.index.find(report.fingerprint):
        return f"known, {recorder.add(report)}"
    return f"new, {recorder.add(report)}"


def import_crashes(ledger: Ledger, folder: Path, given_target: str | None) -> CommandResult:
    found = read_crash_folder(folder, given_target)
    result = CommandResult()
    if found.other_files:
        result.messages.append(f"Skipped, since they are not named as crash inputs: {some(found.other_files)}")
    rulings = ledger.query.rulings()
    commit = ledger.workspace.git.resolve("HEAD")
    crashed: dict[str, list[Report]] = {}
    for each in found.inputs:
        if rulings.name(each.target) in rulings.retired:
            result.messages.append(f"{each.name}: skipped, since {each.target} is retired")
        elif reports := _replayed(ledger, each, commit):
            crashed[each.name] = reports
        else:
            result.messages.append(f"{each.name}: no crash, so not recorded")
    with ledger.editing():
        recorder = Recorder(ledger)
        for name, reports in crashed.items():
            result.messages += [f"{name}: {_record(recorder, report)}" for report in reports]
        recorder.save(result)
    return result
