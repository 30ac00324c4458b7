"""The main job: from a first look to the release gate."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.app import Id, Json, app, day, example, finish, opened, targets, texts_for, words
from ledger.cli.terminal import complain, in_actions, progress, say, say_json
from ledger.errors import LedgerError
from ledger.text import plural

if TYPE_CHECKING:
    from ledger.local.verdict import Verdict
    from ledger.store.ledger import Ledger

READING = "Reading runs"


def announce(ledger: "Ledger", verdict: "Verdict", *, gating: bool, json: bool) -> list[str]:
    """Tells Actions, if that is where we are. Returns the warnings."""
    from ledger.views.warnings import warnings

    found = warnings(ledger, verdict.standing)
    if in_actions():
        from ledger.ci import actions

        actions.announce(verdict, texts_for(ledger), found, gating=gating, quiet_stdout=json)
    return found


@app.command(epilog=example("demo"))
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An empty folder to play in. Default: a temporary one.")
    ] = None,
) -> None:
    """Play a made-up history. Needs no token or network."""
    import tempfile

    from ledger.demo.play import play

    if out and out.exists() and any(out.iterdir()):
        raise LedgerError(f"{out} is not empty. Name a new folder.")
    say(play((out or Path(tempfile.mkdtemp(prefix="fuzz-ledger-demo-"))).resolve()))


@app.command(epilog=example("init", "init --repo example/widget --workflow fuzz.yml", "init --ci"))
def init(
    repo: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Default: from the git remote.")] = None,
    workflow: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A fuzzing workflow; may be repeated. Default: all that fuzz."),
    ] = None,
    ci: Annotated[bool, typer.Option("--ci", help="Also write workflows that keep the ledger by themselves.")] = False,
    push: Annotated[
        bool | None,
        typer.Option("--push/--no-push", help="With --ci: push updates, instead of keeping a pull request."),
    ] = None,
    issues: Annotated[
        bool | None, typer.Option("--issues/--no-issues", help="With --ci: keep a GitHub issue per blocking finding.")
    ] = None,
    json: Json = False,
) -> None:
    """Find the fuzzing workflows and write the settings."""
    from ledger.local.setup import init as set_up
    from ledger.store.workspace import Workspace, find_root

    if (push, issues) != (None, None) and not ci:
        raise LedgerError("--push and --issues are about the workflows. Add --ci.")
    root = find_root(Path.cwd()) or Path.cwd()
    did, workspace = set_up(Workspace(root), repo, workflow or []), Workspace(root)
    steps = (
        ["fuzz-ledger sync        read the runs that GitHub still has"]
        if workspace.settings.workflows
        else ["fuzz-ledger record --target NAME --log FILE"]
    )
    if ci:
        from ledger.ci.install import install

        installed = install(workspace, push=push, issues=issues)
        did.messages += installed.messages
        did.files += installed.files
        steps = ["fuzz-ledger render      then commit everything and push"]
    elif workspace.settings.workflows:
        steps.append("fuzz-ledger init --ci   write workflows that keep the ledger by themselves")
    finish(did, workspace, json=json)
    say([] if json else [f"{'Then:' if index else 'Next:'} {step}" for index, step in enumerate(steps)])


@app.command(epilog=example("sync"))
def sync(
    reread: Annotated[
        bool, typer.Option("--reread", help="Read every run that GitHub still has again, as after an upgrade.")
    ] = False,
    json: Json = False,
) -> None:
    """Read what is new on GitHub and save it under findings/."""
    from ledger.local.did import Did
    from ledger.local.verdict import overview
    from ledger.sync import run
    from ledger.views.status import after_sync

    with opened() as ledger:
        if not ledger.settings.workflows:
            ledger.standing()
            nothing = "Settings list no workflow to read. To add one: fuzz-ledger init --workflow FILE"
            finish(Did([nothing]), ledger.workspace, json=json)
            return
        with progress() as bar:
            options = run.Options(save=True, reread=reread, health=True, progress=partial(bar, READING))
            synced = run.sync(ledger, run.connect(ledger), options)
        verdict = overview(ledger, synced.standing, synced.problems)
        warnings = announce(ledger, verdict, gating=False, json=json)
        new = f" {plural(len(synced.new_findings), 'new finding')}:" if synced.new_findings else ""
        read = f"Read {plural(synced.read, 'run attempt')}{' that had something new' * reread}.{new}"
        finish(Did([read], synced.saved, synced.new_findings, synced.standing), ledger.workspace, ledger, json=json)
        say([] if json else after_sync(verdict, warnings, saved=bool(synced.saved)))
    for problem in synced.problems[:3]:
        complain(f"The sync is incomplete; what it read is saved. {problem}")
    raise typer.Exit(3 if synced.problems else 0)


@app.command(epilog=example("status", "status --at 2026-11-02 --json"))
def status(
    fetch: Annotated[
        bool, typer.Option("--sync", help="Fetch what is new first, without changing the worktree.")
    ] = False,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="Take this date as today.")] = None,
    nights: Annotated[
        int | None, typer.Option(min=7, max=400, metavar="N", help="Show this many nights, and every reason.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the clock, each target's nights and what to do next."""
    from ledger.local.verdict import fetch_news, overview
    from ledger.views import status as view
    from ledger.views.warnings import warnings

    when = day(at)
    with opened() as ledger:
        with progress() as bar:
            problems = fetch_news(ledger, partial(bar, READING))[2] if fetch else []
        verdict = overview(ledger, ledger.standing(when), problems)
        texts, found = texts_for(ledger), warnings(ledger, verdict.standing)
        say_json(view.as_json(verdict, texts, found)) if json else say(view.screen(verdict, texts, found, nights))
    raise typer.Exit(3 if problems else 0)


