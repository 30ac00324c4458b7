"""The command line. Commands import what they need when they run, so that help and completion stay quick."""

import io
import os
import signal
import sys
import traceback
from typing import NoReturn

from ledger.cli import (
    automation,
    decisions,
    findings,
    imports,
    logs,
    nightly,
    page,
    programs,
    release,
    report,
    rulings,
    setup,
)
from ledger.cli.app import app
from ledger.cli.terminal import complain
from ledger.errors import CannotTell, LedgerError

__all__ = [
    "app",
    "automation",
    "decisions",
    "findings",
    "imports",
    "logs",
    "nightly",
    "page",
    "programs",
    "release",
    "report",
    "rulings",
    "run",
    "setup",
]


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Being told to stop must stop a campaign's children too.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), _interrupt)
    try:
        app(prog_name="fuzz-ledger")
    except LedgerError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        complain(f"{where}{error.strerror or error}. Put that right and run the command again; nothing was lost.")
        sys.exit(LedgerError.exit_code)
    except Exception:
        # Python's own exit code would be 1, which here means "not met".
        complain(f"{traceback.format_exc()}This is a bug in fuzz-ledger. Please report it.")
        sys.exit(CannotTell.exit_code)
