"""Gathers what the rules need in order to judge some findings, and has them judged."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from sqlmodel import select

from ledger.model.base import WAIVERS
from ledger.model.evidence import IssueLink, Replay
from ledger.rules import findings
from ledger.rules.family import Family, Member
from ledger.rules.findings import Judgement
from ledger.rules.grouping import originals
from ledger.rules.inquiry import CleanResult, Evidence
from ledger.rules.records import Mark
from ledger.rules.restriction import Restriction
from ledger.rules.rounds import RoundIndex
from ledger.store import rows, tables
from ledger.store.queries import Queries
from ledger.store.rows import DOCUMENT, FILE, FINDING, RESULT, RUN, SIGHTING, TARGET, among

# So many findings are judged at a time. Ids start with the target, so a batch needs the nights of only a few.
BATCH = 250
About = TypeVar("About", Replay, IssueLink)


def _by_finding(items: list[About]) -> dict[str, list[About]]:
    found = defaultdict(list)
    for item in items:
        found[item.finding].append(item)
    return dict(found)


def unwaived_crashes(queries: Queries) -> set[tuple[str, dt.date]]:
    """Each target and night on which the default branch had a crash that is not waived."""
    waived = select(FINDING.id).where(FINDING.state.in_(WAIVERS)).correlate(None)
    merged_into_waived = select(FINDING.id).where(FINDING.duplicate_of.in_(waived))
    not_waived = (SIGHTING.finding.not_in(waived), SIGHTING.finding.not_in(merged_into_waived))
    query = select(SIGHTING.target, SIGHTING.date).where(SIGHTING.on_default_branch, *not_waived)
    return {(target, night) for target, night in queries.connection.execute(query).all()}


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
        return Evidence(
            settings=queries.settings,
            rulings=queries.rulings(),
            restriction=Restriction.of(queries.settings, private=queries.is_private()),
            rounds=RoundIndex(rounds, queries.files_with_seeds() if rounds else ()),
            issues=_by_finding(queries.evidence(IssueLink)),
            contested=self.contested,
            graph=queries.graph(),
        )

    @cached_property
    def _for_fixes(self) -> Evidence:
        runs = rows.runs(self.connection, RUN.earns_nights)
        return replace(
            self._general,
            targets=rows.targets(self.connection, TARGET.is_real),
            runs=runs,
            last_fuzzed={run.workflow: run.night for run in runs if run.attempt == 1 and run.finished and run.fuzzed},
            replays=_by_finding(self.queries.evidence(Replay)),
            campaign_runs=self.queries.campaign_runs(),
        )

    @cached_property
    def _unwaived(self) -> set[tuple[str, dt.date]]:
        return unwaived_crashes(self.queries)

    @cached_property
    def _with_withheld_notes(self) -> set[str]:
        return self.queries.withheld("finding")

    @cached_property
    def _in_format_1(self) -> set[tuple[int, int]]:
        return {(run.run, run.attempt) for run in self._for_fixes.runs if run.format == 1}

    def _clean_results(self, name: str, after: dt.date) -> list[CleanResult]:
        evidence = self._for_fixes
        target = evidence.targets[name]
        columns = ("night", "commit", "workflow", "job", "seed_folders", "loaded", "max_len", "run", "attempt")
        query = rows.columns_for(tables.Result, columns).where(RESULT.target == name, RESULT.night > after)
        query = query.where(RESULT.proves).order_by(RESULT.night, RESULT.position)
        first = target.first.toordinal()
        found = []
        for night, commit, workflow, job, folders, loaded, max_len, run, attempt in self.connection.execute(
            query
        ).all():
            mark = target.marks[night.toordinal() - first]
            counts = mark == Mark.CLEAN or (mark == Mark.FUZZED_AND_CRASHED and (name, night) not in self._unwaived)
            # While a target was retired it may have been a stub, whose nights prove nothing.
            if counts and not evidence.rulings.was_retired(name, night):
                in_format_1 = (run, attempt) in self._in_format_1
                # An engine that found no file ran no seed, whatever the commit holds in its folders.
                run_folders = () if loaded == 0 else folders
                found.append(CleanResult(night, commit, (workflow, job), run_folders, max_len, in_format_1))
        return found

    def _has_a_fix(self, family: Family) -> bool:
        decision = family.original.decision
        return bool(decision and decision.names_a_fix) or family.original.id in self._general.issues

    def _evidence_for(self, families: list[Family]) -> Evidence:
        with_fix = list(filter(self._has_a_fix, families))
        if not with_fix:
            return self._general
        evidence = self._for_fixes
        after: dict[str, dt.date] = {}
        keys: list[str] = []
        for family in with_fix:
            decision = family.original.decision
            dates = [family.found or dt.date.min]
            if decision and decision.action == "adopted" and decision.date:
                dates.append(decision.date)
            for name in findings.targets_of(evidence, family):
                after[name] = min(*dates, after.get(name, dt.date.max))
            keys += (sighting.key for sighting in family.sightings)
        inputs = self.queries.stored_inputs(among(DOCUMENT.key, keys))
        return replace(
            evidence,
            clean_results={name: self._clean_results(name, after[name]) for name in after if name in evidence.targets},
            input_sizes={blob: size for _, blob, size in inputs if size is not None},
        )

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
            evidence = self._evidence_for([family for versions in families for family in versions])
            for versions in families:
                yield versions[0], findings.stricter([findings.judge(evidence, family) for family in versions])
