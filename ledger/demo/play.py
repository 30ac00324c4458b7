"""Plays the demo."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from pathlib import Path

from ledger.commands import decide
from ledger.commands.gate import Gate, overview
from ledger.commands.render import update_page
from ledger.commands.sync import Options, sync
from ledger.demo import history
from ledger.output import findings, status
from ledger.output.report.build import write_report
from ledger.output.texts import Texts
from ledger.sources.github.client import Client
from ledger.store import files
from ledger.store.git import Git
from ledger.store.ledger import Ledger
from ledger.store.workspace import SETTINGS, Workspace

FILES = {
    SETTINGS: f'format = 1\nrepo = "{history.REPO}"\nworkflows = ["fuzz.yml"]\n',
    ".github/workflows/fuzz.yml": 'name: Fuzz\non:\n  schedule:\n    - cron: "43 1 * * *"\n',
    "docs/fuzzing.md": "# Fuzzing\n\n## The four-week clock\n\n## Known findings\n",
    "tests/regressions.rs": "#[test]\nfn stylesheet() {}\n\n#[test]\nfn csv() {}\n",
}


@contextmanager
def _synced(root: Path, today: date) -> Iterator[Ledger]:
    client = Client(history.REPO, history.API, "made-up")
    client.session.mount("https://", history.MadeUpGitHub(today))
    with Ledger(Workspace(root, datetime.combine(today, time(12), UTC))) as ledger:
        sync(ledger, client, Options(save=True))
        yield ledger


def _scene(ledger: Ledger, story: str) -> list[str]:
    return ["", f"=== {ledger.workspace.today}: {story}"]


def _status(ledger: Ledger) -> list[str]:
    return [
        "",
        "$ fuzz-ledger sync && fuzz-ledger status",
        *status.screen(overview(ledger, ledger.standing()), Texts(ledger, reveal=False), [], None),
    ]


def _gate(ledger: Ledger) -> list[str]:
    verdict = Gate(ledger, (), None, None).judge()
    return ["", "$ fuzz-ledger gate", *status.gate_report(verdict, []), f"(exit code {verdict.exit_code})"]


def play(root: Path) -> Iterator[str]:
    files.write_all({root / name: text.encode() for name, text in FILES.items()})
    Git(root).ask("init", "--quiet")
    yield "This history is made up. It goes through the real sync code, with no token and no network."
    with _synced(root, date(2026, 11, 2)) as ledger:
        yield from _scene(ledger, "six clean nights.") + _status(ledger)
    with _synced(root, history.BAD_NIGHT) as ledger:
        yield from _scene(ledger, "stylesheet times out. csv panics, and a re-run paints its job green.") + _status(
            ledger
        )
        for finding, pull in zip(ledger.standing().blocking[::-1], history.MERGED, strict=True):
            test = f"tests/regressions.rs::{finding.targets[0]}"
            yield f"\n$ fuzz-ledger close {finding.id} --fix '#{pull}' --test {test}"
            decide.close_as_fixed(ledger, [finding.id], [f"#{pull}"], str(root / test))
            yield from findings.summary(ledger.standing().findings[finding.id], Texts(ledger, reveal=False))
    with _synced(root, date(2026, 11, 4)) as ledger:
        yield from (
            _scene(ledger, "a clean night on a commit with both fixes proves them.") + _status(ledger) + _gate(ledger)
        )
    with _synced(root, date(2026, 12, 2)) as ledger:
        yield from _scene(ledger, "four weeks later.") + _gate(ledger)
        update_page(ledger.workspace, None, check=False)
        yield from ("", "$ fuzz-ledger render && cat docs/fuzzing.md", files.read_text(root / "docs/fuzzing.md"))
        page = write_report(ledger, root / "report")[0]
    yield (
        f"$ fuzz-ledger report --out report\nOpen {page.as_uri()}\n\nThe demo's ledger is in {root}. "
        "For your own repository, run there: fuzz-ledger init"
    )
