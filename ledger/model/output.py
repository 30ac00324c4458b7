"""What commands print with --json."""

import datetime as dt
from typing import Literal

from ledger.model.base import Kind, Model, Outcome, State


class Clock(Model):
    state: Literal["waiting", "running", "stopped", "met"]
    since: dt.date | None
    clean_nights: int
    required: int
    earliest: dt.date | None


class Target(Model):
    clean_nights: int
    proof: Literal["output", "exit status"]


class Finding(Model):
    """A finding. The title of a restricted one is null; `show` has it, outside CI."""

    id: str
    state: State
    kind: Kind
    targets: list[str]
    runs: list[int]
    title: str | None
    restricted: bool
    found: dt.date | None
    fixes: list[str]
    fixed: dt.date | None
    duplicate_of: str | None
    replayed: bool
    introduced: str | None
    waits_for: str | None  # What a blocking finding needs.


class Sighting(Model):
    key: str
    date: dt.date
    target: str
    source: str
    commit: str | None
    run: int | None
    job: str | None
    url: str | None


class Shown(Finding):
    """A finding in full."""

    severity: str | None
    issue: str | None
    labels: list[str]
    seeds: list[str]
    excerpt: str | None
    input: str | None
    reproduce: str | None
    notes: str | None
    sightings: list[Sighting]
    history: list[str]
    replay: str | None  # How the fix was replayed, or why it was not.
    last_clean: str | None  # The last commit fuzzed clean before it was found. The bug may be older.
    first_crash: str | None
    compare: str | None


class Round(Model):
    """Identity is in percent, and null where no case could be compared."""

    name: str
    cases: int
    identity: float | None
    engines: dict[str, float | None]


class RoundSeeds(Round):
    """A round, with the differing seeds that no finding covers, by engine."""

    uncovered: dict[str, list[str]]


class Criterion(Model):
    name: str
    met: bool
    summary: str
    details: list[str]
    remedy: str


class Unreadable(Model):
    workflow: str
    job: str
    step: str
    settings: str


class Release(Model):
    """The commit that `gate` judged."""

    commit: str
    last_fuzzed: str | None  # The newest commit of the clock's count that it contains.
    never_fuzzed: int | None  # How many commits that change code lie on top of that one.


class Status(Model):
    """The verdict. `met` is false whenever `unknown` has anything in it."""

    met: bool
    clock: Clock
    targets: dict[str, Target]
    findings: list[Finding]
    rounds: list[Round]
    criteria: list[Criterion]
    unknown: list[str]
    warnings: list[str]
    unreadable: list[Unreadable]
    next: str | None
    release: Release | None = None  # Null where the default branch was judged.
    notes: list[str] = []  # What a pass rests on, and how the verdict was reached.


class Crash(Model):
    kind: Kind
    verdict: Literal["new", "known", "regressed"]
    finding: str | None
    signature: str
    target: str | None
    title: str | None


class Triaged(Model):
    """One log."""

    file: str
    outcome: Outcome
    reason: str
    crashes: list[Crash]


class Problem(Model):
    """One way in which a target is fuzzed badly. `before` and `after` are in `unit`."""

    code: str
    since: dt.date
    summary: str
    advice: str
    jobs: list[str]
    unit: str
    before: int | None
    after: int | None
    last_good_commit: str | None
    first_bad_commit: str
    compare: str | None
    finding: str | None


class TargetHealth(Model):
    problems: list[Problem]


class Health(Model):
    targets: dict[str, TargetHealth]


class Replayed(Model):
    """`result` is null when the replay proves nothing."""

    finding: Finding
    result: Literal["same", "other", "none"] | None
    recorded: bool
    messages: list[str]


class Done(Model):
    """What a command did: its report line by line, the files that it changed and the findings that it touched."""

    messages: list[str] = []
    files: list[str] = []
    findings: list[Finding] = []
