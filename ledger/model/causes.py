"""Why a result is what it is. Evidence stores the values, so they never change."""

from enum import StrEnum

# What `Result.engine` holds for a fuzzer that settings describe, in place of an engine's name.
BY_EXIT_STATUS = "exit status"
BY_PATTERN = "pattern"


class Cause(StrEnum):
    # Clean, but not ended by the engine itself.
    TIME_LIMIT = "time-limit"

    # A finding with no report.
    FAILED = "failed"

    # Not fuzzed.
    JOB_SKIPPED = "job-skipped"  # While nothing in the run had failed.
    STEP_SKIPPED = "step-skipped"  # While nothing in the job had failed.
    EARLIER_FAILURE = "earlier-failure"  # Skipped, because an earlier step or job failed.
    DID_NOT_START = "did-not-start"
    NO_TURN = "no-turn"
    REFUSED = "refused"
    STALE_BINARY = "stale-binary"
    REPLAY_ONLY = "replay-only"
    UPKEEP_ONLY = "upkeep-only"

    # Interrupted.
    CANCELLED = "cancelled"
    NO_RUNNER = "no-runner"
    RUNNER_LOST = "runner-lost"
    STOPPED_FROM_OUTSIDE = "stopped-from-outside"
    STOPPED_EARLY = "stopped-early"
    TIMED_OUT = "timed-out"
    ENDED_EARLY = "ended-early"  # This and the next are for campaigns.
    FAILED_AFTERWARDS = "failed-afterwards"

    # Unproven.
    NO_ENGINE = "no-engine"
    NO_END = "no-end"
    OVERRAN = "overran"
    TARGET_UNKNOWN = "target-unknown"
    MIXED_OUTPUT = "mixed-output"
    STATUS_HIDDEN = "status-hidden"
    NO_CLEAN_LINE = "no-clean-line"
    NO_LOG = "no-log"  # For a campaign.
    LOG_MISSING = "log-missing"
    LOG_GONE = "log-gone"
    LOG_TOO_LARGE = "log-too-large"
