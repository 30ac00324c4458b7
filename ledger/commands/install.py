"""Writes the workflows that keep a project's ledger, and the action that they use."""

import base64
import hashlib
import io
import json
import re
import zipfile
from importlib import metadata, resources
from pathlib import Path

from ledger import __version__
from ledger.commands.result import CommandResult
from ledger.errors import LedgerError
from ledger.sources.sync import workflows
from ledger.store.workspace import Workspace

ACTION = ".github/actions/fuzz-ledger"
HEADER = "# Written by fuzz-ledger init --ci."


def _template(name: str) -> str:
    return resources.files("ledger.commands").joinpath("templates", name).read_text(encoding="utf-8")


def _wheel() -> bytes:
    """This very installation, so that CI runs the version that wrote the workflows and asks no index for our name."""
    package, info = Path(__file__).parent.parent, f"fuzz_ledger-{__version__}.dist-info"
    found = (path for path in sorted(package.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    contents = {f"ledger/{path.relative_to(package).as_posix()}": path.read_bytes() for path in found}
    installed = metadata.distribution("fuzz-ledger")
    contents |= {
        f"{info}/{name}": (installed.read_text(name) or "").encode()
        for name in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")
    }
    hashes = {
        name: base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        for name, content in contents.items()
    }
    record = "".join(f"{name},sha256={hashes[name]},{len(content)}\n" for name, content in contents.items())
    contents[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def install(workspace: Workspace, *, push: bool | None, issues: bool | None) -> CommandResult:
    """An option that is not given stays as the last run wrote it."""
    settings, root = workspace.settings, workspace.root
    update = root / workflows.FOLDER / "fuzz-ledger-update.yml"
    earlier = update.read_bytes() if update.exists() else b""
    push, issues = (
        b" push: true" in earlier if push is None else push,
        b" issues: true" in earlier if issues is None else issues,
    )
    known = workflows.local(root)
    names = [known[file].name for file in settings.workflows if file in known]
    if any("${{" in name for name in names):
        raise LedgerError("A fuzzing workflow's name holds an expression. Give it a plain name.")
    rights = ["contents: write # to push", "actions: read # to read runs and logs"]
    rights += [
        "pull-requests: read # to see how fixes were merged" if push else "pull-requests: write # to open the update"
    ]
    rights += [
        "issues: write # to file findings" if issues else "issues: read # to see which pull request closed an issue"
    ]
    # GitHub reads the names as patterns.
    after = json.dumps([re.sub(r"[*?+\[\]!\\]", r"\\\g<0>", name) for name in names])
    values = {
        "AFTER": f"  workflow_run:\n    workflows: {after}\n    types: [completed]\n" if names else "",
        "RIGHTS": "".join(f"      {right}\n" for right in rights),
        "OPTIONS": f"          push: {json.dumps(push)}\n          issues: {json.dumps(issues)}\n",
    }
    contents = {
        root / ACTION / ".gitignore": b"# The action needs its wheel, even where the project ignores wheels.\n!*.whl\n",
        root / ACTION / "action.yml": _template("action.yml").encode(),
        root / ACTION / f"fuzz_ledger-{__version__}-py3-none-any.whl": _wheel(),
    }
    did = CommandResult()
    for name in ("update", "check", "gate") if settings.workflows else ("check", "gate"):
        path = root / workflows.FOLDER / f"fuzz-ledger-{name}.yml"
        if path.exists() and not path.read_bytes().startswith(HEADER.encode()):
            did.messages.append(f"{workspace.name(path)} is yours now, so it stays as it is.")
        else:
            text = re.sub(r"(?m)^ *# <(\w+)>\n", lambda found: values[found[1]], _template(f"{name}.yml"))
            contents[path] = f"{HEADER} To keep changes of your own, remove this line.\n{text}".encode()
    did.files = workspace.write(contents)
    for old in (root / ACTION).glob("*.whl"):
        if old not in contents:
            old.unlink()
    if settings.workflows and not push:
        did.messages.append(
            'On GitHub, under Settings > Actions > General, tick "Allow GitHub Actions to create and approve '
            'pull requests".'
        )
    return did
