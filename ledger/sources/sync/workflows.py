"""Rule 20: finds the workflows that fuzz, in the checkout or on GitHub."""

import base64
import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from ledger.logs.command_line import positional
from ledger.logs.commands import Call, Role, Script, read_action, read_script
from ledger.logs.titles import Activity, activity, says_fuzz
from ledger.sources.github.client import Client
from ledger.sources.github.runs import WORKFLOW_FILES
from ledger.sources.sync.workflow_file import (
    FOLDER,
    JobDefinition,
    StepDefinition,
    Workflow,
    action_steps,
    called_file,
    parse,
)
from ledger.text import vocabulary

# From a path in the repository to the file's bytes, or None if there is no such file.
Files = Callable[[str], bytes | None]

MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 4  # Of actions, scripts and recipes that call one another.
_COUNTS_FOR_NOTHING = re.compile(r"pull_request\w*|merge_group|issue_comment|workflow_call")
_RECIPE_FILES = {"make": ("Makefile", "GNUmakefile", "makefile"), "just": ("justfile", "Justfile")}
_MAKE_OPTIONS = vocabulary("-C -f --directory --file")


def _from_checkout(root: Path, path: str) -> bytes | None:
    with suppress(OSError, ValueError):
        file = (root / path).resolve()
        if file.is_relative_to(root.resolve()) and file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
            return file.read_bytes()
    return None


def _from_github(client: Client, path: str) -> bytes | None:
    found = client.find(f"/contents/{quote(path)}")
    if not isinstance(found, dict):
        return None
    return base64.b64decode(found.get("content", ""))


def checkout_files(root: Path) -> Files:
    return cache(partial(_from_checkout, root))


def github_files(client: Client) -> Files:
    """Those of the default branch."""
    return cache(partial(_from_github, client))


def workflow_in(files: Files, file: str) -> Workflow | None:
    content = files(f"{FOLDER}/{file}")
    if content is None:
        return None
    return parse(file, content)


def local(root: Path) -> dict[str, Workflow]:
    files = checkout_files(root)
    found = (workflow_in(files, path.name) for path in sorted((root / FOLDER).glob("*.y*ml")))
    return {workflow.file: workflow for workflow in found if workflow}


def names_on_github(client: Client) -> list[str]:
    entries = client.find(WORKFLOW_FILES)
    if not isinstance(entries, list):
        return []
    return sorted(entry["name"] for entry in entries if entry["name"].endswith((".yml", ".yaml")))


def _recipe(text: str, goal: str) -> tuple[list[str], str]:
    """The goals that one of make's or just's depends on, and its commands as a script."""
    for rule in re.finditer(r"(?m)^([^\s#:=][^\n:]*):(?!=)(.*)\n((?:[ \t].*\n?|\n)*)", text):
        names = (re.escape(name).replace("%", ".+") for name in rule[1].split())
        if any(re.fullmatch(name, goal) for name in names):
            commands = re.sub(r"(?m)^\s*[@+-]*", "", rule[3]).replace("$$", "$")
            return rule[2].split(), re.sub(r"\$\((\w+)\)|\{\{ ?(\w+) ?\}\}", r"${\1\2}", commands)
    return [], ""


