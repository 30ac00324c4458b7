"""The vocabulary that all models share."""

import datetime as dt
from typing import Annotated, Final, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ledger.dates import parse_date

FORMAT: Final = 2
# The version of the log readers. Evidence that older ones made is read again while GitHub still has it, so raise this
# whenever the same log would give another result.
READERS = 3

Kind = Literal[
    "memory", "undefined", "leak", "panic", "assertion", "exception", "stack-overflow", "timeout", "oom", "crash",
    "difference", "unexplained",
]  # fmt: skip
Outcome = Literal["clean", "crash", "not-fuzzed", "interrupted", "unproven"]
# How a result got its target. "log": the output, the command or settings name it. "job": a fuzzing step, with a name
# guessed from its job. "aside": a crash shown by a job that does not fuzz. "none": nothing looked like fuzzing.
Named = Literal["log", "job", "aside", "none"]
Waiver = Literal["upstream", "wontfix", "not-a-bug"]
State = Literal["open", "verifying", "fixed", "regressed", "upstream", "wontfix", "not-a-bug", "duplicate"]

KINDS: tuple[Kind, ...] = get_args(Kind)
WAIVERS: tuple[Waiver, ...] = get_args(Waiver)


def _day(value: object) -> object:
    if isinstance(value, dt.datetime):
        return value.date()
    if isinstance(value, str):
        return parse_date(value)
    return value


def plausible(day: dt.date) -> dt.date:
    if not 1970 <= day.year < 2200:
        raise ValueError(f"{day} is too far from today; check the year")
    return day


def _listed(value: object) -> object:
    if isinstance(value, str | int):
        return [value]
    return value


def _lower_case(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


# For files that people type: any spelling of a date, any letter case, one value where a list may stand.
Day = Annotated[dt.date, BeforeValidator(_day), AfterValidator(plausible)]
AnyCase = BeforeValidator(_lower_case)
OneOrMore = BeforeValidator(_listed)
Texts = Annotated[tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], OneOrMore]


# An ignored key could change a gate, so unknown ones are errors. Validators are built on first use for a quick start.
CONFIG = ConfigDict(extra="forbid", defer_build=True)


class Model(BaseModel):
    model_config = ConfigDict(**CONFIG, frozen=True)


class Stored(Model):
    format: Literal[1, 2] = FORMAT  # Format 2 only adds to format 1, so one model reads both.
