"""Expected failures. The command line turns each into one message and an exit code."""

INTERRUPTED = 130  # The exit code after Ctrl-C.


class LedgerError(Exception):
    """Bad usage or a bad file. The message names the cause and the remedy."""

    exit_code = 2


class CannotTell(LedgerError):
    """The answer is unknown, which must never be mistaken for a pass or a failure."""

    exit_code = 3
