name: fuzz-ledger
description: Keeps the fuzzing ledger up to date, checks its docs page, or gates a release on it.
inputs:
  command:
    description: update (sync, render and propose the result), check (render --check) or gate.
    required: true
  token:
    description: A token for this repository.
    default: ${{ github.token }}
  push:
    description: For update. With true, push to the default branch instead of keeping a pull request.
    default: "false"
  issues:
    description: For update. With true, keep a GitHub issue per blocking finding.
    default: "false"
  commit:
    description: For gate. The commit to be released, if it is not the one checked out.
    default: ""
outputs:
  met:
    description: true if every exit criterion is met, otherwise false.
    value: ${{ steps.ledger.outputs.met }}
  clean-nights:
    description: The lowest count of clean nights among the targets.
    value: ${{ steps.ledger.outputs.clean-nights }}
  earliest:
    description: The earliest release date, or nothing while a finding blocks.
    value: ${{ steps.ledger.outputs.earliest }}
  blocking:
    description: How many findings block.
    value: ${{ steps.ledger.outputs.blocking }}
runs:
  using: composite
  steps:
    - name: Install fuzz-ledger
      shell: bash
      run: |
        # Beside a copy of this action in a project there is a wheel. In its own repository there is the source.
        source="$GITHUB_ACTION_PATH"
        for wheel in "$GITHUB_ACTION_PATH"/fuzz_ledger-*.whl; do
          if [ -f "$wheel" ]; then source="$wheel"; fi
        done
        python3 -I -m venv "$RUNNER_TEMP/fuzz-ledger"
        "$RUNNER_TEMP/fuzz-ledger/bin/pip" install --quiet --disable-pip-version-check "$source"
    - name: Run fuzz-ledger
      id: ledger
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        COMMAND: ${{ inputs.command }}
        PUSH: ${{ inputs.push }}
        ISSUES: ${{ inputs.issues }}
        COMMIT: ${{ inputs.commit }}
      run: |
        case "$COMMAND" in
          update)
            arguments=(publish)
            if [ "$PUSH" = true ]; then arguments+=(--push); fi
            if [ "$ISSUES" = true ]; then arguments+=(--issues); fi
            ;;
          check) arguments=(render --check) ;;
          gate) arguments=(gate "--commit=${COMMIT:-HEAD}") ;;
          *) echo "::error::command must be update, check or gate"; exit 2 ;;
        esac
        "$RUNNER_TEMP/fuzz-ledger/bin/fuzz-ledger" "${arguments[@]}"
