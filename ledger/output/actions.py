"""What a step tells GitHub Actions: outputs, a job summary and annotations. Nothing restricted goes into any."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ledger.commands.gate import Verdict
from ledger.output.page import markdown
from ledger.output.page.markdown import code, text
from ledger.output.status import word
from ledger.output.texts import Texts
from ledger.rules.criteria import why_it_blocks
from ledger.text import one_line

# GitHub keeps 10 annotations of each level, and drops a summary of over 1 MiB altogether.
MOST_ANNOTATIONS, MOST_ROWS = 10, 200


def _annotation(level: str, message: str) -> str:
    return f"::{level} title=fuzz-ledger::" + one_line(message, 1000).replace("%", "%25").replace("##[", "## [")


def _annotations(verdict: Verdict, texts: Texts, warnings: list[str], *, failing: bool) -> Iterator[str]:
    problems = [doubt.what for doubt in verdict.doubts]
    problems += [f"{each.name}: {each.summary}. {each.remedy}" for each in verdict.criteria if failing and not each.met]
    blocking = [
        f"{each.id} is {each.state}: {texts.headline(each)}" for each in verdict.standing.blocking[:MOST_ANNOTATIONS]
    ]
    levels = {
        "error": problems + (blocking if failing else []),
        "warning": warnings + ([] if failing else blocking),
        "notice": verdict.notes,
    }
    return (
        _annotation(level, message) for level, messages in levels.items() for message in messages[:MOST_ANNOTATIONS]
    )


def _summary(verdict: Verdict, texts: Texts, warnings: list[str]) -> str:
    standing, blocking = verdict.standing, verdict.standing.blocking
    parts = [
        f"## fuzz-ledger: {word(verdict).lower()}",
        *([f"Earliest release: **{standing.clock.earliest}**"] if standing.clock.earliest else []),
    ]
    rows = [
        [each.name, "met" if each.met else "**not met**", text(one_line(each.summary, 400))]
        for each in verdict.criteria
    ]
    parts.append(markdown.table(["Criterion", "Result", "Detail"], rows))
    notes = [
        *(f"Unknown: {doubt.what}" for doubt in verdict.doubts),
        *(f"Warning: {each}" for each in warnings),
        *verdict.notes,
    ]
    notes += [detail for each in verdict.criteria if each.name != "findings" or not blocking for detail in each.details]
    parts.append("\n".join(f"- {text(one_line(note, 400))}" for note in notes[:MOST_ROWS]))
    parts.append(
        "\n".join(
            (
                f"- {code(each.id)} is {each.state}, and {text(one_line(why_it_blocks(each)))}: "
                f"{code(texts.headline(each))}"
            )
            for each in blocking[:MOST_ROWS]
        )
    )
    parts += [f"And {len(blocking) - MOST_ROWS} more."] if len(blocking) > MOST_ROWS else []
    return "\n\n".join(filter(None, parts)).encode()[:900_000].decode(errors="ignore") + "\n"


def announce(verdict: Verdict, texts: Texts, warnings: list[str], *, gating: bool, quiet_stdout: bool) -> None:
    clock = verdict.standing.clock
    outputs = {
        "met": str(verdict.met).lower(),
        "clean-nights": clock.nights,
        "earliest": clock.earliest or "",
        "blocking": len(verdict.standing.blocking),
    }
    contents = {
        "GITHUB_OUTPUT": "".join(f"{key}={value}\n" for key, value in outputs.items()),
        "GITHUB_STEP_SUMMARY": _summary(verdict, texts, warnings),
    }
    for variable, content in contents.items():
        if path := os.environ.get(variable):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(content)
    # The runner reads commands from both streams.
    for line in _annotations(verdict, texts, warnings, failing=gating and not verdict.met):
        print(line, file=sys.stderr if quiet_stdout else sys.stdout)
