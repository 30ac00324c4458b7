"""Says which target each pass fuzzed. The same target must get the same name on clean nights and on crashing ones."""

import re

from ledger.logs.commands import fuzz_commands, specific, stem
from ledger.logs.shell import hides_status
from ledger.logs.steps import Step
from ledger.logs.transcript import EngineRun, Section
from ledger.text import vocabulary

_ANNOUNCED = re.compile(
    r"^=== RUN +(Fuzz\w+)$"
    r"|^(?:##\[group\]|\W*)(?i:(?:(?:deep|now|start|starting) )?fuzz(?:ing)?(?: target| test)?:?"
    r"|(?:running|run|starting|selected) (?:fuzz(?:er|ing)?(?: target| test)?|target|script|harness):?|target:)"
    r" +[\"'`]?([\w./+-]*\w)"
)
_PROSE = vocabulary(
    "for with in on the is was will has started starting complete completed finished done failed passed succeeded "
    "time duration budget using and of to at seed seeds results summary each every now process command engine logs "
    "elapsed minimizing case"
)
_VARIABLES = re.compile(r"(?i)(fuzz_?)?(target|name|func|test)(_name)?|fuzzer(_name)?|fuzz")
# Matrix values that say how a target ran, not which.
_VARIANT = re.compile(
    r"(?i)address|undefined|memory|thread|leak|none|[almt]san|ubsan|ubuntu.*|windows.*|macos.*|linux.*|x86.*|x64|amd64"
    r"|arm.*|aarch64.*|i[36]86.*|(go|py|python|node|shard|jdk)?[ -]?v?[\d.]+[xsmh]?|stable|beta|debug|release"
    r"|true|false"
    r"|clang.*|gcc.*|honggfuzz|.*\s.*"
)


def _announced(lines: list[str]) -> str | None:
    """The last command that the output echoes or, failing that, the last line that says what comes next."""
    echoed = [text for text in lines if "fuzz" in text.lower() or "-max_total_time" in text]
    for text in reversed(echoed):
        for command in [] if text.startswith("\t") else fuzz_commands(text, {}):
            if command.target and (command.certain or text.startswith("+")):
                return command.target
    for text in reversed(lines):
        found = _ANNOUNCED.match(text[:300])
        if found and (name := found[1] or stem(found[2])) and name.lower() not in _PROSE and not name[0].isdigit():
            return name
    return None


def _from_script(step: Step) -> list[str | None]:
    """The nth pass is the nth command's, if the numbers agree."""
    section, commands = step.section, [each for each in step.commands if each.direct]
    names, count = [command.target for command in commands], sum(each.mode != "upkeep" for each in section.runs)
    if count < len(names):
        said = set(re.findall(r"[\w.+-]+", " ".join(step.complaints)))
        names = [name for name in names if name not in said]
    # Without a way round a failure, the script stops at it, and the passes are its first commands.
    stops_early = (
        count < len(names)
        and step.failed
        and not hides_status(section.script, section.shell)
        and "||" not in section.script
    )
    if len(set(names)) == 1:
        names *= count
    elif count != len(names) and not stops_early:
        names = []
    remaining = iter(names)
    return [None if each.mode == "upkeep" else next(remaining, None) for each in section.runs]


def _from_corpus(each: EngineRun) -> str | None:
    found = re.search(
        r"(?:corpus|corpora|seeds)[/\\]([^/\\]+)[/\\]?$|([^/\\]+?)(?:_seed)?[-_]corpus[/\\]?$",
        "".join(each.corpus_folders[:1]),
    )
    return specific(found[1] or found[2]) if found else None


def from_variables(section: Section) -> str | None:
    values = (value for key, value in section.env.items() if _VARIABLES.fullmatch(key))
    return next((value for value in values if specific(value) and not _VARIANT.fullmatch(value)), None)


def pass_names(step: Step) -> list[str | None]:
    """A name per pass, or None where only the step or job can supply one."""
    passes = step.section.runs
    if all(each.target or each.mode == "upkeep" for each in passes):
        return [each.target for each in passes]
    return [
        each.target
        or scripted
        or _announced(each.preamble)
        or (from_variables(step.section) if len(passes) == 1 else _from_corpus(each))
        for each, scripted in zip(passes, _from_script(step), strict=True)
    ]


def matrix_value(title: str) -> str | None:
    """The one word in a job's or step's title that could be a target."""
    # A called workflow's job comes after its caller's name and a slash.
    last = re.split(r" / (?![^(]*\))", title)[-1]
    if values := re.search(r"\(([^()]*)\)\s*$", last):
        kept = [value.strip() for value in values[1].split(",") if not _VARIANT.fullmatch(value.strip())]
        if kept := [value for value in kept if specific(value.replace("/", "-"))]:
            return "-".join(kept)
        last = last[: values.start()]
    words = [word for word in re.sub(r" for \d+\w*$", "", last).replace(":", " ").split() if specific(word)]
    return words[0] if len(words) == 1 else None


def job_name(title: str) -> str:
    """A target's name when the job's title is all there is."""
    plain = re.sub(r"\s*\(.*\)", "", title)
    return matrix_value(title) or "-".join(re.findall(r"[\w.+]+", plain.lower()))[:100] or "fuzz"
