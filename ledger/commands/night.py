"""Records a run from any other CI system, or from cron, by its logs."""

import hashlib
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from ledger.commands.result import CommandResult, save
from ledger.errors import LedgerError
from ledger.logs.engines import crash_input_kind, may_be_saved_among_seeds
from ledger.logs.line import plain_text
from ledger.logs.outcome import Reading, per_target
from ledger.logs.seeds import in_repository
from ledger.logs.sightings import Found, result_of, sightings
from ledger.logs.standalone import Log, read_standalone
from ledger.model.base import READERS
from ledger.model.causes import Cause
from ledger.model.evidence import Attempt, Job
from ledger.model.settings import Fuzzer, Settings, best_table
from ledger.output.causes import CAUSES
from ledger.output.words.nights import night_reason
from ledger.rules.readings import attempt_key
from ledger.rules.records import Mark
from ledger.store import files
from ledger.store.changes import Changes
from ledger.store.ledger import Ledger
from ledger.store.rows import NIGHT, SIGHTING, among
from ledger.store.workspace import SETTINGS, Workspace
from ledger.text import digest, duration, some

SOURCE = "log"  # The event and the workflow of such a run.
_ID_DIGITS = 13  # Hexadecimal ones. Every reader of JSON holds such a number exactly.
_SANITIZER = re.compile(r"(?i)(?<![a-z])(?:[almt]san|ubsan|hwasan|address|undefined|memory|thread)(?![a-z])")


@dataclass(frozen=True, slots=True)
class Given:
    """What the command line says of the run."""

    target: str | None = None
    commit: str | None = None
    night: date | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class _LogFile:
    name: str
    id: int  # From its text, which is how it counts only once.
    readings: list[Reading]

    @property
    def job(self) -> str:
        """File names change nightly, so only a sanitizer in one tells its job from the target's others."""
        sanitizers = _SANITIZER.findall(Path(self.name).stem.lower())
        if not sanitizers:
            return SOURCE
        return f"{SOURCE} ({', '.join(sanitizers)})"


def _open(name: str, stack: ExitStack) -> IO[bytes]:
    """A file that can be read twice, which a pipe cannot."""
    source: IO[bytes]
    if name == "-":
        source = sys.stdin.buffer
    elif Path(name).exists() and not Path(name).is_dir():
        source = stack.enter_context(Path(name).open("rb"))  # noqa: SIM115 - the stack closes it.
    else:
        raise LedgerError(f"{name} is not a file. Give the fuzzer's log, or - for standard input.")
    if source.seekable():
        return source
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115 - likewise.
    shutil.copyfileobj(source, copy)
    copy.seek(0)
    return copy


def _id_of(stream: IO[bytes]) -> int:
    """The same for a copy with other line ends, colours or time stamps."""
    text = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        text.update("".join(plain_text(chunk + stream.readline(1 << 20)).split()).encode())
    stream.seek(0)
    return int(text.hexdigest()[:_ID_DIGITS], 16)


def _table_for(settings: Settings, target: str | None) -> Fuzzer | None:
    return best_table([table for table in settings.fuzzer if target and table.target == target and not table.ignore])


def _name_targets(name: str, log: Log, target: str | None) -> None:
    in_log = sorted({reading.target for reading in log.readings if reading.target})
    by_engine = any(run.target for run in log.runs)
    if target and target not in in_log and (by_engine or len(in_log) > 1):
        raise LedgerError(f"{name} is a log of {some(in_log)}, and not of {target}. Correct --target, or leave it out.")
    if not target and not in_log:
        raise LedgerError(f"{name} does not say which target it fuzzed. Add --target NAME.")
    for reading in log.readings:
        if target and len(in_log) <= 1:
            reading.target = target
        reading.target = reading.target or target or in_log[0]
        reading.named = "log"


def _read(name: str, settings: Settings, target: str | None) -> _LogFile:
    table = _table_for(settings, target)
    with ExitStack() as stack:
        stream = _open(name, stack)
        number = _id_of(stream)
        log = read_standalone(stream, rule=table)
    if not any(reading.engine or reading.crashes for reading in log.readings):
        why = CAUSES[log.reading.cause or Cause.NO_ENGINE]
        raise LedgerError(
            f"{name} shows no fuzzing engine at work ({why}). "
            "Give the fuzzer's whole output, standard error included: COMMAND > LOG 2>&1"
        )
    _name_targets(name, log, target)
    return _LogFile(name, number, per_target(log.readings))


def _checked(workspace: Workspace, given: Given) -> tuple[date, str]:
    """The night and the commit."""
    night = given.night or workspace.today
    if night > workspace.today:
        raise LedgerError(f"{night} is in the future: nights go by UTC, where it is {workspace.today}.")
    if given.url and not re.fullmatch(r"https?://[!-~]+", given.url):
        raise LedgerError("--url is not a web address. Give one that starts with https://, with no spaces.")
    revision = given.commit or "HEAD"
    commit = workspace.git.resolve(revision)
    if not commit:
        raise LedgerError(f"git knows no commit {revision!r}. Give the one that was fuzzed, or fetch it first.")
    return night, commit


def _seed_folders(workspace: Workspace, reading: Reading) -> tuple[str, ...]:
    """The fuzzer is taken to have run in the present folder."""
    root = workspace.root.resolve()
    here = Path.cwd().resolve().relative_to(root).as_posix()
    return in_repository(reading.seed_folders, here, workspace=root.as_posix())


