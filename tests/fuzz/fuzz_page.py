"""Rendering twice gives what rendering once gave, and every line of the page survives, whatever the crash text."""

import atheris

with atheris.instrument_imports(include=["ledger", "markdown_it"]):
    from harness import run

    from ledger.commands.render import rendered
    from ledger.errors import LedgerError
    from ledger.output.page import markdown, notes
    from ledger.sources.files.wording import says_nothing_is_open
    from ledger.store.page import Page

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
    body = markdown.item([f"{markdown.code(words)} {markdown.text(words)}", *notes.blocks(words)])
    before = Page(content, "page")
    once = rendered(before, lambda _: body)
    try:
        assert rendered(once, lambda _: body).content == once.content
    except LedgerError as error:
        raise AssertionError("our own output is refused") from error
    after = iter(once.lines)
    for index, line in enumerate(before.lines):
        if not before.is_generated(index) and not says_nothing_is_open(line):
            assert any(each.startswith(line) for each in after), "a line was lost"


run(check, [f"{page}\0a `b` <c> | *d* [e](f)\n\n# g\n\n    h" for page in PAGES])
