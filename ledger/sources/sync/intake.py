"""Reads attempts side by side, and keeps of each only what the ledger lacks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date

from ledger.errors import CannotTell
from ledger.model.base import RESTRICTED_KINDS
from ledger.model.evidence import Attempt, Fingerprint
from ledger.rules.history import Sighting
from ledger.rules.results import attempt_key, settle
from ledger.rules.standing import Standing
from ledger.sources.github import logs
from ledger.sources.github.client import MOST_AT_ONCE
from ledger.sources.sync.attempt import AttemptReader, Read
from ledger.sources.sync.plan import Task
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger

# Downloads from the storage host do not count against the API's limit, so more attempts than that are in hand.
WORKERS = MOST_AT_ONCE + 4


class Intake:
    def __init__(self, ledger: Ledger, standing: Standing, *, reread: bool) -> None:
        self.ledger, self.standing, self.reread = ledger, standing, reread
        self.texts, self.inputs = set(ledger.stored("crashes")), set(ledger.stored("input"))
        check = standing.records.check
        # Attempts that GitHub no longer lists, and sightings' texts and inputs that it turned out not to have.
        self.exhausted = set(check.exhausted if check and not reread else ())
        self.problems: list[str] = []
        self.count = 0

    def _absent(self, sightings: Iterable[Sighting | Fingerprint]) -> set[str]:
        sightings = list(sightings)
        inputs = (each for each in sightings if each.key not in self.inputs and each.kind != "unexplained")
        return {f"{each.key} text" for each in sightings if each.key not in self.texts} | {
            f"{each.key} input" for each in inputs
        }

    def lacking(self) -> set[str]:
        """Attempts with a sighting whose text or input is not on this machine."""
        absent = (each for each in self.standing.records.history.sightings if self._absent([each]) - self.exhausted)
        return {attempt_key(each.run or 0, each.attempt) for each in absent} - self.exhausted

    def _revised(self, attempt: Attempt) -> Attempt | None:
        """A further reading, if it says anything new."""
        on_commit = self.ledger.load(Attempt, "runs", attempt.commit)
        earlier = [each for each in on_commit if (each.run, each.attempt) == (attempt.run, attempt.attempt)]
        revised = attempt.model_copy(update={"revision": attempt.revision + 1})
        (old,), (new,) = settle(earlier), settle([*earlier, revised])
        return revised if (old.jobs, old.reading) != (new.jobs, new.reading) else None

    def _keep(self, task: Task, read: Read) -> None:
        changes, attempt = Changes(self.ledger.workspace, saved=False), read.attempt
        for each in read.found:
            key, known = each.seen.key, self.standing.match(each.seen)
            sensitive = each.seen.kind in RESTRICTED_KINDS or bool(known and known.restricted)
            details, data = None if key in self.texts else each.details, None if key in self.inputs else each.data
            changes.crash(each.seen, details, data, sensitive=sensitive)
            changes.evidence(*([each.expiry] if each.expiry and sensitive else []))
            self.texts.add(key)
            self.inputs |= {key} if each.data is not None else set()
        says_something = attempt.finished or any(
            result.named != "none" for job in attempt.jobs for result in job.results
        )
        if new := self._revised(attempt) if not task.is_new else attempt if says_something else None:
            changes.evidence(new)
            self.count += 1
        changes.write()
        self.problems += [read.problem] if read.problem else []
        if read.final:
            earlier = (each for each in self.standing.records.history.sightings if each.key.startswith(f"{task.key}-"))
            self.exhausted |= self._absent(earlier if task.known else ()) | self._absent(
                each.seen for each in read.found
            )

    def read_all(
        self,
        reader: AttemptReader,
        tasks: Sequence[Task],
        nights: Mapping[str, date],
        progress: Callable[[int, int], None],
    ) -> None:
        lacking, client = self.lacking(), reader.client

        def read(task: Task) -> Read | None:
            known, changed = task.known, self.reread or task.is_new or task.key in lacking
            if known and known.missing_logs and not changed and known.reading == reader.settings.reading:
                # A lost runner's log never comes, so one request for it saves reading the whole run again.
                answers = (logs.job_log(client, job, lambda _: None) for job in known.missing_logs)
                if all(answer == "missing" for answer in answers):
                    return None
            return reader.read(task, nights[task.key])

        pool = ThreadPoolExecutor(WORKERS)
        try:
            futures = {pool.submit(read, task): task for task in tasks}
            for done, future in enumerate(as_completed(futures), 1):
                try:
                    if found := future.result():
                        self._keep(futures[future], found)
                except CannotTell as error:
                    self.problems.append(str(error))
                progress(done, len(tasks))
        except BaseException:
            client.halt("The sync was interrupted.")
            raise
        finally:
            pool.shutdown(cancel_futures=True)
