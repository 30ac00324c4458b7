"""Gets each job's log: from the attempt's archive where it can be told apart there, otherwise on its own."""

import re
import threading
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO, Literal, TypeVar

from ledger.errors import CannotTell
from ledger.logs.scan import MAX_LOG_BYTES, LogTooLarge
from ledger.sources.github.archives import CORRUPT, zip_entries
from ledger.sources.github.client import Client, Halted, Refused, TooLarge
from ledger.sources.github.shapes import Job

T = TypeVar("T")
Absent = Literal["missing", "gone", "too-large"]
SMALL_LOG_BYTES = 2 << 20
_SMALL_LOGS = threading.Lock()


def _plain(name: str) -> str:
    """GitHub drops or replaces some characters and cuts long names, in ways that have changed over the years."""
    return re.sub(r'[\s/\\:_"<>|*?]', "", name)[:60]


def _entries_by_job(archive: zipfile.ZipFile, jobs: Sequence[Job]) -> dict[int, zipfile.ZipInfo]:
    """Only where a name is one job's and one entry's."""
    entries: dict[str, list[zipfile.ZipInfo]] = defaultdict(list)
    for entry in zip_entries(archive):
        if whole_job := re.fullmatch(r"-?\d+_([^/]*)\.txt", entry.filename):
            entries[_plain(whole_job[1])].append(entry)
    jobs_called = Counter(_plain(job.name) for job in jobs)
    names_clash = len(jobs_called) < len(jobs)
    found = {}
    for job in jobs:
        name = _plain(job.name)
        # Jobs that share a name are numbered in the archive, which could pass for another job's name.
        if names_clash and re.search(r"\(\d+\)$", name):
            continue
        if jobs_called[name] == 1 and len(entries[name]) == 1 and entries[name][0].file_size:
            found[job.id] = entries[name][0]
    return found


def fetch_archive(client: Client, run: int, attempt: int) -> IO[bytes] | Literal["gone"] | None:
    """None if it cannot be had, in which case each job's own log may still be."""
    try:
        return client.download(f"/actions/runs/{run}/attempts/{attempt}/logs", MAX_LOG_BYTES)
    except Halted:
        raise
    except (CannotTell, TooLarge) as error:
        if isinstance(error, Refused) and error.status == 410:
            return "gone"
        return None


def _turn_for(entries: Iterable[zipfile.ZipInfo]) -> AbstractContextManager[object]:
    """Each search of a log lets go of the interpreter's lock.

    Threads gain by that on large logs. On small ones, passing the lock around costs as much as the reading.
    """
    if all(entry.file_size < SMALL_LOG_BYTES for entry in entries):
        return _SMALL_LOGS
    return nullcontext()


def from_archive(file: IO[bytes], jobs: Sequence[Job], read: Callable[[Job, IO[bytes]], T]) -> dict[int, T]:
    """An entry is checked against its checksum once read to the end, so a damaged one yields nothing."""
    found = {}
    with suppress(*CORRUPT), zipfile.ZipFile(file) as archive:
        entries = _entries_by_job(archive, jobs)
        with _turn_for(entries.values()):
            for job in jobs:
                if job.id in entries:
                    with suppress(*CORRUPT, LogTooLarge), archive.open(entries[job.id]) as stream:
                        found[job.id] = read(job, stream)
    return found


def job_log(client: Client, job: int, read: Callable[[IO[bytes]], T]) -> T | Absent:
    try:
        with client.download(f"/actions/jobs/{job}/logs", MAX_LOG_BYTES) as stream:
            return read(stream)
    except (TooLarge, LogTooLarge):
        return "too-large"
    except Refused as error:
        if error.status == 404:
            return "missing"
        if error.status == 410:
            return "gone"
        raise
