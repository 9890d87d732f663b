# When the tests fail, propose a fix. Save as .github/workflows/test.yml.
name: Test
on: push

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: pip install -e . pytest

      - id: tests
        shell: bash
        run: pytest -q 2>&1 | tee "$RUNNER_TEMP/build.log"

      - if: failure() && steps.tests.outcome == 'failure'
        uses: ./ # Elsewhere than in Farthing's own repository: OWNER/farthing@COMMIT
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          model: anthropic/claude-sonnet-5-5
          test: pytest -q
          log: ${{ runner.temp }}/build.log
          max-cost: "0.50"
