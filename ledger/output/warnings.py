"""What will go wrong if nobody acts."""

from collections import defaultdict
from collections.abc import Iterator

from sqlmodel import select

from ledger.rules.assessment import Assessment
from ledger.rules.cadence import cadence
from ledger.rules.records import ReplayState
from ledger.store.ledger import Ledger
from ledger.store.rows import DOCUMENT, FILE, FINDING, among
from ledger.text import plural, some

MOST_STALLS = 3
MAKE_A_KEY = "fuzz-ledger init   (makes a key, and seals what the private folder holds)"


def _stalled(assessment: Assessment) -> Iterator[str]:
    records = assessment.records
    late: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name, count in assessment.clock.targets.items():
        if count.gap:
            late[count.gap, cadence(records.settings, name, records.targets[name].workflows).max_gap].append(name)
    for (gap, max_gap), names in sorted(late.items(), reverse=True)[:MOST_STALLS]:
        fate = "its count is at 0"
        if gap <= max_gap:
            fate = f"{max_gap + 1 - gap} more will reset its count"
        yield f"{some(names)}: stalled, with no clean run for {plural(gap, 'night')}; {fate}."


def lacks_a_key(assessment: Assessment) -> bool:
    return not assessment.records.settings.recipients and not assessment.records.private


def _about_restricted(ledger: Ledger, assessment: Assessment) -> Iterator[str]:
    if lacks_a_key(assessment):
        yield (
            "Settings have no key to seal restricted findings to. Once GitHub deletes a run, a private folder has the "
            f"only copy of its input, and in CI there is none. Run: {MAKE_A_KEY}"
        )
    if not any(finding.restricted for finding in assessment.findings.values()):
        return
    query = ledger.query
    of_restricted = (DOCUMENT.kind.in_(("input", "crashes")), among(DOCUMENT.key, query.restricted_sightings()))
    copies = query.documents(*of_restricted)
    has_text = (FILE.notes != "") | FILE.title.is_not(None)
    restricted = select(FINDING.id).where(FINDING.restricted)
    typed = select(FILE.finding).where(FILE.path.startswith("saved/"), has_text, FILE.finding.in_(restricted))
    if any(copy.place == "saved" and not copy.sealed for copy in copies) or query.connection.scalar(typed.limit(1)):
        yield "Restricted text or an input stands in clear under findings/. Before you commit, run: fuzz-ledger seal"
    sealed = {copy.blob for copy in copies if copy.sealed}
    if not lacks_a_key(assessment) and any(copy.place == "private" and copy.blob not in sealed for copy in copies):
        yield f"{ledger.settings.private_folder} has the only copy of a restricted text or input. Run: fuzz-ledger seal"


def _met_by_one_run(assessment: Assessment) -> list[str]:
    """Settings in format 1 may have a monthly cron's interval in `every`, which nobody chose."""
    records = assessment.records
    if records.settings.weeks <= 1:
        return []
    paces = {name: cadence(records.settings, name, each.workflows) for name, each in records.active.items()}
    return [name for name, pace in paces.items() if pace.every >= assessment.clock.required]


def _about_settings(ledger: Ledger, assessment: Assessment) -> Iterator[str]:
    records = assessment.records
    usual = ledger.workspace.findings / ".private"
    if usual != ledger.workspace.private and (usual / "inputs").is_dir():
        yield f"findings/.private still holds inputs. Move what is in it to {records.settings.private_folder}."
    strays = [name for name in records.settings.targets if name not in records.targets]
    if strays and records.targets:
        yield f"Settings for {some(strays)} have no effect: no night has a target of that name."
    if sparse := _met_by_one_run(assessment):
        yield f"One run of {some(sparse)} meets the clock. If that is not meant, lower `every` in the settings."
    if not records.settings.weeks and "nights_from" in records.settings.model_fields_set:
        yield "nights_from is set, but weeks = 0 keeps the clock off. Remove that line to have a clock."


def warnings(ledger: Ledger, assessment: Assessment) -> list[str]:
    found: list[str] = []
    if assessment.records.checkpoint:
        found += assessment.records.checkpoint.warnings
    if not assessment.unknowns and assessment.records.settings.weeks:
        found += _stalled(assessment)
    found += _about_restricted(ledger, assessment)
    found += _about_settings(ledger, assessment)
    if old := [finding.id for finding in assessment.findings.values() if finding.replay == ReplayState.FORMAT_1]:
        found.append(f"{some(old)}: fixed before replays were required. To replay the inputs: fuzz-ledger repro --all")
    return found