class _Search:
    """Follows a workflow into the actions, scripts and recipes of the repository, for commands that start an engine."""

    def __init__(self, files: Files) -> None:
        self.files = files

    def text(self, folder: str, path: str) -> str:
        path = posixpath.normpath(posixpath.join(folder, re.sub(r"^\$\{?GITHUB_WORKSPACE\}?/", "", path)))
        if "$" in path or path.startswith(("/", "..")):
            return ""
        return (self.files(path) or b"").decode(errors="replace").replace("\r\n", "\n")

    def jobs(self, workflow: Workflow, depth: int = MAX_DEPTH) -> Iterator[JobDefinition]:
        """Its own and those of the workflows that it calls, short of those that only run for pull requests."""
        for job in workflow.jobs:
            if job.only_for_pull_requests:
                continue
            yield job
            file = called_file(job)
            if depth and file and (called := workflow_in(self.files, file)):
                yield from self.jobs(called, depth - 1)

    def in_step(self, step: StepDefinition, values: Mapping[str, str], depth: int = MAX_DEPTH) -> Iterator[Call]:
        if step.only_for_pull_requests or not depth:
            return
        if step.uses.startswith("./"):
            action = self.text(step.uses, "action.yml") or self.text(step.uses, "action.yaml")
            for inner in action_steps(action.encode()):
                own_folder = dict.fromkeys(("GITHUB_ACTION_PATH", "github_action_path"), step.uses)
                yield from self.in_step(inner, {**values, **own_folder}, depth - 1)
            return
        # A variable of the step may itself be a value of the matrix.
        own = {name: values.get(value.strip("${}"), value) for name, value in step.values.items()}
        if step.uses:
            script = read_action(step.uses, own)
        else:
            script = read_script(step.script, step.shell, {**values, **own})
        asked_to_fuzz = says_fuzz(" ".join([step.title.template, step.script, *step.values]))
        yield from self.in_script(script, step.working_directory, asked_to_fuzz, MAX_DEPTH)

    def in_script(self, script: Script, folder: str, asked_to_fuzz: bool, depth: int) -> Iterator[Call]:
        """A script that serves many jobs may fuzz in one of its branches. That counts if the step speaks of fuzzing."""
        for call in script.calls:
            if call.command.conditional and depth < MAX_DEPTH and not asked_to_fuzz:
                continue
            if call.role is Role.ENGINE:
                yield call
            elif depth and call.is_work:
                for inner, place in self.called_by(call, posixpath.join(folder, call.command.folder)):
                    yield from self.in_script(inner, place, asked_to_fuzz, depth - 1)

    def called_by(self, call: Call, folder: str) -> list[tuple[Script, str]]:
        """The scripts that a command runs, each with its folder."""
        program = call.line.program
        arguments = list(positional(call.line.after(program), _MAKE_OPTIONS))
        if program in _RECIPE_FILES:
            folder = posixpath.join(folder, call.line.option("-C|--directory") or ".")
            scripts = self.recipes(program, arguments, folder)
        elif not {"npm", "bun", "yarn", "pnpm"}.isdisjoint((program, call.line.words[0])):
            scripts = self.package_scripts(call.line.words, folder)
        elif program in ("bash", "sh") and arguments:
            scripts = self.script_file(arguments[0], arguments[1:], folder)
        else:
            scripts = self.script_file(program, list(call.line.after(program)), folder)
        return [(script, folder) for script in scripts]

    def package_scripts(self, words: Sequence[str], folder: str) -> Iterator[Script]:
        with suppress(ValueError, KeyError, TypeError):
            scripts = json.loads(self.text(folder, "package.json"))["scripts"]
            yield from (read_script(str(scripts[word])) for word in words if word in scripts)

    def script_file(self, program: str, arguments: list[str], folder: str) -> Iterator[Script]:
        if not re.search(r"[/.]", program):
            return
        text = self.text(folder, program)
        if program.endswith(".sh") or re.match(r"#!.*sh\b", text):
            yield read_script(text, env={str(number): word for number, word in enumerate(arguments, 1)})
        elif "atheris.Fuzz(" in text:
            # Only its source shows that it is Atheris's, so it is read as the command that would say so.
            yield read_script(f"{program} -atheris_runs=-1")

    def recipes(self, program: str, goals: list[str], folder: str) -> Iterator[Script]:
        text = next(filter(None, (self.text(folder, name) for name in _RECIPE_FILES[program])), "")
        values = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*)", text))
        done = set()
        while goals:
            goal = goals.pop()
            if goal not in done:
                done.add(goal)
                needs, commands = _recipe(text, goal)
                goals += needs
                yield read_script(commands, env=values)


def starts_known_engine(workflow: Workflow, files: Files) -> bool:
    search = _Search(files)
    for job in search.jobs(workflow):
        # Another repository's workflow can only be judged by its name.
        if job.uses and not called_file(job) and re.search(r"(?i)fuzz(?!y|-ledger)|cflite", job.uses.split("/", 2)[-1]):
            return True
        if any(next(search.in_step(step, {}), None) for step in job.steps):
            return True
    return False


def named_targets(workflow: Workflow, files: Files) -> set[str]:
    """Those that its commands name, for each value that the file lists in a matrix."""
    search = _Search(files)
    targets = set()
    for job in search.jobs(workflow):
        settings = [{}, *({name: value} for name, values in job.matrix.items() for value in values)]
        calls = (call for values in settings for step in job.steps for call in search.in_step(step, values))
        targets |= {call.target for call in calls if call.target}
    return targets


def runs_by_itself(workflow: Workflow) -> bool:
    """Other than for pull requests and comments, which count for nothing, or when another workflow calls it."""
    return not all(_COUNTS_FOR_NOTHING.fullmatch(event) for event in workflow.events)


def must_be_listed(workflow: Workflow, files: Files) -> bool:
    return runs_by_itself(workflow) and starts_known_engine(workflow, files)


def steps_called_fuzzing(workflow: Workflow) -> list[tuple[str, str]]:
    """Job and step, where only names suggest fuzzing."""
    return [
        (job.title.template, step.title.template)
        for job in workflow.jobs
        for step in job.steps
        if activity(step.title.template) is Activity.FUZZING and "fuzz-ledger" not in step.uses + step.script
    ]


def seems_to_fuzz(workflow: Workflow, files: Files) -> bool:
    """For `init`, which also takes fuzzers that we do not know."""
    if must_be_listed(workflow, files):
        return True
    called_fuzzing = bool(re.search(r"(?i)fuzz(?!y|.ledger)|cflite|\bafl\b", f"{workflow.file} {workflow.name}"))
    has_such_steps = bool(steps_called_fuzzing(workflow))
    keeps_the_ledger = any("fuzz-ledger" in step.uses for job in workflow.jobs for step in job.steps)
    if workflow.crons:
        return has_such_steps or (called_fuzzing and not keeps_the_ledger)
    return runs_by_itself(workflow) and called_fuzzing and has_such_steps


def fuzzing_workflows(root: Path) -> list[str]:
    """The files in the checkout that settings must name, in `workflows` or in `ignore_workflows`."""
    files = checkout_files(root)
    return [file for file, workflow in local(root).items() if must_be_listed(workflow, files)]


def fuzzing_workflows_on_github(client: Client, known: Collection[str]) -> list[str]:
    """The same for the default branch, leaving out the `known` files. One request, if there are no others."""
    files = github_files(client)
    others = (workflow_in(files, file) for file in names_on_github(client) if file not in known)
    return [workflow.file for workflow in others if workflow and must_be_listed(workflow, files)]
