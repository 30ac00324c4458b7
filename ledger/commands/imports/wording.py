"""What a person's words say about a bug. Whatever is hedged reads as open, since that cannot pass a gate."""

import re
from datetime import date
from typing import Literal

from ledger.dates import DATE, parse_date
from ledger.model.base import Kind

Status = Literal["open", "fixed", "upstream", "wontfix", "not-a-bug"]

_HEDGE = (
    r"\b(?:partial(?:ly)?|partly|possibly|probably|maybe|perhaps|suspected|unconfirmed|unverified|candidates?"
    r"|whether)\b"
    r"|\b(?:not|never|\w+n['\u2019]t|must|should|needs? to|to|will|being|until|once)"
    r" (?:(?:yet|been|be|fully|really|get) )*(?:fixed|resolved|closed)\b"
)
# In order: "not fixed" is open, and "fixed upstream" is not ours.
_STATUSES: list[tuple[str, Status]] = [
    (r"won.?t.?(be )?fix|will not (be )?fix", "wontfix"),
    (rf"{_HEDGE}|\?|\bnot (an? )?(upstream|false positive|by design)|\breopened\b", "open"),
    (r"not.a.bug|false positive|by design|as intended", "not-a-bug"),
    (
        r"not (in )?(ours?|their|theirs|the project|this (project|crate|repo)|[\w-]+['\u2019]s)\b|^recorded\b.*\bnot\b",
        "upstream",
    ),
    (r"\b(open|unfixed|unresolved|outstanding|pending|to (fix|do))\b", "open"),
    (r"\b(fixed|resolved|closed)\b(?!-| upstream| in (a |the )?(third|dependenc))", "fixed"),
    (r"upstream|third.party|dependenc", "upstream"),
]
_UNDONE = re.compile(
    r"(?i)\b(?:re-?opened|reverted|regressed|came back|no fix\b|still (?:open|crash|panic|hang|fail|repro|happen|time)"
    r"|(?:not|n['\u2019]t) (?:yet |been |fully )*fixed|(?:partly|partially) fixed|fix (?:is )?(?:pending|planned))"
)
_KINDS: list[tuple[str, Kind]] = [
    (r"use.after.free|buffer.over|double.free|segv|segfault|uninitiali[sz]ed|out.of.bounds (read|write)", "memory"),
    (r"stack.overflow|overflow\w* the stack|recursion", "stack-overflow"),
    (r"time.?out|time[ds] out|\bhangs?\b|infinite loop|quadratic|exponential", "timeout"),
    (r"\boom\b|out.of.memory", "oom"),
    (r"\bleak", "leak"),
    (r"assert", "assertion"),
    (r"panic|unwrap", "panic"),
    (r"exception|\wError\b", "exception"),
    (r"undefined behaviou?r|ubsan", "undefined"),
]
_FIX = re.compile(
    r"(?i)\bfix(?:ed)?\b[^.;]{0,30}?(?:\b(?:in|by|with|via)|:)\s+(?:PR |pull request |commit )?[\[`]?(#\d{1,9}"
    r"|(?=\w*\d)(?=\w*[a-f])[0-9a-f]{7,40})\b"
)
# A dot ends the sentence unless it is a version's.
_FIX_DATE = re.compile(rf"(?i)\b(?:fixed|resolved|fix (?:landed|merged|was))\b(?:[^.;]|\.(?=\d)){{0,50}}?({DATE})")


def status_in(words: str) -> Status | None:
    words = " ".join(re.sub(r"[*_`]", "", words).lower().split())
    return next((status for pattern, status in _STATUSES if re.search(pattern, words)), None)


def undone(words: str) -> bool:
    """Whether an entry takes back the "fixed" that its label gives it."""
    return bool(_UNDONE.search(words))


def kind_in(words: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if re.search(pattern, words, re.IGNORECASE)), "crash")


def date_in(words: str) -> date | None:
    found = re.search(DATE, words)
    return parse_date(found[0]) if found else None


def dates_in(words: str) -> tuple[date | None, date | None]:
    """When it was found, and when it was last said to be fixed."""
    return date_in(_FIX_DATE.sub("", words)), max(map(parse_date, _FIX_DATE.findall(words)), default=None)


def fixes_in(words: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(found.lower() for found in _FIX.findall(words)))


def plain(words: str) -> str:
    return " ".join(re.sub(r"\[([^][]*)\]\([^()]*\)", r"\1", words).replace("`", "").replace("**", "").split())
