"""Reads zip and tar archives. Members are only ever streamed, never unpacked, so their names lead nowhere."""

import gzip
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO, cast

from ledger.logs.command_line import file_name
from ledger.logs.scan import MAX_LOG_BYTES

MAX_MEMBERS = 200_000
MAX_INNER_BYTES = 512 << 20  # Of what one archive within another holds.
MAX_DEPTH = 3
CORRUPT = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)
_TAR = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


@dataclass(frozen=True, slots=True)
class Member:
    path: str  # Through any archives that it lies in, as if they were folders.
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return file_name(self.path)

    @property
    def is_archive(self) -> bool:
        return self.name.lower().endswith((*_TAR, ".zip", ".gz"))


def _is_plain_file(entry: zipfile.ZipInfo) -> bool:
    if entry.is_dir() or stat.S_ISLNK(entry.external_attr >> 16):
        return False
    return entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def _is_bomb(entry: zipfile.ZipInfo) -> bool:
    """A large log does not pack to a hundredth of its size."""
    return entry.file_size > min(MAX_LOG_BYTES, max(128 << 20, entry.compress_size * 100))


def zip_entries(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [entry for entry in archive.infolist()[:MAX_MEMBERS] if _is_plain_file(entry) and not _is_bomb(entry)]


def rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


def zip_members(file: IO[bytes], stack: ExitStack, folder: str = "") -> list[Member]:
    """They can be opened until `stack` is closed."""
    archive = stack.enter_context(zipfile.ZipFile(file))
    return [
        Member(folder + entry.filename, entry.file_size, partial(archive.open, entry)) for entry in zip_entries(archive)
    ]


def _tar_members(file: IO[bytes], stack: ExitStack, folder: str) -> Iterator[Member]:
    archive = stack.enter_context(tarfile.open(fileobj=file))  # noqa: SIM115 - the stack closes it.

    def opened(entry: tarfile.TarInfo) -> IO[bytes]:
        return cast("IO[bytes]", archive.extractfile(entry))

    for entry in islice(archive, MAX_MEMBERS):
        if entry.offset_data + entry.size > MAX_INNER_BYTES:
            return
        if entry.isfile():
            yield Member(folder + entry.name.removeprefix("./"), entry.size, partial(opened, entry))


def _copied(stream: IO[bytes] | gzip.GzipFile, stack: ExitStack) -> IO[bytes]:
    """Seeking in a packed stream would unpack it again each time."""
    copy = stack.enter_context(SpooledTemporaryFile(2 << 20))  # noqa: SIM115 - the stack closes it.
    while chunk := stream.read(1 << 18):
        copy.write(chunk)
        if copy.tell() > MAX_INNER_BYTES:
            raise EOFError
    return rewound(copy)


def _inside(member: Member, stack: ExitStack) -> Iterator[Member]:
    name = member.name.lower()
    if name.endswith(".zip"):
        yield from zip_members(_copied(member.open(), stack), stack, f"{member.path}/")
    elif name.endswith(_TAR):
        yield from _tar_members(_copied(member.open(), stack), stack, f"{member.path}/")
    elif name.endswith(".gz"):
        copy = _copied(gzip.GzipFile(fileobj=member.open()), stack)
        yield Member(member.path[: -len(".gz")], copy.seek(0, 2), partial(rewound, copy))


def with_inner_members(members: list[Member], stack: ExitStack, depth: int = MAX_DEPTH) -> list[Member]:
    """Each member, and what it holds if it is an archive itself. A crashing input may only look like one."""
    inner: list[Member] = []
    for member in members:
        with suppress(*CORRUPT):
            inner.extend(_inside(member, stack))
        if len(inner) > MAX_MEMBERS:
            break
    if inner and depth > 1:
        inner = with_inner_members(inner, stack, depth - 1)
    return members + inner
