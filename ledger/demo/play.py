"""Plays the demo: two bugs, a right fix and a wrong one, and four clean weeks."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from pathlib import Path

from ledger.commands import decide
from ledger.commands.gate import Gate
from ledger.commands.health import glance
from ledger.commands.overview import overview
from ledger.commands.render import update_page
from ledger.commands.report import write_report
from ledger.commands.surroundings import Surroundings
from ledger.commands.sync import Options, sync
from ledger.demo import history
from ledger.demo.project import BUGS, REPO, Project
from ledger.output import findings, status
from ledger.output.texts import Texts
from ledger.sources.github.client import Client
from ledger.store import files
from ledger.store.ledger import Ledger
from ledger.store.workspace import Workspace


@contextmanager
def _synced(project: Project, today: date) -> Iterator[Ledger]:
    client = Client(REPO, history.API, "made-up")
    client.session.mount("https://", history.MadeUpGitHub(project, today))
    with Ledger(Workspace(project.root, datetime.combine(today, time(12), UTC))) as ledger:
        sync(ledger, client, Options(save=True))
        yield ledger


def _scene(ledger: Ledger, story: str) -> list[str]:
    return ["", f"=== {ledger.today}: {story}"]


def _status(ledger: Ledger) -> list[str]:
    screen = status.screen(overview(ledger), Texts(ledger, reveal=False), [], problems=glance(ledger))
    return ["", "$ fuzz-ledger sync && fuzz-ledger status", *screen]


def _gate(ledger: Ledger) -> list[str]:
    verdict = Gate(ledger, Surroundings(ledger.workspace, None, online=False)).judge()
    return ["", "$ fuzz-ledger gate", *status.gate_report(verdict, []), f"(exit code {verdict.answer:d})"]


def _fix(project: Project, ledger: Ledger, target: str, line: str, message: str) -> list[str]:
    """Commits a change to the target's code, and names it as the fix."""
    project.edit(BUGS[target].source_file, line)
    project.commit(ledger.today, message)
    name = ledger.assess().find(target).id
    result = decide.close_as_fixed(ledger, [name], decide.Fix(["HEAD"]))
    project.commit(ledger.today, f"Close {name}")
    return [
        "",
        f'$ git commit -am "{message}"',
        f"$ fuzz-ledger close {name} --fix HEAD",
        *result.messages,
        *findings.summary(ledger.assess().findings[name], Texts(ledger, reveal=False)),
    ]


def _page_and_report(ledger: Ledger) -> list[str]:
    root = ledger.workspace.root
    update_page(ledger.workspace, None, check=False)
    report = write_report(ledger, root / "report").files[0]
    return [
        "",
        "$ fuzz-ledger render && cat docs/fuzzing.md",
        files.read_text(root / "docs/fuzzing.md"),
        "$ fuzz-ledger report --out report",
        f"Open {report.as_uri()}",
    ]


def play(root: Path) -> Iterator[str]:
    project = Project(root, date(2026, 10, 27))
    yield "This history is made up. It goes through the real sync code, with no token and no network."
    with _synced(project, date(2026, 11, 2)) as ledger:
        yield from _scene(ledger, "six clean nights.")
        yield from _status(ledger)
    with _synced(project, history.LUCKY_NIGHT) as ledger:
        yield from _scene(ledger, "stylesheet times out. csv panics, and a re-run paints its job green.")
        yield from _status(ledger)
        yield from _fix(project, ledger, "stylesheet", BUGS["stylesheet"].cure, "Stop at an import cycle")
        yield from _fix(project, ledger, "csv", "// A cell may be empty.", "Allow an empty cell")
    with _synced(project, date(2026, 11, 4)) as ledger:
        yield from _scene(ledger, "the night runs both seeds. One proves its fix. The other catches a wrong fix.")
        yield from _gate(ledger)
        yield from _fix(project, ledger, "csv", BUGS["csv"].cure, "Allow a quote at the end")
    with _synced(project, date(2026, 11, 5)) as ledger:
        yield from _scene(ledger, "the second fix runs clean on its input, and the clock starts again.")
        yield from _status(ledger)
    with _synced(project, date(2026, 12, 3)) as ledger:
        yield from _scene(ledger, "four weeks later.")
        yield from _gate(ledger)
        yield from _page_and_report(ledger)
    yield ""
    yield f"The demo's ledger is in {root}. For your own repository, run there: fuzz-ledger init"
