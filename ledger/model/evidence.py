"""The files under findings/evidence/. Each is written once, under a name that comes from its content."""

import datetime as dt
import hashlib
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

from pydantic import AliasChoices, AwareDatetime, Field
from pydantic.dataclasses import dataclass

from ledger.model.base import CONFIG, Kind, Model, Named, Outcome, Stored
from ledger.model.causes import Cause
from ledger.text import blob_id, digest, slug

# Keys become file names and commits become arguments of git, so their spelling is checked on the way in.
Key = Annotated[str, Field(pattern=r"^[0-9a-z_][0-9a-z_-]*$")]
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]


class Evidence(Stored):
    folder: ClassVar[str]

    def stem(self) -> str:
        """The readable start of the file's name."""
        raise NotImplementedError


class Fingerprint(Model):
    """What grouping needs to know of one crash. It holds no text from the log, so it may always be committed."""

    key: Key  # Names this one sighting. Its text and its input are stored under it.
    kind: Kind
    signature: Key  # The same for every sighting of one bug.
    # Signatures of reports that would show the same bug from further out, or with less detail.
    alternatives: tuple[Key, ...] = Field(default=(), validation_alias=AliasChoices("alternatives", "under"))
    # The log says that something crashed, but not where.
    has_no_location: bool = Field(default=False, validation_alias=AliasChoices("has_no_location", "vague"))
    former_signature: Key | None = None  # What earlier readers made of this very report, if that differs.
    callers: str = ""  # A digest of the project's calls that led to the crash. Empty if the log has no stack.
    line: str = ""  # A digest of the source file and line. Empty if the log gives none.
    input: str = ""  # The git blob id of the crashing input, if the input was to be had.
    # A digest of the hash that the engine named the input by. It identifies an input that was never uploaded.
    input_hash: str = ""
    # Details that tell apart two bugs with one signature, each as "name:digest". A report may lack any of them.
    traits: tuple[str, ...] = ()

    def with_input(self, data: bytes) -> "Fingerprint":
        """An input that no log named gets the hash that libFuzzer would name it by."""
        input_hash = self.input_hash or digest(hashlib.sha1(data, usedforsecurity=False).hexdigest())
        return self.model_copy(update={"input": blob_id(data), "input_hash": input_hash})


def traits_conflict(one: Iterable[str], other: Iterable[str]) -> bool:
    """Whether two crashes with one signature are different bugs: both have some trait, and differ in it."""
    every = {*one, *other}
    return len({trait.partition(":")[0] for trait in every}) < len(every)


# A long history has hundreds of thousands of results and jobs, and a dataclass's fields are four times quicker to read
# than a model's.
@dataclass(frozen=True, kw_only=True, config=CONFIG)
class Result:
    target: str
    outcome: Outcome
    named: Named = "log"
    scope: str = ""  # The package or crate, which tells apart targets that share a name.
    step: str = ""
    engine: str = ""
    cause: Cause | None = None  # Why the outcome is not clean, or how a clean run ended if not by itself.
    reason: str = ""  # Format 1 stored the cause as words.
    seconds: int = 0  # Spent fuzzing, by the engine's own account.
    # The figures below are None where the engine does not print them.
    executions: int | None = None
    coverage: int | None = None  # At the end, in the engine's own unit.
    start_coverage: int | None = None  # Once the corpus was loaded, before any fuzzing.
    loaded: int | None = None  # How many inputs it started from.
    kept: int | None = None  # How many inputs its corpus had at the end.
    seed_folders: tuple[str, ...] = ()  # From the repository's root: folders whose every file it loaded and ran.
    max_len: int | None = None  # It cut longer inputs short.
    crashes: tuple[Fingerprint, ...] = ()
    # Set when settings would make the step readable: no patterns, or a `clean` and a `crash` pattern that suit it.
    patterns: tuple[str, ...] | None = None


class UnreadStep(Model):
    """A step that does real work and could not be read, as the `[[fuzzer]]` table that would describe it."""

    job: str  # With * for whatever varies between jobs or nights.
    step: str  # Likewise.
    target: str
    cause: Cause
    # Where its exit status cannot be the proof: patterns from its closing tally, or "" for a person to write.
    clean: str | None = None
    crash: str | None = None


@dataclass(frozen=True, kw_only=True, config=CONFIG)
class Job:
    id: int
    name: str
    ended: AwareDatetime
    log: Literal["read", "missing", "gone", "too-large"] = "read"  # A missing one may yet come; "gone" has expired.
    runner_lost: bool = False  # It never finished, or no runner took it, so no log is owed.
    commit: Commit | None = None  # What its checkout of this repository printed, if that is not the run's commit.
    results: tuple[Result, ...] = ()  # Empty only if settings ignore the job.
    unread_steps: tuple[UnreadStep, ...] = ()


