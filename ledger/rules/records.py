"""The records that the rules make of the evidence, and that the SQLite ledger keeps as rows."""

import datetime as dt
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from ledger.model.base import WAIVERS, Kind, Outcome, State
from ledger.model.causes import Cause
from ledger.model.evidence import ListedAttempt, Lost, Round, SyncCheckpoint, UnreadStep
from ledger.model.settings import Settings
from ledger.rules.rulings import Rulings

DAY = dt.timedelta(days=1)


class Mark(StrEnum):
    """One target's night. Where several results meet, the first of these holds."""

    CRASH = "X"
    FUZZED_AND_CRASHED = "x"  # It counts if every crash is waived. Rule 11.
    CLEAN = "#"
    FELL_SHORT = "s"
    INTERRUPTED = "i"
    NOT_FUZZED = "n"
    UNPROVEN = "u"
    NO_RESULT = "."


class Shortfall(StrEnum):
    """Why a result is not a real night. Rule 5."""

    TOO_SHORT = "too-short"
    TOO_FEW_JOBS = "too-few-jobs"
    JOB_DEAD = "job-dead"
    STUB = "stub"
    COVERAGE_COLLAPSED = "coverage-collapsed"
    EXECUTIONS_COLLAPSED = "executions-collapsed"
    TARGET_UNCLEAR = "target-unclear"


COLLAPSES = (Shortfall.COVERAGE_COLLAPSED, Shortfall.EXECUTIONS_COLLAPSED)


class UnreadLog(NamedTuple):
    """A job that finished, and whose log could not be read."""

    job: int
    name: str
    log: str  # "missing", "gone" or "too-large".


@dataclass(slots=True)
class Run:
    """One attempt of a workflow run."""

    run: int
    attempt: int
    workflow: str
    number: int
    night: dt.date
    event: str
    branch: str
    commit: str
    url: str
    default_branch: bool
    earns_nights: bool
    finished: bool
    fuzzed: bool  # Some job's log showed an engine.
    has_jobs: bool
    has_other_refs: bool  # Some job checked out another commit than the run's.
    has_logs: bool  # Some job's log could be read.
    cut_short: bool  # A failure, a cancellation or a lost runner kept some job from its work.
    awaits_inputs: bool
    format: int  # The oldest format in which it is stored.
    readers: int
    reading: str
    revision: int
    unread_logs: tuple[UnreadLog, ...]
    unread_steps: tuple[UnreadStep, ...]

    @property
    def key(self) -> str:
        return f"{self.run}-{self.attempt}"


class JobResult(NamedTuple):
    """What one job did for one target in one attempt. The figures are as in the evidence."""

    night: dt.date
    run: int
    attempt: int
    workflow: str
    job: str
    target: str
    commit: str  # What the job checked out.
    earns_nights: bool
    outcome: Outcome
    cause: Cause | None
    shortfall: Shortfall | None
    counted: bool
    engine: str
    seconds: int
    executions: int | None
    coverage: int | None
    start_coverage: int | None
    loaded: int | None
    kept: int | None
    seed_folders: tuple[str, ...]
    max_len: int | None


class Night(NamedTuple):
    """One target's night, with the result that decided it."""

    night: dt.date
    target: str
    mark: Mark
    run: int
    attempt: int
    job: str  # Where other jobs spoiled the night, one of those.
    seconds: int
    min_seconds: float  # The bar that it was held to. 0 if it did not get so far as to have its length checked.
    cause: Cause | None
    shortfall: Shortfall | None
    reason: str  # Format 1's words, where there is no cause.


class TargetJob(NamedTuple):
    workflow: str
    name: str
    last: dt.date  # Its latest night, even if it was skipped then.


@dataclass(slots=True)
class Target:
    name: str
    first: dt.date
    marks: str  # A Mark for each night from `first`.
    jobs: tuple[TargetJob, ...]
    by_exit_status: bool  # Its latest clean result had no better proof. Rule 7.
    is_real: bool  # False for a name that was guessed from a job, once that job is gone or has named its target.
    former_name_in_use: str = ""  # Its latest night also fuzzed a target of this name, which a rename gives to it.

    @property
    def workflows(self) -> set[str]:
        return {job.workflow for job in self.jobs}

    @property
    def last(self) -> dt.date:
        """Its latest night with a result."""
        return self.first + (len(self.marks) - 1) * DAY

    def mark(self, night: dt.date) -> Mark:
        index = (night - self.first).days
        if 0 <= index < len(self.marks):
            return Mark(self.marks[index])
        return Mark.NO_RESULT


