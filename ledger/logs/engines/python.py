"""Python's tracebacks, as the interpreter and pytest print them."""

import re

from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine
from ledger.logs.frames import Frame, FramePatterns
from ledger.model.base import Kind

_CHAINED = re.compile(r"The above exception was the direct cause|During handling of the above exception")
_FRAME = re.compile(r' +File "(.+)", line (\d+),? in (\S+)|(\S+\.py):(\d+): in (\S+)$')
# pytest's long style shows a function's source, marks the statement, and then says where that is.
_LONG_FRAME = re.compile(r"(\S+\.py):(\d+):(?: \w*)?$")
_EXCEPTION = re.compile(r"([A-Za-z_][\w.<>]*)(?::(?: (.*))?)?$")
_KINDS: dict[str, Kind] = {"AssertionError": "assertion", "RecursionError": "stack-overflow", "MemoryError": "oom"}


def frames(lines: list[str]) -> list[Frame]:
    """In the order that they are printed."""
    found_frames = []
    function = ""
    marked = ""
    for text, below in zip(lines, [*lines[1:], ""], strict=False):
        if found := _FRAME.match(text[:1000]):
            path, line_number, name = filter(None, found.groups())
            source = below.strip() if below.startswith("    ") else ""
            found_frames.append(Frame(name, path, line_number, source=source))
        elif found := _LONG_FRAME.match(text[:1000]):
            found_frames.append(Frame(function, found[1], found[2], source=marked))
            function = ""
        elif not function and (found := re.match(r"[> ]   (?:async )?def (\w+)", text)):
            function = found[1]
        if text.startswith("> "):
            marked = text[1:].strip()
    # Whether a comprehension has a frame of its own depends on the version of Python.
    return [frame for frame in found_frames if not re.fullmatch(r"<\w+comp>", frame.function)]


def _headline(lines: list[str]) -> str:
    """The line of one traceback that names the exception."""
    for text in lines:
        if text.startswith("E "):
            return text[1:].strip()
    first_frame = next((index for index, text in enumerate(lines) if _FRAME.match(text[:1000])), len(lines))
    return next((text for text in lines[first_frame:] if _EXCEPTION.match(text[:1000])), "")


def _chain(lines: list[str]) -> list[list[str]]:
    """Its tracebacks, the first cause first."""
    tracebacks: list[list[str]] = [[]]
    for text in lines:
        if _CHAINED.match(text):
            tracebacks.append([])
        else:
            tracebacks[-1].append(text)
    return tracebacks


def exception(lines: list[str], headline: str = "") -> Crash:
    """It is named for what was last raised, and blamed on where the first cause was."""
    tracebacks = _chain(lines)
    what, _, message = (headline or _headline(tracebacks[-1]) or "Exception").partition(": ")
    if what.startswith("assert ") or message.startswith("assert "):
        # pytest spells out the values, where the statement in the frame says what was meant.
        what = "AssertionError"
        message = ""
    what = what.strip(": ")[:100]
    first_cause = next((each for each in tracebacks if frames(each)), [])
    crash = Crash(_KINDS.get(what, "exception"), what, message, frames(first_cause)[::-1])
    if len(tracebacks) > 1:
        crash.detail = _headline(tracebacks[0]).partition(":")[0]
    elif crash.frames:
        crash.hides_cause = bool(re.match(r"raise .* from (?!None\b)\w+$", crash.frames[0].source))
    # The end of a long traceback is where it happened.
    shown = [text for text in lines if text.strip(" ^~_")]
    crash.lines = shown[:2] + shown[2:][-26:]
    return crash


ENGINE = Engine(
    Reader("Python"),
    frames=FramePatterns(
        runtime_path=r"/lib/python[\d.]+/(?!site-packages|dist-packages)|^<frozen |-packages/(_pytest|pluggy)/",
        script_path=r"\.py$",
        dependency_path=r"/(site|dist)-packages/",
    ),
)
