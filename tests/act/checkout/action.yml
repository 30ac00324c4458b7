name: checkout
description: Stands in for actions/checkout, which would be fetched from GitHub. Clones the repository in ORIGIN.
inputs:
  ref:
    description: The branch, tag or commit to check out.
    default: ""
  fetch-depth:
    description: 0 for all history.
    default: "1"
  persist-credentials:
    description: Unused, since a local repository needs none.
    default: "true"
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref || github.sha }}
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        git init -q .
        git remote add origin "$ORIGIN"
        if [ "$DEPTH" = 0 ]; then
          git fetch -q --tags origin
          git checkout -q "$REF"
        else
          git fetch -q --depth="$DEPTH" origin "$REF"
          git checkout -q FETCH_HEAD
        fi
