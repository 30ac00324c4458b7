"""Reads one log with every reader."""

from collections.abc import Iterable
from typing import IO

from ledger.logs import runner
from ledger.logs.engines import ENGINES, FRAME_RULES
from ledger.logs.scan import scan
from ledger.logs.transcript import Section, Transcript

_READERS = (runner.reader, *(engine.reader for engine in ENGINES))


def read_log(stream: IO[bytes], watched: Iterable[str] = ()) -> list[Section]:
    """`watched` are patterns from settings. Raises LogTooLarge rather than pass part of a log off as the whole."""
    transcript = Transcript(FRAME_RULES, watched)
    scan(stream, _READERS, transcript)
    return transcript.sections
