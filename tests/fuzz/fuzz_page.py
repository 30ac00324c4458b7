"""Rendering twice gives what rendering once gave, and every line of the page survives, whatever the crash text."""

import atheris

with atheris.instrument_imports(include=["ledger", "markdown_it"]):
    from harness import run

    from ledger.errors import LedgerError
    from ledger.output.page import markdown
    from ledger.output.page.layout import Page, render

PAGES = [
    "# Fuzzing\n\n## The clock\n\nWords.\n\n## Known findings\n\nNone open.\n\n## More\n",
    "\ufeff---\ntitle: x\n---\r\n\r\nKnown Findings\r\n--\r\n\r\n```\r\n## Known findings\r\n```\r\n> - "
    "a\r\n<!-- b -->",
    "## Known findings\n\n[//]: # (fuzz-ledger:begin)\n\nOld.\n\n[//]: # (fuzz-ledger:end)\n\n"
    "[//]: # (fuzz-ledger:begin rounds)\n[//]: # (fuzz-ledger:end rounds)\n",
]


def check(data):
    content, _, rest = data.partition(b"\0")
    words = rest.decode(errors="replace")
    body = "\n\n".join([f"- {markdown.code(words)} {markdown.text(words)}", *markdown.paragraphs(words)])
    once = render(content, "page", lambda _: body)
    try:
        assert render(once, "page", lambda _: body) == once
    except LedgerError as error:
        raise AssertionError("our own output is refused") from error
    before, after = Page(content, "page"), iter(Page(once, "page").lines)
    for index, line in enumerate(before.lines):
        assert before.generated(index) or any(each.startswith(line) for each in after), "a line was lost"


run(check, [f"{page}\0a `b` <c> | *d* [e](f)\n\n# g\n\n    h" for page in PAGES])