@dataclass(slots=True)
class Sighting:
    """One time that a bug was seen. The fields of its fingerprint are as in the evidence."""

    key: str
    date: dt.date
    target: str
    logged_as: str  # The target's name before any rename.
    commit: str | None
    source: str  # "ci", "record", "campaign", "repro", "import", or "round NAME".
    kind: Kind
    signature: str
    former_signature: str | None = None
    alternatives: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    has_no_location: bool = False
    callers: str = ""
    line: str = ""
    input: str = ""
    input_hash: str = ""
    order: str = "~"  # Within its day. A job's end sorts ahead of what was seen outside CI.
    recorded_for: str | None = None  # The finding that a local sighting was saved with.
    run: int | None = None
    attempt: int = 0
    workflow: str = ""
    job: str = ""
    url: str = ""
    on_default_branch: bool = False
    finding: str = ""  # Its own finding, which may be a duplicate of another.

    @property
    def is_from_a_round(self) -> bool:
        return self.source.startswith("round ")


class Blocker(StrEnum):
    """Why a finding blocks."""

    UNDECIDED = "undecided"
    REGRESSED = "regressed"
    UNPROVED = "unproved"
    HARNESS_ONLY = "harness-only"
    WAIVER_LAPSED = "waiver-lapsed"
    # A sighting that its waiver was not given for.
    OTHER_SIGHTING = "other-sighting"
    OTHER_TARGET = "other-target"
    OTHER_CALLER = "other-caller"
    OTHER_LINE = "other-line"


class Need(StrEnum):
    """What a named fix still waits for."""

    NIGHT = "night"
    RUN = "run"  # With no target on a schedule: a passing repro, campaign or round.
    REPLAY = "replay"
    SCOPE = "scope"  # Nobody could say yet what the fix changes.


class ProvedBy(StrEnum):
    NIGHT = "night"
    REPRO = "repro"
    CAMPAIGN = "campaign"
    ROUND = "round"
    REMOVAL = "removal"  # Its code and its targets are gone.


class ReplayState(StrEnum):
    """How a fix was replayed, or why it was not."""

    SEED = "seed"
    REPRO = "repro"
    ROUND = "round"
    EXCUSED = "excused"
    NO_INPUT = "no-input"
    ADOPTED = "adopted"
    FORMAT_1 = "format-1"


BLOCKING = frozenset({"open", "verifying", "regressed"})
REPLAYED = frozenset({ReplayState.SEED, ReplayState.REPRO, ReplayState.ROUND})


@dataclass(slots=True)
class Finding:
    """One bug and its state. Its sightings and its file are looked up by its id."""

    id: str
    kind: Kind
    targets: tuple[str, ...]
    found: dt.date | None
    restricted: bool
    state: State = "open"
    duplicate_of: str | None = None  # The finding at the end of its chain of duplicates.
    introduced: str | None = None
    fixes: tuple[str, ...] = ()  # Of the decision that holds, or the pull request that closed its issue.
    fixed: dt.date | None = None  # The day from which the clock counts again. None for an adopted fix with no date.
    proved_by: ProvedBy | None = None
    replay: ReplayState | None = None
    blocker: Blocker | None = Blocker.UNDECIDED
    needs: tuple[Need, ...] = ()
    waiting: tuple[str, ...] = ()  # Scheduled targets whose clean night is still to come.
    comeback: str | None = None  # The key of the sighting that undid a fix or a waiver, and
    comeback_on: dt.date | None = None  # its date.
    until: dt.date | None = None  # The last day of its waiver.
    last_needed: dt.date | None = None  # No night after this one can change its state. None if no night can.
    has_questions: bool = False  # More facts about commits could change its state.

    @property
    def blocks(self) -> bool:
        return self.state in BLOCKING

    @property
    def lacks_a_fix(self) -> bool:
        """It blocks, and no fix that could yet be proved is named."""
        return self.state in ("open", "regressed") or self.blocker == Blocker.HARNESS_ONLY

    @property
    def is_waived(self) -> bool:
        return self.state in WAIVERS

    @property
    def replayed(self) -> bool:
        return self.state == "fixed" and self.replay in REPLAYED

    def on(self, today: dt.date) -> "Finding":
        """The one thing that time alone changes is that a waiver lapses."""
        if self.until and today > self.until and self.is_waived:
            return replace(self, state="open", blocker=Blocker.WAIVER_LAPSED)
        return self


@dataclass(slots=True)
class Records:
    """What every verdict starts from."""

    settings: Settings
    rulings: Rulings = field(default_factory=Rulings)
    runs: list[Run] = field(default_factory=list)  # Oldest first.
    targets: dict[str, Target] = field(default_factory=dict)  # The real ones, retired or not.
    last_misses: dict[str, Night] = field(default_factory=dict)  # Each target's latest night, if it was not clean.
    findings: list[Finding] = field(default_factory=list)  # Oldest first.
    rounds: list[Round] = field(default_factory=list)  # As imported.
    listed: list[ListedAttempt] = field(default_factory=list)  # Attempts that a sync set out to read.
    lost: list[Lost] = field(default_factory=list)
    newest_local: dt.date | None = None  # The date of the newest evidence that is not a run.
    checkpoint: SyncCheckpoint | None = None
    private: bool = False  # The repository is known to be private.

    @property
    def active(self) -> dict[str, Target]:
        return {name: target for name, target in self.targets.items() if name not in self.rulings.retired}
