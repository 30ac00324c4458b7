"""One crash as a log reports it, and its title."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ledger.logs.frames import Frame, is_runtime, native_frame, own
from ledger.model.base import Kind
from ledger.text import one_line, printable

EXCERPT_LINES, EXCERPT_WIDTH = 32, 200


@dataclass(slots=True)
class Crash:
    kind: Kind
    what: str  # "heap-buffer-overflow", "ValueError": fixed words, with nothing of the input.
    message: str = ""
    frames: list[Frame] = field(default_factory=list)
    site: Frame | None = None  # Where the message says it happened, for reports that may lack a stack.
    lines: list[str] = field(default_factory=list)
    input_name: str = ""
    data: bytes | None = None
    engine: str = ""  # Where it says more than the pass does, as Atheris does about libFuzzer.
    access: str = ""  # READ or WRITE.
    token: str = ""  # The engine's own idea of identity, for reports that have nothing better.

    @property
    def has_no_location(self) -> bool:
        """The log says that something crashed, but not where."""
        return not (self.site or self.message or own(self.frames))

    @property
    def title(self) -> str:
        top = next(iter(own(self.frames)), None) or self.site
        place = f"{top.file}:{top.line}" if top and top.line else ""
        where = f" in {top.function}" if top and top.function else f" at {place}" if place else ""
        detail = f": {self.message}" if self.message else f" ({place})" if top and top.function and place else ""
        return one_line(self.what + (where + detail or ", with no stack in the log"), 140)

    @property
    def location(self) -> tuple[str, int | None]:
        """The source file, as the log spells it, and the line."""
        top = next(iter(own(self.frames)), None) or self.site
        if not top or not top.line.isdecimal():
            return "", None
        return top.path, int(top.line[:9])

    @property
    def excerpt(self) -> str:
        return excerpt(self.lines)


def excerpt(lines: Iterable[str]) -> str:
    kept: list[str] = []
    for text in lines:
        frame = native_frame(text)
        if text.strip() and not (frame and is_runtime(frame)) and len(kept) < EXCERPT_LINES:
            kept.append(printable(text.rstrip()[:EXCERPT_WIDTH]))
    return "\n".join(kept)
