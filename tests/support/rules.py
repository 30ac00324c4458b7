"""Records for the rules, made in memory. Day 0 is START."""

import itertools
from datetime import UTC, date, datetime, timedelta

from ledger.model.base import READERS
from ledger.model.decisions import Decision, FindingFile, Ruling
from ledger.model.evidence import Ancestry, Attempt, CampaignRun, Fingerprint, FixScope, Job, Result, Round, Tally
from ledger.model.settings import Settings
from ledger.rules.family import Family, Member
from ledger.rules.history import Hindsight, History
from ledger.rules.nights import NightJudge, targets_of
from ledger.rules.records import Finding, Records, Sighting
from ledger.rules.rulings import Rulings
from ledger.rules.runs import run_of

START = date(2026, 1, 1)
FIX = "f" * 40
_ids = itertools.count(1)


def on(day):
    return START + timedelta(days=day)


def commit(day):
    return f"{day + 1000:07x}".ljust(40, "c")


def settings(**keys):
    return Settings.model_validate({"repo": "a/b", "workflows": ["w"], **keys})


def ruling(action, subject, day=0, **keys):
    return Ruling(action=action, subject=subject, date=on(day), reason="Why.", **keys)


def crash(key="k", kind="panic", signature="s", **keys):
    return Fingerprint(key=key, kind=kind, signature=signature, **keys)


def result(outcome="clean", target="csv", **keys):
    usual = {"seconds": 600, "engine": "libFuzzer", "step": "Fuzz"}
    if outcome == "crash":
        usual["crashes"] = (crash(f"k{next(_ids)}"),)
    return Result(target=target, outcome=outcome, **usual | keys)


def job(*results, name="fuzz", **keys):
    return Job(**{"id": next(_ids), "name": name, "ended": datetime(2026, 1, 1, tzinfo=UTC), "results": results} | keys)


def attempt(day, *jobs, **keys):
    usual = {"workflow": "w", "run": day, "attempt": 1, "number": day + 1, "url": f"u{day}", "event": "schedule"}
    usual |= {"branch": "main", "commit": commit(day), "night": on(day), "readers": READERS}
    return Attempt(jobs=jobs, **usual | keys)


def nightly(*results):
    """One run a night, of one job. A list stands for several jobs, and None for no run."""
    runs = []
    for day, each in enumerate(results):
        if isinstance(each, list):
            runs.append(attempt(day, *(job(one, name=f"job{n}") for n, one in enumerate(each) if one)))
        elif each:
            runs.append(attempt(day, job(each)))
    return runs


class Judged:
    """What the rules for nights make of some attempts."""

    def __init__(self, attempts, rulings=(), **keys):
        self.settings = settings(**keys)
        self.rulings = Rulings(rulings)
        self.attempts = attempts
        hindsight = Hindsight()
        for _ in range(3):
            self._judge(hindsight)
            hindsight = self.history.hindsight()

    def _judge(self, hindsight):
        self.history = History()
        self.results = []
        self.nights = []
        self.marks = {}
        judge = NightJudge(self.settings, self.rulings, self.history, hindsight)
        for night, own in itertools.groupby(self.attempts, lambda each: each.night):
            results, nights = judge.judge(night, list(own))
            self.results += results
            self.nights += nights
            for each in nights:
                before = self.marks.get(each.target, "")
                self.marks[each.target] = before.ljust((night - self.history.targets[each.target].first).days, ".")
                self.marks[each.target] += each.mark

    @property
    def targets(self):
        return {each.name: each for each in targets_of(self.settings, self.history, self.marks) if each.is_real}

    def records(self, findings=(), **keys):
        runs = [run_of(each, self.settings, self.history.names) for each in self.attempts]
        latest = {night.target: night for night in self.nights}
        misses = {name: night for name, night in latest.items() if night.mark != "#"}
        return Records(self.settings, self.rulings, runs, self.targets, misses, list(findings), **keys)


def clean_nights(count, **keys):
    return Judged(nightly(*[result()] * count), **keys)


def sighting(day=0, target="csv", **keys):
    usual = {"key": f"seen{day}", "commit": commit(day), "source": "ci", "kind": "panic", "signature": "s"}
    usual |= {"workflow": "w", "job": "fuzz", "on_default_branch": True, "logged_as": target, "finding": "bug"}
    return Sighting(date=on(day), target=target, **usual | keys)


def member(*sightings, name="bug", decisions=None, **keys):
    if decisions is None and not keys:
        return Member(name, None, list(sightings))
    file = FindingFile(**{"kind": "panic", "targets": ("csv",), "decision": tuple(decisions or ())} | keys)
    return Member(name, file, list(sightings))


def family(*sightings, duplicates=(), **keys):
    return Family(member(*sightings, **keys), tuple(duplicates))


def decision(action="fix", day=1, covers=("seen0",), **keys):
    if action == "fix":
        keys.setdefault("fixes", (FIX,))
    return Decision(action=action, date=None if day is None else on(day), covers=covers, **keys)


def fixed_from(first, days=range(12), fix=FIX):
    """Facts by which the commits from that day on have a fix that changes code."""
    ancestry = [Ancestry(fix=fix, commit=commit(day), contains=day >= first) for day in days]
    return [*ancestry, FixScope(fix=fix, harness_only=False)]


def finding(name="bug", **keys):
    usual = {"kind": "panic", "targets": ("csv",), "found": START, "restricted": False}
    return Finding(name, **usual | keys)


def campaign_run(day=5, seconds=3600, hour=0, **keys):
    started = datetime(2026, 1, 1, hour, tzinfo=UTC) + timedelta(days=day)
    usual = {"target": "csv", "commit": commit(day), "source": "campaign", "outcome": "clean", "executions": 5}
    return CampaignRun(started=started, ended=started + timedelta(seconds=seconds), seconds=seconds, **usual | keys)


def round_of(name="r1", day=5, sequence=1, engine="csv", **tally):
    engines = {engine: Tally(**tally)}
    return Round(name=name, sequence=sequence, date=on(day), commit=commit(day), digest=name, engines=engines)
