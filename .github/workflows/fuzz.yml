name: Fuzz

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  fuzz:
    name: fuzz ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        target: [fuzz_finding_file, fuzz_imports, fuzz_logs, fuzz_page]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install
        run: python3 -m venv .venv && .venv/bin/pip install -q . atheris
      - name: Fuzz
        run: .venv/bin/python "tests/fuzz/$TARGET.py" -max_total_time=600
      - name: Upload the crashing input
        if: failure()
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: fuzz-artifacts-${{ matrix.target }}
          path: .fuzz/artifacts/
          include-hidden-files: true
