"""What people have ruled about targets and unread runs."""

from collections.abc import Iterable, Mapping
from datetime import date

from ledger.model.decisions import Ruling


def _last_name(target: str, renamed: Mapping[str, str]) -> str:
    """Renames that lead in a circle rename nothing."""
    name = target
    for _ in renamed:
        name = renamed[name]
        if name not in renamed:
            return name
    return target


class Rulings:
    """Targets are given by their present names."""

    def __init__(self, rulings: Iterable[Ruling] = ()) -> None:
        # Two branches may have ruled on one target. The later holds, and on one day "restore", which asks for more.
        self.all = sorted(rulings, key=lambda ruling: (ruling.date, ruling.action == "restore", ruling.subject))
        self.renamed = {ruling.subject: ruling.to for ruling in self.all if ruling.action == "rename" and ruling.to}
        self._present_names = {name: _last_name(name, self.renamed) for name in self.renamed}
        self.accepted = {ruling.subject: ruling for ruling in self.all if ruling.action == "accept"}
        self.levels: dict[str, list[Ruling]] = {}
        latest: dict[str, Ruling] = {}
        for ruling in self.all:
            if ruling.action == "accept-level":
                self.levels.setdefault(self.name(ruling.subject), []).append(ruling)
            elif ruling.action in ("retire", "restore"):
                latest[self.name(ruling.subject)] = ruling
        self.retired = {name: ruling for name, ruling in latest.items() if ruling.action == "retire"}
        self.restored = {name: ruling for name, ruling in latest.items() if ruling.action == "restore"}

    def name(self, target: str) -> str:
        """What the target is called now."""
        return self._present_names.get(target, target)

    def was_retired(self, target: str, night: date) -> bool:
        if retired := self.retired.get(target):
            return night > retired.date
        if restored := self.restored.get(target):
            return (restored.since or date.min) < night <= restored.date
        return False
