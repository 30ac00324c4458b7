"""How a reader says which lines of a log it wants, and what to do with each."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from ledger.logs.line import Line
from ledger.logs.transcript import Transcript

Handler = Callable[[Transcript, Line, re.Match[str]], None]

# No engine's line is longer, and a pattern could take for ever on one that is.
WINDOW = 1200


@dataclass(frozen=True)
class Cue:
    anchor: bytes
    pattern: str
    handler: Handler
    alone: bool
    latest: bool

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        # Most cues never meet their anchor, and compiling them all would slow every start.
        return re.compile(self.pattern)

    def search(self, text: str) -> re.Match[str] | None:
        if len(text) > WINDOW:
            start = max(text.find(self.anchor.decode()) - WINDOW // 2, 0)
            text = text[start : start + WINDOW]
        return self._compiled.search(text)


@dataclass(eq=False)
class Reader:
    """The cues of one dialect."""

    name: str
    chatter: bytes = b""  # Matches the start of lines of which only the last in a row matters.
    unwrap: Callable[[bytes], bytes] | None = None  # Turns whole lines of an encoded form, such as JSON, into text.
    cues: list[Cue] = field(default_factory=list)

    def on(
        self, anchor: str, pattern: str, *, alone: bool = False, latest: bool = False
    ) -> Callable[[Handler], Handler]:
        """Call the handler for lines that hold the literal `anchor` and match `pattern`.

        Many anchors are common words, so a reader's cues are only searched for from the line on where the anchor
        of one marked `alone` appears. Of a `latest` cue, only the last occurrence between two other cues is handled.
        """

        def register(handler: Handler) -> Handler:
            self.cues.append(Cue(anchor.encode(), pattern, handler, alone, latest))
            return handler

        return register
