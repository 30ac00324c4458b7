"""Words for what replays show."""

from ledger.model.replays import Obstacle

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


def why_inconclusive(obstacle: Obstacle) -> str:
    """The cause and the remedy, to follow "proves nothing: "."""
    return _OBSTACLES[obstacle]