@app.command(epilog=example("gate", "gate --only campaign --commit v2.0.0"))
def gate(
    offline: Annotated[bool, typer.Option("--offline", help="Judge by what the ledger holds already.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="CRITERION", help="clock, findings, campaign or identity; may be repeated."),
    ] = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="The commit to be released. Default: HEAD.")] = None,
    json: Json = False,
) -> None:
    """Check the exit criteria for a release."""
    from ledger.local.verdict import Gate
    from ledger.views import status as view

    commit = None if commit is None else words(commit, "--commit")
    with opened() as ledger:
        with progress() as bar:
            verdict = Gate(
                ledger,
                only or [],
                commit,
                None if offline else partial(bar, READING),
                health=in_actions(),
            ).judge()
        found = announce(ledger, verdict, gating=True, json=json)
        say_json(view.as_json(verdict, texts_for(ledger), found)) if json else say(view.gate_report(verdict, found))
        for doubt in verdict.doubts[:1] if json else []:
            complain(doubt.what)
    raise typer.Exit(verdict.exit_code)


@app.command(epilog=example("render", "render --check"))
def render(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Default: the docs page in settings.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Print the difference and write nothing; exit 1 if there is one.")
    ] = False,
    json: Json = False,
) -> None:
    """Regenerate the docs page."""
    from ledger.page.update import update_page
    from ledger.store.workspace import Workspace

    workspace = Workspace.here()
    finish(update_page(workspace, file, check=check), workspace, json=json)


@app.command("list", epilog=example("list --blocking"))
def list_findings(
    blocking: Annotated[bool, typer.Option("--blocking", help="Only those that block.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="T", autocompletion=targets, help="Only those of this target.")
    ] = None,
    json: Json = False,
) -> None:
    """List the findings."""
    from ledger.views import findings as view

    with opened() as ledger:
        every, texts = ledger.standing().findings.values(), texts_for(ledger)
        chosen = [each for each in every if (each.blocks or not blocking) and (not target or target in each.targets)]
        say_json([view.as_json(each, texts) for each in chosen]) if json else say([view.table(chosen, texts)])


@app.command(epilog=example("show stylesheet-3f"))
def show(name: Id, json: Json = False) -> None:
    """Show a finding's sightings, crash, input and history."""
    from ledger.views import findings as view

    with opened() as ledger:
        standing, texts = ledger.standing(), texts_for(ledger)
        say_json(view.in_full(standing, standing.find(name), texts)) if json else say(
            view.page(standing, standing.find(name), texts)
        )
