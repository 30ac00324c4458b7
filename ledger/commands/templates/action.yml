name: fuzz-ledger
description: Keeps the fuzzing ledger up to date, checks its docs page, or gates a release on it.
inputs:
  command:
    description: update (sync, render and push the result), check (render --check) or gate.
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
    description: For gate. The commit or tag to be released, if it is not the one checked out.
    default: ""
  only:
    description: For gate. Judge only these criteria (clock, findings, campaign, identity), with commas or spaces between.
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
  receipt:
    description: For gate. The path of a Markdown file that says what was judged, and on what evidence.
    value: ${{ steps.ledger.outputs.receipt }}
runs:
  using: composite
  steps:
    - name: Install fuzz-ledger
      shell: bash
      run: |
        # With -I, Python imports nothing from the checkout.
        if ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
          echo "::error::fuzz-ledger needs Python 3.11 or later as python3. Run actions/setup-python first."
          exit 2
        fi
        venv="$RUNNER_TEMP/fuzz-ledger"
        python3 -I -m venv --clear --without-pip "$venv"
        packages="$("$venv/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"

        # fuzz-ledger itself needs no build, so no unpinned build tool ever runs here.
        wheels=("$GITHUB_ACTION_PATH"/fuzz_ledger-*.whl)
        if [ -f "${wheels[0]}" ]; then
          # This is the copy of the action that `init --ci` put in a project.
          python3 -I -m zipfile --extract "${wheels[0]}" "$packages"
          pins="$GITHUB_ACTION_PATH"
        else
          # This is the action in its own repository, beside the source.
          cp -R "$GITHUB_ACTION_PATH/ledger" "$packages"
          pins="$packages/ledger/commands/templates"
        fi

        # Borrowing the runner's pip (22.3 or later) saves the seconds that it takes to install one.
        pip=(python3 -I -m pip --python "$venv")
        if ! pip_settings="$("${pip[@]}" config list 2>/dev/null)"; then
          "$venv/bin/python" -I -m ensurepip >/dev/null
          pip=("$venv/bin/python" -I -m pip)
          pip_settings="$("${pip[@]}" config list)"
        fi
        pinned=(--quiet --require-hashes --no-deps --only-binary :all: --requirement)
        with_pip() { "${pip[@]}" install --disable-pip-version-check --no-compile "${pinned[@]}" "$1"; }
        with_uv() { "$venv/bin/uv" pip install --no-config --no-cache --python "$venv" "${pinned[@]}" "$1"; }

        # uv is several times quicker, but knows nothing of a mirror or a certificate that pip is set up with.
        if [[ "$pip_settings" != *.index-* ]] && with_pip "$pins/installer.txt" && with_uv "$pins/requirements.txt"; then
          exit 0
        fi
        with_pip "$pins/requirements.txt"
    - name: Run fuzz-ledger
      id: ledger
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        COMMAND: ${{ inputs.command }}
        PUSH: ${{ inputs.push }}
        ISSUES: ${{ inputs.issues }}
        COMMIT: ${{ inputs.commit }}
        ONLY: ${{ inputs.only }}
      run: |
        receipt="$(mktemp -d "$RUNNER_TEMP/fuzz-ledger-XXXXXX")/fuzz-ledger-receipt.md"
        case "$COMMAND" in
          update)
            arguments=(publish)
            if [ "$PUSH" = true ]; then arguments+=(--push); fi
            if [ "$ISSUES" = true ]; then arguments+=(--issues); fi
            ;;
          check)
            arguments=(render --check)
            ;;
          gate)
            arguments=(gate "--receipt=$receipt")
            if [ -n "$COMMIT" ]; then arguments+=("--commit=$COMMIT"); fi
            set -o noglob
            for criterion in ${ONLY//,/ }; do arguments+=("--only=$criterion"); done
            ;;
          *)
            echo "::error::command must be update, check or gate"
            exit 2
            ;;
        esac

        # A gate that is not met has a receipt too.
        status=0
        "$RUNNER_TEMP/fuzz-ledger/bin/python" -I -m ledger "${arguments[@]}" || status=$?
        if [ -f "$receipt" ]; then echo "receipt=$receipt" >> "$GITHUB_OUTPUT"; fi
        exit "$status"
