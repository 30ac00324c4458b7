"""Words for what replays show."""

import shlex
from collections.abc import Sequence

from ledger.model.replays import NoSeed, Obstacle

_OBSTACLES = {
    Obstacle.NO_SUCH_TARGET: "the target is not there, or more than one package has it. Set commands.repro.",
    Obstacle.CANNOT_START: "the command could not be started. Have commands.repro build the target as well as run it.",
    Obstacle.BUILD_FAILED: "it did not build or start. Mend the build, or correct commands.repro.",
    Obstacle.FAILED: "the command failed without showing a crash. Mend the build, or correct commands.repro.",
    Obstacle.OUT_OF_TIME: "the command did not finish in time. If the build is slow, raise commands.repro_seconds.",
    Obstacle.TOO_MUCH_OUTPUT: "the command printed more than can be read. Have commands.repro print less.",
    Obstacle.INPUT_NOT_RUN: (
        "the engine does not say that it ran this input. Have commands.repro pass {input} to the target "
        "(for Go, leave it unset, or use go test -v)."
    ),
    Obstacle.RAN_USERS_CODE: (
        "the command ran the code in your checkout, and not that commit's. "
        "Have commands.repro build and run what is in the folder that it is started in."
    ),
}
_NO_SEED = {
    NoSeed.RESTRICTED: "it is restricted, and a seed would publish it",
    NoSeed.ELSEWHERE: "it is not on this machine",
    NoSeed.NO_FOLDER: "no night of its target loads a folder of this repository",
    NoSeed.UNTRACKED: "git tracks nothing in {folder}, which its nights load",
    NoSeed.IGNORED: "git ignores new files in {folder}",
    NoSeed.TOO_LONG: "it is longer than the nights' -max_len, so they would cut it short",
    NoSeed.ALTERED: "git would change its bytes (add `{folder}/** binary` to .gitattributes, and close it again)",
}


def why_inconclusive(obstacle: Obstacle) -> str:
    """The cause and the remedy, to follow "proves nothing: "."""
    return _OBSTACLES[obstacle]


RESULTS = {"same": "The same crash.", "other": "Another crash.", "none": "No crash."}
INPUT_ELSEWHERE = "not all of its inputs are on this machine. Fetch them with: fuzz-ledger sync"
NO_COMMIT_WITHOUT_THE_FIX = (
    "this command has not been seen to crash on the input, and no other commit is known to lack the fix. "
    "Check out one that has the bug, and run this there first."
)


def lacks_commit(commit: str, *, shallow: bool) -> str:
    remedy = "git fetch --unshallow" if shallow else f"git fetch origin {commit}"
    return f"the command must also be run on {commit[:12]}, which crashed, and this clone lacks it. Run: {remedy}"


def does_not_crash(commit: str, *, other_crash: bool) -> str:
    if other_crash:
        return f"on {commit[:12]} the command shows another crash. Have commands.repro build the target as CI does."
    return (
        f"the command does not crash on {commit[:12]} either, which has the bug. "
        "Have commands.repro build the code in its own folder as CI does, and run it on {input}."
    )


def engine_went_silent(commit: str) -> str:
    return (
        f"on {commit[:12]} a known engine ran the input, but here none says so. "
        "Have commands.repro run {input} and show the engine's output."
    )


def excuse_offer(finding: str, fixes: Sequence[str]) -> str:
    options = " ".join(f"--fix {shlex.quote(fix[:12])}" for fix in fixes)
    return f'If the input cannot be replayed: fuzz-ledger close {finding} {options} --unreplayed "WHY"'


def merge_offer(finding: str, lookalike: str) -> str:
    return f"Its stack matches {lookalike}. If they are one bug: fuzz-ledger close {finding} --duplicate-of {lookalike}"


def as_old_as_the_target(oldest: str) -> str:
    return (
        f"The bug is as old as the target: it crashes on {oldest[:12]}, the oldest commit on which the target runs. "
        "Code from before that may have it too, so `introduced` stays unset."
    )


def harness_reached_it(commit: str) -> str:
    return (
        f"It first crashes on {commit[:12]}, which changes only the harness, tests, seeds, docs or CI. "
        "The bug is older than that, or the harness's own, so `introduced` stays unset."
    )


def hidden_by_another_crash(oldest: str) -> str:
    return (
        f"It crashes as far back as {oldest[:12]}. Before that the input meets another crash first, "
        "so replay cannot tell when this one came in."
    )


def one_of(finding: str, commits: str) -> str:
    return (
        f"The crash came in with one of {commits}. All but the first could not be tested. "
        f'If you can tell which, write introduced = "COMMIT" in findings/{finding}.md.'
    )


def why_no_seed(reason: NoSeed, folder: str = "") -> str:
    """To follow "since"."""
    return _NO_SEED[reason].format(folder=folder)
