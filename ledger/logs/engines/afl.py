"""AFL++ without its screen. It exits 0 with crashes saved, and prints only their number."""

import re

from ledger.logs.command_line import CommandLine, program_name, target_in_path
from ledger.logs.crash import Crash
from ledger.logs.cues import Reader
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.line import Line
from ledger.logs.transcript import EngineRun, Transcript

reader = Reader("AFL++", rb"\x1b\[1;94m\[\*\] \x1b\[0mFuzzing test case|\[\*\] Fuzzing test case")


@reader.on("afl-fuzz", r"afl-fuzz ?(\+\+)?\d\S* based on afl", alone=True)
def _start(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.begin(reader.name, line)


@reader.on("Fuzzing test case", r"Fuzzing test case #\d+ \(\d+ total, (\d+) (?:uniq )?crashes", latest=True)
def _progress(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.current(reader.name, line)
    # Until the closing statistics, crashes since this line would go unseen.
    current.end_in_doubt = True
    current.advance(line, 0, None)
    current.count(line, {"crash": found[1]})


@reader.on(
    " timeouts saved",
    r"(\d+) crashes saved, (\d+) timeouts saved, total runtime (\d{1,5}) days, (\d\d?) hrs, (\d\d?) min, (\d\d?) sec",
    alone=True,
)
def _statistics(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.current(reader.name, line)
    days, hours, minutes, seconds = map(int, found.groups()[2:])
    current.advance(line, ((days * 24 + hours) * 60 + minutes) * 60 + seconds, None)
    current.count(line, {"crash": found[1], "timeout": found[2]})
    current.end_in_doubt = False
    current.close(line, "stopped" if any("aborted by user" in text for text in line.before(6)) else "finished")


@reader.on("results in a crash", r"Test case '.*' results in a crash")
def _seed_crashes(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.current(reader.name, line).add(Crash("crash", "crash", lines=[line.text]))


@reader.on(" ABORT : ", r"PROGRAM ABORT : ", alone=True)
@reader.on("SYSTEM ERROR : ", r"SYSTEM ERROR : ")
def _abort(log: Transcript, line: Line, found: re.Match[str]) -> None:
    current = log.current(reader.name, line)
    if current.fuzzed:
        current.end_in_doubt = True
    else:
        current.mode = "refused"
        current.close(line, "finished")


@reader.on("saved_crashes  ", r"^saved_crashes +: (\d+)", alone=True)
def _stats_file(log: Transcript, line: Line, found: re.Match[str]) -> None:
    """A script printed fuzzer_stats, which names the target and may be all that the log has."""
    nearby = [*line.before(30), *line.after(re.compile(r"^start_time"), 40)]
    stats = {key.strip(): value.strip() for key, _, value in (text.partition(" : ") for text in nearby)}
    numbers = {key: int(value) for key, value in stats.items() if re.fullmatch(r"[0-9]{1,18}", value)}
    name = program_name(stats.get("afl_banner", "")) or None
    passes = [each for each in log.section.runs if each.engine == reader.name]
    current: EngineRun | None = passes[0] if len(passes) == 1 and passes[0].target_hint in (None, name) else None
    if not current:
        if any(each.target_hint is None for each in passes):
            # Several passes, then their files: there is no telling which is whose, and each has said its own.
            return
        current = log.begin(reader.name, line, name)
        current.close(line, "stopped")
    current.target_hint, current.end_in_doubt = name, False
    if numbers.get("execs_done"):
        current.advance(line, numbers.get("run_time", 0), numbers["execs_done"], numbers.get("edges_found"))
    current.count(line, {"crash": found[1], "timeout": str(numbers.get("saved_hangs", 0))})


def program_under_test(line: CommandLine) -> str | None:
    """The engine's own options take values, so without "--" the program is the last path."""
    paths = [word for word in line.words if "/" in word]
    program = line.after("--")[:1] or paths[-1:]
    return target_in_path("".join(program))


def _command(line: CommandLine) -> EngineCommand | None:
    if not line.runs(r"afl-fuzz|cargo (\+\S+ )?afl fuzz"):
        return None
    return EngineCommand(reader.name, program_under_test(line), budget=line.duration("-V"))


ENGINE = Engine(
    reader,
    _command,
    # Uploads refuse colons, so scripts replace them, and may flatten the folders.
    crash_inputs={r"(^|/)hangs/id[^/]+$": "timeout", r"(^|/)crashes/id[^/]+$|(^|/)id.\d{6}.sig.\d": "crash"},
    replay="./{target} < {input}",
)
