"""The files under findings/evidence/. Each is written once, under a name that comes from its content."""

import datetime as dt
from typing import Annotated, ClassVar, Literal

from pydantic import AwareDatetime, Field

from ledger.model.base import Kind, Model, Named, Outcome, Stored
from ledger.text import slug

# Keys become file names and commits become arguments of git, so their spelling is checked on the way in.
Key = Annotated[str, Field(pattern=r"^[0-9a-z_][0-9a-z_-]*$")]
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]


class Evidence(Stored):
    folder: ClassVar[str]

    def stem(self) -> str:
        """The readable start of the file's name."""
        raise NotImplementedError


class Seen(Model):
    """What grouping needs to know of one crash. It holds no text from the log, so it may always be committed."""

    key: Key
    kind: Kind
    signature: Key
    under: tuple[Key, ...] = ()
    vague: bool = False


class Result(Model):
    target: str
    outcome: Outcome
    named: Named = "log"
    scope: str = ""  # The package or crate, which tells apart targets that share a name.
    step: str = ""
    engine: str = ""
    reason: str = ""
    seconds: int = 0
    executions: int | None = None
    coverage: int | None = None
    crashes: tuple[Seen, ...] = ()
    # Set when settings would make the step readable: no patterns, or a `clean` and a `crash` pattern that suit it.
    patterns: tuple[str, ...] | None = None


class Job(Model):
    id: int
    name: str
    ended: AwareDatetime
    log: Literal["read", "missing", "gone", "too-large"] = "read"
    results: tuple[Result, ...] = ()


class Attempt(Evidence):
    """One reading of one attempt of a workflow run."""

    folder = "runs"
    workflow: str
    run: int
    attempt: int
    number: int
    url: str
    event: str
    branch: str
    default_branch: bool = True
    commit: Commit
    night: dt.date
    finished: bool = True
    reading: str = ""
    revision: int = 0
    jobs: tuple[Job, ...] = ()

    def stem(self) -> str:
        return f"{self.night:%Y-%m}/{self.night}-{self.run}-{self.attempt}"


class Details(Evidence):
    """The text of one sighting. For a restricted finding it stays in the private folder."""

    folder = "crashes"
    sighting: Key
    title: str
    excerpt: str = ""
    engine: str = ""
    input_name: str = ""

    def stem(self) -> str:
        return self.sighting


class LocalSighting(Evidence):
    """A crash seen outside CI."""

    folder = "sightings"
    source: Literal["record", "campaign", "repro", "import"]
    date: dt.date
    target: str
    commit: Commit | None = None
    finding: Key
    crash: Seen

    def stem(self) -> str:
        return str(self.date)


class Expiry(Evidence):
    """When GitHub deletes the artifact that holds a restricted input."""

    folder = "expiry"
    sighting: Key
    expires: dt.date

    def stem(self) -> str:
        return self.sighting


class Ancestry(Evidence):
    """Whether a commit contains a fix."""

    folder = "ancestry"
    fix: Commit
    commit: Commit
    contains: bool

    def stem(self) -> str:
        return f"{self.fix[:8]}-{self.commit[:8]}"


class Merge(Evidence):
    """The commit that a pull request, or a commit squashed into one, was merged as."""

    folder = "merges"
    fix: str
    commit: Commit

    def stem(self) -> str:
        return slug(self.fix, 8)


class Listed(Model):
    workflow: str
    run: int
    attempt: int
    number: int
    night: dt.date


class Unread(Evidence):
    """Attempts that GitHub listed and that may not have been read yet. Removed once they have been."""

    folder = "unread"
    attempts: tuple[Listed, ...]

    def stem(self) -> str:
        return "unread"


class Lost(Evidence):
    """Runs, by number, that GitHub deleted before they were read."""

    folder = "lost"
    workflow: str
    first: int
    last: int
    attempt: int = 1
    start: dt.date
    end: dt.date

    def stem(self) -> str:
        return f"{slug(self.workflow)}-{self.first}-{self.last}-{self.attempt}"


class Stint(Evidence):
    """One target's run in a campaign."""

    folder = "campaigns"
    target: str
    commit: Commit
    source: Literal["campaign", "import", "ci"]
    host: str = ""
    command: str = ""  # The template from settings.
    dirty: bool = False
    dry_run: bool = False
    started: AwareDatetime
    ended: AwareDatetime
    requested: int = 0
    seconds: int = 0
    executions: int | None = None
    outcome: Outcome
    reason: str = ""

    def stem(self) -> str:
        return f"{self.started:%Y-%m-%d}-{slug(self.target)}"


class Replay(Evidence):
    """What a finding's saved inputs did on a commit."""

    folder = "replays"
    finding: Key
    commit: Commit
    date: dt.date
    result: Literal["same", "other", "none"]

    def stem(self) -> str:
        return f"{self.date}-{self.finding}"


class Tally(Model):
    same: int = 0
    differ: int = 0
    reference: int = 0
    differing: tuple[str, ...] = ()
    # Only seeds that a finding or an earlier round had named: enough to prove a fix, without storing every case.
    agreeing: tuple[str, ...] = ()


class Round(Evidence):
    """One round of differential fuzzing."""

    folder = "rounds"
    name: str
    sequence: int
    date: dt.date
    commit: Commit | None = None
    digest: str
    engines: dict[str, Tally]

    def stem(self) -> str:
        return f"{self.sequence:03}-{slug(self.name)}"


class IssueLink(Evidence):
    """A finding's GitHub issue, and the merged pull request that closed it."""

    folder = "issues"
    finding: Key
    number: int
    closed_by: int | None = None

    def stem(self) -> str:
        return self.finding


class Alias(Evidence):
    """Keeps an id that was already in use when an earlier sighting turned up."""

    folder = "ids"
    finding: Key
    sighting: Key

    def stem(self) -> str:
        return self.finding


class Visibility(Evidence):
    """The repository became private, or public again. Changes are numbered, so that every clone writes the same."""

    folder = "visibility"
    change: int
    private: bool

    def stem(self) -> str:
        return str(self.change)


class Check(Stored):
    """What the last sync saw. It lives in the cache, because a sync with no news changes no tracked file."""

    date: dt.date | None = None  # None until a sync has been complete.
    reading: str = ""
    reach: dt.date = dt.date.min
    attempts: tuple[str, ...] = ()
    running: tuple[Listed, ...] = ()
    numbers: dict[str, int] = {}
    exhausted: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


EVIDENCE: dict[str, type[Evidence]] = {kind.folder: kind for kind in Evidence.__subclasses__()}
