"""Reading and writing files so that a crash or a full disk leaves each one either old or new."""

import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from ledger.errors import LedgerError

MAX_TEXT_BYTES = 64 << 20
MAX_INPUT_BYTES = 32 << 20


def read_bytes(path: Path | str, limit: int = MAX_TEXT_BYTES) -> bytes:
    too_large = f"{path} is larger than the limit of {limit >> 20} MB. Check that it is the file you meant."
    with open(path, "rb") as file:  # noqa: PTH123 - making a Path for each of many small files costs more than reading.
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise LedgerError(too_large)
        # A pipe has no size.
        content = file.read((size or limit) + 1)
    if len(content) > limit:
        raise LedgerError(too_large)
    return content


def decode(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise LedgerError(f"{name}, line {line}: not UTF-8. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def stamp(facts: os.stat_result) -> int:
    """Changes when the file does. No program can set the time of the last change to a file's metadata."""
    return hash((facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino))


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def refuse_link(path: Path | os.DirEntry[str]) -> None:
    if path.is_symlink():
        raise LedgerError(
            f"{os.fspath(path)} is a symbolic link, which the ledger does not follow. Replace it with the file itself."
        )


def walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file that is not hidden, by its path from the folder."""
    try:
        entries = list(os.scandir(folder))
    except FileNotFoundError:
        return
    for entry in entries:
        if entry.name[0] == ".":
            continue
        if entry.is_file(follow_symlinks=False):
            yield prefix + entry.name, entry
            continue
        refuse_link(entry)
        if entry.is_dir():
            yield from walk(entry.path, f"{prefix}{entry.name}/")


def _draft_for(path: Path, scratch: Path | None) -> Path:
    """Only within one file system is a rename atomic."""
    folder = path.parent
    folder.mkdir(parents=True, exist_ok=True)
    if scratch and scratch.stat().st_dev == folder.stat().st_dev:
        folder = scratch
    return folder / f".draft-{secrets.token_hex(8)}"


def write_all(contents: Mapping[Path, bytes], scratch: Path | None = None) -> list[Path]:
    """Write every file or, if the disk is full, none. They appear in the order given. Returns those that changed.

    Drafts go to `scratch`, which git ignores, so that a killed process leaves nothing to commit by mistake.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if holds(path, content):
                continue
            draft = drafts[path] = _draft_for(path, scratch)
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
        for path, draft in drafts.items():
            draft.replace(path)
    except BaseException:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
        raise
    return list(drafts)
