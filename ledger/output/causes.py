"""The words for why a result is what it is."""

from ledger.model.causes import Cause

CAUSES = {
    Cause.TIME_LIMIT: "stopped by the workflow's time limit",
    Cause.FAILED: "the step failed, and the log gives no recognised reason",
    Cause.JOB_SKIPPED: "the job was skipped",
    Cause.STEP_SKIPPED: "the step was skipped",
    Cause.EARLIER_FAILURE: "something before the fuzzing failed",
    Cause.DID_NOT_START: "the target did not build or start",
    Cause.NO_TURN: "the target did not build or never had its turn",
    Cause.REFUSED: "the engine did not start, or found no such target",
    Cause.STALE_BINARY: "the build failed, so the binary that was fuzzed may be old",
    Cause.REPLAY_ONLY: "no new input was tried",
    Cause.UPKEEP_ONLY: "the engine only tidied its corpus or measured coverage",
    Cause.CANCELLED: "the job was cancelled",
    Cause.NO_RUNNER: "no runner took the job",
    Cause.RUNNER_LOST: "the runner was lost",
    Cause.STOPPED_FROM_OUTSIDE: "the step was stopped from outside",
    Cause.STOPPED_EARLY: "the engine was stopped before it was done",
    Cause.TIMED_OUT: "the time ran out before any fuzzing showed",
    Cause.NO_ENGINE: "the log shows no known engine",
    Cause.NO_END: "the engine's output does not show how it ended",
    Cause.OVERRAN: "the engine outlived its own time budget and had to be stopped",
    Cause.TARGET_UNKNOWN: "the log does not say which target each start of the engine fuzzed",
    Cause.MIXED_OUTPUT: "its output is mixed with a crash of another engine",
    Cause.STATUS_HIDDEN: "a failure would not show in the log, so settings need a `clean` pattern",
    Cause.NO_CLEAN_LINE: "the `clean` pattern did not match",
    Cause.LOG_MISSING: "GitHub has no log for the job",
    Cause.LOG_GONE: "the log has expired",
    Cause.LOG_TOO_LARGE: "the log is too large to read",
}
