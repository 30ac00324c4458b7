"""The age keys that restricted files are sealed to and opened with."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyrage

from ledger.errors import LedgerError
from ledger.store import files
from ledger.store.workspace import SETTINGS
from ledger.text import one_line

KEY_VARIABLE = "FUZZ_LEDGER_KEY_FILE"
MAX_KEY_BYTES = 1 << 20
Recipient = Any  # pyrage has no type for either.
Identity = Any


def key_file() -> Path:
    """One key serves all of a person's repositories, so there is one thing to back up."""
    if named := os.environ.get(KEY_VARIABLE):
        return Path(named)
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, "fuzz-ledger", "key.txt")


def recipient(text: str) -> Recipient:
    """Raises ValueError, with words for the user, unless it is an age or SSH public key."""
    text = text.strip()
    if "SECRET-KEY" in text.upper() or "PRIVATE KEY" in text:
        raise ValueError(
            "a secret key stands where a public key belongs. Remove it, and make a new one if it was pushed"
        )
    with suppress(pyrage.RecipientError):
        if text.startswith("ssh-"):
            return pyrage.ssh.Recipient.from_str(text)
        return pyrage.x25519.Recipient.from_str(text)
    raise ValueError(
        f"{one_line(text, 70)!r} is not a public key. Give one that starts with age1, ssh-ed25519 or ssh-rsa"
    )


def recipients(texts: Sequence[str]) -> list[Recipient]:
    try:
        return [recipient(text) for text in texts]
    except ValueError as error:
        raise LedgerError(f"{SETTINGS}: recipients: {error}.") from None


def _identities_in(path: Path) -> list[Identity]:
    content = files.read_bytes(path, MAX_KEY_BYTES)
    if b"PRIVATE KEY-----" in content:
        try:
            return [pyrage.ssh.Identity.from_buffer(content)]
        except pyrage.IdentityError:
            raise LedgerError(f"{path} is not an Ed25519 or RSA key with no passphrase. Name another key.") from None
    found = []
    for number, line in enumerate(files.decode(content, path).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                found.append(pyrage.x25519.Identity.from_str(line.strip()))
            except pyrage.IdentityError:
                raise LedgerError(f"{path}, line {number}: not an age key. Restore it from your backup.") from None
    if not found:
        raise LedgerError(f"{path} holds no key. Restore it from your backup.")
    return found


def identities() -> list[Identity]:
    """The person's own key, and those of their usual SSH keys that need no passphrase."""
    found = []
    if key_file().exists() or os.environ.get(KEY_VARIABLE):
        found += _identities_in(key_file())
    for name in ("id_ed25519", "id_rsa"):
        with suppress(OSError, LedgerError):
            found += _identities_in(Path.home() / ".ssh" / name)
    return found


def own_public_key(repository: Path) -> tuple[str, bool]:
    """Makes the key if there is none yet, and says whether it did."""
    path = key_file()
    if path.resolve().is_relative_to(repository.resolve()):
        raise LedgerError(f"The key file {path} would be inside the repository. Set {KEY_VARIABLE} to a path outside.")
    if path.exists():
        identity = _identities_in(path)[0]
        if not isinstance(identity, pyrage.x25519.Identity):
            raise LedgerError(f"{path} is an SSH key. Name its public half: fuzz-ledger seal --add {path}.pub")
        return str(identity.to_public()), False
    identity = pyrage.x25519.Identity.generate()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(f"# public key: {identity.to_public()}\n{identity}\n")
        file.flush()
        os.fsync(file.fileno())
    return str(identity.to_public()), True
