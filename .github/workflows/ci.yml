name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

jobs:
  test:
    name: Lint, types, tests and the fuzzing page
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      # The runner has clang, Go and shellcheck already. A test that lacks its program is skipped.
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq age
      - run: python3 -m venv .venv && .venv/bin/pip install -q nox && .venv/bin/nox
