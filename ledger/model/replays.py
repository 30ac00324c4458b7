"""Why a replay or a seed proves nothing. These are never stored; output/replays.py has their words."""

from enum import Enum, auto


class Obstacle(Enum):
    """Why a replay proves nothing."""

    NO_SUCH_TARGET = auto()
    CANNOT_START = auto()
    BUILD_FAILED = auto()
    FAILED = auto()  # It exited with an error, and showed no crash.
    OUT_OF_TIME = auto()
    TOO_MUCH_OUTPUT = auto()
    INPUT_NOT_RUN = auto()
    RAN_USERS_CODE = auto()  # In a temporary worktree, it ran what is in the user's checkout.

    @property
    def is_before_the_input(self) -> bool:
        """Any other input would meet it too."""
        return self in (Obstacle.NO_SUCH_TARGET, Obstacle.CANNOT_START, Obstacle.BUILD_FAILED, Obstacle.OUT_OF_TIME)


class NoSeed(Enum):
    """Why an input cannot become a seed that proves a fix."""

    RESTRICTED = auto()
    ELSEWHERE = auto()  # It is not on this machine.
    NO_FOLDER = auto()
    UNTRACKED = auto()
    IGNORED = auto()
    TOO_LONG = auto()
    ALTERED = auto()  # git would not store it byte for byte.
