"""Finds the few lines that matter in a log of any size, in bounded memory.

Engines declare cues: a literal to search for, and a pattern that the line must then match. One pass finds all the
literals, so Python only ever sees the lines that might mean something.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from typing import IO, TYPE_CHECKING

from ahocorasick_rs import BytesAhoCorasick, MatchKind

if TYPE_CHECKING:
    from ledger.logs.transcript import Transcript

CHUNK, AHEAD, BEHIND, LINE = 1 << 19, 1 << 17, 1 << 16, 1 << 14
WINDOW = 1200
MAX_LOG_BYTES = 4 << 30

# The runner's timestamp, perhaps behind the job and step columns that `gh run view --log` adds.
_STAMP = r"\ufeff?(?:[^\t\n]{1,200}\t[^\t\n]{1,200}\t\ufeff?)?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z) ?"
_PREFIX = re.compile(rf"^(?:{_STAMP}|\ufeff)", re.MULTILINE)
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|[()][0-9A-B])|[\x0e\x0f]")


class LogTooLarge(Exception):
    pass


def _clean(raw: bytes) -> str:
    text = _PREFIX.sub("", raw.decode(errors="replace"))
    return _ESCAPES.sub("", text) if "\x1b" in text or "\x0e" in text or "\x0f" in text else text


@dataclass(slots=True)
class Line:
    """One line of the log, with access to its neighbours. Offsets count from the start of what was scanned."""

    data: bytes
    base: int
    start: int
    end: int
    text: str = ""

    @property
    def offset(self) -> int:
        return self.base + self.end

    @property
    def time(self) -> float | None:
        found = _PREFIX.match(self.data[self.start : self.start + 450].decode(errors="replace"))
        try:
            return datetime.fromisoformat(found[1]).timestamp() if found and found[1] else None
        except ValueError:
            return None

    def before(self, count: int, since: int = 0) -> list[str]:
        floor, start = max(since - self.base, self.start - BEHIND, 0), self.start
        for _ in range(count):
            if start > floor:
                start = max(self.data.rfind(b"\n", floor, start - 1) + 1, floor)
        return [text[:LINE] for text in _clean(self.data[start : self.start]).split("\n")[:-1]]

    def following(self) -> Iterator[Line]:
        start, limit = self.end, min(len(self.data), self.end + AHEAD)
        while start < limit:
            end = self.data.find(b"\n", start, limit) + 1 or limit
            yield Line(self.data, self.base, start, end, _clean(self.data[start : min(end, start + LINE)]).rstrip("\n"))
            start = end

    def after(self, until: re.Pattern[str], most: int = 600) -> list[str]:
        """The next lines, up to one that matches `until` or that the runner wrote."""
        lines: list[str] = []
        for line in self.following():
            if len(lines) == most or until.search(line.text) or line.text.startswith("##["):
                break
            lines.append(line.text)
        return lines


Handler = Callable[["Transcript", Line, re.Match[str]], None]


@dataclass(frozen=True, slots=True)
class Cue:
    anchor: bytes
    pattern: re.Pattern[str]
    handler: Handler
    alone: bool
    latest: bool


@dataclass(eq=False)
class Reader:
    """One engine's dialect. `chatter` matches the start of lines of which only the last in a row matters."""

    name: str
    chatter: bytes = b""
    cues: list[Cue] = field(default_factory=list)

    def on(
        self, anchor: str, pattern: str, *, alone: bool = False, latest: bool = False
    ) -> Callable[[Handler], Handler]:
        """Call the handler for lines that hold `anchor` and match `pattern`.

        Many anchors are common words, so a reader's cues are only searched for once one marked `alone` has
        appeared. Of a `latest` cue, only the last occurrence between two other cues is handled.
        """

        def register(handler: Handler) -> Handler:
            self.cues.append(Cue(anchor.encode(), re.compile(pattern), handler, alone, latest))
            return handler

        return register


