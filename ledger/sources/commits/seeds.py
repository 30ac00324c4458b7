"""Rule 9: which commit is the first to hold an input, byte for byte, where its night loads seeds."""

import posixpath
from collections.abc import Iterable

from ledger.model.commits import TreeEntry
from ledger.model.evidence import Seeds
from ledger.model.questions import FirstWithSeed
from ledger.sources.commits.history import History, any_of
from ledger.sources.commits.search import first_that_has

Place = tuple[str, tuple[str, ...]]  # A commit, and the folders that its night loaded.


def _in_repository(folder: str) -> str | None:
    """The folder as git spells it, unless it lies outside."""
    path = posixpath.normpath(folder)
    if path.startswith(("/", "../")) or path == "..":
        return None
    return "" if path == "." else path


class SeedFinder:
    def __init__(self, history: History) -> None:
        self._history = history
        self._blobs: dict[tuple[str, str], frozenset[str]] = {}  # By commit and folder.
        self._asked_git: set[Place] = set()

    def prepare(self, questions: Iterable[FirstWithSeed]) -> None:
        """Have git list all that it can, at once."""
        places = {place for question in questions for place in question.places} - self._asked_git
        self._asked_git |= places
        present = self._history.clone.look_up(commit for commit, _ in places)
        paths = {
            (commit, folder): path
            for commit, folders in places
            for folder in folders
            if commit in present and (path := _in_repository(folder)) is not None
        }
        listings = self._history.clone.folders({(commit, path) for (commit, _), path in paths.items()})
        # Most commits leave a folder as it was, and then share one listing.
        shared: dict[tuple[int, str], frozenset[str]] = {}
        for (commit, folder), path in paths.items():
            if (listing := listings.get((commit, path))) is not None:
                if (id(listing), path) not in shared:
                    shared[id(listing), path] = _seeds_in(listing, path)
                self._blobs[commit, folder] = shared[id(listing), path]

    def _known_to_hold(self, commit: str, folder: str, blob: str) -> bool | None:
        blobs = self._blobs.get((commit, folder))
        return None if blobs is None else blob in blobs

    def _holds(self, commit: str, folder: str, blob: str) -> bool | None:
        path = _in_repository(folder)
        if path is None:
            return False
        hosted = self._history.hosted
        if hosted and (commit, folder) not in self._blobs and (listing := hosted.folder(commit, path)) is not None:
            self._blobs[commit, folder] = _seeds_in(listing, path)
        return self._known_to_hold(commit, folder, blob)

    def _evidence(self, place: Place, blob: str) -> Seeds | None:
        commit, folders = place
        answers = {folder: self._holds(commit, folder, blob) for folder in sorted(folders)}
        present: dict[str, tuple[str, ...]] = {folder: (blob,) for folder, held in answers.items() if held}
        absent: dict[str, tuple[str, ...]] = {folder: (blob,) for folder, held in answers.items() if held is False}
        if not present and not absent:
            return None
        return Seeds(commit=commit, present=present, absent=absent)

    def answer(self, question: FirstWithSeed) -> list[Seeds]:
        places = question.places
        blob = question.blob

        def holds(place: Place) -> bool | None:
            return any_of(self._holds(place[0], folder, blob) for folder in place[1])

        def known_to_hold(place: Place) -> bool | None:
            return any_of(self._known_to_hold(place[0], folder, blob) for folder in place[1])

        # A seed is usually committed with its fix, so the first commit has it.
        if places and holds(places[0]):
            first: int | None = 0
        else:
            first = first_that_has(places, holds, known_to_hold)
        if first is None:
            return []
        found = (self._evidence(place, blob) for place in places[max(first - 1, 0) : first + 1])
        return [seeds for seeds in found if seeds]


def _seeds_in(listing: dict[str, TreeEntry], folder: str) -> frozenset[str]:
    """Regular files at any depth, except in Go's folders: Go does not look into their subfolders."""
    is_gos = f"/{posixpath.dirname(folder)}".endswith("/testdata/fuzz")
    return frozenset(entry.blob for name, entry in listing.items() if entry.is_regular and not (is_gos and "/" in name))
