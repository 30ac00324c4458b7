"""Each kind of import reads its text or refuses it. The first byte chooses the kind."""

import io

import atheris

with atheris.instrument_imports(include=["ledger"]):
    from harness import run

    from ledger.model.settings import Outcomes
    from ledger.sources.files.campaign import COLUMNS, read_report
    from ledger.sources.files.hand_kept import read_hand_kept, without_entries
    from ledger.sources.files.manifest import read_manifest
    from ledger.sources.files.rounds import read_round
    from ledger.sources.files.table import read_table
    from ledger.store.files import decode
    from ledger.store.page import Page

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


def hand_kept(text):
    page = Page(f"## Known findings\n\n{text}".encode(), "page")
    found = read_hand_kept(page, ["csv"], lambda run: ["csv"])
    assert all(entry.targets and all(entry.targets) for entry in found.entries)
    without_entries(page, found)


READERS = (
    hand_kept,
    lambda text: read_manifest(text, "manifest"),
    lambda text: read_table(text, "table", COLUMNS),
    lambda text: read_round(io.StringIO(text), "round", Outcomes(), {"1"}),
    lambda text: read_report(text, "report"),
)


def check(data):
    READERS[sum(data[:1]) % len(READERS)](decode(data[1:], "input"))


run(
    check,
    [
        f"\0{NOTES}",
        '\1[{"slug": "a", "title": "A", "engine": "dot", "seeds": [1, "2"], "case_count": 3, "upstream_c": true}]',
        "\2" + "\t".join(COLUMNS) + '\ncsv\tpassed\t0\t2026-11-02T00:00:00Z\t"2026-11-03 00:00"\t86400\t0\n',
        '\3{"seed": 1, "engine": "dot", "outcome": "same"}\n{"Seed": "2", "engine": "dot", "outcome": "c_crash"}\n',
        "\4- Commit: `9c1e07b`\n- Worktree: `clean`\n- Dirty override: `0`\n- Mode: `execute`\n",
    ],
)
