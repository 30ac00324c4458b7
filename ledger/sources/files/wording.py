"""What a person's words say about a bug. Whatever is hedged reads as open, since that cannot pass a gate."""

import re
from datetime import date
from typing import Literal

from ledger.dates import DATE, parse_date
from ledger.model.base import Kind

Status = Literal["open", "fixed", "upstream", "wontfix", "not-a-bug"]

_MAYBE = (
    r"\b(partial(ly)?|partly|possibly|probably|maybe|perhaps|suspected|unconfirmed|unverified|candidates?|whether)\b"
)
_NOT_YET = (
    r"\b(not|never|\w+n['\u2019]t|must|should|needs? to|to|will|being|until|once) "
    r"((yet|been|be|fully|really|get) )*(fixed|resolved|closed)\b"
)
_CLOSING_WORD = r"\b(fixed|resolved|closed|upstream)\b"
_UNDER_WAY = (
    r"\b(nearly|almost|mostly|a?waiting|unmerged|not (yet )?(merged|landed)|in (progress|review)|on a branch)\b"
)
# What may follow a word that closes an entry. Before any other it only describes that, as in "the fixed point code".
_AS_A_STATUS = (
    r"(?=\s*($|[^\w\s-]|-\s|\d|v\d)|\s+(in|on|by|with|since|and|or|for|before|after|during|this|last|so|as|at|each"
    r"|all|already|now|recently|earlier|that|which|we|code|librar\w+|crates?|packages?|fuzz\w*"
    r"|findings?|bugs?|issues?|crash(es)?|problems?|failures?)\b)"
)
# The first that matches holds: "not fixed" is open, and "fixed upstream" is not ours.
_STATUSES: list[tuple[str, Status]] = [
    (r"won.?t.?(be )?fix|will not (be )?fix", "wontfix"),
    (rf"{_MAYBE}|{_NOT_YET}|\?|\breopened\b", "open"),
    (rf"{_CLOSING_WORD}.*{_UNDER_WAY}|{_UNDER_WAY}.*{_CLOSING_WORD}|^(new|still)\b.*:$", "open"),
    (r"\bnot (an? )?(upstream|false positive|by design)", "open"),
    (r"not.a.bug|false positive|by design|as intended", "not-a-bug"),
    (r"not (in )?(ours?|their|theirs|the project|this (project|crate|repo)|[\w-]+['\u2019]s)\b", "upstream"),
    (r"^recorded\b.*\bnot\b", "upstream"),
    (r"\b(open|unfixed|unresolved|outstanding|pending|to (fix|do))\b", "open"),
    (rf"\b(fixed|resolved|closed)\b(?! in (a |the )?(third|dependenc)){_AS_A_STATUS}", "fixed"),
    (rf"(upstream|third.party|dependenc(y|ies)){_AS_A_STATUS}", "upstream"),
]
# Likewise: a stack overflow that a sanitizer calls a SEGV is treated as the more serious.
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
_STATED_FIXED = re.compile(r"(?:^|[.;:(] ?)Fixed(?:[.,;)]| (?:in|on|by|with|since|\d))")
_UNDONE = re.compile(
    r"""\b(?:
          re-?opened | reverted | regressed | came\ back | no\ fix\b
        | still\ (?:open|crash|panic|hang|fail|repro|happen|time)
        | (?:not|\w+n['\u2019]t)\ (?:yet\ |been\ |fully\ )*fixed
        | (?:partly|partially)\ fixed
        | fix\ (?:is\ )?(?:pending|planned)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FIX = re.compile(
    r"""
    \bfix(?:ed)?\b [^.;]{0,30}? (?:\b(?:in|by|with|via)|:) \s+ (?:PR\ |pull\ request\ |commit\ )? [\[`<]{0,2}
    (?:
          (?:\#|https?://\S+?/pull/) (?P<pull>[0-9]{1,9})
        # A word such as "defaced" is no commit, and a number is one only if it is written as code or linked.
        | (?:https?://\S+?/commit/|(?<=`)|(?=\w*\d)(?=\w*[a-f])) (?P<commit>[0-9a-f]{7,40})
    )\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A dot ends the sentence unless it is a version's.
_FIX_DATE = re.compile(rf"(?i)\b(?:fixed|resolved|fix (?:landed|merged|was))\b(?:[^.;]|\.(?=\d)){{0,50}}?({DATE})")
_RUN = re.compile(r"/actions/runs/([0-9]{1,18})\b")

