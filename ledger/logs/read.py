"""Reads one log with every reader."""

from collections.abc import Iterable
from typing import IO

from ledger.logs import runner
from ledger.logs.engines import ENGINES
from ledger.logs.scan import LogTooLarge, scan
from ledger.logs.transcript import Section, Transcript


def read_log(stream: IO[bytes], watched: Iterable[str] = ()) -> list[Section]:
    """Raises LogTooLarge rather than return part of a log."""
    transcript = Transcript(watched)
    transcript.end_section(scan(stream, (runner.reader, *(engine.reader for engine in ENGINES)), transcript))
    if transcript.overflowed:
        raise LogTooLarge
    for section in transcript.sections:
        for each in section.runs:
            if each.spare_input:
                each.add(each.spare_input)
    return transcript.sections
