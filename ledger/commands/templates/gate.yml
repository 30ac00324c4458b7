# To hold a release back, call this from your release workflow and make the publishing job need it.
name: fuzz-ledger gate

on:
  push:
    tags: ["**"]
  workflow_call:
  workflow_dispatch:

permissions: {}

jobs:
  gate:
    name: The fuzzing exit criteria are met
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      actions: read # to read runs and logs
      pull-requests: read # to see how fixes were merged
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      # The ./ form is the one that every GitHub Enterprise Server knows.
      - uses: ./.github/actions/fuzz-ledger # zizmor: ignore[self-repository]
        with:
          command: gate
