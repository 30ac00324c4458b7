"""Commands that get a project started."""

from pathlib import Path
from typing import Annotated

import typer

from ledger.cli.app import Json, app, example
from ledger.cli.finish import finish
from ledger.cli.terminal import say
from ledger.errors import LedgerError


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
    from ledger.commands.init import init as set_up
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
        from ledger.commands.install import install

        installed = install(workspace, push=push, issues=issues)
        did.messages += installed.messages
        did.files += installed.files
        steps = ["fuzz-ledger render      then commit everything and push"]
    elif workspace.settings.workflows:
        steps.append("fuzz-ledger init --ci   write workflows that keep the ledger by themselves")
    finish(did, workspace, json=json)
    say([] if json else [f"{'Then:' if index else 'Next:'} {step}" for index, step in enumerate(steps)])
