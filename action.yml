name: caveman check
description: Judge a change by the tests as they were, and annotate it. Check out with fetch-depth 0, and install the project first.
inputs:
  since:
    description: The branch or commit to compare with. By default the base of the pull request, or what was there before the push.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  python:
    description: A Python 3.11 or later for caveman itself. The project's tests run in their own.
    default: python3
  test-budget:
    description: Seconds for the tests. 0 is no limit.
    default: "0"
runs:
  using: composite
  steps:
    - name: Install caveman
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/caveman"
        "$RUNNER_TEMP/caveman/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SINCE: ${{ inputs.since }}
        BEFORE_THE_PUSH: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        TEST_BUDGET: ${{ inputs.test-budget }}
      run: |
        if [ -n "$SINCE" ]; then
          other=$SINCE
        elif [ -n "${GITHUB_BASE_REF:-}" ]; then
          other=origin/$GITHUB_BASE_REF
        elif git cat-file -e "${BEFORE_THE_PUSH:-none}^{commit}" 2>/dev/null; then
          other=$BEFORE_THE_PUSH
        elif [ "$(git rev-parse --is-shallow-repository)" = false ]; then
          other=origin/$DEFAULT_BRANCH # a new branch, or a forced push
        fi
        if ! base=$(git merge-base -- "${other:-}" HEAD 2>/dev/null); then
          echo "::error title=caveman::The commit to compare with is not here. Give actions/checkout \`fetch-depth: 0\`, or correct \`since\`."
          exit 2
        fi
        "$RUNNER_TEMP/caveman/bin/caveman" check --format github --since "$base" --test-budget "$TEST_BUDGET"
