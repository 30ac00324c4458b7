"""The fuzz-ledger command."""

import gc


def main() -> None:
    # Most of a short command's time goes into imports, where the collector finds nothing to free.
    gc.set_threshold(200_000)
    from ledger.cli import run

    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
