"""What the GitHub Actions runner adds to a log: where steps begin, their scripts, and how they ended."""

import re

from ledger.logs.cues import Reader
from ledger.logs.line import Line
from ledger.logs.transcript import Section, Transcript

reader = Reader("runner")

CONTAINER = "container"  # `Section.shell` for an action that runs in a container of its own.
SEED_ARCHIVES = "seed archives"  # The key, in `Section.matched_lines`, of commands that pack a seed corpus.

_ECHO_COLOUR = b"\x1b[36;1m"
# The errors of a step that never began, and so opened no section for them to be in.
_NEVER_BEGAN = re.compile(r"Can't find 'action\.ya?ml'|Unable to resolve action|The template is not valid")


def _heading_lines(line: Line, header: str) -> list[Line] | None:
    """The rest of the group in which the runner says what it is about to run. None if a script opened the group."""
    lines: list[Line] = []
    for following in line.following():
        opens_heading = following.text.strip() in (header.strip(), "with:", "env:", "##[endgroup]")
        if not lines and not opens_heading and _ECHO_COLOUR not in following.raw:
            return None
        lines.append(following)
        if following.text.startswith("##[endgroup]"):
            return lines
    # Without its end, only the lines that carry the echo's colour are known not to be output.
    echoed = next((index for index, each in enumerate(lines) if _ECHO_COLOUR not in each.raw), len(lines))
    return lines[:echoed]


def _fill(section: Section, heading: list[Line]) -> None:
    script: list[str] = []
    in_script = True
    name = ""
    for line in heading:
        if line.text.startswith("##[endgroup]"):
            break
        if _ECHO_COLOUR not in line.raw and (block := re.match(r"(shell|with|env):\s?(.*)", line.text)):
            in_script = False
            section.shell = section.shell or block[2]
        elif in_script:
            script.append(line.text)
        elif setting := re.match(r"  ([\w-]+): (.*)", line.text):
            name = setting[1]
            section.env[name] = setting[2]
        elif name and line.text:
            section.env[name] += f"\n{line.text}"
    section.script = "\n".join(script)


@reader.on("##[", r"^##\[group\]Run (.*)", alone=True)
def _step(log: Transcript, line: Line, found: re.Match[str]) -> None:
    heading = _heading_lines(line, found[1])
    if heading is None:
        return
    section = Section(found[1], began=line.time)
    _fill(section, heading)
    log.open_section(line, section, [line, *heading][-1].offset)


@reader.on("##[", r"^##\[command\]\S*docker run --name ")
def _container(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if not log.section.script:
        log.section.shell = CONTAINER


@reader.on("Post job cleanup.", r"^Post job cleanup\.")
@reader.on("Cleaning up orphan processes", r"^Cleaning up orphan processes")
def _cleanup(log: Transcript, line: Line, found: re.Match[str]) -> None:
    log.open_section(line, Section(began=line.time), line.offset)


@reader.on("##[", r"^##\[error\](.*)", alone=True)
def _error(log: Transcript, line: Line, found: re.Match[str]) -> None:
    if _NEVER_BEGAN.match(found[1]):
        log.open_section(line, Section(began=line.time), line.offset)
    log.section.errors = [*log.section.errors[-9:], found[1][:300]]


@reader.on("_seed_corpus.zip", r"\bzip .*_seed_corpus\.zip")
def _seed_archive(log: Transcript, line: Line, found: re.Match[str]) -> None:
    lines = log.section.matched_lines.setdefault(SEED_ARCHIVES, [])
    if len(lines) < 1000:
        lines.append(line.text[found.start() :][:1000])
