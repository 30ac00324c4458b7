"""A campaign made by a team's own script: summary.tsv, a log per target, and report.md."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ledger.dates import parse_time
from ledger.errors import LedgerError
from ledger.sources.files.table import key_of, read_table
from ledger.store import files
from ledger.store.parsing import refuse_conflicts

SUMMARY = "summary.tsv"
REPORT = "report.md"
COLUMNS = ("target", "status", "exit_code", "started_utc", "finished_utc", "elapsed_seconds", "artifact_count")
MAX_SUMMARY_BYTES = 4 << 20

_NEVER = datetime(1970, 1, 1, tzinfo=UTC)  # When a dry run that gives no times is said to have run.
_BLANKS = ("", "-", "n/a", "na")
_REPORT_LINE = re.compile(r"\s*(?:[-*+\u2022]|\d+[.)])?\s*(?P<label>[^:]+):(?P<value>.*)")


@dataclass(frozen=True, slots=True)
class _Fact:
    label: str
    pattern: str
    expected: str  # The pattern in words.


_FACTS = {
    "commit": _Fact("Commit", r"[0-9a-f]{7,64}", "a commit id"),
    "worktree": _Fact("Worktree", "clean|dirty", "clean or dirty"),
    "dirty_override": _Fact("Dirty override", "0|1|true|false|yes|no", "0, 1, true, false, yes or no"),
    "mode": _Fact("Mode", "execute|dry.?run", "execute or dry-run"),
}


@dataclass(frozen=True, slots=True)
class CampaignReport:
    """What report.md says of the whole campaign. Its own word on approval is not read."""

    commit: str  # Perhaps abbreviated.
    dirty: bool
    dry_run: bool


@dataclass(frozen=True, slots=True)
class TargetRun:
    """One line of summary.tsv."""

    target: str
    dry_run: bool
    passed: bool
    started: datetime
    ended: datetime
    requested_seconds: int
    elapsed_seconds: int  # By the script's account.
    input_count: int  # How many crash inputs the script saw.
    log: Path | None


@dataclass(frozen=True, slots=True)
class Campaign:
    report: CampaignReport
    runs: list[TargetRun]
    # Logs that no line names. A script that dies at a crash never writes that target's line.
    other_logs: list[Path]

    def owner(self, crash_input: Path) -> str:
        """The target that a path inside the folder names. Failing that, one whose line reports an input or failure."""
        named = [
            run.target
            for run in self.runs
            if f"/{run.target}/" in f"/{crash_input.as_posix()}" or crash_input.name.startswith(f"{run.target}-")
        ]
        if named:
            return max(named, key=len)
        return max(self.runs, key=lambda run: (run.input_count, not run.passed)).target


def is_campaign(folder: Path) -> bool:
    return folder.is_dir() and bool(_find(folder, SUMMARY) or _find(folder, REPORT))


def _find(folder: Path, name: str) -> Path | None:
    """In any letter case."""
    candidates = [folder / name, *sorted(folder.iterdir())]
    return next((path for path in candidates if path.name.lower() == name and path.is_file()), None)


def _required(folder: Path, name: str) -> Path:
    if path := _find(folder, name):
        return path
    raise LedgerError(f"{folder} has no {name}. A campaign needs both {SUMMARY} and {REPORT}.")


def read_campaign(folder: Path, now: datetime) -> Campaign:
    summary_path = _required(folder, SUMMARY)
    report_path = _required(folder, REPORT)
    report = read_report(files.read_text(report_path), str(report_path))
    summary = files.decode(files.read_bytes(summary_path, MAX_SUMMARY_BYTES), summary_path)
    runs = []
    proved: dict[Path, TargetRun] = {}
    for row in read_table(summary, str(summary_path), COLUMNS):
        try:
            run = _target_run(row.cells, folder, report, now)
            if run.log and not run.dry_run and proved.setdefault(run.log.resolve(), run) != run:
                raise ValueError(f"{run.log.name} is the log of an earlier line too, and can prove only one run")
        except ValueError as error:
            raise LedgerError(f"{summary_path}, line {row.line}: {error}. Correct it and import again.") from None
        runs.append(run)
    if not runs:
        raise LedgerError(f"{summary_path} has a header but no target. Import a campaign that has run.")
    listed = {run.log.resolve() for run in runs if run.log}
    logs = [path for path in sorted(folder.rglob("*.log")) if path.is_file() and not path.is_symlink()]
    return Campaign(report, runs, [path for path in logs if path.resolve() not in listed])


def read_report(text: str, name: str) -> CampaignReport:
    refuse_conflicts(text, name)
    values: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        found = _REPORT_LINE.fullmatch(line)
        if not found or (key := key_of(found["label"])) not in _FACTS:
            continue
        fact = _FACTS[key]
        value = _bare(found["value"])
        if not re.fullmatch(fact.pattern, value):
            raise LedgerError(f"{name}, line {number}: {value!r} is not {fact.expected}. Correct that line.")
        if values.setdefault(key, value) != value:
            raise LedgerError(f"{name}, line {number}: a second, different {fact.label}. Keep one.")
    for key, fact in _FACTS.items():
        if key not in values:
            raise LedgerError(f'{name} has no line such as "- {fact.label}: `...`". Add it; nothing is assumed.')
    return CampaignReport(
        commit=values["commit"],
        dirty=values["worktree"] == "dirty" or values["dirty_override"] in ("1", "true", "yes"),
        dry_run=values["mode"] != "execute",
    )


def _bare(value: str) -> str:
    if quoted := re.search(r"`([^`]*)`", value):
        value = quoted[1]
    return value.strip(" \t\xa0*_.").lower()


def _target_run(cells: dict[str, str], folder: Path, report: CampaignReport, now: datetime) -> TargetRun:
    status = key_of(cells["status"])
    if status not in ("passed", "failed", "dry_run"):
        raise ValueError(f"status is {cells['status']!r}, not passed, failed or dry-run")
    if not cells["target"] or not cells["target"].isprintable():
        raise ValueError("the target is empty or holds a control character")
    dry_run = status == "dry_run" or report.dry_run
    started = _time(cells["started_utc"], optional=dry_run)
    ended = _time(cells["finished_utc"], optional=dry_run)
    if ended < started:
        raise ValueError("finished_utc is before started_utc")
    # A day's grace, for a script that wrote local time.
    if ended - now >= timedelta(days=1):
        raise ValueError("finished_utc is in the future")
    span = (ended - started).total_seconds()
    exit_code = _number(cells, "exit_code", optional=dry_run)
    passed = exit_code == 0 and status != "failed"
    return TargetRun(
        target=cells["target"],
        dry_run=dry_run,
        passed=passed,
        started=started,
        ended=ended,
        requested_seconds=_requested_seconds(cells, span, passed=passed),
        elapsed_seconds=_count(cells, "elapsed_seconds", near=span, optional=dry_run),
        input_count=_count(cells, "artifact_count", optional=dry_run),
        log=_log(folder, cells),
    )


def _time(text: str, *, optional: bool) -> datetime:
    if optional and text.lower() in _BLANKS:
        return _NEVER
    return parse_time(text)


def _requested_seconds(cells: dict[str, str], span: float, *, passed: bool) -> int:
    """A run that failed ended early, so its length says nothing of what was asked for."""
    expected = span if passed else timedelta(days=1).total_seconds()
    return _count(cells, "requested_duration_seconds", near=expected, optional=True)


def _count(cells: dict[str, str], key: str, *, near: float = 0, optional: bool) -> int:
    number = _number(cells, key, near=near, optional=optional)
    if number < 0:
        raise ValueError(f"{key} is {cells[key]!r}, which is not a count")
    return number


def _number(cells: dict[str, str], key: str, *, near: float = 0, optional: bool) -> int:
    """In 86,400 the comma may group digits or mark decimals. The reading that is `near` what we expect holds."""
    cell = cells.get(key, "")
    if optional and cell.lower() in _BLANKS:
        return 0
    readings = _readings(re.sub(r"[\s'\u2019_]", "", cell))
    if not readings:
        raise ValueError(f"{key} is {cell!r}, which is not a count")
    return int(min(readings, key=lambda reading: abs(reading - near)))


def _readings(text: str) -> list[float]:
    """Every number that a spreadsheet in some country could mean by this."""
    readings = []
    if re.fullmatch(r"\d{1,3}([.,]\d{3}){1,3}", text):
        readings.append(float(re.sub("[.,]", "", text)))
    decimal = re.fullmatch(r"(?P<whole>[+-]?\d{1,12}|\d{1,3}(?:[.,]\d{3}){1,3}(?=[.,]))(?:[.,](?P<part>\d+))?s?", text)
    if decimal:
        whole = re.sub("[.,]", "", decimal["whole"])
        readings.append(float(f"{whole}.{decimal['part'] or 0}"))
    if re.fullmatch(r"\d(?:[.,]\d+)?[eE]\+?0?\d", text):
        readings.append(float(text.replace(",", ".")))
    return readings


def _log(folder: Path, cells: dict[str, str]) -> Path | None:
    """The summary may give a path on another machine. Nothing outside the folder is read."""
    given = cells.get("log", "").replace("\\", "/")
    for name in (given, given.rpartition("/")[2], f"{cells['target']}.log"):
        if not name or "\0" in name or len(name.encode()) >= 250:
            continue
        path = folder / name
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            return path
    return None
