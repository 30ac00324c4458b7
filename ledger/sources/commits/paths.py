"""What a file is for, as far as its path tells."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from ledger.text import vocabulary


class Role(Enum):
    CODE = auto()
    SUPPORT = auto()  # A harness, a test, a seed, docs, CI or the ledger.
    MANIFEST = auto()  # A harness's list of targets and dependencies. Code where it changes a version.
    BUILD = auto()  # A makefile or the like. Code where it changes more than how the fuzzers are built.
    UNCLEAR = auto()  # Source that is a harness if it has a fuzzer's entry point.
    SAMPLE = auto()  # Source in a folder that is named for docs or seeds. Code if that folder is a package.


_TOP_FOLDERS = vocabulary("findings ci .ci .github .gitea .forgejo .gitlab .circleci .buildkite .clusterfuzzlite")
_DOCS_FOLDERS = vocabulary("docs doc documentation")
_NEWS_FOLDERS = vocabulary("changelog.d changelogs newsfragments .changeset .changes release-notes releasenotes")
# The ledger may be in any folder of the repository.
_LEDGER = re.compile(r"(^|/)findings/((evidence|inputs|sealed|decisions)/|(ledger\.toml|[^/]+\.md|\.git\w+)$)")
_DATA_FOLDERS = vocabulary("corpus corpora seeds seed_corpus fixtures testcases regressions")
_TEST_FOLDERS = vocabulary("test tests __tests__ unittests benches")
_FUZZ_FOLDER = re.compile(r"(oss[-_]?)?fuzz(ing|ers|[-_]?(targets|tests?))?|harness(es)?")
# Below one of these, a folder called "fuzz" may well be the product: a fuzzy matcher, or a fuzzing library.
_SOURCE_FOLDERS = vocabulary("src source lib include pkg internal")
_SOURCE_SUFFIXES = vocabulary(
    ".c .h .cc .cpp .cxx .hh .hpp .m .mm .rs .go .py .pyx .java .kt .scala .js .mjs .cjs .ts .cs .swift .rb .zig"
)
_PACKAGED_BY_FOLDER = vocabulary(".py .go")
_SUPPORT_NAME = re.compile(
    r"""
      .*\.(md|mdx|rst|adoc|dict|options)
    | (readme|changelog|changes|news|licen[cs]e|authors|contributing|notice|history|release[-_]?notes)(\.txt)?
    | \.git(ignore|attributes) | \.gitlab-ci\.yml | \.travis\.yml | \.cirrus\.yml | azure-pipelines\.yml | jenkinsfile
    | .*_test\.(go|py|c|cc|cpp) | test_.*\.py | conftest\.py | tests\.rs | .*\.(test|spec|fuzz)\.[cm]?[jt]s
    | .*_seed_corpus\.zip
    """,
    re.VERBOSE,
)
_LOCK_FILE = re.compile(r".*\.lock|go\.(mod|sum)|package-lock\.json|pnpm-lock\.yaml|(requirements|constraints).*\.txt")
_BUILD_FILE = re.compile(r"(gnu)?makefile(\.am)?|cmakelists\.txt|meson\.build|build(\.sh|\.bazel)?|.*\.(mk|cmake)")
_MANIFESTS = vocabulary("cargo.toml package.json pyproject.toml pom.xml build.gradle build.gradle.kts vcpkg.json")


def _role_by_folder(folders: tuple[str, ...], *, is_source: bool) -> Role | None:
    role = None
    below_source = False
    for folder in folders:
        if folder in _TEST_FOLDERS or (folder in _NEWS_FOLDERS and not is_source):
            return Role.SUPPORT
        if below_source and is_source:
            continue
        if folder == "testdata" or _FUZZ_FOLDER.fullmatch(folder):
            return Role.SUPPORT
        if folder in _DATA_FOLDERS or folder.endswith(("_corpus", "-corpus", "_seeds")):
            role = Role.SAMPLE
        below_source = below_source or folder in _SOURCE_FOLDERS
    if folders and folders[0] in _DOCS_FOLDERS:
        return Role.SAMPLE
    return role


def is_in_the_ledger(path: str) -> bool:
    return bool(_LEDGER.search(path))


def names_a_harness(path: str) -> bool:
    return bool(re.search("fuzz|harness", path, re.IGNORECASE))


def role_of(path: str) -> Role:
    file = PurePosixPath(path.lower())
    folders = file.parts[:-1]
    is_source = file.suffix in _SOURCE_SUFFIXES
    top = folders[0] if folders else ""
    if top in _TOP_FOLDERS:
        return Role.SUPPORT
    if (top in _DOCS_FOLDERS or is_in_the_ledger(path)) and not is_source:
        return Role.SUPPORT
    if _LOCK_FILE.fullmatch(file.name):
        # Even the harness's own: it decides which version of a dependency is fuzzed.
        return Role.CODE
    if _SUPPORT_NAME.fullmatch(file.name):
        return Role.SUPPORT
    by_folder = _role_by_folder(folders, is_source=is_source)
    if by_folder is Role.SAMPLE and file.suffix in _PACKAGED_BY_FOLDER and file.name != "doc.go":
        return Role.SAMPLE
    if by_folder:
        return Role.MANIFEST if file.name in _MANIFESTS else Role.SUPPORT
    if _BUILD_FILE.fullmatch(file.name):
        return Role.BUILD
    if is_source and (names_a_harness(path) or _SOURCE_FOLDERS.isdisjoint(folders)):
        return Role.UNCLEAR
    return Role.CODE


def may_be_left_out(path: str) -> bool:
    """Of a backport."""
    return role_of(path) in (Role.SUPPORT, Role.SAMPLE)