def _around(text: str, anchor: bytes) -> str:
    """No engine's line is long, and a pattern could take for ever on one that is."""
    if len(text) <= WINDOW:
        return text
    start = max(text.find(anchor.decode()) - WINDOW // 2, 0)
    return text[start : start + WINDOW]


@cache
def _chatter(readers: tuple[Reader, ...]) -> re.Pattern[bytes]:
    start = b"|".join(reader.chatter for reader in readers if reader.chatter)
    return re.compile(rb"\n(?:(?:\d.{26}Z )?+(?:%s).*+\n){2,}+" % start)


def _last_line(run: re.Match[bytes]) -> bytes:
    return run.string[run.string.rfind(b"\n", 0, run.end() - 1) : run.end()]


@lru_cache(256)
def _finder(anchors: tuple[bytes, ...]) -> BytesAhoCorasick:
    return BytesAhoCorasick(anchors, matchkind=MatchKind.LeftmostFirst)


class _Scan:
    def __init__(self, readers: Sequence[Reader], transcript: Transcript) -> None:
        self.transcript, self.asleep = transcript, list(readers)
        self.cues: dict[bytes, list[Cue]] = {}
        self.latest: list[Cue] = []
        self.data, self.base = b"", 0

    def lines(self, anchors: tuple[bytes, ...], start: int, limit: int) -> Iterator[tuple[int, int]]:
        """Those that hold any of the anchors."""
        end = 0
        for _, first, last in _finder(anchors).find_matches_as_indexes(self.data[start:limit]) if anchors else ():
            if start + last > end:
                begin, end = self.bounds(start + first)
                yield begin, end

    def wake(self, start: int) -> None:
        anchors = tuple(cue.anchor for reader in self.asleep for cue in reader.cues if cue.alone)
        heard = b"".join(self.data[begin:end] for begin, end in self.lines(anchors, start, len(self.data)))
        for reader in list(self.asleep):
            if any(cue.alone and cue.anchor in heard for cue in reader.cues):
                self.asleep.remove(reader)
                for cue in reader.cues:
                    (self.latest if cue.latest else self.cues.setdefault(cue.anchor, [])).append(cue)

    def bounds(self, at: int) -> tuple[int, int]:
        floor, ceiling = max(at - LINE, 0), min(at + LINE, len(self.data))
        return max(self.data.rfind(b"\n", floor, at) + 1, floor), self.data.find(b"\n", at, ceiling) + 1 or ceiling

    def handle(self, start: int, end: int, cues: list[Cue]) -> None:
        if self.base + start >= self.transcript.resume:
            line = Line(self.data, self.base, start, end, _clean(self.data[start:end]).rstrip("\n"))
            for cue in cues:
                if found := cue.pattern.search(_around(line.text, cue.anchor)):
                    cue.handler(self.transcript, line, found)

    def between(self, start: int, end: int) -> None:
        start = max(start, self.transcript.resume - self.base)
        if start < end:
            if self.transcript.watched:
                self.transcript.hear(_clean(self.data[start:end]))
            for cue in self.latest:
                if (at := self.data.rfind(cue.anchor, start, end)) >= 0:
                    self.handle(*self.bounds(at), [cue])

    def run(self, start: int, limit: int) -> None:
        self.wake(start)
        for begin, end in self.lines(tuple(self.cues), start, limit):
            self.between(start, begin)
            raw = self.data[begin:end]
            self.handle(begin, end, [cue for anchor, cues in self.cues.items() if anchor in raw for cue in cues])
            start = begin
        self.between(start, limit)


def scan(stream: IO[bytes], readers: tuple[Reader, ...], transcript: Transcript) -> Line:
    """Play the log into the transcript. Returns an empty line at its end."""
    state, start, size = _Scan(readers, transcript), 0, 0
    while chunk := stream.read(CHUNK):
        chunk += stream.readline(LINE)
        if (size := size + len(chunk)) > MAX_LOG_BYTES:
            raise LogTooLarge
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        state.data += chunk if transcript.watched else _chatter(readers).sub(_last_line, chunk)
        if len(state.data) - start > CHUNK:
            limit = state.bounds(len(state.data) - AHEAD)[0]
            state.run(start, limit)
            start = min(BEHIND, limit)
            state.data, state.base = state.data[limit - start :], state.base + limit - start
    if not state.data.endswith(b"\n"):
        state.data += b"\n"
    state.run(start, len(state.data))
    return Line(state.data, state.base, len(state.data), len(state.data))
