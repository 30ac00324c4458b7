"""What settings ask of one target: how often, and for how long."""

from collections.abc import Collection
from typing import NamedTuple

from ledger.model.settings import Settings


class Cadence(NamedTuple):
    every: int  # How many nights one clean run covers.
    max_gap: int  # More uncovered nights than this in a row reset the count.


def _in_workflow(settings: Settings, target: str, workflow: str) -> Cadence:
    every = settings.every
    max_gap = settings.max_gap
    for override in (settings.cadence.get(workflow), settings.targets.get(target)):
        if override and override.every is not None:
            every = override.every
        if override and override.max_gap is not None:
            max_gap = override.max_gap
    return Cadence(every, max_gap)


def cadence(settings: Settings, target: str, workflows: Collection[str]) -> Cadence:
    """A target that several workflows fuzz is held to the strictest of those still listed."""
    listed = [workflow for workflow in workflows if workflow in settings.workflows]
    return min(_in_workflow(settings, target, workflow) for workflow in listed or workflows or [""])


def min_seconds(settings: Settings, target: str) -> float | None:
    """None where it is left to be learned from the first results."""
    own = settings.targets.get(target)
    if own and own.min_seconds is not None:
        return own.min_seconds
    return settings.min_seconds
