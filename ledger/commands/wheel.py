"""Packs the running installation as a wheel.

With it, CI runs the version that wrote the workflows, and never asks a package index for our name.
"""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

import ledger

FILE_NAME = f"fuzz_ledger-{ledger.__version__}-py3-none-any.whl"
_INFO_FOLDER = f"fuzz_ledger-{ledger.__version__}.dist-info"
_INFO_FILES = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")
_REGULAR_FILE = 0o100644


def build() -> bytes:
    """One installation always gives the same bytes, so packing it again changes nothing in git."""
    contents = _package_files() | _info_files()
    contents[f"{_INFO_FOLDER}/RECORD"] = _record(contents)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = _REGULAR_FILE << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _package_files() -> dict[str, bytes]:
    package = Path(ledger.__file__).parent
    contents = {}
    for path in sorted(package.rglob("*")):
        name = path.relative_to(package.parent)
        if path.is_file() and "__pycache__" not in name.parts:
            contents[name.as_posix()] = path.read_bytes()
    return contents


def _info_files() -> dict[str, bytes]:
    installed = metadata.distribution("fuzz-ledger")
    return {f"{_INFO_FOLDER}/{name}": (installed.read_text(name) or "").encode() for name in _INFO_FILES}


def _record(contents: dict[str, bytes]) -> bytes:
    """The wheel's list of its own files, each with its hash and size."""
    lines = []
    for name, content in contents.items():
        checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        lines.append(f"{name},sha256={checksum},{len(content)}\n")
    lines.append(f"{_INFO_FOLDER}/RECORD,,\n")
    return "".join(lines).encode()
