"""Writes the workflows that keep a project's ledger, and the action that they use."""

import io
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ledger.commands import wheel
from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.output.update_text import ALLOW_PULL_REQUESTS
from ledger.sources.sync import workflows
from ledger.sources.sync.workflow_file import FOLDER
from ledger.store import files
from ledger.store.update_branch import UPDATE_BRANCH
from ledger.store.workspace import Workspace
from ledger.text import one_line

ACTION_FOLDER = ".github/actions/fuzz-ledger"
# A workflow that no longer starts with this line belongs to the user.
HEADER = "# Written by fuzz-ledger init --ci."

_ACTION_GITIGNORE = b"# The action needs these, whatever the project ignores.\n!*.whl\n!*.txt\n"
# The gate's template puts this comment over tags that the user chose, to tell them from any version's default.
_CHOSEN_TAGS = re.compile(r"# Chosen with --tags\.\s+tags:((?s:.*?))^  \w", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Options:
    push: bool  # The update goes to the default branch, with no pull request.
    issues: bool  # The update also keeps an issue per blocking finding.
    tags: Sequence[str]  # GitHub's filter patterns for the tags to gate. With none, all but pre-releases.


def install(
    workspace: Workspace, *, push: bool | None, issues: bool | None, tags: Sequence[str] | None = None
) -> CommandResult:
    """An option that is not given stays as the last run wrote it."""
    if push is None:
        push = _is_switched_on(workspace, "push")
    if issues is None:
        issues = _is_switched_on(workspace, "issues")
    options = Options(push, issues, tags or _earlier_tags(workspace))
    _check_tags(options.tags)

    result = CommandResult()
    contents = _action_files(workspace)
    for path, text in _workflows(workspace, options).items():
        if path.exists() and not files.read_text(path).startswith(HEADER):
            result.messages.append(f"{workspace.name(path)} is yours now, so it stays as it is.")
        else:
            contents[path] = text.encode()
    # This goes first, since the workspace refuses to write what git ignores.
    result.files += workspace.write({workspace.root / ACTION_FOLDER / ".gitignore": _ACTION_GITIGNORE})
    result.files += workspace.write(contents)

    for path in (workspace.root / ACTION_FOLDER).glob("*.whl"):
        if path.name != wheel.FILE_NAME:
            path.unlink()
    if workspace.settings.workflows:
        result.messages.append(ALLOW_PULL_REQUESTS)
    return result


def _workflow_path(workspace: Workspace, name: str) -> Path:
    return workspace.root / FOLDER / f"fuzz-ledger-{name}.yml"


def _earlier_workflow(workspace: Workspace, name: str) -> str:
    path = _workflow_path(workspace, name)
    if not path.exists():
        return ""
    return files.read_text(path)


def _is_switched_on(workspace: Workspace, option: str) -> bool:
    return bool(re.search(rf"""(?m)^ +{option}: ["']?true\b""", _earlier_workflow(workspace, "update")))


def _earlier_tags(workspace: Workspace) -> list[str]:
    chosen = _CHOSEN_TAGS.search(_earlier_workflow(workspace, "gate"))
    if not chosen:
        return []
    try:
        tags = YAML(typ="base").load(chosen[1])
    except YAMLError:
        tags = None
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        name = workspace.name(_workflow_path(workspace, "gate"))
        raise LedgerError(f"{name}: tags is not a list of patterns. Give them again with --tags PATTERN.")
    return tags


def _check_tags(tags: Sequence[str]) -> None:
    """A filter that can match no tag would leave every release ungated, in silence."""
    for pattern in tags:
        if not re.fullmatch(r"\S+", pattern) or not pattern.isprintable() or "${{" in pattern:
            raise LedgerError(f"--tags {one_line(pattern)!r} can match no tag. Give a pattern such as 'v*'.")
        if pattern.removeprefix("!").startswith(("refs/tags/", "^")):
            raise LedgerError(f"--tags {pattern!r} can match no tag. Give a glob for the tag's name, such as 'v*'.")
    if tags and all(pattern.startswith("!") for pattern in tags):
        raise LedgerError("--tags only leaves tags out. Say first which to take in, such as: --tags '**'")


def _action_files(workspace: Workspace) -> dict[Path, bytes]:
    folder = workspace.root / ACTION_FOLDER
    return {
        folder / "action.yml": _template("action.yml").encode(),
        folder / "installer.txt": _template("installer.txt").encode(),
        folder / "requirements.txt": _template("requirements.txt").encode(),
        folder / wheel.FILE_NAME: wheel.build(),
    }


def _workflows(workspace: Workspace, options: Options) -> dict[Path, str]:
    names = ["check", "gate"]
    if workspace.settings.workflows:
        names.append("update")
    # GitHub's own expressions use Jinja's usual braces.
    environment = jinja2.Environment(
        variable_start_string="<<",
        variable_end_string=">>",
        line_statement_prefix="#%",
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["quoted"] = _quoted
    values = {"options": options, "followed": _followed_workflows(workspace), "update_branch": UPDATE_BRANCH}
    texts = {}
    for name in names:
        body = environment.from_string(_template(f"{name}.yml.jinja")).render(values)
        texts[_workflow_path(workspace, name)] = f"{HEADER} To keep changes of your own, remove this line.\n{body}"
    return texts


def _followed_workflows(workspace: Workspace) -> list[str]:
    """The fuzzing workflows' names, escaped, since GitHub reads them as filter patterns."""
    known = workflows.local(workspace.root)
    patterns = []
    for file in workspace.settings.workflows:
        if file not in known:
            continue
        name = known[file].name
        if "${{" in name:
            raise LedgerError(f"{FOLDER}/{file}: its name holds an expression. Give it a plain name.")
        patterns.append(re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", name))
    return patterns


def _quoted(strings: Sequence[str]) -> str:
    """A YAML list on one line. JSON will not do: it writes an emoji as two escapes that YAML rejects."""
    writer = YAML(typ="safe", pure=True)
    writer.default_flow_style = True
    writer.default_style = '"'  # type: ignore[assignment]
    writer.width = sys.maxsize
    output = io.StringIO()
    writer.dump(list(strings), output)
    return output.getvalue().strip()


def _template(name: str) -> str:
    return resources.files("ledger.commands").joinpath("templates", name).read_text(encoding="utf-8")
