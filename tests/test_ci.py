"""Runs the scripts of the GitHub Action and the GitLab recipe as their runners would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.driver import FIX, UNITTEST
from tests.scripted import Provider

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
PRICES = '[models."openai/scripted"]\nprices = { input = 1, output = 5 }'
AWKWARD = '--fix "add" $(touch ran) `touch ran`\nplease'


def bash(script, repo, install_in, variables):
    install_in.mkdir()
    (install_in / "bin").symlink_to(Path(sys.executable).parent)
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=repo.root, env=os.environ | variables, capture_output=True, text=True)


def run_action(repo, temp, given):
    inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()} | given
    step = STEPS["fix"]
    variables = {name: inputs[re.search(r"inputs\.(\S+)", value)[1]] for name, value in step["env"].items()}
    files = {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": temp / "out", "GITHUB_STEP_SUMMARY": temp / "summary"}
    done = bash(step["run"], repo, temp / "farthing-venv", variables | {k: str(v) for k, v in files.items()})
    outputs = dict(line.split("=", 1) for line in (temp / "out").read_text().splitlines())
    return done, outputs, (temp / "summary").read_text()


def test_the_action_writes_a_patch_a_summary_and_a_report(buggy, tmp_path):
    (tmp_path / "build log").write_text("error: the widget is missing\n")
    with Provider([FIX, "Done.\n::warning::text\n# text"]) as provider:
        given = {"task": AWKWARD, "model": "openai/scripted", "api-base": provider.url, "config": PRICES}
        done, outputs, summary = run_action(
            buggy, tmp_path, given | {"test": UNITTEST, "log": str(tmp_path / "build log")}
        )
    assert (done.returncode, outputs["exit-code"]) == (0, "0"), done.stdout
    opening = provider.requests[0]["messages"][1]["content"]
    assert AWKWARD in opening and "widget is missing" in opening and not (buggy.root / "ran").exists()
    assert re.fullmatch(r"::stop-commands::(\w{32})\n.*::warning::.*::\1::\n", done.stdout, re.DOTALL)
    assert summary.startswith("## Farthing: fixed") and "\n    # text" in summary and "\n### " in summary
    assert "<html" in Path(outputs["folder"], "report.html").read_text()
    buggy.git("apply", "--reverse", f"{outputs['folder']}/fix.patch")
    assert not buggy.git("diff")


def test_an_action_that_cannot_start_fails_and_says_why(buggy, tmp_path):
    done, outputs, summary = run_action(buggy, tmp_path, {"model": "openai/scripted", "max-cost": ""})
    assert (done.returncode, outputs["exit-code"]) == (2, "2")
    assert "not fixed (exit 2)" in summary and "--max-cost" in summary
    assert Path(outputs["folder"], "fix.patch").read_text() == ""


def test_the_action_installs_with_a_python_that_cannot_find_its_library(tmp_path):
    python = tmp_path / "tool/bin/python"
    pip = tmp_path / "farthing-venv/bin/pip"
    for program in (python, pip):
        program.parent.mkdir(parents=True)
        program.write_text(f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "/own:{tmp_path}/tool/lib" ]\n')
        program.chmod(0o755)
    variables = {"PYTHON": str(python), "RUNNER_TEMP": str(tmp_path), "LD_LIBRARY_PATH": "/own"}
    subprocess.run(["bash", "-e", "-c", STEPS["install"]["run"]], env=os.environ | variables, check=True)


def test_no_expression_is_interpolated_into_a_script():
    scripts = [step["run"] for step in STEPS.values() if "run" in step]
    assert scripts and not any("${{" in script for script in scripts)


def test_the_gitlab_job_keeps_its_artifacts_when_the_cap_stops_it(buggy, tmp_path, home):
    job = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_text())["fix"]
    (home / "config.toml").write_text(PRICES)
    buggy.write("build.log", "FAILED test_add\n")
    with Provider([]) as provider:
        ours = {
            "MODEL": "openai/scripted",
            "API_BASE": provider.url,
            "TEST": UNITTEST,
            "MAX_COST": "0.000001",
        }
        variables = job["variables"] | {f"FARTHING_{k}": v for k, v in ours.items()} | {"HOME": str(tmp_path)}
        done = bash(job["script"][-1], buggy, tmp_path / "farthing", variables)
    assert done.returncode == 3 and not provider.requests, done.stderr
    assert sorted(os.listdir(buggy.root / "farthing")) == ["fix.patch", "report.html", "summary.md"]  # noqa: PTH208


@pytest.mark.needs("actionlint")
def test_actionlint_accepts_the_action_and_the_example(repo):
    repo.write("action.yml", (ROOT / "action.yml").read_text())
    repo.write(".github/workflows/test.yml", (ROOT / "examples/github-workflow.yml").read_text())
    # It reads only an action's metadata, so the steps are also given to it as a job's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"fix": job}}
    repo.write(".github/workflows/steps.yml", yaml.safe_dump(workflow))
    done = subprocess.run(["actionlint"], cwd=repo.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