_BUGS = r"(findings?|bugs?|issues?|crash(es)?|problems?|failures?)"
_OPEN = r"((currently|still) )?(open|outstanding|unresolved|unfixed|known|pending)"
_NOW = r"(currently|at (present|the moment|this time)|right now|for now|now|today|so far|yet)"
_BE = r"(is|are|remains?)"
_NOTHING_OPEN = (
    rf"(none|nothing|no {_BUGS})( {_BE})? {_OPEN}",  # None open. No findings are open.
    rf"(there {_BE}( currently)? |we have )?(no|0|zero)( {_OPEN})+( fuzz(ing|er)?)? {_BUGS}",  # No open findings.
    rf"there {_BE}( currently)? (none|nothing|no {_BUGS}) {_OPEN}",
    rf"{_OPEN}( {_BUGS})? (none|nothing|0)",  # Open: none.
)
_JUST_NOTHING = rf"none|nothing( found)?|(there {_BE} )?no {_BUGS}( found)?"

_SPAN = r"\b(weeks?|nights|days|hours)\b"
_AIM = r"\b(releas|ship|criteri|required?s?\b|must\b|needs?\b|(no|without( an?)?)( open| new)? (finding|crash))"
_RULES = (
    rf"{_SPAN}.*{_AIM}|{_AIM}.*{_SPAN}",  # A release needs four clean weeks.
    r"\bcriteri(on|a)\b|\bpolicy\b|\bnever weaken",
    r"\b(stays?|remains?|is|are|kept|listed)( here| as)* open until\b",
    r"\b(is|are|counts? as) (only )?(closed|fixed|resolved) (only )?(when|once|after|if)\b",
    r"\b(an?|any|every|each) (\w+ )?(finding|crash|fix) (\w+ )?(blocks|stops|resets|restarts)\b",
)


def plain(words: str) -> str:
    """On one line, and without the Markdown for links, code and bold."""
    unlinked = re.sub(r"\[([^][]*)\](?:\([^()]*\)|\[[^][]*\])", r"\1", words)
    return " ".join(unlinked.replace("`", "").replace("**", "").split())


def _lower(words: str) -> str:
    return " ".join(re.sub(r"[*_`]", "", words).lower().split())


def sentences(words: str) -> list[str]:
    """Each keeps the space after it, so that they add up to the whole."""
    return re.split(r"(?<=[.!?]\s)(?=[A-Z*_])|(?<=[.!?][*_]\s)(?=[A-Z*_])|(?<=[.!?]\*\*\s)(?=[A-Z*_])", words)


def first_sentence(words: str) -> str:
    return re.split(r"(?<=[a-z0-9)][.!?])\s", plain(words), maxsplit=1)[0]


def status_in(label: str) -> Status | None:
    label = _lower(label)
    return next((status for pattern, status in _STATUSES if re.search(pattern, label)), None)


def says_fixed(words: str) -> bool:
    """Only a plain statement counts, such as "Fixed in 0.3.2"."""
    return bool(_STATED_FIXED.search(words))


def says_undone(words: str) -> bool:
    """Whether an entry takes back the "fixed" that its label gives it."""
    return bool(_UNDONE.search(words))


def says_nothing_is_open(words: str, *, label: str = "") -> bool:
    """Whether that is all that the words say. A bare "None." says it unless its label is about something else."""
    bare = " ".join(re.findall(r"[^\W_]+", words.lower()))
    if "?" in words or "`" in words or "~~" in words:
        return False
    patterns = list(_NOTHING_OPEN)
    if not label or status_in(label) == "open":
        patterns.append(_JUST_NOTHING)
    return any(re.fullmatch(rf"({_NOW} )?({pattern})( {_NOW})?", bare) for pattern in patterns)


def states_a_rule(words: str) -> bool:
    """Whether a paragraph gives the team's criterion, which does not go stale as entries do."""
    words = _lower(words[:2000])
    return any(re.search(pattern, words) for pattern in _RULES)


def kind_in(words: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if re.search(pattern, words, re.IGNORECASE)), "crash")


def has_date(words: str) -> bool:
    return bool(re.search(DATE, words))


def date_in(words: str) -> date | None:
    if found := re.search(DATE, words):
        return parse_date(found[0])
    return None


def found_date_in(words: str) -> date | None:
    """The first date that is not a fix's."""
    return date_in(_FIX_DATE.sub("", words))


def fix_date_in(words: str) -> date | None:
    """When it was last said to be fixed."""
    return max(map(parse_date, _FIX_DATE.findall(words)), default=None)


def fixes_in(words: str) -> tuple[str, ...]:
    """Commits, and pull requests as "#7"."""
    fixes = (found["commit"] or f"#{found['pull']}" for found in _FIX.finditer(words))
    return tuple(dict.fromkeys(fix.lower() for fix in fixes))


def runs_in(words: str) -> tuple[int, ...]:
    """The workflow runs that the words link."""
    return tuple(dict.fromkeys(int(run) for run in _RUN.findall(words)))