class Attempt(Evidence):
    """One reading of one attempt of a workflow run, or of a log from elsewhere, whose event is "log"."""

    folder = "runs"
    workflow: str
    run: int
    attempt: int
    number: int  # GitHub's run number. A hole in these is the only trace of a deleted run.
    url: str
    event: str
    branch: str
    default_branch: bool = True  # It ran on the default branch of its day.
    on_release: bool = False  # It ran elsewhere, but on a commit that was being released.
    commit: Commit
    night: dt.date
    finished: bool = True
    awaits_inputs: bool = False  # A crash's input could not be fetched this time, and may be later.
    readers: int = 1  # The version of the readers that made it.
    reading: str = ""  # A digest of the settings that they went by.
    revision: int = 0  # Counts the readings of this attempt.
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
    input_name: str = ""  # What the engine called the input.
    path: str = ""  # The source file that it crashed in, as the log spells it.
    line: int | None = None

    def stem(self) -> str:
        return self.sighting


class LocalSighting(Evidence):
    """A crash seen outside CI."""

    folder = "sightings"
    source: Literal["record", "campaign", "repro", "import"]
    date: dt.date
    target: str
    commit: Commit | None = None
    finding: Key  # The finding that it was recorded for.
    crash: Fingerprint

    def stem(self) -> str:
        return str(self.date)


class Expiry(Evidence):
    """When GitHub deletes the artifact that holds a restricted input. Only format 1 wrote these."""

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


class Revert(Evidence):
    """A commit contains a fix, but the fix has been reverted in it."""

    folder = "reverts"
    fix: Commit
    commit: Commit

    def stem(self) -> str:
        return f"{self.fix[:8]}-{self.commit[:8]}"


class Seeds(Evidence):
    """Which inputs a commit holds, byte for byte, in which seed folders."""

    folder = "seeds"
    commit: Commit
    # Git blob ids, by folder.
    present: dict[str, tuple[str, ...]] = {}
    absent: dict[str, tuple[str, ...]] = {}

    def stem(self) -> str:
        return self.commit[:8]


class FixScope(Evidence):
    """What a fix changes."""

    folder = "fixes"
    fix: str  # A commit, or a pull request such as "#7".
    harness_only: bool  # It changes something, and nothing but harnesses, tests, seeds, docs or CI.

    def stem(self) -> str:
        return slug(self.fix, 8)


class MovedLine(Evidence):
    """Whether git shows that the line of one sighting is the line of an earlier one, moved."""

    folder = "lines"
    earlier: Key
    later: Key
    same: bool

    def stem(self) -> str:
        return self.later


class Merge(Evidence):
    """A commit that stands for a fix: what its pull request was merged as, or a cherry-pick of it."""

    folder = "merges"
    fix: str
    commit: Commit

    def stem(self) -> str:
        return slug(self.fix, 8)


class ListedAttempt(Model):
    """An attempt as GitHub's listing of runs gives it."""

    workflow: str
    run: int
    attempt: int
    number: int
    night: dt.date


class Unread(Evidence):
    """Attempts that GitHub listed and that may not have been read yet. Removed once they have been."""

    folder = "unread"
    attempts: tuple[ListedAttempt, ...]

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


class CampaignRun(Evidence):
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
    cause: Cause | None = None  # Why the outcome is not clean.
    reason: str = ""  # Format 1 stored the cause as words.

    def stem(self) -> str:
        return f"{self.started:%Y-%m-%d}-{slug(self.target)}"


class Replay(Evidence):
    """What a finding's saved inputs did on a commit."""

    folder = "replays"
    finding: Key
    commit: Commit
    date: dt.date
    result: Literal["same", "other", "none"]  # The finding's own crash, another one, or no crash.
    command: str = ""  # A digest of the command and its engine. A proof needs the same one to have crashed.
    inputs: tuple[str, ...] = ()  # The git blob ids of the inputs that had this result.

    def stem(self) -> str:
        return f"{self.date}-{self.finding}"


class Tally(Model):
    """What one engine's cases came to in one round."""

    same: int = 0
    differ: int = 0
    reference: int = 0  # Cases on which the reference program itself failed, which prove nothing either way.
    differing: tuple[str, ...] = ()
    crashing: tuple[str, ...] = ()  # Seeds on which the port crashed or timed out. They are among `differing` too.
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


class SyncCheckpoint(Stored):
    """What the last sync saw. It lives in the cache, because a sync with no news changes no tracked file."""

    date: dt.date | None = None  # None until a sync has been complete.
    readers: int = 1  # The version of the readers, and
    reading: str = ""  # the digest of the settings, that it read with.
    reach: dt.date = dt.date.min  # GitHub's listings went back to this day.
    attempts: tuple[str, ...] = ()  # The finished attempts in those listings.
    running: tuple[ListedAttempt, ...] = ()
    numbers: dict[str, int] = {}  # Each workflow's highest run number.
    exhausted: tuple[str, ...] = ()  # Attempts, texts and inputs that GitHub turned out not to have.
    fuzzing_workflows: tuple[str, ...] = ()  # Those that GitHub has and the checkout lacks.
    warnings: tuple[str, ...] = ()


EVIDENCE: dict[str, type[Evidence]] = {kind.folder: kind for kind in Evidence.__subclasses__()}
