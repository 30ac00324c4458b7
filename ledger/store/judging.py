"""Gathers what the rules need in order to judge some findings, and has them judged."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from sqlmodel import select

from ledger.model.evidence import IssueLink, MovedLine, Replay
from ledger.rules import findings
from ledger.rules.clean_runs import likely_proof
from ledger.rules.family import Family, Member
from ledger.rules.findings import Judgement
from ledger.rules.graph import CommitGraph
from ledger.rules.grouping import originals
from ledger.rules.inquiry import Evidence
from ledger.rules.restriction import Restriction
from ledger.rules.rounds import RoundIndex
from ledger.store import rows
from ledger.store.clean_results import CleanResults, Stretch
from ledger.store.queries import Queries
from ledger.store.rows import DOCUMENT, FILE, RUN, SIGHTING, TARGET, among

# So many findings are judged at a time. Ids start with the target, so at worst a batch needs all nights of only a few.
BATCH = 250
About = TypeVar("About", Replay, IssueLink)


def _by_finding(items: list[About]) -> dict[str, list[About]]:
    found = defaultdict(list)
    for item in items:
        found[item.finding].append(item)
    return dict(found)


def _is_settled(judgement: Judgement) -> bool:
    """No further night, and no further fact about commits, can change it."""
    finding = judgement.original
    return finding.state == "fixed" and finding.last_needed != dt.date.max and not judgement.questions


class Judging:
    """Holds what it has loaded, so it serves only until the rows change."""

    def __init__(self, queries: Queries) -> None:
        self.queries = queries
        self.connection = queries.connection

    @cached_property
    def originals(self) -> dict[str, str]:
        """By duplicate."""
        named = set(self.connection.scalars(select(FILE.finding).where(FILE.duplicate_of.is_not(None))))
        if not named:
            return {}
        duplicate_of = {}
        for name, files in self.queries.files(among(FILE.finding, named)).items():
            last = [file.last_decision for file in files]
            # Where two branches' histories differ, it is a duplicate only if both say so.
            if all(decision and decision.action == "duplicate" for decision in last) and last[0] and last[0].original:
                duplicate_of[name] = last[0].original
        known = select(FILE.finding).where(~FILE.is_private).union(select(SIGHTING.finding))
        return originals(duplicate_of, set(self.connection.scalars(known)))

    @cached_property
    def contested(self) -> frozenset[str]:
        """Signatures that a split has shown to stand for more than one bug."""
        split_off = select(FILE.finding).where(FILE.sightings != "[]", FILE.signature.is_(None))
        return frozenset(self.connection.scalars(select(SIGHTING.signature).where(SIGHTING.finding.in_(split_off))))

    @cached_property
    def _general(self) -> Evidence:
        """What any finding may need."""
        queries = self.queries
        rounds = queries.rounds()
        identity = queries.settings.criteria.identity
        min_cases = identity.min_cases if identity else None
        return Evidence(
            settings=queries.settings,
            rulings=queries.rulings(),
            restriction=Restriction.of(queries.settings, private=queries.is_private()),
            rounds=RoundIndex(rounds, queries.files_with_seeds() if rounds else (), min_cases),
            issues=_by_finding(queries.evidence(IssueLink)),
            contested=self.contested,
            graph=CommitGraph(queries.evidence(MovedLine)),
        )

    @cached_property
    def _for_fixes(self) -> Evidence:
        runs = rows.runs(self.connection, RUN.earns_nights)
        return replace(
            self._general,
            targets=rows.targets(self.connection, TARGET.is_real),
            graph=self.queries.graph(),
            runs=runs,
            last_fuzzed={run.workflow: run.night for run in runs if run.attempt == 1 and run.finished and run.fuzzed},
            replays=_by_finding(self.queries.evidence(Replay)),
            campaign_runs=self.queries.campaign_runs(),
        )

    @cached_property
    def _clean_results(self) -> CleanResults:
        return CleanResults(self.queries, self._for_fixes)

    @cached_property
    def _with_withheld_notes(self) -> set[str]:
        return self.queries.withheld("finding")

    def _has_a_fix(self, family: Family) -> bool:
        decision = family.original.decision
        return bool(decision and decision.names_a_fix) or family.original.id in self._general.issues

    def _targets(self, family: Family) -> list[str]:
        evidence = self._for_fixes
        return [name for name in findings.targets_of(evidence, family) if name in evidence.targets]

    def _by_likely_nights(self, evidence: Evidence, families: dict[int, Family]) -> dict[int, Judgement]:
        """Those that the few nights around their fix settle, which nearly all do. That saves loading years of them."""
        stretches = {}
        for number, family in families.items():
            if nights := likely_proof(evidence, family):
                stretches[number] = [Stretch(name, *nights) for name in self._targets(family)]
        loaded = self._clean_results.load([stretch for own in stretches.values() for stretch in own])
        settled = {}
        for number, own in stretches.items():
            results = {stretch.target: loaded[stretch] for stretch in own}
            judgement = findings.judge(replace(evidence, clean_results=results), families[number])
            if _is_settled(judgement):
                settled[number] = judgement
        return settled

    def _by_all_nights(self, evidence: Evidence, families: dict[int, Family]) -> dict[int, Judgement]:
        first: dict[str, dt.date] = {}
        for family in families.values():
            dates = [family.found or dt.date.min]
            decision = family.original.decision
            if decision and decision.action == "adopted" and decision.date:
                dates.append(decision.date)
            for name in self._targets(family):
                first[name] = min(*dates, first.get(name, dt.date.max))
        loaded = self._clean_results.load([Stretch(name, night, dt.date.max) for name, night in first.items()])
        evidence = replace(evidence, clean_results={stretch.target: results for stretch, results in loaded.items()})
        return {number: findings.judge(evidence, family) for number, family in families.items()}

    def _judge_each(self, families: list[Family]) -> list[Judgement]:
        with_fix = {number: family for number, family in enumerate(families) if self._has_a_fix(family)}
        judged: dict[int, Judgement] = {}
        if with_fix:
            keys = [sighting.key for family in with_fix.values() for sighting in family.sightings]
            inputs = self.queries.stored_inputs(among(DOCUMENT.key, keys))
            sizes = {blob: size for _, blob, size in inputs if size is not None}
            evidence = replace(self._for_fixes, input_sizes=sizes)
            judged = self._by_likely_nights(evidence, with_fix)
            judged |= self._by_all_nights(evidence, {key: with_fix[key] for key in with_fix.keys() - judged.keys()})
        return [judged.get(number) or findings.judge(self._general, family) for number, family in enumerate(families)]

    def _variants(self, names: Collection[str]) -> dict[str, list[Member]]:
        """Each finding that exists, once for each history of decisions that is in view."""
        files = self.queries.files(among(FILE.finding, names))
        variants = {}
        for name, stored in self.queries.own_sightings(names).items():
            sightings = [sighting for sighting in stored if not sighting.is_from_a_round]
            if name not in files and sightings:
                variants[name] = [Member(name, None, sightings)]
            for file in files.get(name, ()):
                own = sightings
                if file.seeds:
                    own = sorted([*own, *self._general.rounds.sightings(name, file)], key=lambda each: each.date)
                variants.setdefault(name, []).append(Member(name, file, own, name in self._with_withheld_notes))
        return variants

    def judge(self, names: Collection[str]) -> Iterator[tuple[Family, Judgement]]:
        """The families of these findings. A name that is no longer a finding's is passed over."""
        duplicates = defaultdict(list)
        for name, original in sorted(self.originals.items()):
            duplicates[original].append(name)
        heads = sorted({self.originals.get(name, name) for name in names})
        for start in range(0, len(heads), BATCH):
            batch = heads[start : start + BATCH]
            variants = self._variants([*batch, *(name for head in batch for name in duplicates[head])])
            families = []
            for head in batch:
                others = tuple(variants[name][0] for name in duplicates[head])
                if head in variants:
                    families.append([Family(original, others) for original in variants[head]])
            judgements = iter(self._judge_each([family for versions in families for family in versions]))
            for versions in families:
                yield versions[0], findings.stricter([next(judgements) for _ in versions])
