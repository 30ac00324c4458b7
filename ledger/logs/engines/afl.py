"""AFL++ without its screen. It exits 0 with crashes saved, and prints only their number."""

import re

from ledger.logs.command_line import CommandLine, program_name, target_in_path
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.line import Line
from ledger.logs.transcript import EngineRun, Transcript

reader = Reader("AFL++", rb"\x1b\[1;94m\[\*\] \x1b\[0mFuzzing test case|\[\*\] Fuzzing test case")

_DEFAULT_MAP_SIZE = 65536  # For a target that announces none.


@reader.on("afl-fuzz", r"afl-fuzz ?(\+\+)?\d\S* based on afl", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.begin(reader.name, line)
    log.notes.pop(reader.name, None)


@reader.on(" [ options ] -- ", r" \[ options \] -- /path/to/")
def _usage(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Its help begins with the same banner as a run."""
    if run := log.running(reader.name):
        run.mode = "upkeep"
        run.close(line, "finished")


@reader.on("Scanning '", r"\[\*\] Scanning '(.+)'\.\.\.")
def _corpus_folder(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    # Later lines name the folders inside it.
    run.corpus_folders = run.corpus_folders or [found[1]]


@reader.on("Loaded a total of ", r"Loaded a total of (\d{1,9}) seeds")
def _corpus_loaded(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.current(reader.name, line).loaded = int(found[1])


@reader.on("results in a timeout", r"Test case .*results in a timeout")
@reader.on("is too big", r"Test case '.*' is too big")
def _seed_skipped(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """It carries on without that seed, so it can no longer be said to have run the whole folder."""
    log.current(reader.name, line).corpus_folders = []


@reader.on("results in a crash", r"Test case '.*' results in a crash", alone=True)
def _seed_crashes(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.current(reader.name, line).add(Crash("crash", "crash", lines=[line.text]))


@reader.on("Target map size: ", r"Target map size: (\d{1,9})")
def _map_size(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """Its closing line gives coverage only as a share of this."""
    log.notes[reader.name] = found[1]


@reader.on(
    "Fuzzing test case", r"Fuzzing test case #\d+ \((\d{1,9}) total, (\d+) (?:uniq )?crashes", alone=True, latest=True
)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    # Until the closing statistics, crashes since this line would go unseen.
    run.end_in_doubt = True
    run.advance(line, 0, None)
    run.kept = int(found[1])
    run.tally(line, {"crash": found[2]})


@reader.on(
    " timeouts saved",
    r"(\d+) crashes saved, (\d+) timeouts saved, total runtime (\d{1,5}) days, (\d\d?) hrs, (\d\d?) min, (\d\d?) sec",
    alone=True,
)
def _statistics(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    days, hours, minutes, seconds = map(int, found.groups()[2:])
    run.advance(line, ((days * 24 + hours) * 60 + minutes) * 60 + seconds, None)
    if figures := re.search(r"(\d{1,9}) new corpus items found, (\d{1,3}\.\d+)% coverage", line.text):
        if run.loaded is not None:
            run.kept = run.loaded + int(figures[1])
        run.coverage = round(float(figures[2]) / 100 * int(log.notes.get(reader.name, _DEFAULT_MAP_SIZE))) or None
    run.tally(line, {"crash": found[1], "timeout": found[2]})
    run.end_in_doubt = False
    interrupted = any("aborted by user" in text for text in line.before(6))
    run.close(line, "stopped" if interrupted else "finished")


@reader.on(" ABORT : ", r"PROGRAM ABORT : ", alone=True)
@reader.on("SYSTEM ERROR : ", r"SYSTEM ERROR : ")
def _abort(log: Transcript, line: Line, found: re.Match[str]) -> None:
    run = log.current(reader.name, line)
    if run.fuzzed:
        run.end_in_doubt = True
    else:
        run.mode = "refused"
        run.close(line, "finished")


def _run_of_stats_file(log: Transcript, line: Line, target: str | None) -> EngineRun | None:
    runs = [run for run in log.section.runs if run.engine == reader.name]
    if len(runs) == 1 and runs[0].target_hint in (None, target):
        return runs[0]
    if any(run.target_hint is None for run in runs):
        # Several runs, then their files: there is no telling which is whose, and each run has said its own.
        return None
    run = log.begin(reader.name, line, target)
    run.close(line, "stopped")
    return run


@reader.on("saved_crashes  ", r"^saved_crashes +: (\d+)", alone=True)
def _stats_file(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """A script printed fuzzer_stats, which names the target and may be all that the log has."""
    stats = {}
    for text in [*line.before(30), *line.after(re.compile(r"^start_time"), 40)]:
        key, _, value = text.partition(" : ")
        stats[key.strip()] = value.strip()
    numbers = {key: int(value) for key, value in stats.items() if re.fullmatch(r"[0-9]{1,18}", value)}
    target = program_name(stats.get("afl_banner", "")) or None
    run = _run_of_stats_file(log, line, target)
    if not run:
        return
    run.target_hint = target
    run.end_in_doubt = False
    if numbers.get("execs_done"):
        run.advance(line, numbers.get("run_time", 0), numbers["execs_done"], numbers.get("edges_found"))
    run.kept = numbers.get("corpus_count", run.kept)
    run.tally(line, {"crash": found[1], "timeout": str(numbers.get("saved_hangs", 0))})


def program_under_test(line: CommandLine) -> str | None:
    """The engine's own options take values, so without "--" the program is the last path."""
    paths = [word for word in line.words if "/" in word]
    program = line.after("--")[:1] or paths[-1:]
    return target_in_path("".join(program))


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.runs(r"afl-fuzz|cargo (\+\S+ )?afl fuzz"):
        return None
    return EngineCommand(
        reader.name, program_under_test(line), budget=line.duration("-V"), seeds=line.option("-i") or ""
    )


ENGINE = Engine(
    reader,
    _command,
    # Uploads refuse colons, so scripts replace them, and may flatten the folders.
    crash_inputs={r"(^|/)hangs/id[^/]+$": "timeout", r"(^|/)crashes/id[^/]+$|(^|/)id.\d{6}.sig.\d": "crash"},
    replay="./{target} < {input}",
    passes_after_crash=True,
)
