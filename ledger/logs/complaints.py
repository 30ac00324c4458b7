"""Lines in which a compiler, a shell or an installer says that it failed.

Each pattern is one tool's own wording. Loose words such as "not found" could be any fuzzer's report of a bug.
"""

import re
from collections.abc import Iterable

_BUILD = (
    r"^error: could not compile |failed to build fuzz script|^error: failed to run custom build|^error\[E\d+\]",
    r"^\d+ errors? generated\.|linker command failed|ld returned \d+ exit|undefined reference to |^CMake Error",
    r"^(##\[error\])?\S+:\d+:\d+: (fatal )?error: |^ninja: build stopped|\[(build|setup) failed\]",
    r"^compilation terminated|COMPILATION ERROR|Compilation failed|Build did NOT complete|not remade because of errors",
)
_LAUNCH = (
    r"^(\S+: line \d+|\S*sh(: \d+)?): \S+: (command not found|not found|No such file or directory|Permission denied)",
    r"^(timeout|env): (failed to run command|\S+: No such file)|error while loading shared libraries|No rule to make ",
    r"^(ModuleNotFound|Import)Error: |^\S*python\S*: can't open file|^Error: Cannot find module|Missing script:",
    r"^error: (no bin target named|no such (sub)?command)|Could not find or load main class",
    r"No fuzz targets were found|BAD BUILD|^ERROR: The required directory ",
)
_SET_UP = (
    r"^error: (failed to (download|load|parse|get|install)|component download failed|could not download|toolchain ')",
    r"^docker: |Error response from daemon|Cannot connect to the Docker daemon|^ERROR: failed to (solve|build)",
    r"^E: (Failed to fetch|Unable to)|^go: .*(requires|cannot find|not found|dial tcp|timeout)|^curl: \(\d",
    r"^ERROR: (Could not (find|install)|No matching distribution)|^npm (error|ERR!) (code E[A-Z]|network)",
)
_BUILD_FAILED = re.compile("|".join(_BUILD))
_DID_NOT_START = re.compile("|".join(_BUILD + _LAUNCH + _SET_UP))
_BUILT = re.compile(r"^ +Finished |Built target |Linking \w+ executable|Build completed successfully|BUILD SUCCESS")
_MAKE_FAILED = re.compile(r"^g?make(\[\d+\])?: \*\*\* ")
_MACHINE_TROUBLE = re.compile(r"No space left on device|^error: failed to push some refs|^fatal: unable to access")


def complaints_in(lines: Iterable[str]) -> list[str]:
    """Those which say that something did not build, install or start."""
    return [text for text in dict.fromkeys(lines) if _DID_NOT_START.search(text[:500])]


def says_build_failed(text: str) -> bool:
    return bool(_BUILD_FAILED.search(text[:500]))


def says_make_failed(text: str) -> bool:
    """Whatever the goal was, a build or a fuzzer."""
    return bool(_MAKE_FAILED.match(text))


def says_built(text: str) -> bool:
    return bool(_BUILT.search(text[:500]))


def says_machine_trouble(text: str) -> bool:
    return bool(_MACHINE_TROUBLE.search(text[:500]))
