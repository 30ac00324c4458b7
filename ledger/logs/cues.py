"""How a reader says which lines of a log it wants, and what to do with each."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

Handler = Callable[[Transcript, Line, re.Match[str]], None]


@dataclass(frozen=True, slots=True)
class Cue:
    anchor: bytes
    pattern: re.Pattern[str]
    handler: Handler
    alone: bool
    latest: bool


@dataclass(eq=False)
class Reader:
    """The cues of one dialect."""

    name: str
    chatter: bytes = b""  # Matches the start of lines of which only the last in a row matters.
    cues: list[Cue] = field(default_factory=list)

    def on(
        self, anchor: str, pattern: str, *, alone: bool = False, latest: bool = False
    ) -> Callable[[Handler], Handler]:
        """Call the handler for lines that hold the literal `anchor` and match `pattern`.

        Many anchors are common words, so a reader's cues are only searched for once one marked `alone` has
        appeared. Of a `latest` cue, only the last occurrence between two other cues is handled.
        """

        def register(handler: Handler) -> Handler:
            self.cues.append(Cue(anchor.encode(), re.compile(pattern), handler, alone, latest))
            return handler

        return register
