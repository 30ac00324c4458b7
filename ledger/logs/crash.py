"""One crash as a log reports it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from ledger.logs.frames import Frame, FrameRules
from ledger.logs.stacks import native_frame
from ledger.model.base import Kind
from ledger.text import one_line, printable

EXCERPT_LINES = 32
EXCERPT_WIDTH = 200


@dataclass(slots=True)
class Crash:
    kind: Kind
    what: str  # "heap-buffer-overflow", "ValueError": fixed words, with nothing of the input.
    message: str = ""
    frames: list[Frame] = field(default_factory=list)  # Innermost first.
    site: Frame | None = None  # Where the message says it happened, for reports that may lack a stack.
    lines: list[str] = field(default_factory=list)
    input_name: str = ""  # What the engine called the input.
    data: bytes | None = None  # The input, if the log spells it out.
    engine: str = ""  # Where it says more than the run does, as Atheris does about libFuzzer.

    # The rest only serves to tell bugs apart.
    access: str = ""  # READ or WRITE.
    token: str = ""  # The engine's own idea of identity, for reports that have nothing better.
    detail: str = ""  # Stable words that differ between two bugs with one message and place, such as a cause.
    hides_cause: bool = False  # It only wraps an error that the log leaves out, so it could stand for any bug.
    aborted: bool = False  # A message explained an abort. Where messages are muted, the abort is all that shows.
    reported_as: Kind | None = None  # The kind that the report claims, where its words or its stack show another.

    @property
    def blamed(self) -> list[Frame]:
        """The frames that could be to blame, innermost first."""
        return [frame for frame in self.frames if frame.function and frame.role != "runtime"]

    @property
    def has_no_location(self) -> bool:
        """The log says that something crashed, but not where."""
        return not (self.site or self.message or self.blamed)

    @property
    def location(self) -> tuple[str, int | None]:
        """The source file, as the log spells it, and the line."""
        for frame in (*self.blamed[:1], self.site):
            if frame and frame.role != "runtime" and frame.line.isdecimal():
                return frame.path, int(frame.line[:9])
        return "", None

    @property
    def title(self) -> str:
        top = next(iter(self.blamed), self.site or Frame(""))
        title = self.what
        if top.function:
            title += f" in {top.function}"
        elif top.line:
            title += f" at {top.file}:{top.line}"
        if self.message:
            title += f": {self.message}"
        elif top.function and top.line:
            title += f" ({top.file}:{top.line})"
        if title == self.what:
            title += ", with no stack in the log"
        return one_line(title, 140)

    @property
    def excerpt(self) -> str:
        return excerpt(self.lines)

    @property
    def likeness(self) -> Hashable:
        """Equal for two reports, from one build, of the same failure."""
        place = (self.site, *self.blamed[:4])
        if any(place):
            return self.kind, self.what, self.access, self.detail, place
        return self.kind, self.what, self.token, self.message

    def turns_out(self, kind: Kind) -> None:
        if kind != self.kind:
            self.reported_as = self.reported_as or self.kind
            self.kind = kind

    def apportion_blame(self, rules: FrameRules) -> None:
        """Give each frame its role, and keep of the report's lines those that a reader needs."""
        if self.site:
            self.site = replace(self.site, role=rules.role(self.site))
        self.frames = rules.with_roles(self.frames, self.site)
        telling = []
        for text in self.lines:
            frame = native_frame(text)
            if text.strip() and not (frame and rules.role(frame) == "runtime"):
                telling.append(text)
            if len(telling) == EXCERPT_LINES:
                break
        self.lines = telling


def excerpt(lines: Iterable[str]) -> str:
    kept = [text for text in lines if text.strip()][:EXCERPT_LINES]
    return "\n".join(printable(text.rstrip()[:EXCERPT_WIDTH]) for text in kept)
