"""Why a replay proves nothing. These are never stored; output/replays.py has their words."""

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
