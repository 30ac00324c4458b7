"""Reads attempts side by side, and keeps of each only what the ledger lacks."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date

from sqlmodel import select

from ledger.errors import CannotTell
from ledger.logs.sightings import Found
from ledger.model.evidence import Attempt, Fingerprint
from ledger.rules import completeness
from ledger.rules.readings import attempt_key, carry_over, keep_uploaded, settle
from ledger.sources.github import logs
from ledger.sources.github.client import MOST_AT_ONCE
from ledger.sources.sync.attempt import AttemptReader, Read
from ledger.sources.sync.plan import Task
from ledger.store.changes import Changes
from ledger.store.documents import Document
from ledger.store.ledger import Ledger
from ledger.store.rows import DOCUMENT, SIGHTING, among

# Downloads from the storage host do not count against the API's limit, so more attempts than that are in hand.
WORKERS = MOST_AT_ONCE + 4
Progress = Callable[[int, int], None]


def lacking_attachments(ledger: Ledger) -> set[str]:
    """Attempts with a sighting whose text or input was once to be had, and is here neither in clear nor sealed."""
    has_text = SIGHTING.key.in_(select(DOCUMENT.key).where(DOCUMENT.kind == "crashes"))
    has_input = SIGHTING.key.in_(select(DOCUMENT.key).where(DOCUMENT.kind == "input"))
    lacks_one = ~has_text | ((SIGHTING.input != "") & ~has_input)
    query = select(SIGHTING.run, SIGHTING.attempt).where(SIGHTING.source == "ci", lacks_one)
    return {attempt_key(run, attempt) for run, attempt in ledger.query.connection.execute(query).all()}


class Intake:
    """It looks at the ledger once, since catching up after each attempt would judge the same nights many times."""

    def __init__(self, ledger: Ledger, reader: AttemptReader, tasks: Sequence[Task], *, must_read: set[str]) -> None:
        """Of the attempts that are not in `must_read`, one that only lacks a log is asked for that log alone."""
        self.workspace = ledger.workspace
        self.reader = reader
        self.tasks = tasks
        self.must_read = must_read
        self.problems: list[str] = []
        self.count = 0  # Of attempts that said something new.
        self.exhausted: set[str] = set()  # Attempts of which GitHub has no more than was read.
        self._query = ledger.query
        self._readings: dict[str, list[Document]] = defaultdict(list)
        self._stored: set[tuple[str, str]] = set()
        if known := [task.key for task in tasks if task.known]:
            for document in self._query.documents(DOCUMENT.kind == "runs", among(DOCUMENT.key, known)):
                self._readings[document.key].append(document)
            attached = select(DOCUMENT.kind, DOCUMENT.key).where(DOCUMENT.kind.in_(("input", "crashes")))
            self._stored = set(self._query.connection.execute(attached))

    def _keep_crash(self, changes: Changes, found: Found, crash: Fingerprint, *, has_better_text: bool) -> None:
        if has_better_text or ("crashes", crash.key) not in self._stored:
            changes.crash(crash.key, found.details.model_copy(update={"sighting": crash.key}), None)
        if found.data is not None and ("input", crash.key) not in self._stored:
            changes.crash(crash.key, None, found.data)

    def _revised(
        self, task: Task, attempt: Attempt, without_uploads: set[int]
    ) -> tuple[Attempt | None, dict[str, Fingerprint]]:
        """A further reading, if it says anything new, and what its crashes are called in the ledger."""
        earlier = list(map(self._query.read_attempt, self._readings[task.key]))
        tables = self.reader.settings.fuzzer
        old = settle(earlier, tables)
        revised, successors = carry_over(old, attempt.model_copy(update={"revision": old.revision + 1}))
        revised = keep_uploaded(old, revised, without_uploads)
        if settle([*earlier, revised], tables) == old.model_copy(update={"revision": revised.revision}):
            return None, successors
        return revised, successors

    def _keep(self, task: Task, read: Read) -> None:
        awaits_inputs = task.finished and not read.final and any(each.data is None for each in read.found)
        context = {"default_branch": task.default_branch, "on_release": task.on_release, "awaits_inputs": awaits_inputs}
        attempt: Attempt | None = read.attempt.model_copy(update=context | {"revision": 0})
        successors: dict[str, Fingerprint] = {}
        if attempt and task.known:
            attempt, successors = self._revised(task, attempt, read.without_uploads)
        # A run that has only just begun would be saved, and then saved again. Once a later one is saved, though,
        # nothing else would show other clones that this one is missing.
        says_something = any(result.named != "none" for job in read.attempt.jobs for result in job.results)
        if not task.finished and not says_something and not read.found and not task.is_overtaken:
            attempt = None
        changes = Changes(self.workspace, saved=False)
        has_better_text = bool(task.known and task.known.readers < read.attempt.readers)
        for found in read.found:
            crash = successors.get(found.fingerprint.key, found.fingerprint)
            self._keep_crash(changes, found, crash, has_better_text=has_better_text)
        if attempt:
            changes.evidence(attempt)
            self.count += 1
        changes.write()
        if read.problem:
            self.problems.append(read.problem)
        if read.final and task.key in self.must_read:
            self.exhausted.add(task.key)

    def _logs_are_still_missing(self, task: Task) -> bool:
        """A log may never come, so one request for it saves reading the whole run again."""
        known = task.known
        if not known or task.is_new or task.key in self.must_read or known.awaits_inputs:
            return False
        missing = [each.job for each in known.unread_logs if each.log == "missing"]
        if not missing or not completeness.is_read_as_now(known, self.reader.settings):
            return False
        return all(logs.job_log(self.reader.client, job, lambda _: None) == "missing" for job in missing)

    def _read(self, task: Task, night: date) -> Read | None:
        if self._logs_are_still_missing(task):
            return None
        return self.reader.read(task, night)

    def read_all(self, nights: Mapping[str, date], progress: Progress) -> None:
        pool = ThreadPoolExecutor(WORKERS)
        try:
            futures = {pool.submit(self._read, task, nights[task.key]): task for task in self.tasks}
            for done, future in enumerate(as_completed(futures), 1):
                # Letting go of each keeps a long first sync in bounded memory.
                task = futures.pop(future)
                try:
                    if read := future.result():
                        self._keep(task, read)
                except CannotTell as error:
                    self.problems.append(str(error))
                progress(done, len(self.tasks))
        except BaseException:
            self.reader.client.halt("The sync was interrupted.")
            raise
        finally:
            pool.shutdown(cancel_futures=True)
