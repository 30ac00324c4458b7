"""What a step is for, where no report of a crash is at stake.

Output is the best witness, then the commands. Titles come last, since most steps that say "fuzz" do not.
"""

import re

from ledger.logs.command_line import file_name
from ledger.logs.commands import Call, Role
from ledger.logs.outcome import only_replayed
from ledger.logs.steps import Ending, Part, Step
from ledger.logs.titles import Activity, activity, names_a_chore, says_replay

# How many seconds a step must last to be real work, by what it seems to do. Under ten is never a night.
_WORK_FROM = {Activity.FUZZING: 0, Activity.TESTING: 10, Activity.UNKNOWN: 60, Activity.ERRAND: 300}
_REPORTS = re.compile(r"(?i)report|notify|summary|coverage|lint|issue|triage")
_AFTER_A_CRASH = re.compile(r"(?i)\b(report|fix|triage)\b.*\b(crash(es)?|failures?)$")


def is_upkeep(part: Part) -> bool:
    """Pruning, coverage and ClusterFuzzLite's build check all start engines, but not in order to find bugs."""
    if part.section.upkeep or "build_fuzzers" in part.section.header:
        return True
    return part.is_action and part.script.roles == {Role.UPKEEP}


def starts_engine(step: Step, part: Part) -> bool:
    """By its script. "Reproduce the crash" has such a command too, but gives it no time to fuzz in."""
    script = part.script
    if not script.engine_calls or is_upkeep(part):
        return False
    if script.budget or script.time_limit or activity(step.name) is not Activity.CHORE:
        return True
    # As in "Fuzz merge", where merge is the target.
    return not script.targets.isdisjoint(step.name.split())


def is_silent(step: Step, part: Part) -> bool:
    return not part.engine_runs and starts_engine(step, part)


def reprints(step: Step, part: Part) -> bool:
    """The engine's output in it is a file that an earlier step or job wrote."""
    if not part.engine_runs or part.script.engine_calls:
        return False
    if part.script.only_prints_files:
        return True
    too_quick = part.seconds < max(run.seconds for run in part.engine_runs) / 2
    return too_quick and activity(step.name) in (Activity.CHORE, Activity.ERRAND)


def shows_fuzzing(job: str, step: Step, part: Part) -> bool:
    """An engine in its output fuzzed, or set out to."""
    runs = part.engine_runs
    if not runs and not part.section.expected_targets:
        return False
    if is_upkeep(part) or reprints(step, part):
        return False
    if part.section.expected_targets or any(run.fuzzed for run in runs):
        return True
    # It only printed its help, or ran old inputs on purpose.
    if Role.UPKEEP in part.script.roles and not part.script.engine_calls:
        return False
    if any(run.mode == "fuzz" and run.has_start and not only_replayed(run) for run in runs):
        return activity(step.name) is not Activity.CHORE or starts_engine(step, part)
    if says_replay(step.name) or (says_replay(job) and not part.script.budget):
        return False
    return starts_engine(step, part) or activity(step.name) is Activity.FUZZING


def is_engines_own(job: str, step: Step, part: Part) -> bool:
    """A test runner may replay some target's seeds on its way, which does not make its step that engine's."""
    if not shows_fuzzing(job, step, part):
        return False
    return bool(part.script.engine_calls) or any(run.mode == "fuzz" for run in part.engine_runs)


def only_reports(job: str) -> bool:
    """By its title. "build" is not among these, being what many a workflow calls its only job."""
    return activity(job) in (Activity.CHORE, Activity.ERRAND) and bool(_REPORTS.search(job))


def _program_activity(part: Part, call: Call) -> Activity:
    """A shell script's or an action's name says what it does. A binary may be called after any part of a project."""
    program = call.line.program
    if part.is_action and program == part.section.header:
        return activity(program.partition("/")[2].partition("@")[0])
    if program.endswith((".sh", ".ps1")):
        return activity(file_name(program))
    if call.line.is_launcher:
        return activity(" ".join(call.line.after(program)[:3]))
    seems = activity(file_name(program))
    if seems is Activity.CHORE and not names_a_chore(file_name(program)):
        return Activity.UNKNOWN
    return seems


def _starts_a_fuzzer(part: Part) -> bool:
    """It ran a program that looks like one for so long that a chore's title must be only half of the story."""
    is_long = part.seconds >= _WORK_FROM[Activity.UNKNOWN]
    programs = [call.line.program for call in part.script.work if call.may_be_fuzzer and not call.line.is_launcher]
    return is_long and not all(names_a_chore(file_name(program)) for program in programs)


def _title_activity(step: Step) -> Activity:
    """A step with no title of its own is called after its first line, which need not be what it is about."""
    if step.name == f"Run {step.parts[0].section.header}":
        return Activity.UNKNOWN
    return activity(step.name)


def step_activity(job: str, step: Step) -> Activity:
    """What a step with no engine in it seems to do."""
    if not step.has_output:
        return activity(step.name)
    parts = [part for part in step.own_parts if part.script.work and not is_upkeep(part)]
    if not parts or _AFTER_A_CRASH.search(job):
        return Activity.CHORE
    titled = _title_activity(step)
    if titled is Activity.FUZZING or (titled is Activity.CHORE and "coverage" in step.name.lower()):
        return titled
    if any(Role.TESTS in part.script.roles for part in parts):
        return Activity.TESTING
    if any(map(_starts_a_fuzzer, parts)) and not says_replay(step.name):
        return Activity.FUZZING
    if titled is not Activity.UNKNOWN:
        return titled
    if only_reports(job):
        return Activity.CHORE
    of_programs = {_program_activity(part, call) for part in parts for call in part.script.work}
    return next((each for each in _WORK_FROM if each in of_programs), Activity.CHORE)


def does_real_work(job: str, step: Step) -> bool:
    """Rule 20: it may be a fuzzer, so somebody has to say whether it is."""
    if not step.has_output:
        return False
    seems = step_activity(job, step)
    if seems is Activity.CHORE:
        return False
    # An engine that only replays has been read. A test runner may have done much else besides.
    runs_tests = any(Role.TESTS in part.script.roles for part in step.parts)
    if any(part.engine_runs for part in step.parts) and not runs_tests:
        return False
    # One that fails at once may have found a bug at once.
    if step.ending is Ending.FAILED and seems is not Activity.ERRAND:
        return seems is not Activity.UNKNOWN or step.seconds >= _WORK_FROM[Activity.TESTING]
    return step.seconds >= _WORK_FROM[seems]
