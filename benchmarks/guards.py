"""What the guards cost: redaction, the check of a command, and the sandbox."""

import argparse
import asyncio
import inspect
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from agent.permissions.shell.rules import readings
from agent.settings.schema import Settings
from agent.workspace.paths import Paths
from agent.workspace.secrets import Redactor
from agent.workspace.shell import Shell


def report(label: str, work: Callable[[], object], repeats: int = 3) -> None:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    print(f"{label:48}{min(times) * 1000:8.0f} ms")


def run(shell: Shell, command: str) -> None:
    assert asyncio.run(shell.run(command, 600)).exit_code == 0


def main() -> None:
    redactor = Redactor(f"made-up-{number}" for number in range(20))
    awkward = {text: text for text in ("sk-", "://a:", "Bearer ", "-----BEGIN PRIVATE KEY-----")}
    for label, text in {"source": inspect.getsource(argparse), **awkward}.items():
        report(
            f"redact 1 MB of {label}", partial(redactor.redact, (text * (10**6 // len(text) + 1))[: 10**6])
        )
    report("check a command of 100 kB", lambda: list(readings("sh -c 'ls $X' && " * 5800 + "ls")))

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        subprocess.run(["git", "init", "-q", root], check=True)
        shells = {mode: Shell(Paths(root), Settings(sandbox=mode)) for mode in ("off", "require")}
        for mode, shell in shells.items():
            report(f"`true`, sandbox {mode}", partial(run, shell, "true"))
        report("2 GB of output", partial(run, shells["require"], "yes | head -c 2000000000"), repeats=1)
        for number in range(20_000):
            (root / str(number % 500)).mkdir(exist_ok=True)
            (root / f"{number % 500}/module_{number}.py").touch()
        report("`true`, sandbox require, 20,000 files", partial(run, shells["require"], "true"))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()
