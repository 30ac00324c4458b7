"""All printing. Text from logs and users can steer neither a terminal nor a workflow runner."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import typer

from ledger.text import one_line, printable

_COLOURS = {
    "MET": "green",
    "NOT MET": "yellow",
    "CANNOT TELL": "magenta",
    "pass": "green",
    "FAIL": "red",
    "Warning:": "yellow",
    "Unknown:": "magenta",
    "Next:": "cyan",
}


def in_ci() -> bool:
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in ("CI", "GITHUB_ACTIONS"))


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _inert(text: str) -> str:
    """The runner obeys a line that starts with :: and, anywhere in a line, ##[."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", printable(text)).replace("##[", "## [")


def say(lines: Iterable[str]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in map(_inert, lines):
        if coloured and (found := re.match(rf" *({'|'.join(_COLOURS)}) ", line)):
            line = line.replace(found[1], typer.style(found[1], fg=_COLOURS[found[1]], bold=True), 1)
        print(line)
    sys.stdout.flush()


def say_json(value: object) -> None:
    from pydantic_core import to_json

    text = to_json(value, indent=2).decode().replace("##[", "##\\u005b")
    print(text if text.isascii() and "\x7f" not in text else re.sub(r"[^\n -~]", _escaped, text))


def _escaped(found: re.Match[str]) -> str:
    units = found[0].encode("utf-16-be").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))


def complain(message: str) -> None:
    print(_inert(f"fuzz-ledger: {message}"), file=sys.stderr)


def mention(step: str) -> None:
    """Progress that comes minutes apart, and so is worth a line in a log too."""
    print(_inert(step), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str, float, float], None]]:
    """A bar per label, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks: dict[str, TaskID] = {}

        def update(label: str, done: float, total: float) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(one_line(label, 40))
            bars.update(tasks[label], completed=min(done, total), total=total)

        yield update
