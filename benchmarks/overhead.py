"""What Farthing itself costs: the fixed prompt, start-up time, and time per step in a long session.

python -m benchmarks.overhead
"""

import itertools
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from agent.context.transcript import Transcript
from agent.core.policy import load_policy
from agent.engine.inputs.prefix import choose_tools, configure
from agent.events import ModelProfile
from agent.settings.schema import Settings
from tests.scripted import Provider, call

AGENT = [sys.executable, "-m", "agent"]
TASK = "Read every module, mark each as seen, and change nothing else."
STEPS = 200


def fixed_prompt() -> None:
    for name in ("default", "small", "baseline"):
        policy = load_policy(name)
        tools = choose_tools("fix", policy, Settings(), has_tests=True)
        tokens = Transcript([configure("fix", ModelProfile(""), policy, tools)]).request().tokens
        print(f"system prompt and {len(tools)} tools, {name}: {tokens} tokens")


def start_up() -> None:
    def seconds(command: list[str]) -> float:
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started

    offline = ["env", "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True"]
    commands = {
        "import litellm": [*offline, sys.executable, "-c", "import litellm"],
        "--help": [*AGENT, "--help"],
        "ledger list": [*AGENT, "ledger", "list"],
    }
    rounds = [{name: seconds(command) for name, command in commands.items()} for _ in range(5)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in commands}
    for name, median in medians.items():
        print(f"{name}: {median:.2f} s, {median / medians['import litellm']:.0%} of the import")


def long_session(home: Path) -> None:
    script: list[object] = []
    for n in range(STEPS // 4):
        Path(f"m{n}.py").write_text("".join(f"value_{n}_{i} = compute({i})\n" for i in range(60)))
        script += [
            call("search_text", pattern=f"value_{n}_1"),
            call("read_file_lines", path=f"m{n}.py"),
            call("patch_file", path=f"m{n}.py", old="compute(30)", new="seen(30)"),
            call("note", finding=f"m{n}.py is marked."),
        ]
    with Provider([*script, "Done."], window=8192, server="llama.cpp") as provider:
        flags = ["--model", "openai/scripted", "--api-base", provider.url, "--test", "true", "--json"]
        done = subprocess.run([*AGENT, "fix", TASK, *flags], check=True, capture_output=True, text=True)
    assert not provider.refusals
    assert all(TASK in body["messages"][1]["content"] for body in provider.requests)
    folds = sum(json.loads(line)["type"] == "fold" for line in done.stdout.splitlines())
    largest = max(usage.prompt_tokens for usage in provider.tally)
    print(f"{STEPS} steps in an 8,192-token window: {folds} folds, largest prompt {largest:,}")

    rows = sqlite3.connect(home / "ledger.db").execute(
        "SELECT event_time, seconds FROM ledger ORDER BY turn_index"
    )
    ends = [(datetime.fromisoformat(stamp).timestamp(), waited) for stamp, waited in rows]
    ours = [end - waited - before for (before, _), (end, waited) in itertools.pairwise(ends)]
    early = statistics.mean(ours[10:30])
    late = statistics.mean(ours[STEPS - 20 : STEPS])
    print(f"our time per step: {early * 1e3:.0f} ms around step 20, {late * 1e3:.0f} ms up to step {STEPS}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as repository:
        os.environ["FARTHING_HOME"] = home
        os.chdir(repository)
        fixed_prompt()
        long_session(Path(home))
        start_up()


if __name__ == "__main__":
    main()
