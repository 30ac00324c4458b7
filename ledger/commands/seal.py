"""Says who can open restricted findings, and seals what this machine has to all of them."""

from collections.abc import Sequence
from pathlib import Path

import tomlkit

from ledger.commands.result import CommandResult, keep_safe
from ledger.commands.upgrade import reclassify_memory_errors
from ledger.errors import LedgerError
from ledger.model.base import FORMAT
from ledger.store import files, keys
from ledger.store.ledger import Ledger
from ledger.store.parsing import model_spelling
from ledger.store.workspace import SETTINGS, Workspace
from ledger.text import plural


def _public_keys(typed: str) -> list[str]:
    """A key, or a file with one on each line."""
    lines = [typed]
    if not typed.strip().startswith(("age1", "ssh-")) and Path(typed).is_file():
        lines = files.read_text(Path(typed)).splitlines()
    found = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    try:
        for key in found:
            keys.recipient(key)
    except ValueError as error:
        raise LedgerError(f"--add: {error}.") from None
    if not found:
        raise LedgerError("--add was given no public key. Give one that starts with age1, ssh-ed25519 or ssh-rsa.")
    return found


def _add_recipients(workspace: Workspace, added: Sequence[str]) -> list[Path]:
    """`workspace.settings` is out of date afterwards."""
    path = workspace.root / SETTINGS
    every = list(dict.fromkeys((*workspace.settings.recipients, *added)))
    if every == list(workspace.settings.recipients):
        return []
    document = tomlkit.parse(files.read_text(path))
    typed = {model_spelling(key): key for key in document}
    document[typed.get("format", "format")] = FORMAT
    document[typed.get("recipients", "recipients")] = tomlkit.item(every).multiline(len(every) > 1)
    return workspace.write({path: tomlkit.dumps(document).encode()})


def _first_key(workspace: Workspace, result: CommandResult) -> str:
    public, is_new = keys.own_public_key(workspace.root)
    where = f"Made a key in {keys.key_file()}" if is_new else f"Using your key in {keys.key_file()}"
    result.messages.append(f"{where}. Back it up: nothing else opens the restricted findings that CI seals.")
    return public


def set_up_key(workspace: Workspace, *, in_ci: bool) -> CommandResult:
    """For `init`. A ledger with no recipient gets this person's key, and what its private folder holds is sealed."""
    result = CommandResult()
    if workspace.settings.recipients:
        return result
    if in_ci:
        result.messages.append(
            "No key was made, since it would be lost with this runner. Run init on your own machine."
        )
        return result
    result.files += _add_recipients(workspace, [_first_key(workspace, result)])
    with Ledger(Workspace(workspace.root)) as ledger:
        reclassify_memory_errors(ledger, result)
        keep_safe(ledger, result)
    return result


def seal(workspace: Workspace, add: Sequence[str], *, in_ci: bool) -> CommandResult:
    added = [key for typed in add for key in _public_keys(typed)]
    keys.recipients(workspace.settings.recipients)
    is_first_key = bool(added) and not workspace.settings.recipients
    result = CommandResult()
    if added:
        result.files += _add_recipients(workspace, added)
    else:
        result = set_up_key(workspace, in_ci=in_ci)
    with Ledger(Workspace(workspace.root)) as ledger:
        if is_first_key:
            reclassify_memory_errors(ledger, result)
        keep_safe(ledger, result, seal_again=True)
        if ledger.settings.recipients and not result.errors:
            result.messages.append(
                f"Restricted findings are sealed to {plural(len(ledger.settings.recipients), 'key')}."
            )
    return result
