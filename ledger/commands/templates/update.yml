name: fuzz-ledger update

# workflow_run is safe here: the job checks out the default branch, and takes nothing from the run but its logs, as data.
on: # zizmor: ignore[dangerous-triggers]
  # <AFTER>
  schedule:
    - cron: "37 13 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  update:
    name: Update the ledger
    if: ${{ !startsWith(github.event.workflow_run.event, 'pull_request') }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: fuzz-ledger-update
    permissions:
      # <RIGHTS>
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      # The ./ form is the one that every GitHub Enterprise Server knows.
      - uses: ./.github/actions/fuzz-ledger # zizmor: ignore[self-repository]
        with:
          command: update
          # <OPTIONS>
