"""What the fuzz targets share. Corpora and crashing inputs go to .fuzz/, which git ignores."""

import sys
from contextlib import suppress
from pathlib import Path

import atheris

from ledger.errors import LedgerError

ROOT = Path(__file__).parents[2]


def run(check, seeds):
    """A LedgerError is how bad input is refused. Any other exception is a finding."""

    def one(data):
        with suppress(LedgerError):
            check(data)

    name, options = Path(sys.argv[0]).stem, sys.argv[1:]
    if all(option.startswith("-") for option in options):
        corpus, artifacts = ROOT / ".fuzz/corpus" / name, ROOT / ".fuzz/artifacts" / name
        for folder in (corpus, artifacts):
            folder.mkdir(parents=True, exist_ok=True)
        kept = [path.read_bytes() for path in sorted(ROOT.glob(f"tests/fuzz/seeds/{name}/*"))]
        for index, seed in enumerate([*seeds, *kept]):
            (corpus / f"seed-{index}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
        options = ["-max_len=8192", "-timeout=10", f"-artifact_prefix={artifacts}/", *options, str(corpus)]
    atheris.Setup([sys.argv[0], *options], one)
    atheris.Fuzz()
