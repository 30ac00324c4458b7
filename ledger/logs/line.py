"""One line of a log and its neighbours, without what CI systems and terminals add."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

# How many bytes a reader may see after and before a line, and of any one line.
AHEAD = 1 << 17
BEHIND = 1 << 16
LONGEST_LINE = 1 << 14

# The runner's timestamp, perhaps behind the job and step columns that `gh run view --log` adds.
_STAMP = r"\ufeff?(?:[^\t\n]{1,200}\t[^\t\n]{1,200}\t\ufeff?)?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z) ?"
_RUNNER_PREFIX = re.compile(rf"^(?:{_STAMP}|\ufeff)", re.MULTILINE)
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|[()][0-9A-B])|[\x0e\x0f]")
_CLOCK = r"(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_LABELS = (
    rf"\[{_CLOCK}\]|{_CLOCK}:?",  # ts, Jenkins, docker logs -t
    r"\[ *\d{1,9}\.\d{3,9}s?\]",  # Seconds since the start
    r"[0-9a-f]{2}[OE]\+?",  # GitLab's stream, after its timestamp
    r"[A-Za-z][\w.-]{0,80}(?:[-_]\d{1,3} +| {2,40})\|",  # docker compose
    r"\[[^]\n]{1,120}\] +\|",  # act
    r"\[pod/[^]\n]{1,200}\]",  # kubectl logs --prefix
    r"#\d{1,3} \d{1,6}\.\d{1,3}",  # docker build
    r"Step #\d{1,3}(?: - \"[^\"\n]{1,120}\")?:",  # Cloud Build, and so OSS-Fuzz
)
_RELAY_PREFIX = re.compile(rf"^(?:(?:{'|'.join(_LABELS)})(?: |$)){{1,3}}", re.MULTILINE)


def step_output(raw: bytes) -> str:
    """What a step printed, without the runner's timestamps or any colours."""
    text = _RUNNER_PREFIX.sub("", raw.decode(errors="replace"))
    if "\x1b" in text or "\x0e" in text or "\x0f" in text:
        return _ESCAPES.sub("", text)
    return text


def plain_text(raw: bytes) -> str:
    """What the program itself printed: also without the labels of whatever relayed its lines."""
    return _RELAY_PREFIX.sub("", step_output(raw))


@dataclass(slots=True)
class Line:
    data: bytes  # The part of the log that is in memory.
    base: int  # The offset of `data` in all that was scanned.
    start: int  # Where the line lies in `data`.
    end: int
    text: str = ""

    @classmethod
    def at(cls, data: bytes, base: int, start: int, end: int, longest: int = LONGEST_LINE) -> Line:
        text = plain_text(data[start : min(end, start + longest)])
        return cls(data, base, start, end, text.rstrip("\n"))

    @property
    def raw(self) -> bytes:
        """With its timestamp and colours."""
        return self.data[self.start : self.end]

    @property
    def offset(self) -> int:
        """Where the next line starts, in all that was scanned."""
        return self.base + self.end

    @property
    def time(self) -> float | None:
        """When the CI runner received it."""
        found = _RUNNER_PREFIX.match(self.data[self.start : self.start + 450].decode(errors="replace"))
        if not found or not found[1]:
            return None
        try:
            return datetime.fromisoformat(found[1]).timestamp()
        except ValueError:
            return None

    def previous(self) -> Line:
        start = self.data.rfind(b"\n", 0, max(self.start - 1, 0)) + 1
        return Line.at(self.data, self.base, start, self.start)

    def before(self, count: int, since: int = 0) -> list[str]:
        """Up to `count` earlier lines, oldest first, and none from before the offset `since`."""
        floor = max(since - self.base, self.start - BEHIND, 0)
        if floor >= self.start:
            return []
        raw_lines = self.data[floor : self.start].rsplit(b"\n", count + 1)[-count - 1 : -1]
        if not raw_lines:
            return []
        return [text[:LONGEST_LINE] for text in plain_text(b"\n".join(raw_lines)).split("\n")]

    def following(self) -> Iterator[Line]:
        start = self.end
        limit = min(len(self.data), self.end + AHEAD)
        while start < limit:
            end = self.data.find(b"\n", start, limit) + 1 or limit
            yield Line.at(self.data, self.base, start, end)
            start = end

    def next_text(self) -> str:
        return next((line.text for line in self.following()), "")

    def offset_after(self, count: int) -> int:
        """Where the log goes on, `count` lines after this one."""
        end = self.end
        for _ in range(count):
            end = self.data.find(b"\n", end) + 1 or len(self.data)
        return self.base + end

    def after(self, until: re.Pattern[str], most: int = 600) -> list[str]:
        """The next lines, up to one that matches `until` or that the CI runner wrote."""
        lines: list[str] = []
        for line in self.following():
            if len(lines) == most or until.search(line.text) or line.text.startswith("##["):
                break
            lines.append(line.text)
        return lines
