"""Says what a command did."""

from typing import TYPE_CHECKING

import typer

from ledger.cli.app import texts_for
from ledger.cli.terminal import complain, in_actions, say, say_json
from ledger.text import plural, some

if TYPE_CHECKING:
    from ledger.commands.result import CommandResult
    from ledger.rules.verdict import Verdict
    from ledger.store.ledger import Ledger
    from ledger.store.workspace import Workspace

_EVIDENCE = ("findings/evidence/", "findings/inputs/", "findings/sealed/")


def _about_files(result: "CommandResult", workspace: "Workspace", *, follows_the_ledger: bool) -> list[str]:
    unseen = (workspace.private, workspace.cache)
    names = [workspace.name(path) for path in dict.fromkeys(result.files) if not any(map(path.is_relative_to, unseen))]
    if not names:
        return []
    named = [name for name in names if not name.startswith(_EVIDENCE)]
    parts = [some(named, 6)] if named else []
    if len(named) < len(names):
        parts.append(f"{plural(len(names) - len(named), 'file')} of evidence under findings/")
    lines = [f"Wrote {' and '.join(parts)}."]
    has_decided = follows_the_ledger and any(name.startswith("findings/") for name in named)
    if has_decided and (workspace.root / workspace.settings.docs).is_file():
        lines.append("Before you commit that, bring the docs page up to date: fuzz-ledger render")
    return lines


def tell(result: "CommandResult", workspace: "Workspace", ledger: "Ledger | None" = None, *, json: bool) -> None:
    from ledger.model.output import Done

    lines = list(result.messages)
    described = []
    if ledger and result.findings:
        from ledger.output import findings

        touched = [ledger.assess().findings[name] for name in result.findings]
        texts = texts_for(ledger)
        texts.load(touched)
        lines += (line for finding in touched for line in findings.summary(finding, texts))
        if json:
            described = findings.all_as_json(touched, texts)
    if json:
        names = [workspace.name(path) for path in dict.fromkeys(result.files)]
        say_json(Done(messages=result.messages, files=names, findings=described))
    else:
        say(lines + _about_files(result, workspace, follows_the_ledger=ledger is not None))
    for error in result.errors:
        complain(error)


def finish(result: "CommandResult", workspace: "Workspace", ledger: "Ledger | None" = None, *, json: bool) -> None:
    """Says what a command did, and exits as it asks."""
    tell(result, workspace, ledger, json=json)
    if result.exit_code:
        raise typer.Exit(result.exit_code)


def announce(ledger: "Ledger", verdict: "Verdict", *, gating: bool, json: bool) -> list[str]:
    """Tells Actions, if that is where we are. Returns the warnings."""
    from ledger.output.warnings import warnings

    found = warnings(ledger, verdict.assessment)
    if in_actions():
        from ledger.commands.health import examine
        from ledger.output import actions

        actions.announce(verdict, texts_for(ledger), found, examine(ledger), gating=gating, quiet_stdout=json)
    return found
