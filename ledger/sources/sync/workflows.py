"""What workflow files say: their schedules, and whether they fuzz."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ledger.logs.commands import fuzz_commands
from ledger.logs.purpose import is_chore
from ledger.rules.schedule import Cron
from ledger.sources.github.client import Client

FOLDER = ".github/workflows"


@dataclass(frozen=True, slots=True)
class Workflow:
    file: str
    name: str
    crons: tuple[Cron, ...]
    fuzzes: bool
    known_engine: bool
    suspects: tuple[tuple[str, str], ...]  # Job and step, where only names suggest fuzzing.


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return (item for item in items if isinstance(item, dict))


def parse(file: str, content: bytes) -> Workflow:
    """A file that GitHub could not read either has no schedule and does not fuzz."""
    try:
        data = YAML(typ="base").load(content)
    except (YAMLError, RecursionError):
        data = None
    data = data if isinstance(data, dict) else {}
    triggers, jobs = data.get("on") or {}, data["jobs"] if isinstance(data.get("jobs"), dict) else {}
    schedule = triggers.get("schedule") if isinstance(triggers, dict) else None
    crons = tuple(Cron(str(entry.get("cron")), str(entry.get("timezone", "UTC"))) for entry in _mappings(schedule))
    known, ours, suspects = False, False, []
    for key, job in jobs.items():
        job = job if isinstance(job, dict) else {}
        title = str(job.get("name", key))
        suspects += [(title, "")] if "fuzz" in str(job.get("uses", "")).lower() else []
        for step in _mappings(job.get("steps")):
            script = str(step.get("run") or step.get("uses") or "")
            name, commands = str(step.get("name") or f"Run {script.partition(chr(10))[0]}"), fuzz_commands(script, {})
            ours |= "uses" in step and "fuzz-ledger" in script
            known |= any(command.certain for command in commands)
            if (
                ("fuzz" in name.lower() or (commands and "fuzz" in script))
                and not is_chore(name)
                and "fuzz-ledger" not in script
            ):
                suspects.append((title, name))
    name = str(data.get("name", f"{FOLDER}/{file}"))
    called = bool(re.search(r"(?i)fuzz(?!-ledger|y)|cflite|\bafl\b", f"{file} {name}"))
    on_branch = any(event in triggers for event in ("push", "workflow_dispatch"))
    fuzzes = (
        (known or bool(suspects) or (called and not ours))
        if crons
        else called and on_branch and (known or bool(suspects))
    )
    return Workflow(file, name, crons, fuzzes, known, tuple(suspects))


def local(root: Path, *files: str) -> dict[str, Workflow]:
    """Those named, or all."""
    paths = [root / FOLDER / file for file in files] or sorted((root / FOLDER).glob("*.y*ml"))
    return {path.name: parse(path.name, path.read_bytes()) for path in paths if path.is_file()}


def remote(client: Client, file: str) -> Workflow | None:
    found = client.find(f"/contents/{FOLDER}/{quote(file)}")
    return parse(file, base64.b64decode(found.get("content", ""))) if isinstance(found, dict) else None
