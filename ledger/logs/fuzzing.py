"""Reads one script or action in which an engine fuzzed, or should have."""

from dataclasses import replace

from ledger.logs.crash import Crash
from ledger.logs.names import name_in_loop, run_names
from ledger.logs.outcome import Reading, Turn, cut_short, failure, had_machine_trouble, read_turn, turns, unexplained
from ledger.logs.steps import Ending, Part
from ledger.logs.transcript import EngineRun
from ledger.model.causes import Cause

SHORTEST_NIGHT = 10  # Seconds.
LONGEST_SET_UP = 60  # A script that fails sooner than this, with no sign of an engine, never got to one.


def last_words(part: Part) -> list[Crash]:
    """Panics and the like with no engine around them. Build scripts panic too, which is no fuzzer's crash."""
    if part.engine_runs or part.complaints:
        return []
    return [run.suspect for run in part.section.runs if run.suspect]


def _unproven(reading: Reading, cause: Cause) -> Reading:
    if reading.outcome != "clean":
        return reading
    return replace(reading, outcome="unproven", cause=cause)


def _unnamed(turn: Turn, guess: str, *, ambiguous: bool) -> Reading:
    """A guess names a target only on a clean night. On any other, the job's earlier nights know better."""
    run = turn.run
    reading = read_turn(turn)
    # One that failed to build may have left the others to take its name.
    if ambiguous or turn.part.complaints:
        reading = _unproven(reading, Cause.TARGET_UNKNOWN)
    # A package tells the run from the step's others as well as a name would.
    if reading.outcome == "clean" or (run.fuzzed and run.scope and not ambiguous):
        return replace(reading, target=guess)
    if ambiguous:
        guess = run.target_hint or guess
    elif reading.crashes and turn.part.script.sole_target is None and turn.part.script.engine_calls:
        # A loop that stops at its first turn looks like a step with one target.
        guess = name_in_loop(run) or guess
    return replace(reading, target=guess, named="job")


def _never_had_their_turn(part: Part, readings: list[Reading]) -> list[Reading]:
    seen = {reading.target for reading in readings}
    expected = list(part.section.expected_targets)
    # The script's names are only of use if they are spelled as the output's are.
    if seen and seen <= part.script.targets:
        expected += [call.target for call in part.script.engine_calls if call.target and not call.command.conditional]
    return [Reading("not-fuzzed", Cause.NO_TURN, target=name) for name in dict.fromkeys(expected) if name not in seen]


def _failed_afterwards(part: Part, readings: list[Reading]) -> list[Reading]:
    """The step failed although every run was clean, as it does when a script finds crash files that no log showed."""
    if part.ending is not Ending.FAILED or any(each.outcome != "clean" and not each.is_replay for each in readings):
        return []
    if not any(run.fuzzed for run in part.engine_runs):
        return []
    last = readings[-1]
    # `timeout --preserve-status` hands on whatever the engine exits with when it is interrupted.
    if last.cause is Cause.TIME_LIMIT and not part.script.hides_status:
        return []
    # A compiler's complaint excuses a target that never started. Where the only one did, it may be its output.
    if part.script.engine_calls and part.script.sole_target and not had_machine_trouble(part):
        reading = unexplained(part)
    else:
        reading = failure(part)
    if not reading.crashes:
        return []
    return [replace(reading, target=last.target, named=last.named, scope=last.scope)]


def read_runs(part: Part, guess: str) -> dict[EngineRun, Reading]:
    """`guess` is the name for runs that nothing names."""
    names = run_names(part)
    ambiguous = not all(names.values()) and (any(names.values()) or len(part.script.targets) > 1)
    readings = {}
    for turn in turns(part):
        if name := names[turn.run]:
            readings[turn.run] = replace(read_turn(turn), target=name)
        else:
            readings[turn.run] = _unnamed(turn, guess, ambiguous=ambiguous)
    # When engines run side by side their lines mix, and a closing line could be any one's.
    if any(reading.crashes for reading in readings.values()) and part.script.runs_side_by_side:
        return {run: _unproven(reading, Cause.MIXED_OUTPUT) for run, reading in readings.items()}
    if part.section.runs_left_out:
        return {run: _unproven(reading, Cause.LOG_TOO_LARGE) for run, reading in readings.items()}
    return readings


def beyond_runs(part: Part, readings: list[Reading]) -> list[Reading]:
    """What the part says besides the `readings` of its runs."""
    return _never_had_their_turn(part, readings) + _failed_afterwards(part, readings)


def read_silent(part: Part) -> Reading:
    """For a known engine's command, of which the log shows no output."""
    if reading := cut_short(part.ending):
        return reading
    if part.complaints:
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    if part.ending is not Ending.FAILED:
        return Reading("unproven", Cause.NO_ENGINE)
    # Had the engine started, it would have said so, unless its output went elsewhere.
    if not part.script.hides_output:
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    if crashes := last_words(part):
        return Reading("crash", crashes=crashes)
    return unexplained(part)


def read_unknown(part: Part) -> Reading:
    """One night's log cannot tell a fuzzer that we do not know from a known engine's script that never got to it."""
    if part.ending is not Ending.FAILED:
        return cut_short(part.ending) or Reading("unproven", Cause.NO_ENGINE)
    if part.complaints or (part.seconds < LONGEST_SET_UP and not part.script.hides_output):
        return Reading("not-fuzzed", Cause.DID_NOT_START)
    return unexplained(part)
