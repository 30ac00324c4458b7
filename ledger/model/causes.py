"""Why a result is what it is. Evidence stores the values, so they never change."""

from enum import StrEnum


class Cause(StrEnum):
    JOB_SKIPPED = "job-skipped"  # While nothing in the run had failed.
    STEP_SKIPPED = "step-skipped"  # While nothing in the job had failed.
    EARLIER_FAILURE = "earlier-failure"  # Skipped, because an earlier step or job failed.
    NO_ENGINE = "no-engine"
