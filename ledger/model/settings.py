"""findings/ledger.toml."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ledger.model.base import AnyCase, Kind, Model, OneOrMore, Stored, Texts
from ledger.text import digest


def _pattern(text: str) -> str:
    try:
        if re.search(text, ""):
            raise ValueError("this pattern matches any log; make it more specific")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def repository_name(text: str) -> str:
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", text, re.ASCII):
        raise ValueError("write the repository as OWNER/NAME")
    return text


def _file_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.split(r"[/\\]", name)[-1] for name in names))


Pattern = Annotated[str, AfterValidator(_pattern)]
PathName = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")]
NightSource = Literal["schedule", "push", "workflow_dispatch", "workflow_run", "log"]
Every = Annotated[int, Field(ge=1, le=366, strict=True)]
Gap = Annotated[int, Field(ge=0, le=366, strict=True)]
Seconds = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]


def matches(name: str, pattern: str) -> bool:
    """Only `*` is special, since job names are full of brackets."""
    return fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", pattern))


class Cadence(Model):
    """Overrides the top-level keys of the same names."""

    every: Every | None = None
    max_gap: Gap | None = None


class TargetSettings(Cadence):
    min_seconds: Seconds | None = None


class Fuzzer(Model):
    """How to read a step whose output is not a known engine's, or what to call its target."""

    job: str
    step: str | None = None
    target: str | None = None
    clean: Pattern | None = None
    crash: Pattern | None = None
    ignore: bool = False

    @model_validator(mode="after")
    def _has_a_job_to_do(self) -> Self:
        if not self.target and not self.ignore:
            raise ValueError('name a target = "...", or write ignore = true')
        return self


def best_table(tables: Sequence[Fuzzer]) -> Fuzzer | None:
    """Of several that match, the one that spells out the most. Of equals, the last, since new ones are appended."""

    def spelled_out(table: Fuzzer) -> int:
        return len(f"{table.job}{table.step or ''}".replace("*", ""))

    return max(reversed(tables), key=spelled_out, default=None)


def tables_of_job(tables: Sequence[Fuzzer], job: str) -> list[Fuzzer]:
    return [table for table in tables if matches(job, table.job)]


def table_for_step(of_job: Sequence[Fuzzer], step: str) -> Fuzzer | None:
    """Of those that name a step."""
    return best_table([table for table in of_job if table.step and matches(step, table.step)])


def ignores_job(of_job: Sequence[Fuzzer]) -> bool:
    return any(table.ignore and not table.step for table in of_job)


class CampaignCriterion(Model):
    hours: Annotated[float, Field(gt=0, le=100_000, strict=True)] = 24
    targets: Annotated[Texts, Field(min_length=1)]


class IdentityCriterion(Model):
    percent: Annotated[float, Field(gt=0, le=100, strict=True)] = 99.5
    # A smaller round is a recheck: it can prove a fix, but not identity. Unset: half the largest round before it.
    min_cases: Annotated[int, Field(ge=1, strict=True)] | None = None


class Criteria(Model):
    campaign: CampaignCriterion | None = None
    identity: IdentityCriterion | None = None


class Commands(Model):
    campaign: str | None = None
    repro: str | None = None
    artifacts: PathName = "fuzz/artifacts/{target}"
    repro_seconds: Annotated[float, Field(gt=0, le=86_400, strict=True)] = 300


class Outcomes(Model):
    """The words that a differential fuzzer uses for each class of case."""

    same: Texts = ("same",)
    reference: Texts = ("c_unstable", "c_timeout", "c_crash")
    differ: Texts = ("svg_diff", "exit_diff", "debug_diff", "port_crash", "port_timeout")
    # The port crashed or timed out. Such a case differs, whether or not `differ` lists the word too.
    # A default word here gives way to `same` and `reference`.
    port_failures: Texts = ("port_crash", "port_timeout")

    @model_validator(mode="after")
    def _no_word_twice(self) -> Self:
        differing = self.differ
        if "port_failures" in self.model_fields_set:
            differing += self.port_failures
        seen: set[str] = set()
        for group in (self.same, self.reference, differing):
            words = {word.lower() for word in group}
            if twice := words & seen:
                raise ValueError(f"{min(twice)!r} stands in two lists; keep it in one")
            seen |= words
        return self


class Issues(Model):
    labels: Texts = ("crash", "{target}", "{severity}")


class Settings(Stored):
    """Settings, in findings/ledger.toml."""

    repo: Annotated[str, AfterValidator(repository_name)] | None = None
    workflows: Annotated[Texts, AfterValidator(_file_names)] = ()
    ignore_workflows: Annotated[Texts, AfterValidator(_file_names)] = ()
    branches: Texts = ()
    nights_from: Annotated[tuple[Annotated[NightSource, AnyCase], ...], OneOrMore] = ("schedule",)
    docs: PathName = "docs/fuzzing.md"
    weeks: Annotated[int, Field(ge=0, le=520, strict=True)] = 4  # 0 turns the clock off.
    every: Every = 1
    max_gap: Gap = 3
    min_seconds: Seconds | None = None
    private: bool | None = None
    private_folder: PathName = "findings/.private"
    restrict: Annotated[tuple[Annotated[Kind, AnyCase], ...], OneOrMore] = ()  # Further kinds to restrict.
    # Public keys that restricted files are sealed to. They are checked when used, so a bad one changes no verdict.
    recipients: Texts = ()
    cadence: dict[str, Cadence] = {}
    targets: dict[str, TargetSettings] = {}
    fuzzer: tuple[Fuzzer, ...] = ()
    criteria: Criteria = Field(default_factory=Criteria.model_construct)
    commands: Commands = Field(default_factory=Commands.model_construct)
    outcomes: Outcomes = Field(default_factory=Outcomes.model_construct)
    issues: Issues = Field(default_factory=Issues.model_construct)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.workflows and not self.repo:
            raise ValueError('workflows are listed but no repository; add repo = "OWNER/NAME"')
        if strays := sorted(self.cadence.keys() - set(self.workflows)):
            raise ValueError(f"cadence names {strays[0]!r}, which is not in workflows")
        return self

    def ignores_workflow(self, name: str) -> bool:
        return name in self.ignore_workflows and name not in self.workflows

    @property
    def reading(self) -> str:
        """Changes whenever a run would be read differently."""
        rules = [tuple(value for _, value in rule) for rule in self.fuzzer]
        return digest(rules, self.branches, size=8) if rules or self.branches else ""
