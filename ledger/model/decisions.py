"""What people decide: the front matter of a finding's file, and rulings on targets and lost runs."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ledger.model.base import AnyCase, Day, Kind, Model, Stored, Texts

ID = r"[a-z0-9_][a-z0-9_-]*"


def _fixes(fixes: tuple[str, ...]) -> tuple[str, ...]:
    for fix in fixes:
        if not re.fullmatch(r"#[0-9]{1,9}|[0-9a-fA-F]{7,64}", fix):
            raise ValueError(f'{fix!r} is neither a commit id nor a pull request such as "#7"')
    return tuple(fix.lower() for fix in fixes)


class Decision(Model):
    # "adopted" is a fix that hand-kept notes reported, perhaps with no more than a date.
    action: Annotated[Literal["fix", "adopted", "upstream", "wontfix", "not-a-bug", "duplicate", "reopen"], AnyCase]
    date: Day | None = None
    fixes: Annotated[Texts, AfterValidator(_fixes)] = ()
    test: str | None = None
    reason: str | None = None
    original: Annotated[str, AnyCase] | None = None
    # The sightings known when it was taken. Without them, those up to its date.
    covers: Texts | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action == "fix" and not self.fixes:
            raise ValueError('a fix needs fixes = ["COMMIT or #PR"]')
        if self.action == "duplicate" and not self.original:
            raise ValueError('a duplicate needs original = "ID"')
        return self


class FindingFile(Stored):
    """The TOML front matter of findings/ID.md. The state is derived, never stored."""

    kind: Annotated[Kind, AnyCase] = "crash"
    targets: Annotated[Texts, Field(min_length=1)]
    found: Day | None = None
    signature: str | None = None
    sightings: Texts = ()
    disclosed: bool = False
    title: str | None = None
    severity: str | None = None
    issue: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    labels: Texts = ()
    seeds: Texts = ()
    decision: tuple[Decision, ...] = ()


# What a restricted finding keeps out of its committed file.
PRIVATE_KEYS = ("title", "severity", "issue", "labels")
PRIVATE_DECISION_KEYS = ("test", "reason")


class Ruling(Stored):
    """A file under findings/decisions/: a target retired or restored, or unread runs accepted."""

    action: Annotated[Literal["retire", "restore", "accept"], AnyCase]
    subject: str
    date: Day
    since: Day | None = None  # For a restored target: when it had been retired.
    reason: Annotated[str, Field(min_length=1)]
