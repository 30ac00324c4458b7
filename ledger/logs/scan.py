"""Finds the few lines that matter in a log of any size, in bounded memory.

Readers declare cues: a literal to search for, and a pattern that the line must then match. One pass of RE2 finds all
the literals, so Python only ever sees the lines that might mean something.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import IO

import re2

from ledger.logs.cues import Cue, Reader
from ledger.logs.line import AHEAD, BEHIND, LONGEST_LINE, Line, step_output
from ledger.logs.transcript import Section, Transcript

CHUNK = 1 << 20
MAX_LOG_BYTES = 4 << 30

# PowerShell's ">" writes UTF-16, behind a byte order mark.
_UTF16 = re.compile(rb"\xff\xfe[^\0]\0|\xfe\xff\0[^\0]")


class LogTooLarge(Exception):
    def __init__(self, sections: Sequence[Section] = ()) -> None:
        super().__init__()
        self.sections = list(sections)  # What was read up to the limit. It proves nothing clean, but its crashes stand.


class _Listening:
    """The cues to search for while some readers have shown up in the log and the others have not."""

    def __init__(self, readers: tuple[Reader, ...], awake: frozenset[Reader]) -> None:
        cues = [cue for reader in readers if reader in awake for cue in reader.cues]
        self.latest = [cue for cue in cues if cue.latest]
        self._cues = [cue for cue in cues if not cue.latest]
        self._alarms = [(cue, reader) for reader in readers if reader not in awake for cue in reader.cues if cue.alone]

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1  # A log may hold any bytes.
        anchors = [re2.escape(cue.anchor) for cue in (*self._cues, *(cue for cue, _ in self._alarms))]
        self.any_anchor = re2.compile(b"|".join(anchors), options)
        self._each_anchor = re2.Set.SearchSet(options)
        for anchor in anchors:
            self._each_anchor.Add(anchor)
        self._each_anchor.Compile()

    def hear(self, raw: bytes) -> tuple[list[Cue], set[Reader]]:
        """The cues whose anchors are in a line, in order, and the readers that it wakes."""
        found = sorted(self._each_anchor.Match(raw) or ())
        count = len(self._cues)
        cues = [self._cues[index] for index in found if index < count]
        woken = {self._alarms[index - count][1] for index in found if index >= count}
        return cues, woken


_listening = lru_cache(256)(_Listening)


@cache
def _chatter(readers: tuple[Reader, ...]) -> re.Pattern[bytes]:
    """Matches several lines of chatter in a row."""
    starts = b"|".join(reader.chatter for reader in readers if reader.chatter)
    return re.compile(rb"\n(?:(?:\d.{26}Z )?(?:%s).*\n){2,}" % starts)


def _last_line(chatter: re.Match[bytes]) -> bytes:
    start = chatter.string.rfind(b"\n", 0, chatter.end() - 1)
    return chatter.string[start : chatter.end()]


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """Whole lines of UTF-8, except that a very long line is cut."""
    chunk = stream.read(CHUNK)
    utf16 = None
    if _UTF16.match(chunk):
        utf16 = codecs.getincrementaldecoder("utf-16")("replace")
    while chunk:
        chunk += stream.readline(LONGEST_LINE)
        yield utf16.decode(chunk).encode() if utf16 else chunk
        chunk = stream.read(CHUNK)


class _Scanner:
    def __init__(self, readers: tuple[Reader, ...], transcript: Transcript) -> None:
        self.readers = readers
        self.transcript = transcript
        self.awake: frozenset[Reader] = frozenset()
        self.listening = _listening(readers, self.awake)
        self.data = b""  # What is in memory: some lines already read, and those not yet read.
        self.base = 0  # The offset of `data` in all that was scanned.
        self.position = 0  # Where the unread lines start in `data`.

    def feed(self, chunk: bytes) -> None:
        self.data += self._simplified(chunk)
        if len(self.data) - self.position <= max(CHUNK, AHEAD):
            return
        # The last lines wait for the next chunk, since a handler may need those that follow them.
        limit, _ = self._line_around(len(self.data) - AHEAD)
        self._read_to(limit)
        done_with = max(limit - BEHIND, 0)
        self.data = self.data[done_with:]
        self.base += done_with
        self.position = limit - done_with

    def finish(self) -> None:
        if not self.data.endswith(b"\n"):
            self.data += b"\n"
        end = len(self.data)
        self._read_to(end)
        self.transcript.end_section(Line(self.data, self.base, end, end))

    def _simplified(self, chunk: bytes) -> bytes:
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        for reader in self.readers:
            if reader.unwrap:
                chunk = reader.unwrap(chunk)
        if self.transcript.watched:
            # A pattern from settings may want any line.
            return chunk
        return _chatter(self.readers).sub(_last_line, chunk)

    def _line_around(self, index: int) -> tuple[int, int]:
        floor = max(index - LONGEST_LINE, 0)
        ceiling = min(index + LONGEST_LINE, len(self.data))
        start = max(self.data.rfind(b"\n", floor, index) + 1, floor)
        end = self.data.find(b"\n", index, ceiling) + 1 or ceiling
        return start, end

    def _read_to(self, limit: int) -> None:
        passed = self.position  # The lines before this have had their `latest` cues handled.
        searched = self.position
        while found := self.listening.any_anchor.search(self.data, searched, limit):
            start, searched = self._line_around(found.start())
            self._pass_over(passed, start)
            passed = max(passed, start)
            self._handle(start, searched, self._cues_in(self.data[start:searched]))
        self._pass_over(passed, limit)

    def _cues_in(self, raw: bytes) -> list[Cue]:
        cues, woken = self.listening.hear(raw)
        if woken:
            self.awake |= woken
            self.listening = _listening(self.readers, self.awake)
            cues, _ = self.listening.hear(raw)
        return cues

    def _pass_over(self, start: int, end: int) -> None:
        """Deal with the lines from one cue up to the next."""
        start = max(start, self.transcript.resume - self.base)
        if start >= end:
            return
        if self.transcript.watched:
            self.transcript.match_watched(step_output(self.data[start:end]))
        for cue in self.listening.latest:
            index = self.data.rfind(cue.anchor, start, end)
            if index >= 0:
                self._handle(*self._line_around(index), [cue])

    def _handle(self, start: int, end: int, cues: list[Cue]) -> None:
        if not cues or self.base + start < self.transcript.resume:
            return
        line = Line.at(self.data, self.base, start, end, longest=2 * LONGEST_LINE)
        for cue in cues:
            if found := cue.search(line.text):
                cue.handler(self.transcript, line, found)


def scan(stream: IO[bytes], readers: tuple[Reader, ...], transcript: Transcript) -> None:
    """Play the log into the transcript."""
    scanner = _Scanner(readers, transcript)
    size = 0
    for chunk in _chunks(stream):
        scanner.feed(chunk)
        size += len(chunk)
        if size > MAX_LOG_BYTES:
            break
    scanner.finish()
    transcript.finish()
    if size > MAX_LOG_BYTES:
        raise LogTooLarge(transcript.sections)
