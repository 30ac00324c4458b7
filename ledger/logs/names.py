"""Says which target each run of an engine fuzzed. A target must get the same name on clean and on crashing nights."""

import re
from collections.abc import Sequence

from ledger.logs.command_line import specific, target_in_path
from ledger.logs.commands import Call, Role, call_of
from ledger.logs.complaints import complaints_in
from ledger.logs.shell import Command, split_words
from ledger.logs.steps import Ending, Part
from ledger.logs.titles import Activity, activity
from ledger.logs.transcript import EngineRun, Section
from ledger.text import vocabulary

_ANNOUNCED = re.compile(
    r"^=== RUN +(Fuzz\w+)$"
    r"|^(?:##\[group\]|\W*)(?i:(?:(?:deep|now|start|starting) )?fuzz(?:ing)?(?: target| test)?:?"
    r"|(?:running|run|starting|selected) (?:fuzz(?:er|ing)?(?: target| test)?|target|script|harness):?|target:)"
    r" +[\"'`]?([\w./+-]*\w)"
)
_HEADING = re.compile(r"(?:##\[group\]|[=*#>-]{2,} *|\[\d+/\d+\] +|Running )([\w./+-]*\w)(?: \(.*\))?[ =*#<.:-]*$")
_GO_TARGET = re.compile(r"(?<![\w-])Fuzz[A-Z_0-9]\w*")
_CORPUS_OF = re.compile(r"(?:corpus|corpora|seeds)[/\\]([^/\\]+)[/\\]?$|([^/\\]+?)(?:_seed)?[-_]corpus[/\\]?$")
_PROSE = vocabulary(
    "for with in on the is was will has started starting complete completed finished done failed passed succeeded "
    "time duration budget using and of to at seed seeds results summary each every now process command engine logs "
    "elapsed minimizing case"
)
_VARIABLES = re.compile(r"(?i)(fuzz_?)?(target|name|func|test)(_name)?|fuzzer(_name)?|fuzz")
# Matrix values that say how a target ran, not which.
VARIANT = re.compile(
    r"(?i)address|undefined|memory|thread|leak|none|[almt]san|ubsan|ubuntu.*|windows.*|macos.*|linux.*|x86.*|x64|amd64"
    r"|arm.*|aarch64.*|i[36]86.*|(go|py|python|node|shard|jdk)?[ -]?v?[\d.]+[xsmh]?|stable|beta|debug|release"
    r"|true|false|clang.*|gcc.*|honggfuzz|.*\s.*"
)


def _is_name(word: str | None) -> bool:
    return bool(word and word.lower() not in _PROSE and not word[0].isdigit())


def _echoed(lines: Sequence[str]) -> str | None:
    """The target of the last command that make, or a shell's trace, printed."""
    for text in reversed(lines):
        if text.startswith("\t") or not ("fuzz" in text.lower() or "-max_total_time" in text):
            continue
        last_command = re.split(r"&&|;", text[:2000].lstrip("+$ "))[-1]
        words = split_words(re.split(r" \||\d?>", last_command)[0])
        if not words:
            continue
        call = call_of(Command(tuple(words)))
        traced = text.startswith("+") and (call.goal or call.may_be_fuzzer)
        if call.target and (call.role is Role.ENGINE or traced):
            return call.target
    return None


def _announced(run: EngineRun) -> str | None:
    """By the output just before the run."""
    if echoed := _echoed(run.preamble):
        return echoed
    for text in reversed(run.preamble):
        if found := _ANNOUNCED.match(text[:300]):
            name = found[1] or target_in_path(found[2])
            if _is_name(name):
                return name
    # Go's targets are known by their form, whatever stands around them.
    mentioned: set[str] = {name for text in run.preamble[-5:] for name in _GO_TARGET.findall(text[:300])}
    if run.engine == "Go" and len(mentioned) == 1:
        return mentioned.pop()
    return None


def _from_corpus(run: EngineRun) -> str | None:
    if run.corpus_folders and (found := _CORPUS_OF.search(run.corpus_folders[0][-300:])):
        return specific(found[1] or found[2])
    return None


def _from_heading(run: EngineRun) -> str | None:
    for text in reversed(run.preamble[-8:]):
        if found := _HEADING.match(text[:300]):
            name = target_in_path(found[1].removesuffix(".log"))
            if name and _is_name(name) and activity(name) is not Activity.CHORE:
                return name
    return None


