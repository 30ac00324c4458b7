"""What can be asked of the ledger's rows."""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, func, or_
from sqlmodel import select

from ledger.model import evidence
from ledger.model.decisions import FindingFile, Ruling
from ledger.model.evidence import Attempt, CampaignRun, Evidence, Round
from ledger.model.settings import Settings
from ledger.rules import links, restriction, rounds
from ledger.rules.branches import longest_histories
from ledger.rules.family import Family, Member
from ledger.rules.graph import CommitGraph
from ledger.rules.grouping import Pin
from ledger.rules.health import Sample
from ledger.rules.records import JobResult, Mark, Night, Sighting, Target
from ledger.rules.rulings import Rulings
from ledger.store import documents, files, rows, tables
from ledger.store.documents import Document
from ledger.store.folders import Folders
from ledger.store.parsing import parse_evidence
from ledger.store.rows import DECISION, DOCUMENT, FILE, FINDING, NIGHT, RESULT, RUN, SIGHTING, among

E = TypeVar("E", bound=Evidence)
Condition = ColumnElement[bool]
COMMIT_FACTS = (
    evidence.Ancestry,
    evidence.Revert,
    evidence.Merge,
    evidence.Seeds,
    evidence.FixScope,
    evidence.MovedLine,
)


class Queries:
    def __init__(self, connection: Connection, folders: Folders, settings: Settings) -> None:
        self.connection = connection
        self.folders = folders
        self.settings = settings

    # Evidence, as it was stored.

    def documents(self, *conditions: Condition) -> list[Document]:
        query = rows.columns_for(tables.Document, Document._fields).where(*conditions).order_by(DOCUMENT.path)
        return [Document(*row) for row in self.connection.execute(query).all()]

    def evidence(self, model: type[E]) -> list[E]:
        """For every kind but runs and crashes, which are read from their files."""
        query = select(DOCUMENT.body).where(DOCUMENT.kind == model.folder).order_by(DOCUMENT.path)
        return [model.model_validate_json(body) for body in dict.fromkeys(self.connection.scalars(query))]

    def read_attempt(self, document: Document) -> Attempt:
        source = self.folders.source(document.path, document.stamp)
        text = files.decode(files.read_bytes(source.location), source.shown)
        attempt = parse_evidence(text, Attempt, source.shown)
        if (f"{attempt.run}-{attempt.attempt}", attempt.night) != (document.key, document.date):
            raise documents.renamed(source.shown)
        return attempt

    def readings(self, key: str) -> list[Attempt]:
        """Every stored reading of one attempt."""
        return list(map(self.read_attempt, self.documents(DOCUMENT.kind == "runs", DOCUMENT.key == key)))

    def graph(self) -> CommitGraph:
        return CommitGraph(fact for model in COMMIT_FACTS for fact in self.evidence(model))

    def merges(self) -> dict[str, list[str]]:
        """The commits that stand for each fix."""
        return CommitGraph(self.evidence(evidence.Merge)).merges

    def rounds(self) -> list[Round]:
        return rounds.in_order(self.evidence(Round))

    def is_private(self) -> bool:
        has_runs = self.connection.scalar(select(RUN.run).where(RUN.event != "log").limit(1)) is not None
        return restriction.is_private(self.settings, self.evidence(evidence.Visibility), has_github_runs=has_runs)

    def has_unsaved(self) -> bool:
        """Whether a gate has fetched evidence that no sync has saved."""
        in_cache = DOCUMENT.path.between("unsaved/", "unsaved0")
        query = select(DOCUMENT.path).where(in_cache, DOCUMENT.kind.not_in(("input", "crashes"))).limit(1)
        return self.connection.scalar(query) is not None

    # Decisions.

    def _decisions(self, *conditions: Condition) -> Iterable[tuple[str, dict[str, Any]]]:
        columns = ("path", "subject", "action", "date", "reason", "particulars")
        query = rows.columns_for(tables.Decision, columns).where(*conditions).order_by(DECISION.path, DECISION.position)
        for path, subject, action, date, reason, particulars in self.connection.execute(query).all():
            keys = {"action": action, "date": date, "reason": reason, **json.loads(particulars)}
            if subject is not None:
                keys["subject"] = subject
            yield path, keys

    def rulings(self) -> Rulings:
        return Rulings(Ruling.model_validate(keys) for _, keys in self._decisions(DECISION.finding.is_(None)))

    def files(self, *conditions: Condition, private: bool = False) -> dict[str, list[FindingFile]]:
        """By finding. One has several only where other branches are in view, and then this checkout's is the first."""
        query = select(FILE.path, FILE.finding, FILE.front_matter).where(FILE.is_private == private, *conditions)
        stored = self.connection.execute(query.order_by(FILE.path.desc())).all()
        if not stored:
            return {}
        decisions = defaultdict(list)
        for path, keys in self._decisions(among(DECISION.path, [path for path, _, _ in stored])):
            decisions[path].append(keys)
        found = defaultdict(list)
        for path, finding, front_matter in stored:
            found[finding].append(FindingFile.model_validate({**json.loads(front_matter), "decision": decisions[path]}))
        return {finding: longest_histories(own) for finding, own in found.items()}

    def files_with_seeds(self) -> list[FindingFile]:
        return [file for own in self.files(FILE.has_seeds).values() for file in own]

    def pins(self) -> list[Pin]:
        query = select(FILE.finding, FILE.signature, FILE.sightings, FILE.traits).where(~FILE.is_private)
        return [Pin(*row) for row in self.connection.execute(query.order_by(FILE.finding, FILE.path)).all()]

    # Findings.

    def stored_inputs(self, *conditions: Condition) -> list[tuple[str, str, int | None]]:
        """Sighting, blob id and size of each copy of an input."""
        query = select(DOCUMENT.key, DOCUMENT.blob, DOCUMENT.size).where(DOCUMENT.kind == "input", *conditions)
        return [(key, blob, size) for key, blob, size in self.connection.execute(query.order_by(DOCUMENT.path)).all()]

    def sightings(self, *conditions: Condition) -> list[Sighting]:
        """Oldest first."""
        found = rows.sightings(self.connection, *conditions)
        # Format 1's evidence does not name its inputs, and an input may be fetched later than its log.
        if unnamed := {sighting.key: sighting for sighting in found if not sighting.input}:
            for key, blob, _ in self.stored_inputs(among(DOCUMENT.key, unnamed)):
                unnamed[key].input = blob
        return found

    def own_sightings(self, findings: Collection[str]) -> dict[str, list[Sighting]]:
        own: dict[str, list[Sighting]] = {finding: [] for finding in findings}
        for sighting in self.sightings(among(SIGHTING.finding, findings)):
            own[sighting.finding].append(sighting)
        return own

    def families(self, findings: Collection[str]) -> dict[str, Family]:
        """Each finding with its duplicates. A duplicate has none."""
        duplicates = defaultdict(list)
        query = select(FINDING.id, FINDING.duplicate_of).where(among(FINDING.duplicate_of, findings))
        for name, original in self.connection.execute(query.order_by(FINDING.id)).all():
            duplicates[original].append(name)
        names = [*findings, *(name for own in duplicates.values() for name in own)]
        stored = self.files(among(FILE.finding, names))
        members = {
            name: Member(name, next(iter(stored.get(name, ())), None), sightings)
            for name, sightings in self.own_sightings(names).items()
        }
        return {name: Family(members[name], tuple(members[each] for each in duplicates[name])) for name in findings}

    def family(self, finding: str) -> Family:
        return self.families([finding])[finding]

    def whole_file(self, member: Member) -> FindingFile:
        """With the text that a restricted finding keeps in the private folder."""
        private = self.files(FILE.finding == member.id, private=True).get(member.id)
        return restriction.rejoin(member.as_file(), private[0] if private else None)

    def withheld(self, *kinds: str) -> set[str]:
        """The keys of the files of these kinds that are sealed, or in the private folder."""
        is_withheld = or_(DOCUMENT.sealed, DOCUMENT.place == "private")
        return set(self.connection.scalars(select(DOCUMENT.key).where(DOCUMENT.kind.in_(kinds), is_withheld)))

    def _withheld_sightings(self) -> set[str]:
        """Those with no text or input in clear in git. The private folder keeps its copy of what was disclosed."""
        withheld = self.withheld("input", "crashes")
        if not withheld or self.is_private():
            return set()
        in_clear = (DOCUMENT.kind.in_(("input", "crashes")), DOCUMENT.place == "saved", ~DOCUMENT.sealed)
        return withheld.difference(self.connection.scalars(select(DOCUMENT.key).where(*in_clear)))

    def restricted_sightings(self) -> set[str]:
        restricted = set(self.connection.scalars(select(FINDING.id).where(FINDING.restricted)))
        withheld = self._withheld_sightings()
        if not restricted and not withheld:
            return set()
        query = select(SIGHTING.key, SIGHTING.finding, SIGHTING.input, SIGHTING.input_hash)
        every = self.connection.execute(query).all()
        findings = {key: finding for key, finding, _, _ in every}
        by_content = [(key, finding, blob) for key, finding, blob, _ in every]
        by_name = [(key, finding, input_hash) for key, finding, _, input_hash in every if input_hash]
        stored = [(key, findings[key], blob) for key, blob, _ in self.stored_inputs() if key in findings]
        sightings = [*by_content, *by_name, *stored]
        disclosed = set(self.connection.scalars(select(FILE.finding).where(FILE.disclosed, ~FILE.is_private)))
        return restriction.restricted_sightings(sightings, restricted, withheld, disclosed)

    def issue_numbers(self) -> dict[str, int]:
        typed = self.connection.execute(select(FILE.finding, FILE.issue).where(~FILE.is_private, FILE.issue != ""))
        return links.issue_numbers(self.evidence(evidence.IssueLink), dict(typed.all()), self.settings.repo)

    def knowledge(self) -> int:
        """Grows with every sync and decision, so that of two clones the one that is behind has less."""
        shared = select(FILE.path).where(~FILE.is_private)
        counts = (
            select(func.count(RUN.run)),
            select(func.count(SIGHTING.key)),
            select(func.count(DOCUMENT.path)).where(DOCUMENT.kind.in_(("replays", "campaigns", "rounds"))),
            select(func.count(DECISION.path)).where(DECISION.path.in_(shared)),
        )
        closers = [link for link in self.evidence(evidence.IssueLink) if link.closed_by]
        return len(closers) + sum(self.connection.scalar(count) or 0 for count in counts)

    def last_clean_commit(self, sighting: Sighting) -> str | None:
        """The commit of the target's last clean result before the sighting's day."""
        earlier = (RESULT.target == sighting.target, RESULT.night < sighting.date, RESULT.outcome == "clean")
        query = select(RESULT.sha).where(*earlier, RESULT.counted).order_by(RESULT.night.desc(), RESULT.position.desc())
        return self.connection.scalar(query.limit(1))

    # Nights.

    def results(self, *conditions: Condition) -> list[JobResult]:
        """Oldest first. There can be hundreds of thousands, so give a target or a date."""
        query = rows.columns_for(tables.Result, JobResult._fields).where(*conditions)
        return [JobResult(*row) for row in self.connection.execute(query.order_by(RESULT.night, RESULT.position))]

    def nights_of_jobs(self, job_ids: Collection[int]) -> dict[int, dt.date]:
        """Of those that the ledger has."""
        query = select(RESULT.job_id, RESULT.night).where(RESULT.job_id.in_(list(job_ids)))
        return {job_id: night for job_id, night in self.connection.execute(query)}  # noqa: C416 - rows are no mapping.

    def samples(self, *conditions: Condition) -> dict[str, list[Sample]]:
        """By target, oldest first, of the runs that earn nights."""
        query = rows.columns_for(tables.Result, ("target", *Sample._fields)).where(RESULT.earns_nights, *conditions)
        found = defaultdict(list)
        for row in self.connection.execute(query.order_by(RESULT.night, RESULT.position)).all():
            found[row[0]].append(Sample._make(row[1:]))
        return dict(found)

    def crash_nights(self, *conditions: Condition) -> list[tuple[dt.date, str]]:
        """The date and the finding of each sighting that is more than an unexplained failure."""
        query = select(SIGHTING.date, SIGHTING.finding).where(SIGHTING.kind != "unexplained", *conditions)
        return [(night, finding) for night, finding in self.connection.execute(query).all()]

    def clean_seconds(self) -> dict[str, int]:
        """Each target's clean time in all."""
        query = select(RESULT.target, func.sum(RESULT.seconds)).where(RESULT.outcome == "clean")
        return {row[0]: row[1] for row in self.connection.execute(query.group_by(RESULT.target))}

    def nights(self, since: dt.date, *conditions: Condition) -> list[Night]:
        """Oldest first."""
        query = rows.columns_for(tables.Night, Night._fields).where(NIGHT.night >= since, *conditions)
        return [Night(*row) for row in self.connection.execute(query.order_by(NIGHT.night, NIGHT.target))]

    def last_misses(self, targets: Iterable[Target]) -> dict[str, Night]:
        last = {target.name: target.last for target in targets if not target.marks.endswith(Mark.CLEAN)}
        if not last:
            return {}
        on_those_nights = among(NIGHT.night, {night.isoformat() for night in last.values()})
        nights = self.nights(min(last.values()), on_those_nights)
        return {each.target: each for each in nights if last.get(each.target) == each.night}

    def fuzzed_commits(self, since: dt.date) -> list[str]:
        """Those of the results that earned a night, each once, oldest first."""
        query = select(RESULT.sha).where(RESULT.night >= since, RESULT.counted).group_by(RESULT.sha)
        return list(self.connection.scalars(query.order_by(func.max(RESULT.night), func.max(RESULT.run))))

    def seconds_fuzzed(self, since: Mapping[str, dt.date]) -> dict[str, int]:
        """By target, in the results that earned it a night from its own date on."""
        seconds: dict[str, int] = {}
        for day in set(since.values()):
            targets = [target for target, start in since.items() if start == day]
            wanted = (among(RESULT.target, targets), RESULT.night >= day, RESULT.counted)
            query = select(RESULT.target, func.sum(RESULT.seconds)).where(*wanted).group_by(RESULT.target)
            seconds |= dict(self.connection.execute(query).all())
        return seconds

    # Campaigns.

    def clean_runs_on(self, commits: Collection[str]) -> dict[str, list[int]]:
        """By target, the runs in CI that fuzzed one of these commits without a crash."""
        query = select(RESULT.target, RESULT.run).where(among(RESULT.sha, commits), RESULT.outcome == "clean")
        runs = defaultdict(list)
        for target, run in self.connection.execute(query.distinct().order_by(RESULT.run)).all():
            runs[target].append(run)
        return runs

    def _time_in_ci(self, *conditions: Condition) -> list[CampaignRun]:
        columns = ("target", "commit", "job_id", "ended", "seconds", "executions")
        query = rows.columns_for(tables.Result, columns).where(RESULT.outcome == "clean", *conditions)
        runs = []
        for target, commit, job, ended, seconds, executions in self.connection.execute(query).all():
            run = CampaignRun(
                target=target,
                commit=commit,
                source="ci",
                host=f"job {job}",
                started=dt.datetime.fromtimestamp(ended - seconds, dt.UTC),
                ended=dt.datetime.fromtimestamp(ended, dt.UTC),
                seconds=seconds,
                executions=executions,
                outcome="clean",
            )
            runs.append(run)
        return runs

    def campaign_runs(self, commits: Collection[str] = ()) -> list[CampaignRun]:
        """Local and imported runs, and the criterion's targets' time in CI: started by hand, or on these commits."""
        rulings = self.rulings()
        runs = [run.model_copy(update={"target": rulings.name(run.target)}) for run in self.evidence(CampaignRun)]
        if criterion := self.settings.criteria.campaign:
            by_hand = RESULT.run.in_(select(RUN.run).where(RUN.event == "workflow_dispatch"))
            on_commits = [RESULT.sha.startswith(commit) for commit in commits]
            targets = [rulings.name(target) for target in criterion.targets]
            runs += self._time_in_ci(among(RESULT.target, targets), or_(by_hand, *on_commits))
        return runs

    def campaign_sightings(self, commits: Collection[str] = ()) -> list[Sighting]:
        """From any campaign, or on these commits. Either id may be cut short."""
        prefixes = [commit[:7] for commit in commits]
        on_commits = among(func.substr(SIGHTING.sha, 1, 7), prefixes)
        from_campaign = SIGHTING.source.in_(("campaign", "import"))
        return self.sightings(or_(from_campaign, on_commits))
