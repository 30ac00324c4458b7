name: fuzz-ledger check

on:
  pull_request:

permissions: {}

jobs:
  check:
    name: The docs page follows the ledger
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      # The ./ form is the one that every GitHub Enterprise Server knows.
      - uses: ./.github/actions/fuzz-ledger # zizmor: ignore[self-repository]
        with:
          command: check
