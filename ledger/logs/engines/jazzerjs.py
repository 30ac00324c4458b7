"""What Jazzer.js adds to libFuzzer: Node's exceptions."""

import re

from ledger.logs.command_line import CommandLine, positional, target_in_path
from ledger.logs.cues import Reader
from ledger.logs.engines import jazzer, libfuzzer
from ledger.logs.engines.base import Engine, EngineCommand
from ledger.logs.frames import FramePatterns
from ledger.logs.line import Line
from ledger.logs.transcript import Transcript
from ledger.text import vocabulary

reader = Reader("Jazzer.js")

_OPTIONS_WITH_VALUES = vocabulary("-i -e -f --includes --excludes --timeout")


@reader.on("Uncaught ", r"==\d+== Uncaught Exception: (?:Jazzer\.js: )?(.+)", alone=True)
def _exception(log: Transcript, line: Line, found: re.Match[str]) -> None:
    crash = jazzer.thrown(found[1], line.after(jazzer.END, 1100))
    crash.engine = reader.name
    log.report(line, crash, explains=True)


def _command(line: CommandLine) -> EngineCommand | None:
    # The JVM's Jazzer has a program of the same name, and is given a class.
    if not line.runs("jazzer") or line.option("--target_class"):
        return None
    script = next(positional(line.after(line.program), _OPTIONS_WITH_VALUES), "")
    return libfuzzer.wrapped_command(reader.name, target_in_path(script), line)


ENGINE = Engine(
    reader,
    _command,
    FramePatterns(
        runtime_path=r"^node:|/node_modules/@jazzer",
        script_path=r"\.(js|ts)$",
        # A function with no name says as little about whose bug it is as a library's does.
        dependency_function=r"^<anonymous>",
        dependency_path=r"/node_modules/",
    ),
    replay="npx jazzer {target} {input}",
)
