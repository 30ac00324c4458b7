"""Reads zip archives from GitHub. Members are only ever streamed, never unpacked, so their names lead nowhere."""

import stat
import struct
import zipfile
import zlib

from ledger.logs.scan import MAX_LOG_BYTES

MAX_MEMBERS = 200_000
CORRUPT = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError, OSError)


def members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Regular files, short of a bomb: a large log does not pack to a hundredth of its size."""
    return [
        member
        for member in archive.infolist()[:MAX_MEMBERS]
        if not member.is_dir()
        and not stat.S_ISLNK(member.external_attr >> 16)
        and member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        and member.file_size <= min(MAX_LOG_BYTES, max(128 << 20, member.compress_size * 100))
    ]
