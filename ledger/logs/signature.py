"""Reduces a crash to what stays the same from night to night.

Merging two bugs is worse than splitting one, so whatever tells bugs apart and is stable stays in. Addresses, line
numbers, folders, callers and quoted input go.
"""

import re
from collections import Counter
from itertools import pairwise, takewhile

from ledger.logs.crash import Crash
from ledger.logs.frames import Frame, own
from ledger.model.evidence import Fingerprint
from ledger.text import digest

WANDER = 3  # How many calls below a hanging loop a timer may strike and still be taken for that loop.

_STOCK = re.compile(r"called `\w+::\w+\(\)` on an? `\w+` value|assertion `left \S+ right` failed")
_QUOTED = re.compile(r"""[\"](?:\\.|[^"\\])*"|(?<![A-Za-z])'(?:\\.|[^'\\])*'|`.*`|\[.*?\]+|\{.*\}""")
_PHRASE = re.compile(r"[A-Za-z][a-z]+ [a-z]{2,}")
_PREAMBLE = re.compile(r"(runtime error|internal error|assertion failed|not implemented|not yet implemented|panic): ")


def template(message: str, data: bytes | None = None) -> str:
    """The words of a message that its author typed, as far as they can be told from what the input put there."""
    message, stock = message[:500], ""
    if found := _STOCK.match(message):
        stock, message = found[0], message[found.end() + 2 :]
        # An error's type is the author's. Its fields may be the input's.
        if "assertion" not in stock:
            return stock + "".join(re.findall(r"^[A-Z]\w+", message))
    while found := _PREAMBLE.match(message):
        stock, message = stock + found[0], message[found.end() :]
    message = re.split(r"[\"`{\[;]|(?<![A-Za-z])'", _QUOTED.sub("_", re.sub(r"\b[bu](?=[\"'])", "", message)))[0]
    # After a colon comes either the offending value or, if it reads as words, a further cause.
    first, *rest = message.split(": ")
    words = " ".join([first, *takewhile(_PHRASE.match, rest)]).split()[:16]
    if words[1:] and data and words[-1].isalpha() and words[-1].encode() in data:
        words.pop()
    kept = (word if re.fullmatch(r"[A-Za-z_(),.'<>=!+*/%&|-]+", word) else "_" for word in words)
    return stock + re.sub(r"_( _)+", "_", " ".join(kept)).removesuffix(" _")


def _name(frame: Frame) -> str:
    return f"{frame.function}@{frame.file}"


def _place(frames: list[Frame]) -> list[str]:
    """A dependency can be misused from many places, so there the project's own call belongs to the identity."""
    callers = (frame for frame in frames if not frame.in_dependency and not frame.in_harness)
    caller = next(callers, None) if frames[0].in_dependency else None
    return [_name(frames[0]), frames[0].source, _name(caller) if caller else ""]


def _hashes(crash: Crash, target: str, commit: str) -> list[str]:
    """The signature, then those of reports that show the same bug from further out or with less detail."""
    frames, words = own(crash.frames), (crash.kind, crash.what, crash.access, template(crash.message, crash.data))
    if crash.kind == "timeout" and frames:
        names = [*dict.fromkeys(map(_name, frames)), ""]
        return [digest(crash.kind, *pair) for pair in pairwise(names[: WANDER + 2])]
    if crash.kind == "stack-overflow" and frames:
        counts = Counter(map(_name, frames))
        cycle = sorted(name for name, count in counts.items() if count > 2) or [_name(frames[0])]
        return [digest(crash.kind, *cycle)]
    hashes = [digest(*words, *_place(frames))] if frames else []
    if site := crash.site:
        # One file holds many a bare unwrap() with the same words and indentation, so only the line tells them apart.
        line = site.line if crash.kind == "panic" else ""
        hashes.append(digest(*words, site.file, site.column or target, line))
    if hashes:
        return hashes
    if crash.message or crash.kind in ("timeout", "oom"):
        return [digest(*words, target)]
    offsets = [frame.line for frame in crash.frames[:8]]
    return [digest(*words, target, offsets or crash.token or crash.input_name or commit)]


def fingerprint(crash: Crash, target: str, commit: str, occasion: str, prefix: str) -> Fingerprint:
    """`occasion` tells this sighting from others of the same bug, and `prefix` starts its key."""
    if crash.kind == "unexplained":
        signature, under = digest(crash.kind, prefix, occasion, target), []
    else:
        signature, *under = _hashes(crash, target, commit)
    key = f"{prefix}-{digest(occasion, signature, size=8)}"
    return Fingerprint(
        key=key, kind=crash.kind, signature=signature, alternatives=tuple(under), has_no_location=crash.has_no_location
    )
