"""What the rules would like to know about commits, and what is known of the commit being released.

The rules never ask git or GitHub. They return questions; `sources/commits/` answers with evidence, and they run again.
A fix is a commit id, or a pull request such as "#7".
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class HasFix:
    """Does this commit contain one of these fixes? Answered by `Ancestry`, and `Merge` for what stands for a fix."""

    fixes: tuple[str, ...]
    commit: str


@dataclass(frozen=True, slots=True)
class FirstWithFix:
    """Which of these commits is the first to contain one of the fixes?

    Answered as `HasFix` is, for that commit and the one before it. While none has the fix, nothing is worth saving.
    One in which it has been reverted gets a `Revert` too, and is passed over.
    """

    fixes: tuple[str, ...]
    commits: tuple[str, ...]  # In the order in which they were fuzzed.


@dataclass(frozen=True, slots=True)
class FirstWithSeed:
    """Which of these commits is the first to hold the input in one of its folders?

    Answered by `Seeds`, for that commit and the one before it.
    """

    blob: str
    places: tuple[tuple[str, tuple[str, ...]], ...]  # Each commit with the folders that its night loaded, in order.


@dataclass(frozen=True, slots=True)
class ScopeOfFix:
    """Does the fix change more than the harness? Answered by `FixScope`."""

    fix: str


@dataclass(frozen=True, slots=True)
class SameLine:
    """Is the later sighting's source line the earlier one's, moved? Answered by `MovedLine`."""

    earlier: str  # Keys of sightings.
    later: str
    earlier_commit: str
    later_commit: str


Question = HasFix | FirstWithFix | FirstWithSeed | ScopeOfFix | SameLine


@dataclass(frozen=True, slots=True)
class Release:
    """The commit being released. None, or a missing key, means that neither git nor GitHub can tell."""

    commit: str
    # By a finding's fixes, or by its `introduced` commit alone: whether the release has one of these changes.
    # A cherry-pick is the change, and a revert takes it out.
    has_change: Mapping[tuple[str, ...], bool | None] = field(default_factory=dict)
    # Whether it contains, or is the same code as, a commit that was fuzzed in the clock's present count.
    was_fuzzed: bool | None = None
    last_fuzzed: str | None = None  # The newest such commit.
    never_fuzzed: int | None = None  # How many commits that change code lie on top of that one.
    # The commits of campaigns that differ from it only in findings/ and the docs page, itself included.
    same_code: frozenset[str] = frozenset()
    # The latest campaign's commit lies beyond a shallow clone's cut, so it may be the same code for all we know.
    campaign_is_unplaced: bool = False
    # It is a HEAD that git cannot place and that GitHub has never seen, so the default branch is judged instead.
    unpublished: bool = False
