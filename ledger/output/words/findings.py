"""Why a finding is in its state, and what would change that."""

import shlex
from collections.abc import Sequence
from datetime import date

from ledger.model.decisions import Decision, FindingFile
from ledger.output.texts import Range
from ledger.rules.records import Blocker, Finding, Need, ProvedBy, ReplayState, Sighting
from ledger.rules.restriction import WITHHELD_REASON
from ledger.text import plural, some

WAIVER_WORDS = {"upstream": "upstream's bug", "wontfix": "will not be fixed", "not-a-bug": "not a bug"}
PROOF_WORDS = {
    ProvedBy.NIGHT: "a clean night",
    ProvedBy.REPRO: "a replay",
    ProvedBy.CAMPAIGN: "a campaign",
    ProvedBy.ROUND: "a round",
    ProvedBy.REMOVAL: "the removal of its code",
}
_REPLAY_WORDS = {
    ReplayState.SEED: "replayed as a seed",
    ReplayState.REPRO: "replayed by repro",
    ReplayState.ROUND: "replayed in a round",
    ReplayState.EXCUSED: "not replayed",
    ReplayState.NO_INPUT: "not replayed, since no input was saved",
    ReplayState.ADOPTED: "not replayed, since it is from hand-kept notes",
    ReplayState.FORMAT_1: "not replayed, since it was proved before replays were required",
}
_NOT_COVERED = {
    Blocker.OTHER_SIGHTING: "and its waiver covers only the sightings that it was given for",
    Blocker.OTHER_TARGET: "in another target than its waiver was given for",
    Blocker.OTHER_CALLER: "from another caller than its waiver was given for",
    Blocker.OTHER_LINE: "at another source line than its waiver was given for",
}


def short(fix: str) -> str:
    return fix[:12]


def replay_words(finding: Finding, file: FindingFile) -> str | None:
    """`file` is as `Texts.file` gives it, so a restricted reason is not in it."""
    if not finding.replay:
        return None
    if finding.replay == ReplayState.FORMAT_1 and finding.proved_by == ProvedBy.REPRO:
        return "not replayed by a command that is known to crash without the fix"
    words = _REPLAY_WORDS[finding.replay]
    decision = file.last_decision
    if finding.replay == ReplayState.EXCUSED and decision and decision.unreplayed not in (None, WITHHELD_REASON):
        return f"{words}: {decision.unreplayed}"
    return words


def _need(finding: Finding, need: Need) -> str:
    with_fix = "a later commit"
    if finding.fixes:
        with_fix = f"a commit that contains {' or '.join(map(short, finding.fixes))}"
    match need:
        case Need.NIGHT:
            return f"a clean night of {some(finding.waiting)} on {with_fix}"
        case Need.RUN:
            return f"a passing repro, campaign or round on {with_fix}"
        case Need.REPLAY if finding.restricted or Need.RUN in finding.needs:
            return "a replay of its input by repro"
        case Need.REPLAY:
            return "a replay of its input, as a committed seed that a night loads or by repro"
        case Need.SCOPE:
            return "git or GitHub to show what the fix changes"


def why_it_blocks(finding: Finding) -> str:
    if finding.blocker in _NOT_COVERED:
        return f"seen again on {finding.comeback_on}, {_NOT_COVERED[finding.blocker]}"
    match finding.blocker:
        case Blocker.REGRESSED:
            return f"seen again on {finding.comeback_on}, after its fix"
        case Blocker.UNPROVED:
            return "needs " + ", and ".join(_need(finding, need) for need in finding.needs)
        case Blocker.HARNESS_ONLY:
            return "its fix changes only the harness, tests, seeds, docs or CI; a harness's own bug is not-a-bug"
        case Blocker.WAIVER_LAPSED:
            return f"its waiver lapsed after {finding.until}"
    return "needs a fix or a waiver"


def next_step(finding: Finding) -> str:
    """The one command that takes a blocking finding further."""
    name = finding.id
    if finding.blocker == Blocker.HARNESS_ONLY:
        return f'fuzz-ledger close {name} --as not-a-bug --reason "WHY"   (or name the commit that fixes the code)'
    if finding.blocker != Blocker.UNPROVED:
        return f"fuzz-ledger close {name} --fix COMMIT"
    if Need.NIGHT in finding.needs or Need.SCOPE in finding.needs:
        return "fuzz-ledger sync   (after the next run with the fix)"
    if Need.REPLAY in finding.needs:
        return f"fuzz-ledger repro {name}"
    if finding.kind == "difference":
        return "fuzz-ledger import results.jsonl --round NAME"
    campaign = f"fuzz-ledger campaign --target {shlex.quote(finding.targets[0])} --seconds 600"
    if finding.replay == ReplayState.ADOPTED:
        return f"{campaign}   (or, to take the old notes' word, remove the decision's date in findings/{name}.md)"
    return campaign


def range_words(finding: Finding, where: Range) -> str | None:
    if finding.introduced:
        return f"brought in by {short(finding.introduced)}"
    if not where.first_crash:
        return None
    if not where.last_clean or where.last_clean == where.first_crash:
        return f"first crashed on {short(where.first_crash)}; the bug may be older"
    return f"last clean on {short(where.last_clean)}, first crashed on {short(where.first_crash)}; the bug may be older"


def decision_words(decision: Decision) -> str:
    if decision.names_a_fix:
        words = f"fix named: {', '.join(map(short, decision.fixes))}" if decision.fixes else "reported fixed"
        if decision.test:
            words += f", with test {decision.test}"
        return words
    words = WAIVER_WORDS.get(decision.action, "reopened")
    if decision.action == "duplicate":
        words = f"duplicate of {decision.original}"
    if decision.until:
        words += f", until {decision.until}"
    if decision.reason:
        words += f": {decision.reason}"
    return words


def timeline(finding: Finding, file: FindingFile, sightings: Sequence[Sighting]) -> list[tuple[date | None, str]]:
    """Each entry has the day on which it happened."""
    where = sightings[0].target if sightings else some(finding.targets)
    entries: list[tuple[date | None, str]] = [(finding.found, f"found in {where}")]
    if len(sightings) > 1 and sightings[-1].key != finding.comeback:
        entries.append((sightings[-1].date, f"last seen, after {plural(len(sightings), 'sighting')}"))
    entries += ((decision.date, decision_words(decision)) for decision in file.decision)
    if finding.comeback:
        entries.append((finding.comeback_on, why_it_blocks(finding).replace(f" on {finding.comeback_on}", "")))
    if finding.fixed and finding.proved_by:
        entries.append(
            (finding.fixed, f"proved fixed by {PROOF_WORDS[finding.proved_by]}; {replay_words(finding, file)}")
        )
    return sorted(entries, key=lambda entry: entry[0] or date.min)
