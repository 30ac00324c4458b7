"""The second half of rule 9: the fix is run on the input that crashed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from ledger.model.decisions import Decision
from ledger.model.evidence import Replay
from ledger.model.questions import FirstWithSeed
from ledger.rules.clean_runs import ProvingNights
from ledger.rules.family import Family, covers
from ledger.rules.inquiry import CleanResult, Evidence, FixInquiry
from ledger.rules.records import ReplayState, Sighting

# A seed comes with its fix, or is added later and stays. So this many of the first and last commits are asked about.
COMMITS_AT_EACH_END = 3


@dataclass(frozen=True, slots=True)
class Replayed:
    how: ReplayState
    date: date  # When the last of the inputs was run.


def inputs_to_replay(family: Family, fix: Decision) -> list[Sighting]:
    """One sighting for each input and target.

    They are those known when the fix was named, with those of its duplicates. A crash that goes on each night until the
    fix is merged brings new inputs, but no second step.
    """
    with_input = [sighting for sighting in family.sightings if sighting.input]
    decisions = [fix, *(member.decision for member in family.duplicates if member.decision)]
    known = [sighting for sighting in with_input if any(covers(decision, sighting) for decision in decisions)]
    return list({(sighting.target, sighting.input): sighting for sighting in known or with_input}.values())


def replays_of(evidence: Evidence, family: Family) -> list[Replay]:
    return [replay for member in family.members for replay in evidence.replays.get(member.id, ())]


def by_repro(replays: Sequence[Replay], sighting: Sighting, since: date, inquiry: FixInquiry) -> date | None:
    """When a command that crashed on the input without the fix first ran it clean with the fix."""
    own = [replay for replay in replays if sighting.input in replay.inputs]
    passed = [replay for replay in own if replay.result == "none" and replay.date >= since]
    for clean in sorted(passed, key=lambda replay: replay.date):
        crashed = [replay for replay in own if replay.result == "same" and replay.command == clean.command]
        if inquiry.ask(clean.commit) and any(inquiry.ask(replay.commit) is False for replay in crashed):
            return clean.date
    return None


def _runs_whole(result: CleanResult, size: int | None) -> bool:
    if not result.seed_folders:
        return False
    return result.max_len is None or (size is not None and size <= result.max_len)


def _places(results: Iterable[CleanResult], size: int | None) -> list[tuple[str, tuple[str, ...]]]:
    places: dict[tuple[str, tuple[str, ...]], None] = {}
    for result in results:
        if _runs_whole(result, size):
            places[result.commit, result.seed_folders] = None
        if len(places) == COMMITS_AT_EACH_END:
            break
    return list(places)


def _by_seed(evidence: Evidence, nights: ProvingNights, blob: str, inquiry: FixInquiry) -> date | None:
    size = evidence.input_sizes.get(blob)
    for result in nights.results:
        holds_it = _runs_whole(result, size) and evidence.graph.has_seed(result.commit, result.seed_folders, blob)
        # Asked in this way, a commit in which the fix has been reverted lacks it.
        if holds_it and inquiry.first_with_fix([result]) is not None:
            return result.night
    with_fix = [each for each in nights.results if not evidence.graph.has_reverted(each.commit, inquiry.fixes)]
    first = _places(with_fix, size)
    last = _places(reversed(with_fix), size)
    if places := tuple(dict.fromkeys([*first, *reversed(last)])):
        inquiry.questions.append(FirstWithSeed(blob, places))
    return None


def _nights_for(sighting: Sighting, nights: Sequence[ProvingNights]) -> Sequence[ProvingNights]:
    """Only the job that saw an input crash can show that it no longer does."""
    own = [each for each in nights if each.job == (sighting.workflow, sighting.job)]
    return own or nights


def replayed(
    evidence: Evidence,
    inputs: Sequence[Sighting],
    replays: Sequence[Replay],
    nights: Mapping[str, Sequence[ProvingNights]],
    since: date,
    inquiry: FixInquiry,
) -> Replayed | None:
    """None unless there are inputs, and each has been run: by `repro`, or as a seed on a night that proves the fix."""
    dates = []
    how = ReplayState.SEED
    for sighting in inputs:
        if day := by_repro(replays, sighting, since, inquiry):
            how = ReplayState.REPRO
            dates.append(day)
            continue
        own = _nights_for(sighting, nights.get(sighting.target, ()))
        days = [day for each in own if (day := _by_seed(evidence, each, sighting.input, inquiry))]
        if days and len(days) == len(own):
            dates.append(max(days))
    if not inputs or len(dates) < len(inputs):
        return None
    return Replayed(how, max(dates))
