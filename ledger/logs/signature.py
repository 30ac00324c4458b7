"""Reduces a crash to what stays the same from night to night.

Merging two bugs is worse than splitting one, so whatever tells bugs apart and is stable stays in. Addresses, line
numbers, callers and quoted input go. Stored findings are tied to their signatures, so what is hashed here, and in
which order, must not change lightly. A further detail that tells two bugs apart belongs among the traits.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise, takewhile

from ledger.logs.crash import Crash
from ledger.logs.frames import Frame
from ledger.model.evidence import Fingerprint, traits_conflict
from ledger.text import digest

WANDER = 3  # How many calls below a hanging loop a timer may strike and still be taken for that loop.
# Where these strike is a matter of chance, so the innermost frame's details say nothing about the bug.
_WANDERING_KINDS = ("timeout", "stack-overflow")

_STOCK = re.compile(r"called `\w+::\w+\(\)` on an? `\w+` value|assertion `left \S+ right` failed")
_BARE_COMPARISON = re.compile(r"assertion (`left \S+ right` failed|failed: `\(left \S+ right\)`)$")
_PREAMBLE = re.compile(r"(runtime error|internal error|assertion failed|not implemented|not yet implemented|panic): ")
_QUOTED = re.compile(r"""[\"](?:\\.|[^"\\])*"|(?<![A-Za-z])'(?:\\.|[^'\\])*'|`.*`|\[.*?\]+|\{.*\}""")
_UNCLOSED_QUOTE = re.compile(r"[\"`{\[;]|(?<![A-Za-z])'")
_PHRASE = re.compile(r"[A-Za-z][a-z]+ [a-z]{2,}")
_PLAIN_WORD = re.compile(r"[A-Za-z_(),.'<>=!+*/%&|-]+")


def _authors_words(message: str, data: bytes | None) -> str:
    message = re.sub(r"\b[bu](?=[\"'])", "", message)
    message = _UNCLOSED_QUOTE.split(_QUOTED.sub("_", message))[0]
    # After a colon comes either the offending value or, if it reads as words, a further cause.
    first, *rest = message.split(": ")
    words = " ".join([first, *takewhile(_PHRASE.match, rest)]).split()[:16]
    if len(words) > 1 and data and words[-1].isalpha() and words[-1].encode() in data:
        words.pop()
    masked = " ".join(word if _PLAIN_WORD.fullmatch(word) else "_" for word in words)
    return re.sub(r"_( _)+", "_", masked).removesuffix(" _")


def template(message: str, data: bytes | None = None) -> str:
    """The words of a message that its author typed, as far as they can be told from what the input put there."""
    message = message[:500]
    stock = ""
    if found := _STOCK.match(message):
        stock = found[0]
        message = message[found.end() + len(": ") :]
        if "assertion" not in stock:
            # An error's type is the author's. Its fields may be the input's.
            return stock + "".join(re.findall(r"^[A-Z]\w+", message))
    while found := _PREAMBLE.match(message):
        stock += found[0]
        message = message[found.end() :]
    return stock + _authors_words(message, data)


def _name(frame: Frame) -> str:
    return f"{frame.mangled or frame.function}@{frame.file}"


def _place(frames: list[Frame]) -> list[str]:
    """A dependency can be misused from many places, so there the project's own call belongs to the identity."""
    top = frames[0]
    caller = ""
    if top.role == "dependency":
        caller = next((_name(frame) for frame in frames if frame.role == "project"), "")
    return [_name(top), top.source, caller]


def _hang_signatures(frames: list[Frame]) -> list[str]:
    """One for each call near the top, any of which may be the loop."""
    names = [*dict.fromkeys(map(_name, frames)), ""]
    return [digest("timeout", *call) for call in pairwise(names[: WANDER + 2])]


def _recursion_signature(frames: list[Frame]) -> str:
    counts = Counter(map(_name, frames))
    # A helper at the top may well appear twice, so twice only counts where the trace is too short to show more.
    thrice = [name for name, count in counts.items() if count > 2]
    twice = [name for name, count in counts.items() if count == 2]
    return digest("stack-overflow", *sorted(thrice or twice or [_name(frames[0])]))


def _words(crash: Crash) -> tuple[str, ...]:
    return crash.reported_as or crash.kind, crash.what, crash.access, template(crash.message, crash.data)


def _site_signature(crash: Crash, site: Frame, target: str) -> str:
    if site.role == "runtime":
        # Every caller fails on the same line of the standard library.
        return digest(*_words(crash), site.file, target or crash.input_name, "")
    # One file holds many a bare unwrap() with the same words and indentation, so only the line tells them apart.
    line = site.line if crash.kind == "panic" else ""
    return digest(*_words(crash), site.file, site.column or target, line)


