"""Each kind of import reads its file or refuses it. The first byte chooses the kind."""

import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ledger"]):
    from harness import run

    from ledger.commands.imports.campaign import COLUMNS
    from ledger.commands.imports.manifest import read_causes
    from ledger.commands.imports.prose import understand
    from ledger.commands.imports.rounds import tally
    from ledger.commands.imports.table import read_table
    from ledger.model.settings import Outcomes
    from ledger.output.page.layout import Page

FOLDER = tempfile.TemporaryDirectory()
PATH = Path(FOLDER.name, "input")
NOTES = """Open:

- `csv`, `json` (2026-11-20, 0.4.0): a lone quote
  panics. See [this](https://example.com).
- Fixed
  - [x] **yaml** (3 Nov 2026) - timed out. Fixed in #7 on 11/23/2026.

| Target | Date | What | Status | Fixed |
|---|---|---|---|---|
| `markup` | 2026-10-30 | Out of memory. | upstream | abc1234 |

### `json`: deep nesting (won't fix)

Status: fixed. Found on Nov 2, 2026.
"""


def notes(path):
    page = Page(b"## Known findings\n\n" + path.read_bytes(), "page")
    if heading := page.heading("findings"):
        assert all(all(entry.targets) for entry in understand(page, heading, ["csv"]).entries)


READERS = (notes, read_causes, lambda path: read_table(path, COLUMNS), lambda path: tally(path, Outcomes(), {"1"}))


def check(data):
    PATH.write_bytes(data[1:])
    READERS[sum(data[:1]) % len(READERS)](PATH)


run(
    check,
    [
        f"\0{NOTES}",
        '\1[{"slug": "a", "title": "A", "engine": "dot", "seeds": [1, "2"], "case_count": 3, "upstream_c": true}]',
        "\2" + "\t".join(COLUMNS) + '\ncsv\tpassed\t0\t2026-11-02T00:00:00Z\t"2026-11-03 00:00"\t86400\t0\n',
        '\3{"seed": 1, "engine": "dot", "outcome": "same"}\n{"Seed": "2", "engine": "dot", "outcome": "c_crash"}\n',
    ],
)
