name: regress compare
description: Block the job when the new model breaks too much of what the old one got right.

inputs:
  old:
    description: The model in production. Give both models, or neither to take those in regress.yaml.
    default: ""
  new:
    description: The model to judge, or several candidates, one on each line.
    default: ""
  suite:
    description: A frozen suite or a gold file. By default, `suite` in regress.yaml.
    default: ""
  checks:
    description: The rules. By default, `checks` in regress.yaml, or the task's pack.
    default: ""
  device:
    description: auto, cpu or cuda. With cuda, a runner that has no GPU fails.
    default: ""
  arguments:
    description: More arguments for `regress compare`, one on each line.
    default: ""
  out:
    description: The report folder.
    default: regress-report
  install:
    description: pip requirements that install regress, one on each line. By default, the repository of this action.
    default: ""
  python-version:
    description: The Python to run it with.
    default: "3.11"
  name:
    description: Names the artifact, the cache and the comment. Give each gate of a workflow its own.
    default: regress-report
  comment:
    description: Whether to keep a comment on the pull request. Needs `pull-requests` write permission.
    default: "true"
  token:
    description: The token for that comment.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail, inconclusive or error.
    value: ${{ steps.compare.outputs.verdict }}
  reason:
    description: The verdict's reason, in a sentence.
    value: ${{ steps.compare.outputs.reason }}
  nfr:
    description: The negative flip rate of the task's first metric, as a fraction. Of several candidates, the highest.
    value: ${{ steps.compare.outputs.nfr }}
  fastest:
    description: Of several candidates, the fastest that passed. Empty if none did, or if they were not timed.
    value: ${{ steps.compare.outputs.fastest }}
  patch-verdict:
    description: With --patch among the arguments, the patched decoder's verdict, or none if no patch was written.
    value: ${{ steps.compare.outputs.patch-verdict }}
  result:
    description: The path of result.json.
    value: ${{ steps.compare.outputs.result }}

# Inputs reach the shell through the environment, so that they stay data.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}

    - id: install
      name: Install regress
      shell: bash
      env:
        INSTALL: ${{ inputs.install }}
      run: |
        repository="$GITHUB_ACTION_PATH/../../.."
        if [ -z "$INSTALL" ] && grep -qs '^name = "regress-gate"' "$repository/pyproject.toml"; then
          INSTALL="$repository"
        fi
        if [ -z "$INSTALL" ]; then
          echo "::error::Set the input install to git+URL, with the URL of regress's repository."
          exit 2
        fi
        requirements=()
        while IFS= read -r line; do
          if [ -n "$line" ]; then requirements+=("$line"); fi
        done <<< "$INSTALL"
        python -m pip install --quiet -- "${requirements[@]}"

    # Predictions are filed by content, so any earlier cache is safe to start from.
    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/regress-cache
        key: ${{ inputs.name }}-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}-${{ runner.os }}-

    - id: compare
      name: Compare the models
      shell: bash
      env:
        OLD: ${{ inputs.old }}
        NEW: ${{ inputs.new }}
        SUITE: ${{ inputs.suite }}
        CHECKS: ${{ inputs.checks }}
        DEVICE: ${{ inputs.device }}
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}
        REGRESS_CACHE_DIR: ${{ runner.temp }}/regress-cache
      run: |
        mkdir -p "$REGRESS_CACHE_DIR"
        arguments=("--out=$OUT")
        if [ -n "$SUITE" ]; then arguments+=("--suite=$SUITE"); fi
        if [ -n "$CHECKS" ]; then arguments+=("--checks=$CHECKS"); fi
        if [ -n "$DEVICE" ]; then arguments+=("--device=$DEVICE"); fi
        while IFS= read -r line; do
          if [ -n "$line" ]; then arguments+=("$line"); fi
        done <<< "$ARGUMENTS"
        if [ -n "$OLD$NEW" ]; then
          arguments+=(-- "$OLD")
          # An empty line is passed on and refused: it is a candidate whose variable was not set.
          while IFS= read -r line; do arguments+=("$line"); done <<< "${NEW%$'\n'}"
        fi
        regress compare "${arguments[@]}"

    - uses: actions/cache/save@v4
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      with:
        path: ${{ runner.temp }}/regress-cache
        key: ${{ inputs.name }}-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}

    - id: upload
      uses: actions/upload-artifact@v4
      if: ${{ !cancelled() && steps.compare.outputs.result != '' }}
      with:
        name: ${{ inputs.name }}
        path: ${{ inputs.out }}
        overwrite: true

    # Also after an error, so that an earlier pass does not stay on the pull request.
    - id: comment
      name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        NAME: ${{ inputs.name }}
        RESULT: ${{ steps.compare.outputs.result }}
        REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
      run: python "$GITHUB_ACTION_PATH/comment.py"
