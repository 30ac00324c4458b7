"""The text of the settings that `init` writes."""

import json
from collections.abc import Mapping, Sequence

import tomlkit

from ledger.model.base import FORMAT
from ledger.model.settings import Settings
from ledger.rules.cadence import Cadence
from ledger.store.parsing import model_spelling

NIGHTLY = Cadence(every=1, max_gap=3)
_DEFAULTS = """
# Defaults. To change one, write it above any [table], without the #.
#   weeks = 4      Weeks of clean nights that the clock needs. 0 turns the clock off.
#   every = 1      Nights that one clean run covers.
#   max_gap = 3    Missed nights in a row that pause the count; one more resets it.
#   nights_from = ["schedule"]    What earns nights. Also "push", "workflow_dispatch", "workflow_run" and "log".
"""


def campaign_table(targets: Sequence[str]) -> str:
    return "[criteria.campaign]\n" + tomlkit.dumps({"hours": 24, "targets": list(targets)})


def _cadence_lines(cadences: Mapping[str, Cadence]) -> str:
    """At the top level, where all workflows share one."""
    different = set(cadences.values())
    if len(different) == 1 and different != {NIGHTLY}:
        return tomlkit.dumps(different.pop()._asdict())
    return "".join(
        f"cadence.{json.dumps(file)} = {{ every = {cadence.every}, max_gap = {cadence.max_gap} }}\n"
        for file, cadence in cadences.items()
        if cadence != NIGHTLY
    )


def new_settings(
    repo: str | None, workflows: Sequence[str], docs: str, cadences: Mapping[str, Cadence], campaign: Sequence[str]
) -> str:
    """`campaign` has the targets of a team with no schedule, for which a campaign takes the place of the clock."""
    values = {"format": FORMAT, "repo": repo, "workflows": list(workflows), "docs": docs}
    text = "# Settings for fuzz-ledger.\n"
    text += tomlkit.dumps({key: value for key, value in values.items() if value})
    text += _cadence_lines(cadences)
    if not campaign:
        return text + _DEFAULTS
    text += "weeks = 0  # No clock, since nothing fuzzes on a schedule. Remove this line to have one.\n"
    return f"{text}{_DEFAULTS}\n{campaign_table(campaign)}"


def extended_settings(
    text: str, settings: Settings, repo: str | None, added: Sequence[str], cadences: Mapping[str, Cadence]
) -> str:
    """Running init again adds what was asked for and changes nothing else."""
    document = tomlkit.parse(text)
    typed = {model_spelling(key): key for key in document}
    if repo != settings.repo:
        document[typed.get("repo", "repo")] = repo
    if added:
        document[typed.get("workflows", "workflows")] = [*settings.workflows, *added]
    still_ignored = [file for file in settings.ignore_workflows if file not in added]
    if len(still_ignored) < len(settings.ignore_workflows):
        document[typed["ignore_workflows"]] = still_ignored
    for file in added:
        cadence = cadences.get(file)
        if cadence and cadence != (settings.every, settings.max_gap):
            document.setdefault("cadence", tomlkit.table(is_super_table=True))[file] = cadence._asdict()
    return tomlkit.dumps(document)
