"""Finds the few lines that matter in a log of any size, in bounded memory.

Engines declare cues: a literal to search for, and a pattern that the line must then match. One pass finds all the
literals, so Python only ever sees the lines that might mean something.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import IO

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from ledger.logs.cues import Cue, Reader
from ledger.logs.line import AHEAD, BEHIND, LONGEST_LINE, Line, plain_text
from ledger.logs.transcript import Transcript

CHUNK = 1 << 19
WINDOW = 1200
MAX_LOG_BYTES = 4 << 30


class LogTooLarge(Exception):
    pass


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
        floor, ceiling = max(at - LONGEST_LINE, 0), min(at + LONGEST_LINE, len(self.data))
        return max(self.data.rfind(b"\n", floor, at) + 1, floor), self.data.find(b"\n", at, ceiling) + 1 or ceiling

    def handle(self, start: int, end: int, cues: list[Cue]) -> None:
        if self.base + start >= self.transcript.resume:
            line = Line(self.data, self.base, start, end, plain_text(self.data[start:end]).rstrip("\n"))
            for cue in cues:
                if found := cue.pattern.search(_around(line.text, cue.anchor)):
                    cue.handler(self.transcript, line, found)

    def between(self, start: int, end: int) -> None:
        start = max(start, self.transcript.resume - self.base)
        if start < end:
            if self.transcript.watched:
                self.transcript.hear(plain_text(self.data[start:end]))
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
        chunk += stream.readline(LONGEST_LINE)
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
