"""Rule 9: a fix that changes only the harness, its seeds, docs or CI proves nothing."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from ledger.model.commits import FileChange, is_pull_request
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.history import History
from ledger.sources.commits.paths import Role, names_a_harness, role_of
from ledger.store.git import Git

# Definitions, not mentions: a fuzzing library declares and calls these too.
_ENTRY_POINT = re.compile(
    rb"""
      \bLLVMFuzzerTestOneInput\s*\([^;{}]*\)\s*\{
    | ^\s*(libfuzzer_sys::|afl::|honggfuzz::)?fuzz(_target)?!\s*[({]
    | ^\s*(DEFINE_\w*FUZZER|FUZZ_TEST(_F)?|FUZZ_TARGET)\s*\(
    | ^\s*while\s*\(\s*__AFL_LOOP\b
    | ^\s*atheris\.Setup\(
    | ^func\ Fuzz\w*\(\w+\ (\*testing\.F|\[\]byte)\)
    | \bvoid\s+fuzzerTestOneInput\s*\( | ^\s*@FuzzTest\b
    | ^\s*(module\.)?exports\.fuzz\s*= | ^export\ (async\ )?function\ fuzz\(
    """,
    re.VERBOSE | re.MULTILINE,
)
# A library may carry a harness of its own at the end of a source file, behind a switch.
_HARNESS_SWITCH = re.compile(rb"(?mi)^\s*#\s*if.*fuzz|cfg\(fuzzing\)|^if __name__")
_ABOUT_FUZZERS = re.compile(r"(?i)fuzz(?!y)|sanitiz|\b(a|ub|m|t|l)san\b")
_VERSION_PIN = re.compile(r"""\b(version|rev|tag|branch|git)\s*=|[=:]\s*["'][\^~<>=]*\d+\.|<version>|[=>~:]=?\d+\.\d""")


def _is_harness(history: History, commit: str, change: FileChange) -> bool | None:
    source = history.read(commit, change.path) if change.blob else "\n".join(change.lines("-")).encode(errors="replace")
    if source is None:
        return None
    if not _ENTRY_POINT.search(source):
        return False
    return names_a_harness(change.path) or not _HARNESS_SWITCH.search(source)


def _is_in_a_package(history: History, commit: str, change: FileChange) -> bool:
    """As `nltk/corpus/reader.py` is, and a seed of a Python or Go parser is not."""
    folder = posixpath.dirname(change.path)
    if change.path.endswith(".py"):
        return history.read(commit, f"{folder}/__init__.py") is not None
    declaration = rb"(?m)^package %s\b" % re.escape(posixpath.basename(folder).encode())
    return bool(re.search(declaration, history.read(commit, change.path) or b""))


def _changes_a_pin(change: FileChange) -> bool:
    return any(_VERSION_PIN.search(line) for line in change.lines("+", "-"))


def _changes_more_than_the_fuzzers(change: FileChange) -> bool:
    """Taking a sanitizer out of their build makes a crash go away too."""
    lines = [line for line in change.lines("+", "-") if line.strip()]
    return not lines or not all(map(_ABOUT_FUZZERS.search, lines))


def _only_support(history: History, commit: str, changes: Sequence[FileChange] | None) -> bool | None:
    if changes is None:
        return None
    unclear = []
    for change in changes:
        role = role_of(change.path)
        if role is Role.CODE or change.is_submodule or (role is Role.MANIFEST and _changes_a_pin(change)):
            return False
        if role is Role.BUILD and _changes_more_than_the_fuzzers(change):
            return False
        if role is Role.UNCLEAR or (role is Role.SAMPLE and _is_in_a_package(history, commit, change)):
            unclear.append(change)
    # Reading a file may cost a request, so these come last.
    for change in unclear:
        is_harness = _is_harness(history, commit, change)
        if not is_harness:
            return is_harness
    return bool(changes)


def _scope_of_commit(history: History, commit: str) -> bool | None:
    # The paths nearly always settle it, and git lists them without reading a file.
    if info := history.clone.describe([commit]).get(commit):
        files = history.clone.changed_files([info]).get(info.id, [])
        if any(role_of(change.path) is Role.CODE for change in files):
            return False
    return _only_support(history, commit, history.changes(commit))


def _scope_of_pull_request(history: History, fix: str, merges: Sequence[str]) -> bool | None:
    if not merges:
        # Until it is merged, it may yet change.
        return None
    merge = merges[0]
    if info := history.clone.describe([merge]).get(merge):
        answer = _scope_of_commit(history, merge)
        # A single commit may be the last of several that were rebased, and the others may change code.
        if answer is False or info.is_merge:
            return answer
    if not history.hosted:
        return None
    return _only_support(history, merge, history.hosted.pull_changes(fix))


def prepare_scopes(history: History, commits: Iterable[str]) -> None:
    """Have git list the files of all these fixes at once."""
    history.clone.changed_files(history.clone.describe(commits).values())


def scope_of(history: History, fix: str, merges: Sequence[str] = ()) -> bool | None:
    """Whether the fix changes something, and nothing but harnesses, tests, seeds, docs or CI."""
    if is_pull_request(fix):
        return _scope_of_pull_request(history, fix, merges)
    for commit in (fix, *merges):
        answer = _scope_of_commit(history, commit)
        if answer is not None:
            return answer
    return None


def is_harness_only(git: Git, fix: str) -> bool | None:
    """The same, from this clone alone. None if it lacks the commit or its parent."""
    return scope_of(History(Clone(git)), fix)
