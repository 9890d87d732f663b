name: Farthing
description: Change the code until the tests pass, under a cost cap, and report what it cost.
branding:
  icon: check-circle
  color: orange

inputs:
  task:
    description: What to do.
    default: Make the failing tests pass.
  model:
    description: A litellm model name. Give its key in the step's env.
    required: true
  api-base:
    description: The address of an OpenAI-compatible server.
  escalate-to:
    description: A stronger model, which takes over if the first one fails.
  test:
    description: The test command. It is looked for if left out.
  log:
    description: The path of a failed build's log.
  max-cost:
    description: The most to spend, in US dollars.
    default: "1.00"
  config:
    description: Other settings, as the text of a config.toml.
  working-directory:
    description: Where to work.
    default: .
  artifact:
    description: The name of the artifact that keeps the patch and the reports. Empty keeps none.
    default: farthing

outputs:
  exit-code:
    description: 0 fixed, 1 not fixed, 2 usage, 3 stopped by a budget or the loop guard, 4 the provider failed.
    value: ${{ steps.fix.outputs.exit-code }}
  patch:
    description: The path of the patch, which is empty if nothing changed.
    value: ${{ steps.fix.outputs.folder }}/fix.patch
  summary:
    description: The path of the Markdown summary.
    value: ${{ steps.fix.outputs.folder }}/summary.md
  report:
    description: The path of the HTML report.
    value: ${{ steps.fix.outputs.folder }}/report.html

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        # The project's tests keep the Python that the job chose.
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # On a self-hosted runner, this Python may not find its own library.
        if ! "$PYTHON" -c '' 2> /dev/null; then
          export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        fi
        "$PYTHON" -m venv "$RUNNER_TEMP/farthing-venv"
        "$RUNNER_TEMP/farthing-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - id: fix
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TASK: ${{ inputs.task }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_API_BASE: ${{ inputs.api-base }}
        INPUT_ESCALATE_TO: ${{ inputs.escalate-to }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_LOG: ${{ inputs.log }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_CONFIG: ${{ inputs.config }}
      run: |
        agent=$RUNNER_TEMP/farthing-venv/bin/agent
        if ! "$agent" --version &> /dev/null; then
          python=$(readlink -f "$RUNNER_TEMP/farthing-venv/bin/python")
          export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${python%/bin/*}/lib
        fi
        folder=$(mktemp -d "$RUNNER_TEMP/farthing-results.XXXXXX")
        FARTHING_HOME=$(mktemp -d "$RUNNER_TEMP/farthing-home.XXXXXX")
        export FARTHING_HOME
        printf '%s\n' "$INPUT_CONFIG" > "$FARTHING_HOME/config.toml"
        # Later steps may read it, even if the run cannot start.
        : > "$folder/fix.patch"

        flags=("--model=$INPUT_MODEL" "--max-cost=$INPUT_MAX_COST" "--patch=$folder/fix.patch" --require-tests)
        if [ -n "$INPUT_API_BASE" ]; then flags+=("--api-base=$INPUT_API_BASE"); fi
        if [ -n "$INPUT_ESCALATE_TO" ]; then flags+=("--escalate-to=$INPUT_ESCALATE_TO"); fi
        if [ -n "$INPUT_TEST" ]; then flags+=("--test=$INPUT_TEST"); fi
        if [ -n "$INPUT_LOG" ]; then flags+=("--log=$INPUT_LOG"); fi

        # The runner must not take a line from the model or the tests for a workflow command.
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$pause"
        code=0
        "$agent" fix - "${flags[@]}" <<< "$INPUT_TASK" 2>&1 | tee "$folder/run.log" || code=$?
        echo "::$pause::"

        {
          if [ "$code" = 0 ]; then echo "## Farthing: fixed"; else echo "## Farthing: not fixed (exit $code)"; fi
          echo
          tail -n 40 "$folder/run.log" | sed 's/^/    /'
          echo
          # A run that could not start has no ledger.
          if "$agent" ledger report --output "$folder/report.html" 2> /dev/null; then
            "$agent" ledger report --format markdown
          fi
        } > "$folder/summary.md"
        cat "$folder/summary.md" >> "$GITHUB_STEP_SUMMARY"
        printf 'exit-code=%s\nfolder=%s\n' "$code" "$folder" >> "$GITHUB_OUTPUT"
        exit "$code"

    - if: ${{ !cancelled() && inputs.artifact != '' && steps.fix.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.fix.outputs.folder }}
