"""What may be said about each finding. Everything that shows a finding's text gets it from here. Rule 13."""

import shlex
from functools import cached_property
from pathlib import Path

from ledger.model.decisions import FindingFile
from ledger.model.evidence import Details
from ledger.rules.findings import Finding
from ledger.rules.history import Sighting
from ledger.store.changes import public_part, rejoin
from ledger.store.ledger import Ledger
from ledger.text import one_line

WITHHELD = "details are withheld until it is disclosed"
_COMMANDS = {
    "cargo-fuzz": "cargo fuzz run {target} {input}",
    "ClusterFuzzLite": "python infra/helper.py reproduce --external . {target} {input}",
    "Atheris": "python {target}.py {input}",
    "Jazzer": "jazzer --target_class={target} {input}",
    "Jazzer.js": "npx jazzer {target} {input}",
    "Go": "mkdir -p testdata/fuzz/{target} && cp {input} testdata/fuzz/{target}/ && go test -run={target}",
    "AFL++": "./{target} < {input}",
}


class Texts:
    def __init__(self, ledger: Ledger, *, reveal: bool) -> None:
        """`reveal` is for a person's own terminal, and nowhere else."""
        self.ledger, self.reveal = ledger, reveal

    def hidden(self, finding: Finding) -> bool:
        return finding.restricted and not self.reveal

    @cached_property
    def _titles(self) -> dict[str, str]:
        return self.ledger.titles()

    @cached_property
    def _notes(self) -> dict[str, str]:
        return self.ledger.notes(private=self.reveal)

    @cached_property
    def _private(self) -> dict[str, FindingFile]:
        return self.ledger.private_files() if self.reveal else {}

    @cached_property
    def _inputs(self) -> dict[str, str]:
        return self.ledger.stored("input")

    def file(self, finding: Finding) -> FindingFile:
        file = finding.as_file()
        return public_part(file) if self.hidden(finding) else rejoin(file, self._private.get(finding.id))

    def title(self, finding: Finding) -> str | None:
        if self.hidden(finding):
            return None
        typed = (file.title for file in (finding.file, self._private.get(finding.id)) if file)
        title = next(filter(None, (*typed, *(self._titles.get(sighting.key) for sighting in finding.own[:20]))), None)
        return one_line(title) if title else None

    def headline(self, finding: Finding) -> str:
        return self.title(finding) or (f"{finding.kind}; {WITHHELD}" if finding.restricted else finding.kind)

    def notes(self, finding: Finding) -> str | None:
        return None if self.hidden(finding) else self._notes.get(finding.id)

    def _example(self, finding: Finding) -> Sighting | None:
        """The sighting to show: the one that brought it back, or else the first with an input."""
        if self.hidden(finding):
            return None
        back = [each for each in finding.own if each is finding.comeback]
        return min(
            (*back, *finding.own),
            key=lambda each: (each.key not in self._inputs, each.key not in self._titles),
            default=None,
        )

    def details(self, finding: Finding) -> Details | None:
        return self.ledger.details(example.key) if (example := self._example(finding)) else None

    def input(self, finding: Finding) -> Path | None:
        stored = self._inputs.get(example.key) if (example := self._example(finding)) else None
        return self.ledger.path(stored) if stored else None

    def reproduce(self, finding: Finding, path: str) -> str | None:
        if not (example := self._example(finding)):
            return None
        details = self.ledger.details(example.key)
        template = self.ledger.settings.commands.repro or _COMMANDS.get(
            details.engine if details else "", "./{target} {input}"
        )
        return template.replace("{input}", shlex.quote(path)).replace("{target}", shlex.quote(example.target))
