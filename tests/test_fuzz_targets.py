"""Our own Atheris targets start, and pass their seeds and every input that once found a bug."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


@pytest.mark.parametrize("target", sorted(path.name for path in TESTS.glob("fuzz/fuzz_*.py")))
def test_target_passes_its_seeds(target, tmp_path):
    if not os.environ.get("FUZZ_LEDGER_ALL_TOOLS"):
        pytest.importorskip("atheris")
    for folder in ("fuzz", "logs"):
        shutil.copytree(TESTS / folder, tmp_path / "tests" / folder)
    done = subprocess.run(
        [sys.executable, f"tests/fuzz/{target}", "-runs=0"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and "INITED" in done.stderr, done.stdout + done.stderr
