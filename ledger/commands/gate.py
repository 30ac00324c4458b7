"""Judges the commit being released."""

from collections.abc import Callable, Sequence

from ledger.commands.overview import case_for, fuzzing_workflows
from ledger.commands.placing import landmarks
from ledger.errors import CannotTell, LedgerError
from ledger.model.questions import Release
from ledger.rules import completeness, criteria
from ledger.rules.unknowns import RunUnfinished, SourceFailed, Unknown
from ledger.rules.verdict import Verdict, judge
from ledger.sources.commits.clone import Clone
from ledger.sources.commits.history import History
from ledger.sources.commits.hosted import Hosted
from ledger.sources.commits.release import Placer
from ledger.store.ledger import Ledger

Progress = Callable[[int, int], None]


def chosen_criteria(ledger: Ledger, only: Sequence[str]) -> list[str]:
    configured = criteria.configured(ledger.settings)
    names = [name.lower() for name in only]
    for name in names:
        if name not in criteria.NAMES:
            raise LedgerError(f"There is no criterion {name!r}. Choose from {', '.join(criteria.NAMES)}.")
        if name not in ("clock", *configured):
            raise LedgerError(f"The {name} criterion is not configured. Add [criteria.{name}] to findings/ledger.toml.")
    return names or configured


def gate(
    ledger: Ledger, only: Sequence[str], revision: str | None, progress: Progress | None, *, checks: bool = False
) -> Verdict:
    """Without `progress`, it is offline."""
    names = chosen_criteria(ledger, only)
    git = ledger.workspace.git
    commit = git.commit(revision) if revision else git.resolve("HEAD")
    failures: list[Unknown] = []
    release: Release | None = None
    hosted = None
    try:
        if progress and ledger.settings.workflows:
            from ledger.commands import sync

            client = sync.connect(ledger)
            options = sync.Options(checks=checks, release=[commit] if commit else [], progress=progress)
            failures += map(SourceFailed, sync.sync(ledger, client, options).problems)
            hosted = Hosted(client)
        else:
            running = completeness.running(ledger.assess().records)
            failures += (RunUnfinished(each.run) for each in running if each.night < ledger.today)
        if commit:
            placer = Placer(ledger.workspace, History(Clone(git), hosted), ledger.settings.docs, commit)
            release = placer.place(landmarks(ledger), is_head=revision in (None, "HEAD"))
    except CannotTell as error:
        failures.append(SourceFailed(str(error)))
    workflows = fuzzing_workflows(ledger.workspace, afresh=True)
    return judge(ledger.assess(), case_for(ledger, names, release, failures, workflows))
