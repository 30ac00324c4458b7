"""The words for why a result is what it is."""

from ledger.model.causes import Cause

CAUSES = {
    Cause.JOB_SKIPPED: "the job was skipped",
    Cause.STEP_SKIPPED: "the step was skipped",
    Cause.EARLIER_FAILURE: "something before the fuzzing failed",
    Cause.NO_ENGINE: "the log shows no known engine",
}
