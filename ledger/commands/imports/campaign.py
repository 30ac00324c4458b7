"""A campaign made by a team's own script: summary.tsv, a log per target and report.md."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ledger.commands.campaign_log import crash_inputs, settle
from ledger.commands.record import Recorder
from ledger.commands.result import CommandResult
from ledger.dates import parse_time
from ledger.errors import LedgerError
from ledger.logs.standalone import read_standalone
from ledger.model.evidence import CampaignRun
from ledger.rules.stints import SLACK_SECONDS, in_words
from ledger.sources.files.table import key_of as column
from ledger.sources.files.table import read_table
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.store.parsing import refuse_conflicts
from ledger.text import duration

FILES = ("summary.tsv", "report.md")
COLUMNS = ("target", "status", "exit_code", "started_utc", "finished_utc", "elapsed_seconds", "artifact_count")
_FACTS = {
    "commit": r"[0-9a-f]{7,64}",
    "worktree": "clean|dirty",
    "dirty_override": "0|1|true|false|yes|no",
    "mode": "execute|dry.?run",
}


@dataclass(frozen=True, slots=True)
class _Line:
    draft: CampaignRun
    passed: bool
    inputs: int
    log: Path | None


def find(folder: Path, name: str) -> Path | None:
    return next(
        (
            path
            for path in (folder / name, *sorted(folder.iterdir()))
            if path.name.lower() == name.lower() and path.is_file()
        ),
        None,
    )


def _report(path: Path) -> dict[str, str]:
    text, facts = files.read_text(path), dict[str, str]()
    refuse_conflicts(text, path)
    for number, line in enumerate(text.splitlines(), 1):
        found = re.fullmatch(r"\s*(?:[-*+\u2022]|\d+[.)])?\s*([^:]+):(.*)", line)
        if found and (key := column(found[1])) in _FACTS:
            quoted = re.search(r"`([^`]*)`", found[2])
            value = (quoted[1] if quoted else found[2]).strip(" \t\xa0*_.").lower()
            if not re.fullmatch(_FACTS[key], value):
                expected = "a commit id" if key == "commit" else _FACTS[key].replace("|", " or ").replace(".?", "-")
                raise LedgerError(f"{path}, line {number}: {value!r} is not {expected}. Correct that line.")
            if facts.setdefault(key, value) != value:
                raise LedgerError(f"{path}, line {number}: a second, different {found[1].strip()}. Keep one.")
    if missing := [key for key in _FACTS if key not in facts]:
        raise LedgerError(
            f'{path} has no line such as "- {missing[0].replace("_", " ").capitalize()}: `...`". '
            "Add it; nothing is assumed."
        )
    return facts


def _number(row: dict[str, str], key: str, *, near: float = 0, blank: bool = False) -> int:
    """In 86,400 the comma may group digits or mark decimals. The start and finish times say which."""
    text = re.sub(r"[\s'_]", "", row.get(key, ""))
    if blank and text.lower() in ("", "-", "n/a", "na"):
        return 0
    readings = [float(re.sub("[.,]", "", text))] if re.fullmatch(r"\d{1,3}([.,]\d{3}){1,3}", text) else []
    if found := re.fullmatch(r"([+-]?\d{1,12}|\d{1,3}(?:[.,]\d{3})+(?=[.,]))(?:[.,](\d+))?s?", text):
        readings.append(float(f"{re.sub('[.,]', '', found[1])}.{found[2] or 0}"))
    if re.fullmatch(r"\d(?:[.,]\d+)?[eE]\+?0?\d", text):
        readings.append(float(text.replace(",", ".")))
    if not readings or (min(readings) < 0 and key != "exit_code"):
        raise ValueError(f"{key} is {row.get(key, '')!r}, which is not a count")
    return int(min(readings, key=lambda value: abs(value - near)))


def _log(folder: Path, row: dict[str, str]) -> Path | None:
    """The summary may give a path on another machine. Nothing outside the folder is read."""
    names = (
        row.get("log", "").replace("\\", "/"),
        row.get("log", "").replace("\\", "/").rpartition("/")[2],
        f"{row['target']}.log",
    )
    paths = (folder / name for name in names if name and "\0" not in name and len(name) < 250)
    return next((path for path in paths if path.is_file() and path.resolve().is_relative_to(folder.resolve())), None)


def _line(folder: Path, row: dict[str, str], facts: dict[str, str], ledger: Ledger) -> _Line:
    status = column(row["status"])
    if status not in ("passed", "failed", "dry_run"):
        raise ValueError(f"status is {row['status']!r}, not passed, failed or dry-run")
    if not row["target"] or not row["target"].isprintable():
        raise ValueError("the target is empty or holds a control character")
    dry = status == "dry_run" or facts["mode"] != "execute"
    started, ended = (
        parse_time("1970-01-01T00:00Z" if dry and row[key] in ("", "-") else row[key])
        for key in ("started_utc", "finished_utc")
    )
    span = (ended - started).total_seconds()
    if span < 0:
        raise ValueError("finished_utc is before started_utc")
    if (ended - ledger.workspace.now).days >= 1:
        raise ValueError("finished_utc is in the future")
    elapsed = _number(row, "elapsed_seconds", near=span, blank=dry)
    draft = CampaignRun(
        target=row["target"],
        commit=facts["commit"],
        source="import",
        dirty=facts["worktree"] != "clean" or facts["dirty_override"] in ("1", "true", "yes"),
        dry_run=dry,
        started=started,
        ended=ended,
        requested=_number(row, "requested_duration_seconds", near=span, blank=True),
        # A spreadsheet drops the seconds from times, so they get the same slack as the criterion.
        seconds=elapsed if elapsed <= span + SLACK_SECONDS else int(span),
        outcome="not-fuzzed",
    )
    passed = not _number(row, "exit_code", blank=dry) and status != "failed"
    return _Line(draft, passed, _number(row, "artifact_count", blank=dry), _log(folder, row))


def _unlisted(folder: Path, lines: list[_Line], recorder: Recorder) -> Iterator[_Line]:
    """A script that dies at a crash never writes that target's line. A log of the whole run only repeats crashes."""
    listed = {line.log for line in lines}
    for path in sorted(folder.glob("*.log")):
        if path not in listed and path.is_file() and not path.is_symlink():
            with path.open("rb") as log:
                read = read_standalone(log)
            if read.reading.engine and any(crash.title not in recorder.titles for crash, _ in read.crashes):
                draft = lines[-1].draft.model_copy(update={"target": path.stem, "seconds": 0, "dry_run": False})
                yield _Line(draft, passed=False, inputs=0, log=path)


