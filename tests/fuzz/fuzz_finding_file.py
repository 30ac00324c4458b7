"""A finding's file is read or refused, and a decision added to one loses nothing."""

import atheris

with atheris.instrument_imports(include=["ledger", "tomllib"]):
    from harness import run

    from ledger.model.decisions import Decision
    from ledger.store import files, finding_file

SEED = """+++
format = 1
kind = "timeout"  # A comment.
targets = ["csv", "json"]
found = 2026-11-03
title = "Hangs on a lone quote"
seeds = [1, "2"]

[[decision]]
action = "fix"
date = "3 Nov 2026"
fixes = ["#7"]
test = "tests/seeds.rs"
+++

Some *notes*.
"""
INLINE = '+++\nformat = 1\nTargets = "csv"\ndecision = [{action = "wontfix", reason = "Rare."}]\n+++\n'
UPGRADED = {"format", "format_1_decisions"}  # Any write brings a file to the present format.


def check(data):
    file, notes = finding_file.parse(files.decode(data, "file"), "file")
    changed = file.model_copy(update={"title": "New", "decision": (*file.decision, Decision(action="reopen"))})
    written = finding_file.update(data, changed)
    reread, notes_after = finding_file.parse(files.decode(written, "file"), "file")
    assert notes_after == notes
    assert reread.model_dump(exclude=UPGRADED) == changed.model_dump(exclude=UPGRADED)


run(check, [SEED, "\ufeff" + SEED.replace("\n", "\r\n"), INLINE])
