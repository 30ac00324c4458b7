"""What `init` can tell of a repository from its files: where it is hosted, its docs page and its fuzz targets."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from ledger.logs.command_line import specific
from ledger.sources.github import host
from ledger.store.workspace import Workspace

DEFAULT_PAGE = "docs/fuzzing.md"
_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([^/:]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_NOT_OURS = re.compile(r"(^|/)(vendor|third[_-]party|node_modules|external|deps)/|^findings/")
_DEFINES_A_TARGET = (
    r"^(extern \"C\" )?int LLVMFuzzerTestOneInput|^ *(libfuzzer_sys::)?fuzz_target! *[({]|atheris\.Fuzz\("
)


def repository_on_github(workspace: Workspace) -> str | None:
    """OWNER/NAME, if a remote is there. In a fork, the runs that count are upstream's."""
    for remote in ("upstream", "origin"):
        found = _REMOTE.fullmatch(workspace.git.ask("remote", "get-url", remote) or "")
        if not found:
            continue
        name = found[1].lower()
        if "github" in name or host.is_cloud(name) or name == host.web_host().partition(":")[0]:
            return found[2]
    return None


def _is_ignored(workspace: Workspace, name: str) -> bool:
    return workspace.git.ask("check-ignore", "--", name) is not None


def _pages(workspace: Workspace) -> list[PurePosixPath]:
    """Those that git has or would take, with the likeliest first."""
    patterns = (":(icase)*.md", "*.mdx")
    listing = workspace.git.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns) or ""
    names = [name for name in listing.split("\0") if name and not _NOT_OURS.search(name)]
    names.sort(key=lambda name: ("fuzz" not in name.lower(), name.count("/"), name))
    paths = ((name, workspace.root / name) for name in names)
    return [PurePosixPath(name) for name, path in paths if path.is_file() and not path.is_symlink()]


def docs_page(workspace: Workspace, lists_findings: Callable[[bytes], bool]) -> str:
    """A page that already lists findings, else one about fuzzing, else a new one that git would take."""
    pages = _pages(workspace)
    for page in pages:
        if lists_findings((workspace.root / page).read_bytes()):
            return str(page)
    for page in pages:
        if page.stem.lower() in ("fuzzing", "fuzz"):
            return str(page)
    for page in pages:
        if page.stem.lower() in ("readme", "index") and re.fullmatch(r"(?i)fuzz(ing|ers?|.?tests?)?", page.parent.name):
            return str(page)
    new_pages = (name for name in (DEFAULT_PAGE, "FUZZING.md") if not _is_ignored(workspace, name))
    return next(new_pages, DEFAULT_PAGE)


def _grep(workspace: Workspace, *arguments: str) -> list[str]:
    found = workspace.git.ask("-c", "core.quotePath=false", "grep", "--untracked", "-I", "-E", *arguments) or ""
    return [line for line in found.splitlines() if not _NOT_OURS.search(line)]


def targets_in_source(workspace: Workspace) -> set[str]:
    """Go names a target after its function. Other engines' are mostly called after their files."""
    in_go = _grep(workspace, "-o", r"^func Fuzz[A-Za-z0-9_]*\([a-z]+ \*testing\.F\)", "--", "*_test.go")
    functions = {name for line in in_go for name in re.findall(r":func (\w+)", line)}
    sources = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.rs", "*.py")
    stems = {PurePosixPath(name).stem for name in _grep(workspace, "-l", _DEFINES_A_TARGET, "--", *sources)}
    return functions | {stem for stem in stems if specific(stem)}
