"""What a workflow's file says: when it runs, and its jobs and steps."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ledger.rules.schedule import Cron

FOLDER = ".github/workflows"
LONGEST_JOB_MINUTES = 360  # What timeout-minutes is when it is not given.
MOST_EXPRESSIONS = 5  # In one title. Past that, the rest of it is taken as one.

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_PULL_REQUESTS_ONLY = re.compile(
    r"github\.event_name == '(pull_request\w*|merge_group)'|github\.event\.pull_request\.(number|head|labels)"
)


@dataclass(frozen=True, slots=True)
class Title:
    """A job's or step's name as the file spells it, expressions and all."""

    template: str

    def _match(self, shown: str) -> re.Match[str] | None:
        fixed = _EXPRESSION.split(self.template)[::2]
        # Each further expression would multiply the ways in which a title could fail to match.
        if len(fixed) > MOST_EXPRESSIONS + 1:
            fixed = [*fixed[:MOST_EXPRESSIONS], ""]
        return re.fullmatch("(.*?)".join(map(re.escape, fixed)), shown)

    def fits(self, shown: str) -> bool:
        return self._match(shown) is not None

    def steady(self, shown: str) -> str:
        """With * for what each run works out anew. The values of the matrix and of a caller's inputs stay."""
        found = self._match(shown)
        if not found:
            return shown
        values = iter(found.groups())

        def value(expression: re.Match[str]) -> str:
            tonight = next(values, "*")
            if re.match(r"\s*(matrix|inputs)\.", expression[1]):
                return tonight
            return "*"

        return _EXPRESSION.sub(value, self.template)

    @property
    def fixed_length(self) -> int:
        return len(_EXPRESSION.sub("", self.template))


@dataclass(frozen=True, slots=True)
class StepDefinition:
    title: Title
    script: str = ""  # With a shell variable in place of each expression: $matrix_target for matrix.target.
    shell: str = ""
    uses: str = ""
    values: Mapping[str, str] = field(default_factory=dict)  # Its variables, and an action's inputs.
    working_directory: str = ""
    only_for_pull_requests: bool = False


@dataclass(frozen=True, slots=True)
class JobDefinition:
    title: Title
    steps: tuple[StepDefinition, ...] = ()
    uses: str = ""  # The workflow that it calls.
    matrix: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # By variable, where the file lists values.
    timeout_minutes: float | None = LONGEST_JOB_MINUTES  # None if an expression gives it.
    only_for_pull_requests: bool = False

    def fits(self, shown: str) -> bool:
        """Unless the title uses them, GitHub appends the matrix's values."""
        return self.title.fits(shown) or self.title.fits(re.sub(r" \(.*(\)|\.\.\.)$", "", shown))

    def step(self, shown: str) -> StepDefinition | None:
        fitting = [step for step in self.steps if step.title.fits(shown)]
        return max(fitting, key=lambda step: step.title.fixed_length, default=None)


@dataclass(frozen=True, slots=True)
class Workflow:
    file: str
    name: str
    events: frozenset[str]
    crons: tuple[Cron, ...]
    jobs: tuple[JobDefinition, ...]
    follows_changes: bool = False  # It runs after pushes to a branch, or after another workflow.


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _as_shell(value: Any) -> str:
    def variable(expression: re.Match[str]) -> str:
        name = re.sub(r"\W+", "_", expression[1].strip().removeprefix("env."))
        return "${" + name.replace("github_workspace", "GITHUB_WORKSPACE") + "}"

    return _EXPRESSION.sub(variable, _text(value))


def _load(content: bytes) -> dict[str, Any] | None:
    """GitHub takes tabs in places where the YAML library does not."""
    for attempt in (content, content.replace(b"\t", b" ")):
        yaml = YAML(typ="base")
        yaml.allow_duplicate_keys = True
        try:
            return _mapping(yaml.load(attempt))
        except (YAMLError, RecursionError, TypeError, ValueError):
            continue
    return None


def _only_for_pull_requests(item: dict[str, Any]) -> bool:
    condition = _text(item.get("if"))
    return all(_PULL_REQUESTS_ONLY.search(case) and "!" not in case.replace("!=", "") for case in condition.split("||"))


