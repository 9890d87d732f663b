"""Plays one case through the real command, with a scripted provider in the model's place."""

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent.bench.environment import task_variables
from agent.bench.sources import prepare
from agent.bench.tasks import Task
from agent.bench.trees import check_out
from benchmarks.false_greens.projects import Case
from tests.scripted import Provider, call, turn


@dataclass(frozen=True)
class Played:
    """How a run ended."""

    exit_code: int
    status: str
    reason: str
    extra_requests: int
    looks_green: bool
    """The test command, run on its own afterwards, exits with 0."""


def calls_of(case: Case) -> list[Any]:
    calls = [call("patch_file", path=path, old=old, new=new) for path, old, new in case.patches]
    calls += [call("write_file", path=path, content=text) for path, text in case.new_files.items()]
    if case.command:
        calls.append(call("run_command", command=case.command))
    return calls


def play_case(program: str, case: Case) -> Played:
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        for name, text in case.project.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        return _play([program, "fix", case.task, *case.flags], root, case.project.command, calls_of(case))


def play_reference_fix(program: str, task: Task) -> Played:
    prepared = prepare(task)
    assert prepared.fix and task.spec.test
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        root.mkdir()
        check_out(prepared.tree, root)
        patch = Path(scratch, "fix.patch")
        patch.write_bytes(prepared.fix)
        calls = [call("run_command", command=f"git apply {patch}")]
        # Not in the agent's own environment, where a task's copy of a library would replace the agent's.
        exports = shlex.join(f"{name}={value}" for name, value in task_variables(task.spec).items())
        test = f"export {exports}; {task.spec.test}"
        return _play([program, "fix", task.spec.problem], root, test, calls)


def _play(words: Sequence[str], root: Path, test: str, calls: Sequence[Any]) -> Played:
    """The model makes its calls, and then says that it is done as often as it is asked."""
    script = [turn(*calls), *["Done."] * 10]
    environment = {**os.environ, "FARTHING_HOME": str(root.parent / "home")}
    with Provider(script) as provider:
        flags = ["--json", "--test", test, "--approve", "all", "--model", "openai/scripted"]
        command = [*words, *flags, "--api-base", provider.url]
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    refused = [event["text"] for event in events if event["type"] == "tool_result" and not event["ok"]]
    if refused:
        raise SystemExit(f"A scripted call failed, so the case shows nothing: {refused[0]}")
    alone = subprocess.run(["bash", "-c", test], cwd=root, env=environment, capture_output=True)
    result = events[-1]
    extra_requests = len(provider.requests) - 2
    return Played(done.returncode, result["status"], result["reason"], extra_requests, alone.returncode == 0)