def _owner(path: Path, lines: list[_Line]) -> str:
    """The target that the path names. Failing that, one whose line reports an input or a failure."""
    named = [
        line
        for line in lines
        if f"/{line.draft.target}/" in f"/{path.as_posix()}" or path.name.startswith(f"{line.draft.target}-")
    ]
    if named:
        return max((line.draft.target for line in named), key=len)
    return max(lines, key=lambda line: (line.inputs, not line.passed)).draft.target


def import_campaign(ledger: Ledger, folder: Path) -> CommandResult:
    summary, report = (find(folder, name) for name in FILES)
    if not summary or not report:
        raise LedgerError(f"{folder} has no {FILES[bool(summary)]}. A campaign needs both {' and '.join(FILES)}.")
    facts, lines, readers = _report(report), list[_Line](), dict[Path, _Line]()
    facts["commit"] = ledger.workspace.git.commit(facts["commit"])
    for each in read_table(files.read_text(summary), str(summary), COLUMNS):
        number, row = each.line, each.cells
        try:
            lines.append(line := _line(folder, row, facts, ledger))
            if line.log and not line.draft.dry_run and readers.setdefault(line.log.resolve(), line) != line:
                raise ValueError(f"{line.log.name} is the log of an earlier line too, and can prove only one run")
        except ValueError as error:
            raise LedgerError(f"{summary}, line {number}: {error}. Correct it and import again.") from None
    if not lines:
        raise LedgerError(f"{summary} has a header but no target. Import a campaign that has run.")
    recorder, did = Recorder(ledger, ledger.standing()), CommandResult()
    leftovers = crash_inputs(folder, [line.draft.target for line in lines])
    owners = {path: _owner(path.relative_to(folder), lines) for path in leftovers}
    for line in chain(lines, _unlisted(folder, lines, recorder)):
        inputs = [path for path, owner in owners.items() if owner == line.draft.target]
        with line.log.open("rb") if line.log else nullcontext() as log:
            stint = settle(recorder, line.draft, log, passed=line.passed, inputs=inputs, claimed_inputs=line.inputs)
        recorder.changes.evidence(stint)
        did.messages.append(f"{stint.target}: {duration(stint.seconds)} on {stint.commit[:12]}, {in_words(stint)}")
    recorder.commit(did)
    return did
