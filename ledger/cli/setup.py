"""Commands that get a project started."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.cli.app import Json, app, example
from ledger.cli.finish import finish
from ledger.cli.terminal import in_ci, say
from ledger.errors import LedgerError

if TYPE_CHECKING:
    from ledger.model.settings import Settings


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
    tags: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="With --ci: the tags that start the gate; may be repeated."),
    ] = None,
    json: Json = False,
) -> None:
    """Find the fuzzing workflows and write the settings."""
    from ledger.commands.init import init as set_up
    from ledger.store.workspace import Workspace, find_root

    if not ci and (push is not None or issues is not None or tags):
        raise LedgerError("--push, --issues and --tags are about the workflows. Add --ci.")
    root = find_root(Path.cwd()) or Path.cwd()
    result = set_up(Workspace(root), repo, workflow or [], in_ci=in_ci())
    workspace = Workspace(root)
    if ci:
        from ledger.commands.install import install

        installed = install(workspace, push=push, issues=issues, tags=tags or None)
        result.messages += installed.messages
        result.files += installed.files
    finish(result, workspace, json=json)
    if not json:
        first, *later = _next_steps(workspace.settings, ci=ci)
        say([f"Next: {first}", *(f"Then: {step}" for step in later)])


def _next_steps(settings: "Settings", *, ci: bool) -> list[str]:
    if ci:
        return ["fuzz-ledger render      then commit everything and push"]
    if settings.workflows:
        return [
            "fuzz-ledger sync        read the runs that GitHub still has",
            "fuzz-ledger init --ci   write workflows that keep the ledger by themselves",
        ]
    if settings.criteria.campaign:
        return ["fuzz-ledger campaign --dry-run"]
    if "log" in settings.nights_from:
        return ["fuzz-ledger night LOG --target NAME"]
    return ["fuzz-ledger record --target NAME --log FILE"]
