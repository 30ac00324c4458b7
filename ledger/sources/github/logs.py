"""Gets each job's log: from the attempt's archive where it can be told apart there, otherwise on its own."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Literal, TypeVar

from ledger.errors import CannotTell
from ledger.logs.scan import MAX_LOG_BYTES, LogTooLarge
from ledger.sources.github.archives import CORRUPT, members
from ledger.sources.github.client import Client, Halted, Refused, TooLarge
from ledger.sources.github.shapes import Job

T = TypeVar("T")
Absent = Literal["missing", "gone", "too-large"]


def _plain(name: str) -> str:
    """GitHub drops or replaces some characters and cuts long names, in ways that have changed over the years."""
    return re.sub(r'[\s/\\:_"<>|*?]', "", name)[:60]


def _entries(archive: zipfile.ZipFile, jobs: Sequence[Job]) -> dict[int, zipfile.ZipInfo]:
    named = [
        (_plain(found[1]), member)
        for member in members(archive)
        if (found := re.fullmatch(r"-?\d+_([^/]*)\.txt", member.filename))
    ]
    in_archive, listed, entries = (
        Counter(name for name, _ in named),
        Counter(_plain(job.name) for job in jobs),
        dict(named),
    )
    # Jobs that share a name are numbered in the archive, which could pass for another job's name.
    clashes = max(listed.values()) > 1
    return {
        job.id: entries[name]
        for job in jobs
        if in_archive[name := _plain(job.name)] == listed[name] == 1 and not (clashes and re.search(r"\(\d+\)$", name))
    }


def fetch_archive(client: Client, run: int, attempt: int) -> IO[bytes] | Literal["gone"] | None:
    try:
        return client.download(f"/actions/runs/{run}/attempts/{attempt}/logs", MAX_LOG_BYTES)
    except Halted:
        raise
    except (CannotTell, TooLarge) as error:
        return "gone" if isinstance(error, Refused) and error.status == 410 else None


def job_log(client: Client, job: int, read: Callable[[IO[bytes]], T]) -> T | Absent:
    try:
        with client.download(f"/actions/jobs/{job}/logs", MAX_LOG_BYTES) as stream:
            return read(stream)
    except (TooLarge, LogTooLarge):
        return "too-large"
    except Refused as error:
        if error.status not in (404, 410):
            raise
        return "gone" if error.status == 410 else "missing"


def from_archive(file: IO[bytes], jobs: Sequence[Job], read: Callable[[Job, IO[bytes]], T]) -> dict[int, T]:
    """A member is checked against its checksum once read to the end, so a damaged one yields nothing."""
    found = {}
    with suppress(*CORRUPT), zipfile.ZipFile(file) as archive:
        entries = _entries(archive, jobs)
        for job in jobs:
            if job.id in entries and entries[job.id].file_size:
                with suppress(*CORRUPT, LogTooLarge), archive.open(entries[job.id]) as stream:
                    found[job.id] = read(job, stream)
    return found