def name_in_loop(run: EngineRun) -> str | None:
    """What tells one turn of a loop from the next. On its own, it is too weak to name a step's only run."""
    return _from_corpus(run) or _from_heading(run)


def _one_per_branch(calls: Sequence[Call]) -> list[Call]:
    """An if and its else that start the same target start it once."""
    kept: list[Call] = []
    for call in calls:
        twin = kept and kept[-1].target == call.target and kept[-1].command.conditional and call.command.conditional
        if not twin:
            kept.append(call)
    return kept


def _from_script(part: Part) -> list[str | None]:
    """The nth run is the nth command's, if the numbers agree. Otherwise nothing."""
    calls = [call for call in part.script.fuzzers if call.engine or not (call.goal or call.line.is_launcher)]
    count = len(part.engine_runs)
    if count != len(calls):
        calls = _one_per_branch(calls)
    if count < len(calls):
        early = [text for run in part.engine_runs[:1] for text in run.preamble[-40:]]
        blamed = set(re.findall(r"[\w.+-]+", " ".join([*part.complaints, *complaints_in(early)])))
        calls = [call for call in calls if call.target not in blamed]
    names = [call.target for call in calls]
    if len(set(names)) == 1:
        return names[:1] * count
    # Logs that were kept in files come back in any order, which matters once one of them has a crash.
    if part.script.hides_output and any(run.crashes for run in part.engine_runs):
        return []
    # With no way round a failure, the script stops at it, and the runs are its first commands.
    stopped_early = part.ending is not Ending.PASSED and not part.script.hides_status
    if count == len(names) or (count < len(names) and stopped_early):
        return names[:count]
    return []


def from_variables(section: Section) -> str | None:
    for key, value in section.env.items():
        if _VARIABLES.fullmatch(key) and specific(value) and not VARIANT.fullmatch(value):
            return value
    return None


def _from_file(run: EngineRun) -> str | None:
    """libFuzzer's workers number their logs, which says nothing of a target."""
    if not run.file or re.search(r"fuzz-\d+\.log$", run.file):
        return None
    return target_in_path(run.file.rpartition(".")[0].removeprefix("fuzz-"))


def _name(part: Part, run: EngineRun, scripted: str | None) -> str | None:
    targets = part.script.targets
    if scripted and len(targets) == 1:
        return scripted
    announced = _announced(run)
    # Counting commands is a guess. The output's word is better, where the script agrees that there is such a target.
    confirmed = (name for name in (announced, _from_file(run), name_in_loop(run)) if name and name in targets)
    return next(confirmed, None) or scripted or announced


def run_names(part: Part) -> dict[EngineRun, str | None]:
    """None where only the step or the job can supply a name."""
    runs = part.engine_runs
    names = {run: run.target for run in runs}
    if all(names.values()):
        return names
    scripted = dict(zip(runs, _from_script(part), strict=False))
    from_several_files = len({_from_file(run) for run in runs}) > 1
    for run in runs:
        name = run.target or _name(part, run, scripted.get(run))
        if not name and len(runs) == 1:
            name = from_variables(part.section)
        if not name and len(runs) > 1:
            name = name_in_loop(run)
        if not name and from_several_files:
            name = _from_file(run)
        names[run] = name
    return names


def matrix_value(title: str) -> str | None:
    """The one word in a job's or step's title that could be a target."""
    # A called workflow's job comes after its caller's name and a slash.
    last = re.split(r" / (?![^(]*\))", title)[-1]
    if in_brackets := re.search(r"\(([^()]*)\)\s*$", last):
        values = [value.strip() for value in in_brackets[1].split(",")]
        names = [value for value in values if not VARIANT.fullmatch(value) and specific(value.replace("/", "-"))]
        if names:
            return "-".join(names)
        last = last[: in_brackets.start()]
    words = [word for word in re.sub(r" for \d+\w*$", "", last).replace(":", " ").split() if specific(word)]
    if len(words) != 1:
        return None
    return words[0]


def title_name(title: str) -> str:
    """A target's name when a job's or step's title is all there is."""
    plain = re.sub(r"\s*\(.*\)", "", title)
    return matrix_value(title) or "-".join(re.findall(r"[\w.+]+", plain.lower()))[:100] or "fuzz"


def guessed_name(job: str, step: str, part: Part, *, among_others: bool) -> str:
    """For a run that nothing names. `among_others`: other steps of the job fuzz too, so the job's title is no use."""
    if among_others:
        return part.script.sole_target or title_name(step)
    return from_variables(part.section) or matrix_value(job) or part.script.sole_target or title_name(job)
