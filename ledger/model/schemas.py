"""JSON Schemas for every stored file and every JSON output, generated from the models."""

import json
from typing import Any

from pydantic import TypeAdapter

from ledger.model import output
from ledger.model.decisions import FindingFile, Ruling
from ledger.model.evidence import EVIDENCE
from ledger.model.settings import Settings

SHAPES: dict[str, Any] = {
    "settings": Settings,
    "finding-file": FindingFile,
    "decision-file": Ruling,
    **{f"evidence/{folder}": model for folder, model in EVIDENCE.items()},
    "output/status": output.Status,
    "output/finding": output.Finding,
    "output/list": list[output.Finding],
    "output/show": output.Shown,
    "output/triage": list[output.Triaged],
    "output/health": output.Health,
    "output/rounds": list[output.RoundSeeds],
    "output/repro": output.Replayed,
    "output/repro-all": list[output.Replayed],
    "output/done": output.Done,
}


def schemas() -> dict[str, str]:
    """The text of each file under schemas/, by name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": json.dumps(dialect | TypeAdapter(shape).json_schema(), indent=2) + "\n"
        for name, shape in SHAPES.items()
    }
