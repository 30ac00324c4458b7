"""The folders that one view of the ledger takes its files from."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

from ledger.store import files
from ledger.store.documents import WAITING, Source
from ledger.store.workspace import Workspace

# Of the folders from other branches, the one that holds what waits on the update branch.
UPDATE_FOLDER: Final = "update"


class Folders:
    """Each is laid out like findings/. A file's path in the `document` table starts with its folder's label."""

    def __init__(self, workspace: Workspace, *, committed_only: bool = False, elsewhere: Sequence[Path] = ()) -> None:
        self.workspace = workspace
        self.by_label = {"saved": workspace.findings}
        if not committed_only:
            self.by_label["unsaved"] = workspace.unsaved
            self.by_label["private"] = workspace.private
        for number, folder in enumerate(elsewhere):
            place = WAITING if folder.name == UPDATE_FOLDER else "elsewhere"
            self.by_label[f"{place}{number}"] = folder

    def location(self, path: str) -> Path:
        label, _, name = path.partition("/")
        return self.by_label[label] / name

    def source(self, path: str, stamp: int) -> Source:
        label, _, name = path.partition("/")
        location = f"{self.by_label[label]}{os.sep}{name}"
        shown = location.removeprefix(f"{self.workspace.root}{os.sep}")
        return Source(label.rstrip("0123456789"), path, location, shown, stamp)

    def _is_stray(self, label: str, name: str) -> bool:
        """In the private folder, a Markdown file is ours only as the other half of a finding's file."""
        is_markdown = label == "private" and name.lower().endswith((".md", ".markdown"))
        return is_markdown and not (self.workspace.findings / name).exists()

    def stamps(self) -> dict[str, int]:
        """Of every file."""
        stamps = {}
        for label, folder in self.by_label.items():
            for path, entry in files.walk(os.fspath(folder), f"{label}/"):
                try:
                    stamps[path] = files.stamp(entry.stat())
                except FileNotFoundError:
                    continue
                if label == "private" and self._is_stray(label, path.partition("/")[2]):
                    del stamps[path]
        return stamps

    def stamps_of(self, locations: Iterable[Path]) -> dict[str, int | None]:
        """Of those of these files that are in view. None for one that is gone."""
        prefixes = {label: f"{folder}{os.sep}" for label, folder in self.by_label.items()}
        stamps: dict[str, int | None] = {}
        for location in map(os.fspath, locations):
            for label, prefix in prefixes.items():
                name = location.removeprefix(prefix).replace(os.sep, "/")
                if not location.startswith(prefix) or "/." in f"/{name}" or self._is_stray(label, name):
                    continue
                try:
                    stamps[f"{label}/{name}"] = files.stamp(os.stat(location))  # noqa: PTH116 - it is a string already.
                except FileNotFoundError:
                    stamps[f"{label}/{name}"] = None
        return stamps
