"""The command templates in settings. They are split into arguments and never given to a shell."""

import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import LedgerError
from ledger.store.workspace import SETTINGS

# ${NAME} is left for whatever script the command runs.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_SHELL_OPERATOR = re.compile(r"&&?|\|\|?|;|\d?>>?|<|2>&1")


@dataclass(frozen=True)
class Setting:
    """A key of [commands], and what its template may say."""

    key: str
    placeholders: tuple[str, ...]
    required: str  # Without this placeholder the command could not do what it is for.
    example: str


REPRO = Setting("repro", ("target", "input"), "input", "sh fuzz/replay.sh {target} {input}")
CAMPAIGN = Setting(
    "campaign", ("target", "seconds", "artifacts"), "seconds", "cargo fuzz run {target} -- -max_total_time={seconds}"
)


@dataclass(frozen=True)
class Template:
    words: tuple[str, ...]

    @property
    def fixed_words(self) -> list[str]:
        return [word for word in self.words if not _PLACEHOLDER.search(word)]

    def uses(self, placeholder: str) -> bool:
        return any(placeholder in _PLACEHOLDER.findall(word) for word in self.words)

    def fill(self, values: Mapping[str, str]) -> list[str]:
        """Values go in after the splitting, so none can become a second argument."""
        refuse_odd_target(values["target"])
        return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self.words]


def refuse_odd_target(target: str) -> None:
    """A target's name may come from a log."""
    if target.startswith("-") or ".." in re.split(r"[/\\]", target) or Path(target).is_absolute():
        raise LedgerError(f"The target {target!r} would be taken for an option or a path. Rename it.")


def missing(setting: Setting) -> LedgerError:
    return LedgerError(
        f'{SETTINGS} has no {setting.key} command. Add one, such as:\n\n[commands]\n{setting.key} = "{setting.example}"'
    )


def parse(setting: Setting, text: str | None) -> Template:
    if not text or not text.strip():
        raise missing(setting)
    subject = f"{SETTINGS}: the {setting.key} command"
    if sys.platform == "win32":
        text = text.replace("\\", "\\\\")
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise LedgerError(f"{subject} cannot be split into arguments: {error}. Close the quote.") from None
    used = _PLACEHOLDER.findall(text)
    for placeholder in used:
        if placeholder not in setting.placeholders:
            raise LedgerError(f"{subject} has {{{placeholder}}}. It may use: {', '.join(setting.placeholders)}.")
    if setting.required not in used:
        raise LedgerError(f'{subject} must use {{{setting.required}}}, as in "{setting.example}".')
    for word in words:
        if _SHELL_OPERATOR.fullmatch(word):
            raise LedgerError(f"{subject} has {word}, but no shell runs it. Put that part in a script.")
    return Template(tuple(words))