def _saved_input(workspace: Workspace, log: _LogFile, reading: Reading, name: str) -> bytes | None:
    """A log only gives the name, and may give any, so just a file that is named as engines name inputs is taken."""
    artifacts = workspace.settings.commands.artifacts.replace("{target}", reading.target)
    folders = [Path.cwd(), Path(log.name).parent, workspace.root / artifacts]
    folders += [workspace.root / folder for folder in _seed_folders(workspace, reading)]
    for path in (folder / name for folder in folders):
        is_input = crash_input_kind(name) or may_be_saved_among_seeds(path.as_posix())
        if is_input and path.is_file() and not path.is_symlink() and path.stat().st_size <= files.MAX_INPUT_BYTES:
            return path.read_bytes()
    return None


def _job(workspace: Workspace, log: _LogFile, attempt: Attempt) -> tuple[Job, list[Found]]:
    results = []
    everything = []
    for reading in log.readings:
        own = sightings(reading, log.id, attempt.commit, attempt_key(attempt.run, attempt.attempt))
        for found in own:
            name = found.details.input_name
            if found.data is None and name and (data := _saved_input(workspace, log, reading, name)) is not None:
                found.keep(data)
        results.append(result_of(reading, own, _seed_folders(workspace, reading)))
        everything += own
    ended = datetime.combine(attempt.night, workspace.now.timetz()).replace(microsecond=0)
    return Job(id=log.id, name=log.job, ended=ended, results=tuple(results)), everything


def _changes(ledger: Ledger, logs: Sequence[_LogFile], night: date, commit: str, url: str) -> tuple[Changes, list[str]]:
    """The logs are the jobs of one run, so that a target's shards are judged together. Also gives its sightings."""
    attempt = Attempt(
        workflow=SOURCE,
        run=int(digest(*sorted(log.id for log in logs), size=_ID_DIGITS), 16),
        attempt=1,
        number=0,
        url=url,
        event=SOURCE,
        branch="",
        commit=commit,
        night=night,
        readers=READERS,
        reading=ledger.settings.reading,
    )
    changes = Changes(ledger.workspace)
    jobs = []
    keys = []
    for log in logs:
        job, everything = _job(ledger.workspace, log, attempt)
        jobs.append(job)
        for found in everything:
            changes.crash(found.fingerprint.key, found.details, found.data)
            keys.append(found.fingerprint.key)
    changes.evidence(attempt.model_copy(update={"jobs": tuple(jobs)}))
    return changes, keys


def _line(reading: Reading, night: date) -> str:
    if reading.outcome == "clean":
        return f"{reading.target}: clean for {duration(reading.seconds)} on {night}."
    if reading.cause:
        return f"{reading.target}: {reading.outcome} on {night} ({CAUSES[reading.cause]})."
    return f"{reading.target}: {reading.outcome} on {night}."


def _why_no_night(ledger: Ledger, readings: Sequence[Reading], night: date) -> list[str]:
    if SOURCE not in ledger.settings.nights_from:
        sources = ", ".join(f'"{source}"' for source in (*ledger.settings.nights_from, SOURCE))
        return [f"Logs earn no nights until the top of {SETTINGS} says: nights_from = [{sources}]"]
    lines = []
    if any(reading.cause is Cause.STOPPED_EARLY for reading in readings):
        lines.append("A log cannot show who stopped the engine. Let it stop by itself, as with -max_total_time.")
    targets = {reading.target for reading in readings}
    for each in ledger.query.nights(night, NIGHT.night == night, among(NIGHT.target, targets)):
        if each.mark == Mark.FELL_SHORT:
            lines.append(f"{each.target}: that does not count as a night ({night_reason(each)}).")
    return lines


def _record(
    ledger: Ledger, logs: dict[int, _LogFile], night: date, commit: str, url: str, result: CommandResult
) -> None:
    counted = ledger.query.nights_of_jobs(logs)
    for number in counted:
        result.messages.append(f"{logs.pop(number).name} was recorded for {counted[number]}, and counts only once.")
    if not logs:
        return
    changes, keys = _changes(ledger, list(logs.values()), night, commit, url)
    save(ledger, changes, result)
    readings = [reading for log in logs.values() for reading in log.readings]
    result.messages += [_line(reading, night) for reading in readings]
    result.messages += _why_no_night(ledger, readings, night)
    result.findings = list(dict.fromkeys(each.finding for each in ledger.query.sightings(among(SIGHTING.key, keys))))


def record_night(ledger: Ledger, names: Sequence[str], given: Given) -> CommandResult:
    night, commit = _checked(ledger.workspace, given)
    logs = []
    refusals = []
    for name in names:
        try:
            logs.append(_read(name, ledger.settings, given.target))
        except LedgerError as error:
            refusals.append(error)
    crashed = [log for log in logs if any(reading.crashes for reading in log.readings)]
    result = CommandResult(exit_code=1 if crashed else 0)
    if refusals:
        if not crashed:
            raise refusals[0]
        # A run with a log left out earns no night, since that may be a target's only failing job. A crash is kept.
        logs = crashed
        result.errors += map(str, refusals)
        result.errors.append("Only the logs with a crash were recorded. Give the others again.")
    with ledger.editing():
        _record(ledger, {log.id: log for log in logs}, night, commit, given.url or "", result)
    return result
