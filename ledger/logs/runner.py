"""What the GitHub Actions runner adds to a log: where steps begin, their scripts, and how they ended."""

import re

from ledger.logs.cues import Reader
from ledger.logs.line import Line
from ledger.logs.transcript import Section, Transcript

reader = Reader("runner")


@reader.on("##[", r"^##\[group\]Run (.*)", alone=True)
def _step(log: Transcript, line: Line, found: re.Match[str]) -> None:
    section, script, block = Section(found[1], began=line.time), list[str](), "script"
    for index, following in enumerate(line.following()):
        text = following.text
        # A script may open a group of its own that starts with "Run". Taking that for an echo would hide its output.
        echoed = b"\x1b[36;1m" in following.data[following.start : following.end]
        if not index and not echoed and text.strip() not in (found[1].strip(), "with:", "env:", "##[endgroup]"):
            return
        if text.startswith("##[endgroup]"):
            break
        if not echoed and (key := re.match(r"(shell|with|env):\s?(.*)", text)):
            block, section.shell = key[1], section.shell or key[2]
        elif block == "script":
            script.append(text)
        elif setting := re.match(r"  ([\w-]+): (.*)", text):
            section.env[setting[1]] = setting[2]
    else:
        # Without its end, only the lines that carry the echo's colour are known to be script.
        following = line
        for candidate in line.following():
            if b"\x1b[36;1m" not in candidate.data[candidate.start : candidate.end]:
                break
            following = candidate
    section.script = "\n".join(script)
    log.open_section(line, section, following.offset)


@reader.on("Post job cleanup.", r"^Post job cleanup\.")
@reader.on("Cleaning up orphan processes", r"^Cleaning up orphan processes")
def _cleanup(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.open_section(line, Section(began=line.time), line.offset)


@reader.on("##[", r"^##\[error\](.*)", alone=True)
def _error(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.section.errors = [*log.section.errors[-9:], found[1][:300]]
