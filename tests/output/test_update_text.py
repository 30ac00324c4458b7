"""The title of the update's commits and pull request."""

import pytest

from ledger.output.update_text import Snapshot, is_our_title, title


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": "open"}, {"a": "open"}, "new evidence"),
        ({}, {"a": "open", "b": "open"}, "new findings a, b"),
        ({}, dict.fromkeys("abcd", "open"), "4 new findings"),
        ({"a": "verifying", "b": "fixed"}, {"a": "fixed", "b": "regressed"}, "b regressed; a proved fixed"),
        ({"a": "wontfix", "b": "open"}, {"a": "open", "b": "upstream"}, "a reopened; b closed"),
    ],
)
def test_title_says_what_happened_with_bad_news_first(before, after, expected):
    text = title(Snapshot(before, "running"), Snapshot(after, "running"))
    assert text == f"Fuzzing: {expected}"
    assert is_our_title(text)


def test_title_counts_what_it_has_no_room_to_name():
    names = [letter * 47 for letter in "abcdef"]
    before = Snapshot(dict.fromkeys(names[:3], "verifying"), "running")
    after = Snapshot(dict.fromkeys(names, "fixed"), "met")
    assert title(before, after) == "Fuzzing: 3 new findings; 3 findings proved fixed; clock met"
