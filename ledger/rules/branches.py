"""Rule 21: what several branches' files for one finding come to."""

from ledger.model.decisions import Decision, FindingFile
from ledger.rules.family import agreed_introduced
from ledger.rules.restriction import public_decision


def _history(file: FindingFile) -> list[Decision]:
    """Without the words, which one branch may have disclosed and another not."""
    return list(map(public_decision, file.decision))


def _extends(file: FindingFile, other: FindingFile) -> bool:
    return _history(file)[: len(other.decision)] == _history(other)


def longest_histories(files: list[FindingFile]) -> list[FindingFile]:
    """Those whose decisions no other one extends, each with what all of them know beside their decisions."""
    if len(files) == 1:
        return files
    shared = {
        "introduced": agreed_introduced(files),
        "seeds": tuple(dict.fromkeys(seed for file in files for seed in file.seeds)),
    }
    kept: list[FindingFile] = []
    for file in sorted(files, key=lambda file: -len(file.decision)):
        if not any(_extends(longer, file) for longer in kept):
            kept.append(file.model_copy(update=shared))
    return kept
