"""Small text helpers shared by every layer."""

import hashlib
import re
from collections.abc import Iterable

# Control characters, line separators, direction overrides and stray surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")


def digest(*parts: object, size: int = 12) -> str:
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="backslashreplace")).hexdigest()[:size]


def slug(name: str, size: int = 40) -> str:
    """A name that is safe in a file name on any system, and as a shell argument."""
    return re.sub(r"[^a-z0-9_]+", "-", name.lower())[:size].strip("-") or "target"


def printable(text: str) -> str:
    """Spell out whatever could steer a terminal. Newlines and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, size: int = 200) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= size else line[: size - 3] + "..."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[object], most: int = 4) -> str:
    every = [str(name) for name in names]
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def duration(seconds: float) -> str:
    hours, rest = divmod(int(seconds), 3600)
    parts = zip((hours, *divmod(rest, 60)), ("h", "min", "s"), strict=True)
    return " ".join(f"{number} {unit}" for number, unit in parts if number) or "0 s"


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


def blob_id(content: bytes) -> str:
    """The id that git gives a file with these bytes."""
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
