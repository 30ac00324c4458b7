"""Gathers what the verdict needs, for the outputs that judge no particular release."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

from ledger.model.questions import Release
from ledger.rules import criteria
from ledger.rules.assessment import assess
from ledger.rules.campaigns import latest_campaign
from ledger.rules.criteria import CampaignEvidence
from ledger.rules.records import DAY
from ledger.rules.unknowns import SourceFailed, Unknown
from ledger.rules.verdict import Case, Verdict, judge
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.store.workspace import Workspace
from ledger.text import digest


def fuzzing_workflows(workspace: Workspace, *, afresh: bool = False) -> list[str]:
    """Those in the checkout. Reading YAML is slow, so the answer is kept until something under .github changes."""
    if not workspace.settings.repo:
        return []
    stamp = digest(*sorted((path, files.stamp(path.lstat())) for path in (workspace.root / ".github").rglob("*")))
    path = workspace.cache / "workflows.json"
    if not afresh:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return list(json.loads(path.read_bytes())[stamp])
    from ledger.sources.sync import workflows

    found = workflows.fuzzing_workflows(workspace.root)
    with suppress(OSError):
        files.write_all({path: json.dumps({stamp: found}).encode()}, workspace.scratch)
    return found


def case_for(
    ledger: Ledger,
    names: Sequence[str],
    release: Release | None,
    failures: Iterable[Unknown] = (),
    workflows: Sequence[str] = (),
) -> Case:
    """Loads what these criteria need beyond the records."""
    query = ledger.query
    campaign = CampaignEvidence()
    if "campaign" in names:
        commits = [release.commit, *release.same_code] if release else []
        sightings = [each for each in query.campaign_sightings(commits) if each.finding in ledger.assess().findings]
        campaign = CampaignEvidence(query.campaign_runs(commits), sightings, latest_campaign(query.campaign_runs()))
    with_seeds = query.files_with_seeds() if "identity" in names else []
    return Case(names, release, campaign, with_seeds, workflows, list(failures))


def _with_campaign_on(ledger: Ledger, verdict: Verdict, release: Release | None) -> Verdict:
    """A campaign is about one commit. The other criteria stay those of the default branch."""
    (campaign,) = judge(verdict.assessment, case_for(ledger, ["campaign"], release)).criteria
    results = [campaign if result.name == "campaign" else result for result in verdict.criteria]
    return Verdict(verdict.assessment, None, results, verdict.unknowns)


def _head(ledger: Ledger) -> Release | None:
    """As far as git alone can place it."""
    from ledger.commands.placing import place_campaign_offline

    head = ledger.workspace.git.resolve("HEAD")
    return place_campaign_offline(ledger, head) if head else None


def overview(ledger: Ledger, problems: Iterable[str] = ()) -> Verdict:
    """For `status` and the report: the default branch as far as the ledger knows, with any campaign judged on HEAD."""
    names = criteria.configured(ledger.settings)
    case = case_for(ledger, names, None, map(SourceFailed, problems), fuzzing_workflows(ledger.workspace))
    verdict = judge(ledger.assess(), case)
    if "campaign" in names:
        return _with_campaign_on(ledger, verdict, _head(ledger))
    return verdict


def _latest_campaign(ledger: Ledger) -> Release | None:
    """As far as saved facts place it."""
    commit = latest_campaign(ledger.query.campaign_runs())
    if not commit:
        return None
    graph = ledger.query.graph()
    fixes = {finding.fixes for finding in ledger.assess().findings.values() if finding.fixes}
    return Release(commit, {each: graph.has_fix(commit, each) for each in fixes})


def as_committed(ledger: Ledger) -> Verdict:
    """For the docs page, which depends on files alone. The day after the newest night stands in for today."""
    records = ledger.assess().records
    days = [run.night + DAY for run in records.runs if run.earns_nights and run.finished][-1:]
    days += (finding.fixed for finding in records.findings if finding.fixed)
    assessment = assess(records, max(days, default=records.newest_local or date.min + DAY))
    names = criteria.configured(ledger.settings)
    verdict = judge(assessment, case_for(ledger, names, None))
    if "campaign" in names:
        return _with_campaign_on(ledger, verdict, _latest_campaign(ledger))
    return verdict


def campaign_held_by(ledger: Ledger, committed: Verdict) -> list[str]:
    """The criteria that saved facts do not show the latest campaign's commit to meet. With none, it is approved."""
    held_by = [result.name for result in committed.criteria if not result.met]
    if "findings" not in held_by and ledger.settings.criteria.campaign:
        # A bug may have been found and fixed since.
        on_that_commit = criteria.findings(committed.assessment, _latest_campaign(ledger))
        if not on_that_commit.met or on_that_commit.unplaced:
            held_by.append("findings")
    return held_by
