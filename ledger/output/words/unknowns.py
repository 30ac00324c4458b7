"""What is not known, and the one thing that would settle it."""

import shlex
from typing import NamedTuple

from ledger.rules import unknowns
from ledger.rules.completeness import lost_subject
from ledger.rules.unknowns import Unknown
from ledger.text import plural, some

SYNC = "fuzz-ledger sync"
_WHY = '--reason "WHY NO CRASH WAS LOST"'


class Settling(NamedTuple):
    what: str
    remedy: str = ""


def _logs(unknown: unknowns.LogsUnread) -> Settling:
    runs = list(dict.fromkeys(run.run for run in unknown.runs))
    jobs = some(dict.fromkeys(f'"{log.name}"' for run in unknown.runs for log in run.unread_logs), 3)
    what = f"the log of {jobs} in run {some(runs)} cannot be read, so it may hide a crash"
    if len(runs) == 1:
        return Settling(what, f"fuzz-ledger accept --run {runs[0]} {_WHY}")
    return Settling(what, f"fuzz-ledger accept {_WHY}")


def _workflows(unknown: unknowns.WorkflowsUnlisted) -> Settling:
    what = f"{some(unknown.files)} may find crashes, and is in neither workflows nor ignore_workflows"
    return Settling(what, "fuzz-ledger init" + "".join(f" --workflow {shlex.quote(name)}" for name in unknown.files))


def _unplaced(unknown: unknowns.CommitUnplaced) -> Settling:
    question = "a commit that was fuzzed"
    if unknown.findings:
        question = f"the fix of {some(unknown.findings)}"
    what = f"neither git nor GitHub can tell whether {unknown.commit[:12]} contains {question}"
    return Settling(what, "push the commit and run the gate online, or fetch all history: git fetch --unshallow")


def _about_syncing(unknown: unknowns.SettledBySync) -> Settling:
    match unknown:
        case unknowns.NotSynced():
            if not unknown.reach:
                return Settling("nothing is synced yet", SYNC)
            return Settling(f"nights after {unknown.reach} are not synced", SYNC)
        case unknowns.NotReadAsNow():
            return Settling(f"{some(unknown.workflows)} has not been read with these settings and this version", SYNC)
        case unknowns.AttemptsUnread(attempts=attempts):
            runs = some(dict.fromkeys(each.run for each in attempts))
            return Settling(f"{plural(len(attempts), 'attempt')} could not be read yet (run {runs})", SYNC)
        case unknowns.RunUnfinished():
            return Settling(f"run {unknown.run} had not finished at the last sync", SYNC)


def unknown_words(unknown: Unknown) -> Settling:
    match unknown:
        case unknowns.RunsLost(lost=lost):
            what = f"GitHub deleted {lost_subject(lost)} ({lost.start} to {lost.end}) unread, so a crash may be lost"
            return Settling(what, f"fuzz-ledger accept {_WHY}")
        case unknowns.LogsUnread():
            return _logs(unknown)
        case unknowns.DatedAfterToday():
            what = f"there is evidence dated {unknown.date}, which is after today"
            return Settling(what, "set this machine's clock right, or remove that evidence from findings/evidence/")
        case unknowns.WorkflowsUnlisted():
            return _workflows(unknown)
        case unknowns.StepsUnread(steps=steps):
            what = f"{plural(len(steps), 'step')} of the latest run could not be read, and may fuzz"
            return Settling(what, f"add the [[fuzzer]] lines to findings/ledger.toml, then: {SYNC}")
        case unknowns.NameReused(former=former, target=target):
            what = f"{former} was renamed to {target}, and now both are fuzzed, so their nights cannot be told apart"
            return Settling(what, f"give the new {former} another name, or delete its rename in findings/decisions/")
        case unknowns.CommitUnplaced():
            return _unplaced(unknown)
        case unknowns.CommitUnknown():
            what = f"neither git nor GitHub can place {unknown.revision}"
            return Settling(what, "check its spelling, and push or fetch it: git fetch --tags")
        case unknowns.SourceFailed():
            return Settling(unknown.message)
    return _about_syncing(unknown)
