"""Finds out what a commit contains, of all that the verdict will ask."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ledger.model.questions import Release
from ledger.rules import criteria
from ledger.rules.clock import Clock
from ledger.rules.records import Finding
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.history import History
from ledger.sources.commits.release import Landmarks, Placer
from ledger.store.ledger import Ledger
from ledger.store.rows import SIGHTING, among


def _fuzzed_in(ledger: Ledger, clock: Clock) -> list[str]:
    """The commits of the clock's present count, newest first."""
    if not clock.since:
        return []
    return ledger.query.fuzzed_commits(clock.since)[::-1]


def _only_other_refs(ledger: Ledger, clock: Clock, fuzzed: Collection[str]) -> bool:
    """Every job of the count checked out another commit than its run's, so the default branch may have none of them."""
    if not clock.since or not fuzzed:
        return False
    runs = ledger.assess().records.runs
    return not any(run.commit in fuzzed for run in runs if run.earns_nights and run.night >= clock.since)


def _introduced(ledger: Ledger, findings: Sequence[Finding]) -> dict[str, set[str]]:
    introduced = {finding.id: finding.introduced for finding in findings if finding.introduced}
    crashed: dict[str, set[str]] = {commit: set() for commit in introduced.values()}
    for finding in findings:
        if finding.duplicate_of in introduced:
            introduced[finding.id] = introduced[finding.duplicate_of]
    for sighting in ledger.query.sightings(among(SIGHTING.finding, introduced)):
        if sighting.commit:
            crashed[introduced[sighting.finding]].add(sighting.commit)
    return crashed


def _landmarks(ledger: Ledger, names: Collection[str]) -> Landmarks:
    """Only those that these criteria need, since each may cost a request."""
    query = ledger.query
    assessment = ledger.assess()
    findings = [finding for finding in assessment.findings.values() if not finding.is_waived]
    landmarks = Landmarks(merges=query.merges())
    if {"clock", "findings", "campaign"}.intersection(names):
        landmarks = replace(landmarks, introduced=_introduced(ledger, findings))
    if "findings" in names or "campaign" in names:
        states = ("fixed", "verifying") if "campaign" in names else ("fixed",)
        fixes = {finding.fixes for finding in findings if finding.fixes and finding.state in states}
        landmarks = replace(landmarks, fixes=fixes)
    if "campaign" in names:
        runs = sorted(query.campaign_runs(), key=lambda run: run.ended, reverse=True)
        landmarks = replace(landmarks, campaigns=list(dict.fromkeys(run.commit for run in runs)))
    if "clock" in names:
        landmarks = replace(landmarks, fuzzed=_fuzzed_in(ledger, assessment.clock))
    return landmarks


def place(ledger: Ledger, placer: Placer, names: Collection[str], *, is_head: bool) -> Release:
    assessment = ledger.assess()
    landmarks = _landmarks(ledger, names)
    release = placer.place(landmarks, is_head=is_head)
    if "clock" not in names:
        return release
    clock = criteria.clock_for(assessment, release)
    if clock.since != assessment.clock.since:
        # A finding that the release never had does not stop its clock, whose count is then another.
        landmarks = replace(landmarks, fuzzed=_fuzzed_in(ledger, clock))
        release = placer.place(landmarks, is_head=is_head)
    if release.unpublished and release.was_fuzzed is None and _only_other_refs(ledger, clock, set(landmarks.fuzzed)):
        return placer.by_default_branch(release, landmarks.fuzzed)
    return release


def _offline(ledger: Ledger, commit: str) -> Placer:
    return Placer(ledger.workspace, History(Clone(ledger.workspace.git)), ledger.settings.docs, commit)


def place_campaign_offline(ledger: Ledger, commit: str) -> Release:
    return place(ledger, _offline(ledger, commit), ["campaign"], is_head=True)


def is_heads_code(ledger: Ledger, commit: str) -> bool:
    """Whether HEAD is this commit, or adds only updates of the ledger to it."""
    head = ledger.workspace.git.resolve("HEAD")
    return bool(head and commit in _offline(ledger, head).with_the_same_code_before())


def has_fixes_offline(
    ledger: Ledger, commit: str, fixes: Collection[tuple[str, ...]]
) -> Mapping[tuple[str, ...], bool | None]:
    landmarks = Landmarks(fixes=fixes, merges=ledger.query.merges())
    return _offline(ledger, commit).place(landmarks, is_head=False).has_change
