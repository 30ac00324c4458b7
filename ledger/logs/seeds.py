"""The folders of the repository whose every file a run of an engine loaded and ran."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from ledger.logs.commands import Call
from ledger.logs.engines import implicit_seed_folder
from ledger.logs.runner import SEED_ARCHIVES
from ledger.logs.shell import split_words
from ledger.logs.steps import Part, Step
from ledger.logs.transcript import EngineRun

# Stands for the repository's root in a path, for folders that are not counted from the step's own.
ROOT = "<root>"
_WORKSPACE = re.compile(r".*\$\{?GITHUB_WORKSPACE\}?|.*?/(?:_?work|__w|a)/([^/]+)/\1(?=/|$)|.*?/github/workspace")
# Where OSS-Fuzz's build scripts most often take a seed corpus from.
_CONVENTIONAL = ("fuzz/corpus", "fuzz/seeds", "fuzz/seed_corpus", ".clusterfuzzlite/corpus", ".clusterfuzzlite/seeds")


def _call_of_run(part: Part, target: str) -> Call | None:
    """Any of the commands that may have started it, if they agree on what matters here."""
    calls = [call for call in part.script.fuzzers if call.target == target] or part.script.fuzzers
    if len({call.command.folder for call in calls}) != 1:
        return None
    return calls[0]


def _package_folders(run: EngineRun, call: Call | None, repository: str) -> list[str]:
    """A package's folder is in the command or, failing that, at the end of its import path."""
    if call and call.engine and call.engine.package:
        return [posixpath.join(call.command.folder, call.engine.package)]
    within = re.search(rf"(?i)/{re.escape(repository.rpartition('/')[2])}(?:/v\d+)?(?:/(.*))?$", run.scope)
    if within:
        return [posixpath.join(ROOT, within[1] or "")]
    if call and call.engine and not call.line.has(r"\S*(\$|\.\.\.)\S*"):
        return [call.command.folder]
    # Without the module's name, any end of the path could be the folder.
    segments = run.scope.split("/")
    return [posixpath.join(ROOT, *segments[start:]) for start in range(1, min(len(segments), 3) + 1)]


def _archived_from(target: str, steps: Sequence[Step]) -> list[str]:
    """OSS-Fuzz's engines load TARGET_seed_corpus.zip. A build script's trace shows what went into it."""
    commands = (
        text for step in steps for part in step.parts for text in part.section.matched_lines.get(SEED_ARCHIVES, ())
    )
    for text in commands:
        archive, *sources = (word for word in split_words(text)[1:] if not word.startswith("-"))
        if not archive.endswith(f"/{target}_seed_corpus.zip") and archive != f"{target}_seed_corpus.zip":
            continue
        # The sources are the files that a wildcard stood for, or one whole folder. /src/PROJECT is the checkout.
        folders = {posixpath.dirname(source) for source in sources}
        if re.search(r" -\w*r", text) and len(sources) == 1:
            folders = set(sources)
        return [posixpath.join(ROOT, re.sub(r"^/src/[^/]+/", "", folder)) for folder in folders]
    return [f"{ROOT}/{folder}/{target}" for folder in _CONVENTIONAL]


def _from_command(call: Call | None) -> list[str]:
    if call and call.engine and call.engine.seeds:
        return [call.engine.seeds]
    return []


def loaded_folders(run: EngineRun, target: str, part: Part, steps: Sequence[Step], repository: str) -> list[str]:
    """Counted from the step's own folder, unless they are absolute or start with ROOT."""
    call = _call_of_run(part, target)
    if implicit := implicit_seed_folder(run.engine, target):
        return [posixpath.join(package, implicit) for package in _package_folders(run, call, repository)]
    if run.engine == "ClusterFuzzLite":
        return _archived_from(target, steps)
    if not call and part.script.fuzzers:
        return [folder for folder in run.corpus_folders if folder.startswith("/")]
    start = call.command.folder if call else "."
    return [
        posixpath.join(start, re.sub(r"^\w:|\\", "/", folder)) for folder in run.corpus_folders or _from_command(call)
    ]


def _from_workspace(folder: str, working_directory: str, workspace: str | None) -> str:
    if not folder.startswith("/") and not _WORKSPACE.match(folder):
        folder = posixpath.join(working_directory, folder)
    if workspace and folder.startswith(f"{workspace}/"):
        return f".{folder.removeprefix(workspace)}"
    if on_a_runner := _WORKSPACE.match(folder):
        return f".{folder[on_a_runner.end() :]}"
    return folder


def in_repository(
    folders: Iterable[str], working_directory: str = ".", checkout: str = ".", workspace: str | None = None
) -> tuple[str, ...]:
    """From the repository's root. Those outside it, or that only the shell could spell out, are left out.

    `working_directory` and `checkout` lie in the workspace, whose path is a GitHub runner's unless it is given.
    """
    kept = set()
    for folder in folders:
        if folder.startswith(ROOT):
            path = posixpath.normpath(f".{folder.removeprefix(ROOT)}")
        else:
            path = posixpath.normpath(_from_workspace(folder, working_directory, workspace))
            if path.startswith("/"):
                continue
            path = posixpath.relpath(f"/workspace/{path}", f"/workspace/{checkout}")
        if path != "." and not re.search(r"^\.\.|[$*~\x00-\x1f]", path):
            kept.add(path)
    return tuple(sorted(kept))
