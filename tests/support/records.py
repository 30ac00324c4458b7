"""What teams hand to `import`."""

import json
from datetime import UTC, datetime, timedelta

from support.history import clean

COLUMNS = ("target", "status", "exit_code", "started_utc", "finished_utc")
COLUMNS += ("requested_duration_seconds", "elapsed_seconds", "artifact_count", "log")


def campaign_folder(repo, name, commit, targets=("csv", "json"), hours=24, start=0, report=None, log=None, **cells):
    """`cells` and `log` are about the first target."""
    began, seconds = datetime(2026, 11, 2, tzinfo=UTC) + timedelta(hours=start), round(hours * 3600)
    times = [f"{moment:%Y-%m-%dT%H:%M:%SZ}" for moment in (began, began + timedelta(seconds=seconds))]
    rows = [
        dict(zip(COLUMNS, [target, "passed", 0, *times, seconds, seconds, 0, f"{target}.log"], strict=True))
        for target in targets
    ]
    rows[0] |= cells
    lines = ["\t".join(COLUMNS), *("\t".join(map(str, row.values())) for row in rows)]
    folder = repo.write(f"../{name}/summary.tsv", "\n".join(lines) + "\n").parent.resolve()
    facts = {"Commit": commit, "Worktree": "clean", "Dirty override": 0, "Mode": "execute", "Approval": "yes"} | (
        report or {}
    )
    (folder / "report.md").write_text(
        "# Campaign\n\n" + "".join(f"- {key}: `{value}`\n" for key, value in facts.items())
    )
    for target in targets:
        (folder / f"{target}.log").write_text(
            log if log is not None and target == targets[0] else clean(seconds=seconds)
        )
    return folder


def round_lines(seeds, engines=("dot",), **outcomes):
    """Every seed on every engine agrees, but for those listed under an outcome as (engine, seed)."""
    odd = {case: outcome for outcome, cases in outcomes.items() for case in cases}
    return "".join(
        json.dumps({"seed": seed, "engine": engine, "outcome": odd.get((engine, seed), "same"), "ms": 3}) + "\n"
        for engine in engines
        for seed in seeds
    )
