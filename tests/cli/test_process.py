"""What only a process of its own can show: its imports, its input and signals."""

import json
import signal
import subprocess
import sys
import time

import pytest

from tests.driver import model_flags
from tests.scripted import Provider, call

AGENT = [sys.executable, "-m", "agent"]


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"litellm", "pydantic", "rich", "textual"}),
        (["ledger", "list"], {"litellm", "tiktoken", "sqlite_utils"}),
        (["tool", "list_files"], {"litellm", "textual", "sqlite_utils"}),
    ],
)
def test_light_commands_stay_light(repo, words, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "agent", *words]
    done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & unwanted


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_without_repeating_its_command(farthing, repo, number):
    script = [call("run_command", command="echo ran >> log; sleep 60")]
    with Provider(script) as provider:
        command = [*AGENT, "fix", "x", "--json", "--approve", "all", *model_flags(provider)]
        # Standard input stays open and silent, as under many CI runners.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            while not (repo.root / "log").exists():
                assert process.poll() is None
                time.sleep(0.05)
            assert "another process" in farthing("undo").err
            process.send_signal(number)
            last = json.loads(process.stdout.read().splitlines()[-1])

    if number != signal.SIGKILL:
        assert (process.returncode, last["status"], last["changed_files"]) == (130, "interrupted", ["log"])
    resumed = farthing.fix(["Done."], "--continue", task=None, test=None)
    assert "Interrupted" in resumed.requests[0][-1]["content"]
    assert (resumed.code, repo.read("log")) == (0, "ran\n")
