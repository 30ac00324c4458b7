"""The form in which each engine's module states what is known of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ledger.logs.command_line import CommandLine
from ledger.logs.cues import Reader
from ledger.logs.frames import FramePatterns
from ledger.model.base import Kind


@dataclass(frozen=True, slots=True)
class EngineCommand:
    """A command that starts a known engine. It names a target; it never proves that the target ran."""

    engine: str
    target: str | None  # None where the command does not say.
    fuzzes: bool = True  # False if it only merges, minimises, lists or prints help.
    budget: float | None = None  # After how many seconds it is to stop by itself. Infinite if a variable says.
    package: str = ""  # The folder that the engine works in, from the command's own, where the command names one.
    seeds: str = ""  # The folder of inputs that it is told to start from, for an engine whose output does not say.


@dataclass(frozen=True, slots=True)
class ReplayLines:
    """Patterns for what an engine says of the inputs that it is given to replay."""

    present: str  # Any line that shows that the engine was started.
    begun: str  # Captures an input's name.
    finished: str  # Captures an input's name, and the time that it took.
    seconds_per_unit: float
    # An input that it does not name was not run, even if the run failed.
    names_every_input: bool = False


def _no_command(_: CommandLine) -> EngineCommand | None:
    return None


@dataclass(frozen=True, slots=True)
class Engine:
    """An engine, or a runtime whose reports several engines pass on."""

    reader: Reader
    command: Callable[[CommandLine], EngineCommand | None] = _no_command
    frames: FramePatterns = field(default_factory=FramePatterns)
    # Patterns for the paths of the inputs that it saves, with the kind of crash that each stands for.
    crash_inputs: Mapping[str, Kind] = field(default_factory=dict)
    # A folder whose every file it runs without being told to, and without saying so. From the target's package.
    seed_folder: str = ""
    replay: str = ""  # How a person runs {target} on {input}.
    replay_lines: ReplayLines | None = None
    builds_itself: bool = False  # It never runs a binary that is older than the source.
    passes_after_crash: bool = False  # It exits 0 whatever it found, so its exit status proves nothing.
    inputs_among_seeds: str = ""  # A pattern for the paths of crash inputs, where its seeds are named the same.

    @property
    def name(self) -> str:
        return self.reader.name
