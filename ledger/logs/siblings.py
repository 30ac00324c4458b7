"""What the other jobs of a run say about one job's readings."""

from collections.abc import Sequence

from ledger.logs.outcome import Reading


def name_repeated_reports(readings: Sequence[Reading]) -> None:
    """A job that prints or replays another's crash gives it no second target."""
    fuzzed = [reading for reading in readings if reading.named in ("log", "job")]
    targets = {crash.likeness: reading.target for reading in fuzzed for crash in reading.crashes}
    for reading in readings:
        if reading.named == "aside":
            repeated = (targets[crash.likeness] for crash in reading.crashes if crash.likeness in targets)
            reading.target = next(repeated, reading.target)


def show_lone_replays(readings: Sequence[Reading]) -> None:
    """A regression test beside fuzzing is no target. Where it is all that a run does, the team has to see that."""
    if all(reading.named == "none" for reading in readings):
        for reading in readings:
            if reading.is_replay:
                reading.named = "job"
