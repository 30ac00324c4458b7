"""What people decide: the front matter of a finding's file, and rulings on targets and unread runs."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ledger.model.base import AnyCase, Day, Kind, Model, Stored, Texts

ID = r"[a-z0-9_][a-z0-9_-]*"
_FORMAT_1_MANIFEST_REASONS = ("the reference program is at fault", "so triaged")


def _fixes(fixes: tuple[str, ...]) -> tuple[str, ...]:
    for fix in fixes:
        if not re.fullmatch(r"#[0-9]{1,9}|[0-9a-fA-F]{7,64}", fix):
            raise ValueError(f'{fix!r} is neither a commit id nor a pull request such as "#7"')
    return tuple(fix.lower() for fix in fixes)


def _commit_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{7,64}", text):
        raise ValueError(f"{text!r} is not a commit id of 7 or more digits")
    return text


class Decision(Model):
    """One `[[decision]]` of a finding. The last one holds."""

    # "adopted" is a fix that hand-kept notes reported, perhaps with no more than a date.
    action: Annotated[Literal["fix", "adopted", "upstream", "wontfix", "not-a-bug", "duplicate", "reopen"], AnyCase]
    date: Day | None = None
    # Commits or pull requests, any one of which is the fix. For "reopen", those that it takes back.
    fixes: Annotated[Texts, AfterValidator(_fixes)] = ()
    test: str | None = None  # The fix's regression test or seed.
    unreplayed: Annotated[str, Field(min_length=1)] | None = None  # Why the fix needs no replay.
    reason: str | None = None
    until: Day | None = None  # The last day on which a waiver holds.
    original: Annotated[str, AnyCase] | None = None  # What it is a duplicate of.
    by: Literal["manifest"] | None = None  # An import took it, and a later one may change it.
    covers: Texts | None = None  # The sightings known when it was taken. Without them, those up to its date.

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action == "fix" and not self.fixes:
            raise ValueError('a fix needs fixes = ["COMMIT or #PR"]')
        if self.action == "duplicate" and not self.original:
            raise ValueError('a duplicate needs original = "ID"')
        return self

    @property
    def names_a_fix(self) -> bool:
        return self.action in ("fix", "adopted")


def _from_format_1(keys: object) -> object:
    """Format 1 had no `by`. Its manifests wrote these reasons and, unlike `close`, no `covers`."""
    if isinstance(keys, dict) and keys.get("covers") is None and keys.get("reason") in _FORMAT_1_MANIFEST_REASONS:
        return {"by": "manifest", **keys}
    return keys


class FindingFile(Stored):
    """The TOML front matter of findings/ID.md. The state is derived, never stored."""

    kind: Annotated[Kind, AnyCase] = "crash"
    targets: Annotated[Texts, Field(min_length=1)]
    found: Day | None = None
    signature: str | None = None  # Crashes with this signature are sightings of it.
    traits: Texts = ()  # Unless they differ in one of these.
    sightings: Texts = ()  # Sightings that were split off into it, whatever their signature.
    disclosed: bool = False
    introduced: Annotated[str, AnyCase, AfterValidator(_commit_id)] | None = None  # The commit that brought it in.
    title: str | None = None
    severity: str | None = None
    issue: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    labels: Texts = ()
    seeds: Texts = ()  # Of differential rounds.
    position: int | None = None  # Its place on the hand-kept page that it was adopted from.
    format_1_decisions: int = 0  # How many of its decisions were taken under format 1, which asked for no replay.
    decision: tuple[Annotated[Decision, BeforeValidator(_from_format_1)], ...] = ()

    @property
    def last_decision(self) -> Decision | None:
        if not self.decision:
            return None
        return self.decision[-1]

    @property
    def was_decided_in_format_1(self) -> bool:
        return self.format == 1 or len(self.decision) <= self.format_1_decisions

    def with_decision(self, decision: Decision) -> Self:
        return self.model_copy(update={"decision": (*self.decision, decision)})


class Ruling(Stored):
    """A file under findings/decisions/.

    A target is retired, restored or renamed, or its new level is accepted. Plain "accept" is of runs never read.
    """

    action: Annotated[Literal["retire", "restore", "rename", "accept-level", "accept"], AnyCase]
    subject: str  # The target, or the runs.
    date: Day
    since: Day | None = None  # When a restored target had been retired, or the first night at a new level.
    to: str | None = None  # A renamed target's new name.
    reason: Annotated[str, Field(min_length=1)]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action == "rename" and not self.to:
            raise ValueError('a rename needs to = "NEW NAME"')
        return self
