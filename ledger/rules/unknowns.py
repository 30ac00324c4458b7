"""The ways of not knowing. Each keeps the gate from passing, and none can be mistaken for a failure. Rule 20."""

from dataclasses import dataclass
from datetime import date

from ledger.model.evidence import ListedAttempt, Lost, UnreadStep
from ledger.rules.records import Run


@dataclass(frozen=True, slots=True)
class NotSynced:
    reach: date | None  # The last night that is accounted for.


@dataclass(frozen=True, slots=True)
class NotReadAsNow:
    """These workflows were last read with other settings, or by older readers."""

    workflows: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AttemptsUnread:
    attempts: tuple[ListedAttempt, ...]


@dataclass(frozen=True, slots=True)
class RunUnfinished:
    """It was still going at the last sync, on a night that is over."""

    run: int


@dataclass(frozen=True, slots=True)
class RunsLost:
    lost: Lost


@dataclass(frozen=True, slots=True)
class LogsUnread:
    runs: tuple[Run, ...]


@dataclass(frozen=True, slots=True)
class DatedAfterToday:
    date: date


@dataclass(frozen=True, slots=True)
class WorkflowsUnlisted:
    files: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StepsUnread:
    steps: tuple[tuple[str, UnreadStep], ...]  # Each with its workflow.


@dataclass(frozen=True, slots=True)
class NameReused:
    """A target's former name is fuzzed beside it. That is another target, whose nights pass for its own."""

    former: str
    target: str


@dataclass(frozen=True, slots=True)
class CommitUnplaced:
    """Neither git nor GitHub can say what the commit being released contains."""

    commit: str
    findings: tuple[str, ...] = ()  # Those whose fix it may lack. None, if the question is whether it was fuzzed.


@dataclass(frozen=True, slots=True)
class CommitUnknown:
    """Nobody knows the commit that was named for release."""

    revision: str


@dataclass(frozen=True, slots=True)
class SourceFailed:
    """GitHub or git could not be asked."""

    message: str  # From the source, which says what to do too.


SettledBySync = NotSynced | NotReadAsNow | AttemptsUnread | RunUnfinished
Unknown = (
    SettledBySync
    | RunsLost
    | LogsUnread
    | DatedAfterToday
    | WorkflowsUnlisted
    | StepsUnread
    | NameReused
    | CommitUnplaced
    | CommitUnknown
    | SourceFailed
)
