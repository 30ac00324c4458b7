"""What a step tells GitHub Actions: outputs, a job summary and annotations. Nothing restricted goes into any."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ledger.output import health
from ledger.output.page import markdown
from ledger.output.texts import Texts
from ledger.output.words.criteria import ANSWERS, explain_all
from ledger.output.words.findings import why_it_blocks
from ledger.output.words.release import notes
from ledger.output.words.unknowns import unknown_words
from ledger.rules.health import Problem
from ledger.rules.records import Finding
from ledger.rules.verdict import Verdict
from ledger.text import one_line

# GitHub keeps this many annotations of each level.
MOST_ANNOTATIONS = 10
MOST_ROWS = 200
# GitHub drops a step's summary altogether if it is over 1 MiB. A step writes at most two parts.
MOST_SUMMARY_BYTES = 450_000


def _state(finding: Finding) -> str:
    if finding.blocks:
        return f"is {finding.state}"
    return "is fixed, but not in this commit"


def _annotation(level: str, message: str) -> str:
    escaped = one_line(message, 1000).replace("%", "%25").replace("##[", "## [")
    return f"::{level} title=fuzz-ledger::{escaped}"


def _annotations(verdict: Verdict, texts: Texts, warnings: Sequence[str], *, gating: bool) -> list[str]:
    errors = [unknown_words(unknown).what for unknown in verdict.unknowns]
    cautions = list(warnings)
    findings = [f"{each.id} {_state(each)}: {texts.headline(each)}" for each in verdict.blocking[:MOST_ANNOTATIONS]]
    if gating and not verdict.met:
        errors += [f"{each.name}: {each.summary}. {each.remedy}" for each in explain_all(verdict) if not each.met]
        errors += findings
    else:
        cautions += findings
    levels = {"error": errors, "warning": cautions, "notice": notes(verdict)}
    return [_annotation(level, each) for level, messages in levels.items() for each in messages[:MOST_ANNOTATIONS]]


def _plain(words: str) -> str:
    return markdown.text(one_line(words, 400))


def criteria_table(verdict: Verdict) -> str:
    rows = [[each.name, "met" if each.met else "**not met**", _plain(each.summary)] for each in explain_all(verdict)]
    return markdown.table(["Criterion", "Result", "Detail"], rows)


def _remarks(verdict: Verdict, warnings: Sequence[str]) -> str:
    remarks = [f"Unknown: {unknown_words(unknown).what}" for unknown in verdict.unknowns]
    remarks += [f"Warning: {warning}" for warning in warnings]
    remarks += notes(verdict)
    remarks += [detail for each in explain_all(verdict) if each.name != "findings" for detail in each.details]
    return "\n".join(f"- {_plain(remark)}" for remark in remarks[:MOST_ROWS])


def _finding_list(verdict: Verdict, texts: Texts) -> str:
    blocking = verdict.blocking
    texts.load(blocking[:MOST_ROWS])
    lines = []
    for finding in blocking[:MOST_ROWS]:
        why = _state(finding)
        if finding.blocks:
            why += f"; {_plain(why_it_blocks(finding))}"
        lines.append(f"- {markdown.code(finding.id)} {why}: {markdown.code(texts.headline(finding))}")
    if len(blocking) > MOST_ROWS:
        lines.append(f"- And {len(blocking) - MOST_ROWS} more.")
    return "\n".join(lines)


def _health_list(problems: Sequence[Problem]) -> str:
    if not problems:
        return ""
    lines = [f"- {markdown.text(one_line(line, 800))}" for line in health.summary_lines(problems[:MOST_ROWS])]
    return "\n".join(["### Health", "", *lines])


def _summary(verdict: Verdict, texts: Texts, warnings: Sequence[str], problems: Sequence[Problem]) -> str:
    parts = [f"## fuzz-ledger: {ANSWERS[verdict.answer].lower()}"]
    if earliest := verdict.clock.earliest:
        parts.append(f"Earliest release: **{earliest}**")
    parts += [
        criteria_table(verdict),
        _remarks(verdict, warnings),
        _finding_list(verdict, texts),
        _health_list(problems),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _append(variable: str, content: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(content)


def add_to_summary(page: str) -> None:
    encoded = page.encode()
    if len(encoded) > MOST_SUMMARY_BYTES:
        whole_lines = encoded[:MOST_SUMMARY_BYTES].rpartition(b"\n")[0]
        page = f"{whole_lines.decode()}\n\nThe rest is too long for a job summary.\n"
    _append("GITHUB_STEP_SUMMARY", f"{page}\n")


def announce(
    verdict: Verdict,
    texts: Texts,
    warnings: Sequence[str],
    problems: Sequence[Problem],
    *,
    gating: bool,
    quiet_stdout: bool,
) -> None:
    clock = verdict.clock
    outputs = {
        "met": str(verdict.met).lower(),
        "clean-nights": clock.nights,
        "earliest": clock.earliest or "",
        "blocking": len(verdict.blocking),
    }
    _append("GITHUB_OUTPUT", "".join(f"{key}={value}\n" for key, value in outputs.items()))
    add_to_summary(_summary(verdict, texts, warnings, problems))
    # The runner reads commands from both streams.
    stream = sys.stderr if quiet_stdout else sys.stdout
    for line in _annotations(verdict, texts, warnings, gating=gating):
        print(line, file=stream)
