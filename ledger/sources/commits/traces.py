"""Whether a commit's files show a change that no commit of its history repeats, as after a squash or an amend."""

import re
from collections import Counter

from ledger.sources.commits.copies import essential
from ledger.sources.commits.history import History

MOST_FILES = 10  # From GitHub, each costs two requests.


def _lines(history: History, commit: str, path: str) -> Counter[str]:
    text = (history.read(commit, path) or b"").decode(errors="replace")
    return Counter(line.strip() for line in text.split("\n"))


def _with_a_word(lines: tuple[str, ...]) -> Counter[str]:
    return Counter(line.strip() for line in lines if re.search(r"\w", line))


def shows_change(history: History, commit: str, change: str) -> bool:
    """Whether it has half of the lines that the change added or, if that added none, lacks half of those it cut."""
    info = history.describe(change)
    if not info or not info.parents or history.contains(change, commit):
        return False
    added = []
    cut = []
    for file in essential(history.changes(info.id) or ())[:MOST_FILES]:
        before = _lines(history, info.parents[0], file.path)
        now = _lines(history, commit, file.path)
        plus = _with_a_word(file.lines("+"))
        minus = _with_a_word(file.lines("-"))
        added += [now[line] > before[line] for line in plus - minus]
        cut += [now[line] < before[line] for line in minus - plus]
    signs = added or cut
    return bool(signs) and 2 * sum(signs) >= len(signs)
