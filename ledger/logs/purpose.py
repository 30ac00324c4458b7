"""Which of a job's steps fuzz.

Output is the best witness, then the command. Names are a last resort, since most steps that say "fuzz" do not.
"""

import re
from functools import lru_cache

from ledger.logs.outcome import read_pass
from ledger.logs.steps import Step
from ledger.text import vocabulary

_CHORES = vocabulary(
    "install installing build building compile upload download cache restore save persist report reports summary "
    "summarise summarize setup set checkout minimise minimize cmin tmin prune merge coverage archive store extract "
    "list discover notify issue create executable fail check verify locate prepare clean cleanup lint regression "
    "replay read find get determine generate collect enumerate select compute resolve detect publish push commit "
    "fetch update copy show print open comment dependencies configure reproduce sync backup send package seed corpus "
    "corpora stats statistics artifacts results logs log output compress triage"
)
_JOB_CHORES = vocabulary(
    "build report notify list discover prune coverage cmin minimise minimize issue fail failure failures fix lint "
    "verify setup prepare matrix plan summary publish merge"
)
_ALSO_FUZZES = re.compile(r"(?i)(and|&|\+) (run|fuzz)")
_LEADS_WITH_FUZZ = re.compile(r"(?i)(?:(?:run|deep|bazel|cargo|go|nightly) )*fuzz\w*(?:$| ([\w/-]*))")
_UPKEEP = re.compile(r"(?i)\b(coverage(?!.guided)|minimi[sz]\w+|prune|cmin|tmin)\b")
_SHOWS_A_FILE = re.compile(r"\b(cat|tail|head|grep|sed|awk|type|Get-Content) ")


@lru_cache(4096)
def is_chore(step: str) -> bool:
    """ "Fuzz with the old corpus" fuzzes, and "Sync the fuzz corpus" does not."""
    name = step.lower().replace("coverage-guided", "")
    leading = _LEADS_WITH_FUZZ.match(name)
    words = [leading[1]] if leading else re.findall(r"[\w/-]+", name)
    return not _CHORES.isdisjoint(words) and not _ALSO_FUZZES.search(name)


def _is_chore_job(job: str) -> bool:
    return not _JOB_CHORES.isdisjoint(re.findall(r"\w+", job.lower())) and not _ALSO_FUZZES.search(job)


def _says_fuzz(step: Step) -> bool:
    return bool(_LEADS_WITH_FUZZ.match(step.name)) and not is_chore(step.name)


def _names_its_target(step: Step) -> bool:
    """As in "Fuzz merge", where merge is the target."""
    return any(each.certain and each.target and each.target in step.name.split() for each in step.commands)


def starts_engine(step: Step) -> bool:
    return any(command.certain for command in step.commands) and (not is_chore(step.name) or _names_its_target(step))


def is_upkeep(job: str, step: Step) -> bool:
    """Pruning, coverage and ClusterFuzzLite's build check all start engines, but not in order to find bugs."""
    section = step.section
    if section.upkeep or section.env.get("mode") in ("prune", "coverage") or "build_fuzzers" in section.header:
        return True
    if section.runs and all(each.mode == "upkeep" for each in section.runs):
        return True
    named = (_UPKEEP.search(step.name) and is_chore(step.name)) or (
        _UPKEEP.search(job) and "fuzz" not in step.name.lower() and not _ALSO_FUZZES.search(job)
    )
    return (
        bool(named)
        and not _names_its_target(step)
        and not any(each.engine == "cargo-fuzz" and each.fuzzed for each in section.runs)
    )


def _only_replays(step: Step) -> bool:
    return step.has_engine and all(read_pass(step, each).replay for each in step.engine_passes)


def _repeats_another(step: Step) -> bool:
    """It prints a log, or replays a crash, rather than starting to fuzz."""
    shows = not step.commands and bool(_SHOWS_A_FILE.search(step.section.script))
    return shows or (is_chore(step.name) and not any(each.fuzzed for each in step.engine_passes))


def _by_name(job: str, steps: list[Step], sure: list[Step]) -> list[Step]:
    def sounds_like_fuzzing(step: Step) -> bool:
        action = re.match(r"Run [\w.-]+/[\w./-]+@", step.name)
        return (
            not action
            and not is_chore(step.name)
            and "fuzz" in f"{step.name} {step.section.script if step.commands else ''}".lower()
        )

    if _is_chore_job(job):
        return []
    if sure:
        # Beside known engines, such a step is one more target only if it failed or ran for long.
        others = (step for step in steps if step.name not in {each.name for each in sure})
        return [step for step in others if _says_fuzz(step) and (step.failed or step.seconds >= 60)]
    if named := [step for step in steps if sounds_like_fuzzing(step)]:
        return named
    long = [step for step in steps if not is_chore(step.name) and step.section.script and step.seconds >= 60]
    return [max(long, key=lambda step: step.seconds)] if long and "fuzz" in job.lower() else []


def fuzzing_steps(job: str, steps: list[Step]) -> list[Step]:
    """Output that a later step prints from a file is moved to the step that wrote it."""
    steps = [step for step in steps if not is_upkeep(job, step)]
    later = [step for step in steps if step.has_engine and _repeats_another(step)]
    sure = [step for step in steps if (step.has_engine or starts_engine(step)) and step not in later]
    chosen = sure + _by_name(job, [step for step in steps if step not in later], sure)
    for step in later:
        earlier = [other for other in chosen if steps.index(other) < steps.index(step) and other.section.header]
        if len(earlier) == 1 and not earlier[0].has_engine:
            for each in step.section.runs:
                each.began = each.ended_at = each.progress_at = None
            earlier[0].section.runs, step.section.runs = step.section.runs, []
        elif not earlier and not _is_chore_job(job):
            chosen.append(step)
    if any(each.fuzzed for step in chosen for each in step.section.runs):
        # A replay step beside real fuzzing is a regression test, which matters only if it crashes.
        chosen = [step for step in chosen if not _only_replays(step)]
    return [step for step in steps if step in chosen]