def _stack_signatures(crash: Crash, target: str) -> list[str]:
    frames = crash.blamed
    decoded = [replace(frame, mangled="") for frame in frames]
    signatures = [digest(*_words(crash), *_place(frames)), digest(*_words(crash), *_place(decoded))]
    if crash.site and crash.site.role not in ("runtime", "dependency"):
        # As a report with no stack shows it.
        signatures.append(_site_signature(crash, crash.site, target))
    if crash.access:
        # As a report's last line shows it.
        signatures.append(digest(*_words(replace(crash, access="")), *_place(frames)))
    if crash.aborted:
        signatures.append(digest(*_words(Crash("crash", "abort")), *_place(frames)))
    return list(dict.fromkeys(signatures))


def _signatures(crash: Crash, target: str, commit: str) -> list[str]:
    """The signature, then those of reports that show the same bug from further out or with less detail."""
    frames = crash.blamed
    if frames and crash.kind == "timeout":
        return _hang_signatures(frames)
    if frames and crash.kind == "stack-overflow":
        return [_recursion_signature(frames)]
    if frames:
        return _stack_signatures(crash, target)
    if crash.site:
        return [_site_signature(crash, crash.site, target)]
    if crash.message or crash.kind in ("timeout", "oom"):
        return [digest(*_words(crash), target)]
    offsets = [frame.line for frame in crash.frames[:8]]
    return [digest(*_words(crash), target, offsets or crash.token or crash.input_name or commit)]


def _folders(frame: Frame) -> list[str]:
    return [part for part in re.split(r"[/\\]", frame.path)[:-1] if part not in ("", ".", "..")]


def _folder(frames: list[Frame]) -> str:
    """The name of the source file's folder, unless that may be the checkout, whose name varies."""
    folders = _folders(frames[0])
    outermost = _folders(frames[-1])
    if not folders or folders == outermost[: len(folders)]:
        return ""
    return re.sub(r"[-@]v?\d[\w.+-]*$", "", folders[-1])


def _column(crash: Crash) -> str:
    """Unlike its line, a statement's column stays when code is added above it."""
    if crash.site and crash.site.role != "runtime":
        return crash.site.column
    if crash.kind == "memory" and crash.blamed:
        return crash.blamed[0].column
    return ""


def _traits(crash: Crash) -> tuple[str, ...]:
    if crash.kind in _WANDERING_KINDS:
        return ()
    traits = {"detail": crash.detail, "column": _column(crash)}
    if crash.site and crash.site.role != "runtime":
        # For stacks with no source lines, in which a helper that only reports the failure cannot be told.
        traits["file"] = crash.site.file
    if crash.blamed:
        traits["folder"] = _folder(crash.blamed)
    elif crash.site and _BARE_COMPARISON.match(crash.message):
        # With neither a function nor words of its own, nothing else tells it from the next one in the file.
        traits["line"] = crash.site.line
    if crash.hides_cause:
        traits["input"] = crash.input_name
    return tuple(f"{name}:{digest(name, value, size=8)}" for name, value in traits.items() if value)


def _callers(crash: Crash) -> str:
    """As a set, so that it does not matter how deep a recursion went."""
    if not crash.blamed or crash.kind in _WANDERING_KINDS:
        return ""
    top, *outer = crash.blamed
    below_harness = takewhile(lambda frame: frame.role != "harness", outer)
    functions = {frame.function for frame in below_harness if frame.role == "project"}
    return digest(*sorted(functions - {top.function}))


def _line(crash: Crash) -> str:
    path, line = crash.location
    if line is None or crash.kind in _WANDERING_KINDS:
        return ""
    return digest(Frame("", path).file, line)


def _input_hash(crash: Crash) -> str:
    """libFuzzer and Go name an input after its content."""
    if found := re.search(r"(?:^|[-/])([0-9a-f]{16,64})$", crash.input_name):
        return digest(found[1])
    return ""


def fingerprint(crash: Crash, target: str, commit: str, occasion: str, prefix: str) -> Fingerprint:
    """`occasion` tells this sighting from others of the same bug, and `prefix` starts its key."""
    if crash.kind == "unexplained":
        signatures = [digest(crash.kind, prefix, occasion, target)]
    else:
        signatures = _signatures(crash, target, commit)
    return Fingerprint(
        key=f"{prefix}-{digest(occasion, signatures[0], size=8)}",
        kind=crash.kind,
        signature=signatures[0],
        alternatives=tuple(signatures[1:]),
        has_no_location=crash.has_no_location,
        callers=_callers(crash),
        line=_line(crash),
        input_hash=_input_hash(crash),
        traits=_traits(crash),
    )


def fingerprints(
    crashes: Iterable[Crash], target: str, commit: str, occasion: str, prefix: str
) -> list[tuple[Crash, Fingerprint]]:
    """One for each bug among the crashes of one occasion, each with a key of its own."""
    found: dict[str, tuple[Crash, Fingerprint]] = {}
    for crash in crashes:
        new = fingerprint(crash, target, commit, occasion, prefix)
        if new.key in found and traits_conflict(new.traits, found[new.key][1].traits):
            new = fingerprint(crash, target, commit, f"{occasion} {new.traits}", prefix)
        # Of several reports of one bug, the first that comes with its input is the most useful.
        if new.key not in found or (crash.input_name and not found[new.key][0].input_name):
            found[new.key] = crash, new
    return list(found.values())
