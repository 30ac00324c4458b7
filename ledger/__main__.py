"""The fuzz-ledger command."""

import gc


def _skip_the_first_collection(phase: str, details: object) -> None:
    """What it would go through is nearly all from imports, and stays to the end."""
    gc.freeze()
    gc.callbacks.remove(_skip_the_first_collection)


def main() -> None:
    # Most of a short command's time goes into imports, where the collector finds nothing to free.
    gc.set_threshold(200_000)
    gc.callbacks.append(_skip_the_first_collection)
    from ledger.cli import run

    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
