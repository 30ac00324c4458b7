"""What the unattended update calls its commits and its pull request.

They name only findings' ids and states, which are never restricted and hold nothing that GitHub would act on.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ledger.text import plural, some

ALLOW_PULL_REQUESTS = (
    'On GitHub, under Settings > Actions > General, tick "Allow GitHub Actions to create and approve pull requests".'
)
BODY = (
    "New fuzzing evidence, and the docs page that follows from it. Later updates add to this branch, and keep any "
    "commits of yours.\n\n"
    "GitHub deletes runs and their inputs, so this may be the only copy: do not delete the branch before it is merged."
)
_PREFIX = "Fuzzing: "
_TITLE_OF_VERSION_0_1 = "Update the fuzzing ledger"
_LONGEST_TITLE = 200
# What a finding can become, in the order of the title: bad news first.
_BECAME = {
    "regressed": "regressed",
    "open": "reopened",
    "verifying": "awaiting proof",
    "fixed": "proved fixed",
}


@dataclass(frozen=True, slots=True)
class Snapshot:
    """As much of a verdict as a title tells of."""

    states: Mapping[str, str]  # By finding id.
    clock: str  # The clock's state.


def title(before: Snapshot, after: Snapshot) -> str:
    """Such as "Fuzzing: new finding csv-3fa9c1; clock stopped"."""
    for most_ids in (3, 0):
        text = _PREFIX + ("; ".join(_events(before, after, most_ids)) or "new evidence")
        if len(text) <= _LONGEST_TITLE:
            break
    return text


def is_our_title(text: str) -> bool:
    """Any other was written by a person, and stays."""
    return text.startswith(_PREFIX) or text == _TITLE_OF_VERSION_0_1


def _events(before: Snapshot, after: Snapshot, most_ids: int) -> list[str]:
    new = []
    changed: dict[str, list[str]] = {words: [] for words in (*_BECAME.values(), "closed")}
    for name, state in sorted(after.states.items()):
        if name not in before.states:
            new.append(name)
        elif state != before.states[name]:
            changed[_BECAME.get(state, "closed")].append(name)

    events = []
    if len(new) > most_ids:
        events.append(plural(len(new), "new finding"))
    elif len(new) == 1:
        events.append(f"new finding {new[0]}")
    elif new:
        events.append(f"new findings {some(new)}")
    for words, names in changed.items():
        if len(names) > most_ids:
            events.append(f"{plural(len(names), 'finding')} {words}")
        elif names:
            events.append(f"{some(names)} {words}")
    if after.clock != before.clock:
        events.append(f"clock {after.clock}")
    return events
