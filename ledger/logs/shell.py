"""Reads just enough of a shell script: its commands in order, its time limit, and whether it hides a failure."""

import re
from collections.abc import Iterator, Mapping

# Commands that surround a fuzzer and are never one.
HOUSEKEEPING = re.compile(
    r"(sudo |timeout +\S+ +)*(echo|printf|cat|grep|tail|head|ls|cd|cp|mv|rm|mkdir|touch|chmod|tar|unzip|git|gh"
    r"|curl|wget"
    r"|apt(-get)?|pip3?|export|ulimit|sysctl|which|command -v|test|\[\[?)( |$)|#"
)
_LIMIT = re.compile(r"(?<![\w-])timeout(?: +(?:-[sk] +\S+|--signal +\S+|--kill-after +\S+|-\S+))* +(\S+)")
_BUDGET = re.compile(r"(?:-max_total_time=|-fuzztime[= ]| -V ?|--run_time[= ])(\S+)")
_ASSIGNMENT = re.compile(r"(?:export )?(\w+)=[\"']?([^\"'$`]*)[\"']?")


def _expand(text: str, values: Mapping[str, str]) -> str:
    variable = r"\$(?:\{(\w+)\}|(?:env:)?(\w+))"
    return re.sub(variable, lambda found: values.get(found[1] or found[2], found[0])[:500], text)


def _joined(script: str) -> str:
    return re.sub(r"[\\`]\n\s*", " ", script[:50_000])


def statements(script: str, env: Mapping[str, str]) -> Iterator[str]:
    """The script's simple commands, with what is known of its variables filled in and plain loops unrolled."""
    values, loops = dict(env), list[tuple[str, list[str], list[str]]]()
    for text in re.split(r"\n|;|&&|\|\|?| & ", _joined(script)):
        text = re.sub(r"^(?:(?:\++|then|else|do|if|!|\(|\{)\s+)+", "", _expand(text[:2000], values).strip())
        lines = [text]
        if loop := re.match(r"for (\w+) in (.*)|while |until |for ", text):
            items = loop[2].replace('"', "").split() if loop[2] and not re.search(r"[$*`]", loop[2]) else []
            values.pop(loop[1], None)
            loops.append((loop[1] or "", items, []))
            continue
        if text.startswith("done") and loops:
            name, items, body = loops.pop()
            lines = [_expand(line, {name: item}) for item in items for line in body][:2000] or body
        elif not loops and (assigned := _ASSIGNMENT.fullmatch(text)):
            values[assigned[1]] = assigned[2]
        if loops:
            loops[-1][2].extend(lines)
        else:
            yield from lines


def _longest(pattern: re.Pattern[str], script: str, env: Mapping[str, str]) -> float | None:
    """Infinite for a value that is not known, and None if the script has none."""
    found = (pattern.search(line) for line in statements(script, env) if not HOUSEKEEPING.match(line))
    seconds = []
    for value in (each[1].strip("\"'") for each in found if each):
        if number := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhd]?)", value):
            seconds.append(float(number[1]) * {"m": 60, "h": 3600, "d": 86400}.get(number[2], 1))
        elif "$" in value:
            seconds.append(float("inf"))
    return max(seconds, default=None)


def time_limit(script: str, env: Mapping[str, str]) -> float | None:
    """What `timeout` allows the fuzzer."""
    return _longest(_LIMIT, script, env) if "timeout" in script else None


def budget(script: str, env: Mapping[str, str]) -> float | None:
    """After how long the engine was told to stop by itself."""
    return _longest(_BUDGET, script, env) or None


def hides_status(script: str, shell: str) -> bool:
    """Whether the step could pass although its fuzzer failed.

    Any way round a failure counts, unless it is handed on.
    """
    lines = [line.strip() for line in re.sub(r"\"[^\"\n]*\"|'[^'\n]*'", "_", _joined(script)).strip().splitlines()]
    # After && a failure ends the script only on its last line.
    lines = [line.replace("&&", ";") if index == len(lines) - 1 else line for index, line in enumerate(lines)]
    parts = (
        re.sub(r"^(?:(?:then|else|do) +)?(?:cd \S+ +&& +)?", "", part.strip())
        for line in lines
        for part in line.split(";")
    )
    work = "\n".join(part for part in parts if not HOUSEKEEPING.match(re.sub(r"^(el)?if ", "", part)))
    work = re.sub(r"\|\| *exit( +[1-9$]\S*|$)|\d?>&\d|&>", "", work, flags=re.MULTILINE)
    piped = re.search(r"(?<!\|)\|(?!\|)", work) and "pipefail" not in script + shell and "PIPESTATUS" not in script
    caught = re.search(r"(?m)\|\||&|^(if|elif|!) |set \+e", work)
    # With nothing else in the script, the fuzzer runs inside something like echo "$(...)".
    return bool(piped or (script.strip() and not work.strip()) or (caught and not re.search(r"\bexit +\"?\$", script)))
