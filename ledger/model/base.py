"""The vocabulary that all models share."""

import datetime as dt
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ledger.dates import parse_date

FORMAT = 1

Kind = Literal[
    "memory", "undefined", "leak", "panic", "assertion", "exception", "stack-overflow", "timeout", "oom", "crash",
    "difference", "unexplained",
]  # fmt: skip
Outcome = Literal["clean", "crash", "not-fuzzed", "interrupted", "unproven"]
Waiver = Literal["upstream", "wontfix", "not-a-bug"]
State = Literal["open", "verifying", "fixed", "regressed", "upstream", "wontfix", "not-a-bug", "duplicate"]

KINDS: tuple[Kind, ...] = get_args(Kind)
WAIVERS: tuple[Waiver, ...] = get_args(Waiver)
RESTRICTED_KINDS = frozenset({"memory", "undefined", "crash"})


def _day(value: object) -> object:
    if isinstance(value, dt.datetime):
        return value.date()
    return parse_date(value) if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


# For files that people type: any spelling of a date, any letter case, one value where a list may stand.
Day = Annotated[dt.date, BeforeValidator(_day)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Texts = Annotated[tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], BeforeValidator(_listed)]


class Model(BaseModel):
    # An ignored key could change a gate, so unknown ones are errors. Validators are built on first use for a quick
    # start.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Stored(Model):
    format: Literal[1] = 1
