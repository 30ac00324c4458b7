"""Any bytes read as some outcome, and a log with a crash in it never reads as clean."""

import io
import unicodedata

import atheris

with atheris.instrument_imports(include=["ledger"]):
    from harness import ROOT, run

    from ledger.logs.signature import fingerprint
    from ledger.logs.standalone import read_standalone


def check(data):
    log = read_standalone(io.BytesIO(data), passed=(None, True, False)[len(data) % 3], seconds=60)
    assert not (log.crashes and log.reading.outcome == "clean")
    for crash, target in log.crashes:
        assert fingerprint(crash, target, "", "", "local").signature
        assert {"Cc", "Cs", "Zl", "Zp"}.isdisjoint(map(unicodedata.category, crash.title))
        crash.excerpt.encode()


run(check, [path.read_bytes()[-8192:] for path in sorted(ROOT.glob("tests/logs/*/**/*.log"))])
