"""What the title of a step or job suggests. A title may label a result; it never discards a report."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from ledger.text import vocabulary


class Activity(Enum):
    FUZZING = auto()
    TESTING = auto()
    CHORE = auto()  # Set-up, builds, caches, uploads and reports, however long they take.
    ERRAND = auto()  # "Check", "find" and the like, which are chores only while they are quick.
    UNKNOWN = auto()


_CHORES = vocabulary(
    "install installing build building rebuild compile configure setup checkout toolchain dependencies deps bootstrap "
    "provision upload download cleanup report reports summary summarise summarize notify triage stats statistics "
    "minimise minimize minimisation minimization cmin tmin prune coverage lint clippy codeql docs regression replay "
    "reproduce executable artifact artifacts"
)
# These are chores as a title's first word. Further on, they may be the part of the project that is fuzzed.
_CHORE_VERBS = vocabulary(
    "set prepare warm cache restore save persist store archive extract compress package pack unpack backup sync fetch "
    "pull push commit publish deploy release login harden clean free tell send comment issue merge fmt"
)
_INPUTS = vocabulary("seed seeds corpus corpora dictionary dictionaries")
_ERRANDS = vocabulary(
    "check verify find get read list discover locate determine generate collect enumerate select pick compute resolve "
    "detect update copy show print open create fail fix results logs log output matrix"
).union(_CHORE_VERBS, _INPUTS)
_TESTS = vocabulary("test tests testing differential stress soak mutation mutations property properties random")
_AND_MORE = re.compile(r"(?i)(\band|&|\+|\bthen) (run|fuzz|test|soak|stress|differential)|^run (and|&) ")
_NOT_NEW_INPUT = re.compile(
    r"(?i)\b(regressions?|replay\w*|repro\w*|coverage(?!.guided)|minimi[sz]\w+|prun\w+|smoke)\b"
)


def says_fuzz(text: str) -> bool:
    return bool(re.search(r"(?i)fuzz(?!y|.ledger)", text))


def says_replay(title: str) -> bool:
    """It means to run old inputs again, as regression tests and coverage do."""
    return bool(_NOT_NEW_INPUT.search(title))


def names_a_chore(title: str) -> bool:
    """By a word that can mean nothing else."""
    return not _CHORES.isdisjoint(re.findall(r"[a-z]+", title.lower()))


def _kind_of_testing(title: str) -> Activity:
    if says_fuzz(title):
        return Activity.FUZZING
    return Activity.TESTING


@lru_cache(4096)
def activity(title: str) -> Activity:
    """The first word that says anything decides: "Fuzz with the old corpus" fuzzes, "Sync the fuzz corpus" does not."""
    if _AND_MORE.search(title):
        return _kind_of_testing(title)
    plain = re.sub(r"coverage.guided|fuzz.ledger", "", title.lower())
    words = re.findall(r"[a-z]+", plain)
    for index, (word, following) in enumerate(pairwise([*words, ""])):
        if word in _CHORES or (word in _CHORE_VERBS and index == 0):
            return Activity.CHORE
        if word in _ERRANDS and any(later in _CHORES or later in _INPUTS for later in words[index + 1 :]):
            return Activity.CHORE
        if word in _ERRANDS:
            return Activity.ERRAND
        # In "Fuzz coverage", the next word is the one that counts.
        if says_fuzz(word) and following not in _CHORES and following not in _ERRANDS:
            return Activity.FUZZING
        if word in _TESTS:
            return _kind_of_testing(title)
    return Activity.UNKNOWN
