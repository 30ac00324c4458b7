"""What a file is for, as far as its path tells."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from ledger.text import vocabulary


class Role(Enum):
    CODE = auto()
    SUPPORT = auto()  # A harness, a test, a seed, docs, CI or the ledger.
    MANIFEST = auto()  # A harness's list of targets and dependencies. Code where it changes a version.
    UNCLEAR = auto()  # Source that is a harness if it has a fuzzer's entry point.


_TOP_FOLDERS = vocabulary(
    "findings docs doc documentation ci .ci .github .gitea .forgejo .gitlab .circleci .buildkite .clusterfuzzlite"
)
_DATA_FOLDERS = vocabulary("testdata corpus corpora seeds seed_corpus fixtures testcases regressions")
_TEST_FOLDERS = vocabulary("test tests __tests__ unittests benches")
_FUZZ_FOLDER = re.compile(r"(oss[-_]?)?fuzz(ing|ers|[-_]?(targets|tests?))?|harness(es)?")
# Below one of these, a folder called "fuzz" may well be the product: a fuzzy matcher, or a fuzzing library.
_SOURCE_FOLDERS = vocabulary("src source lib include pkg internal")
_SOURCE_SUFFIXES = vocabulary(
    ".c .h .cc .cpp .cxx .hh .hpp .m .mm .rs .go .py .pyx .java .kt .scala .js .mjs .cjs .ts .cs .swift .rb .zig"
)
_SUPPORT_NAME = re.compile(
    r"""
      .*\.(md|mdx|rst|adoc|dict|options)
    | (readme|changelog|changes|news|licen[cs]e|authors|contributing|notice)(\.txt)?
    | \.git(ignore|attributes) | \.gitlab-ci\.yml | \.travis\.yml | \.cirrus\.yml | azure-pipelines\.yml | jenkinsfile
    | .*_test\.(go|py|c|cc|cpp) | test_.*\.py | conftest\.py | tests\.rs | .*\.(test|spec|fuzz)\.[cm]?[jt]s
    | .*_seed_corpus\.zip
    """,
    re.VERBOSE,
)
_LOCK_FILE = re.compile(r".*\.lock|go\.(mod|sum)|package-lock\.json|pnpm-lock\.yaml|(requirements|constraints).*\.txt")
_MANIFESTS = vocabulary("cargo.toml package.json pyproject.toml pom.xml build.gradle build.gradle.kts vcpkg.json")


def _in_support_folder(folders: tuple[str, ...], *, is_source: bool) -> bool:
    below_source = False
    for folder in folders:
        if folder in _TEST_FOLDERS:
            return True
        holds_data = folder in _DATA_FOLDERS or folder.endswith(("_corpus", "-corpus", "_seeds"))
        if (holds_data or _FUZZ_FOLDER.fullmatch(folder)) and not (below_source and is_source):
            return True
        below_source = below_source or folder in _SOURCE_FOLDERS
    return False


def names_a_harness(path: str) -> bool:
    return bool(re.search("fuzz|harness", path, re.IGNORECASE))


def role_of(path: str) -> Role:
    file = PurePosixPath(path.lower())
    folders = file.parts[:-1]
    is_source = file.suffix in _SOURCE_SUFFIXES
    if folders and folders[0] in _TOP_FOLDERS:
        return Role.SUPPORT
    if _LOCK_FILE.fullmatch(file.name):
        # Even the harness's own: it decides which version of a dependency is fuzzed.
        return Role.CODE
    if _in_support_folder(folders, is_source=is_source):
        return Role.MANIFEST if file.name in _MANIFESTS else Role.SUPPORT
    if _SUPPORT_NAME.fullmatch(file.name):
        return Role.SUPPORT
    if is_source and (names_a_harness(path) or _SOURCE_FOLDERS.isdisjoint(folders)):
        return Role.UNCLEAR
    return Role.CODE
