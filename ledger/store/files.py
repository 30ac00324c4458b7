"""Reading and writing files so that a crash or a full disk leaves each one either old or new."""

import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from ledger.errors import LedgerError

MAX_TEXT_BYTES, MAX_INPUT_BYTES = 64 << 20, 32 << 20


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    with path.open("rb") as file:
        content = (
            b"" if (size := os.fstat(file.fileno()).st_size) > limit else file.read(size + 1 if size else limit + 1)
        )
    if max(size, len(content)) > limit:
        raise LedgerError(f"{path} is larger than the limit of {limit >> 20} MB. Check that it is the file you meant.")
    return content


def decode(content: bytes, name: object) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise LedgerError(f"{name}, line {line}: not UTF-8. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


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
        if not entry.name.startswith("."):
            refuse_link(entry)
            if entry.is_dir():
                yield from walk(entry.path, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry


def write_all(contents: Mapping[Path, bytes], scratch: Path | None = None) -> list[Path]:
    """Write every file or, if the disk is full, none. They appear in the order given. Returns those that changed.

    Drafts go to `scratch`, which git ignores, so that a killed process leaves nothing to commit by mistake.
    """
    drafts: list[tuple[Path, Path]] = []
    try:
        for path, content in contents.items():
            old = path.stat() if path.exists() else None
            if old and old.st_size == len(content) and path.read_bytes() == content:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            folder = scratch if scratch and scratch.stat().st_dev == path.parent.stat().st_dev else path.parent
            drafts.append((folder / f".draft-{secrets.token_hex(8)}", path))
            with drafts[-1][0].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if old:
                drafts[-1][0].chmod(stat.S_IMODE(old.st_mode))
        for draft, path in drafts:
            draft.replace(path)
    except BaseException:
        for draft, _ in drafts:
            draft.unlink(missing_ok=True)
        raise
    return [path for _, path in drafts]