def _step(item: dict[str, Any], defaults: dict[str, Any], env: dict[str, Any]) -> StepDefinition:
    script = _text(item.get("run"))
    uses = _text(item.get("uses"))
    first_line = script.strip().partition("\n")[0]
    values = env | _mapping(item.get("env")) | _mapping(item.get("with"))
    settings = defaults | item
    return StepDefinition(
        Title(_text(item.get("name")) or f"Run {uses or first_line}"),
        script=_as_shell(script),
        shell=_text(settings.get("shell")),
        uses=uses,
        values={str(name): _as_shell(value) for name, value in values.items()},
        working_directory=_as_shell(settings.get("working-directory")),
        only_for_pull_requests=_only_for_pull_requests(item),
    )


def _matrix_values(matrix: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, values in matrix.items():
        for value in _items(values):
            if name == "include":
                yield from ((f"matrix_{key}", _text(each)) for key, each in _mapping(value).items())
            elif isinstance(value, dict):
                yield from ((f"matrix_{name}_{key}", _text(each)) for key, each in value.items())
            else:
                yield f"matrix_{name}", _text(value)


def _run_defaults(item: dict[str, Any]) -> dict[str, Any]:
    return _mapping(_mapping(item.get("defaults")).get("run"))


def _job(key: str, item: dict[str, Any], workflow: dict[str, Any]) -> JobDefinition:
    defaults = _run_defaults(workflow) | _run_defaults(item)
    env = _mapping(workflow.get("env")) | _mapping(item.get("env"))
    matrix: dict[str, tuple[str, ...]] = {}
    for name, value in _matrix_values(_mapping(_mapping(item.get("strategy")).get("matrix"))):
        variable = re.sub(r"\W+", "_", name)
        matrix[variable] = (*matrix.get(variable, ()), value)
    minutes = _text(item.get("timeout-minutes")) or str(LONGEST_JOB_MINUTES)
    return JobDefinition(
        Title(_text(item.get("name")) or key),
        steps=tuple(_step(_mapping(step), defaults, env) for step in _items(item.get("steps"))),
        uses=_text(item.get("uses")),
        matrix=matrix,
        timeout_minutes=float(minutes) if re.fullmatch(r"\d+(\.\d+)?", minutes) else None,
        only_for_pull_requests=_only_for_pull_requests(item),
    )


def _unparsed(file: str, content: bytes) -> Workflow:
    """GitHub may read what we cannot, so the text is searched as if it were one script that runs on every push."""
    lines = (re.sub(r"^[\s-]*(run|uses): ", "", line) for line in content.decode(errors="replace").splitlines())
    steps = tuple(StepDefinition(Title(""), script=_as_shell(line)) for line in lines)
    return Workflow(file, f"{FOLDER}/{file}", frozenset({"push"}), (), (JobDefinition(Title(""), steps),))


@lru_cache(256)
def parse(file: str, content: bytes) -> Workflow:
    data = _load(content)
    if data is None:
        return _unparsed(file, content)
    triggers = data.get("on") or []
    events = [triggers] if isinstance(triggers, str) else triggers
    schedule = map(_mapping, _items(_mapping(triggers).get("schedule")))
    push_filters = _mapping(_mapping(triggers).get("push")).keys()
    on_tags_alone = "tags" in push_filters and not push_filters & {"branches", "branches-ignore"}
    return Workflow(
        file,
        name=_text(data.get("name")) or f"{FOLDER}/{file}",
        events=frozenset(map(str, events)),
        crons=tuple(Cron(_text(entry.get("cron")), _text(entry.get("timezone")) or "UTC") for entry in schedule),
        jobs=tuple(_job(str(key), _mapping(item), data) for key, item in _mapping(data.get("jobs")).items()),
        follows_changes="workflow_run" in events or ("push" in events and not on_tags_alone),
    )


def action_steps(content: bytes) -> list[StepDefinition]:
    """Those of a composite action's file."""
    runs = _mapping(_mapping(_load(content)).get("runs"))
    return [_step(_mapping(step), {}, {}) for step in _items(runs.get("steps"))]


def called_file(job: JobDefinition) -> str | None:
    """The workflow of this repository that the job calls."""
    if found := re.fullmatch(rf"\./{re.escape(FOLDER)}/([^/@]+)", job.uses):
        return found[1]
    return None
