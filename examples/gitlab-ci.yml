# When the tests fail, propose a fix. Save as .gitlab-ci.yml, and set two CI/CD variables: the model's key
# (masked), and AGENT_SOURCE, which is what pip installs Farthing from, such as git+https://HOST/farthing@COMMIT.
stages: [test, fix]

default:
  image: python:3.13
  before_script:
    - pip install -e . pytest

test:
  stage: test
  script:
    - set -o pipefail
    - pytest -q 2>&1 | tee build.log
  artifacts:
    when: on_failure
    paths: [build.log]

fix:
  stage: fix
  when: on_failure
  variables:
    TASK: Make the failing tests pass.
    FARTHING_MODEL: anthropic/claude-sonnet-5-5
    FARTHING_TEST: pytest -q
    FARTHING_MAX_COST: "0.50"
  script:
    - python -m venv ~/farthing && ~/farthing/bin/pip install --quiet "$AGENT_SOURCE"
    - |
      mkdir farthing
      code=0
      ~/farthing/bin/agent fix --log build.log --patch farthing/fix.patch -- "$TASK" || code=$?
      ~/farthing/bin/agent ledger report --output farthing/summary.md
      ~/farthing/bin/agent ledger report --output farthing/report.html
      exit "$code"
  artifacts:
    when: always
    expose_as: Proposed fix
    paths: [farthing/]
