import json
import subprocess

import pytest

from agent.testing.launching import naming_each_test, run_once

SPELT_OUT = "export CI=true; env PATH=\"$PWD/node_modules/.bin:$PATH\" sh -c '{}'".format


@pytest.mark.parametrize(
    ("command", "scripts", "expected"),
    [
        ("npx vitest", {}, "export CI=true; npx vitest --run"),
        ("npx jest --watchAll src 2>&1", {}, "export CI=true; npx jest src --watchAll=false 2>&1"),
        ("node --test --watch", {}, "export CI=true; node --test"),
        ("npm test", {"test": "vitest"}, "export CI=true; npm test -- --run"),
        (
            "npm test -- -t adds",
            {"test": "jest --watch"},
            "export CI=true; npm test -- -t adds --watch=false",
        ),
        ("pnpm test", {"test": "tsc && jest --watchAll"}, "export CI=true; pnpm test --watchAll=false"),
        ("yarn test", {"test": "react-scripts test"}, "export CI=true; yarn test --watchAll=false"),
        ("npm test", {"test": "mocha -w", "pretest": "tsc"}, SPELT_OUT("(tsc) && (mocha)")),
        ("npm test", {"test": "vitest && eslint ."}, SPELT_OUT("(vitest --run && eslint .)")),
        ("npm test", {"test": "npm run unit", "unit": "vitest"}, SPELT_OUT("(npm run unit -- --run)")),
        ("npm test", {"test": "vitest run"}, "npm test"),
        ("npm test", {"test": "jest -w 2"}, "npm test"),
        ("npm test", {"test": "npm test --workspaces"}, "export CI=true; npm test"),
        ("pnpm test", {"test": "turbo run test"}, "export CI=true; pnpm test"),
        ("make test", {}, "export CI=true; make test"),
        ("npm ci && pytest -q", {}, "npm ci && pytest -q"),
    ],
)
def test_a_runner_that_would_watch_runs_once(repo, command, scripts, expected):
    repo.write("package.json", json.dumps({"scripts": scripts}))
    assert run_once(command, repo.root) == expected


def test_the_script_is_that_of_the_folder_where_it_runs(repo):
    repo.write("web/package.json", '{"scripts": {"test": "vitest"}}')
    assert run_once("cd web && npm test", repo.root).endswith("npm test -- --run")


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("sh -c 'exit 3' | tail -n 5", 3),
        ("sh -c 'exit 3' 2>&1 | tee /dev/null | cat", 3),
        ("seq 999999 | head -n 1", 0),
        ("seq 999999 | grep -q 1", 0),
        ("yes | sh -c 'read answer'", 0),
    ],
)
def test_a_pipe_keeps_the_exit_code_unless_it_stops_reading(repo, command, code):
    assert (
        subprocess.run(["bash", "-c", run_once(command, repo.root)], capture_output=True).returncode == code
    )


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("pytest -qq 2>&1 | tail -3", "; pytest -qq --verbosity=1 -rpfE"),
        ("cd api && python -m unittest >/dev/null", "; cd api && python -m unittest -v"),
        ("python manage.py test shop", "; python manage.py test shop --verbosity=2"),
        ("cargo test -q --offline", "; cargo test --offline"),
        ("make test", "; make test"),
    ],
)
def test_a_roll_call_hears_the_runner_itself(repo, command, ending):
    assert naming_each_test(command, repo.root).endswith(ending)
