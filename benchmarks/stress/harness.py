"""Runs the real command in processes of its own, and reads what they leave behind."""

import json
import multiprocessing
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from agent.cli.root import run
from tests.scripted import Provider

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["benchmarks.stress.warm"])
PATIENCE_SECONDS = 600


def uses_litellm() -> bool:
    return os.environ.get("FARTHING_TRANSPORT") == "litellm"


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {problem}")


def _agent(arguments: list[str], output: Path, variables: dict[str, str]) -> None:
    # In a process group of its own, which a scenario can signal as a terminal would.
    os.setsid()
    os.environ.update(variables)
    for number, path in ((1, output), (2, output.with_suffix(".err"))):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    sys.exit(run(arguments))


class Place:
    """A repository, and the home whose ledger its agents write."""

    def __init__(self, folder: Path, name: str, home: Path | None = None, **variables: str):
        self.root, self.home = folder / name, home or folder / f"{name}-home"
        self.output = folder / f"{name}.out"
        self._variables = {"FARTHING_HOME": str(self.home), **variables}
        subprocess.run(["git", "init", "-q", self.root], check=True)

    def start(self, provider: Provider | None, *arguments: str) -> BaseProcess:
        model = ["--model", "openai/scripted", "--api-base", provider.url] if provider else []
        words = [*arguments, *model, "--json", "-C", str(self.root)]
        process = _FORKS.Process(target=_agent, args=(words, self.output, self._variables), daemon=True)
        process.start()
        return process

    def finish(self, process: BaseProcess) -> dict[str, Any]:
        """The run's result event."""
        process.join(PATIENCE_SECONDS)
        errors = self.output.with_suffix(".err").read_text()
        require(process.exitcode is not None and "Traceback" not in errors, f"hung or crashed: {errors}")
        result: dict[str, Any] = json.loads(self.output.read_text().splitlines()[-1])
        require(result["exit_code"] == process.exitcode, f"exit code {process.exitcode} after {result}")
        return result

    def sql(self, query: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.home / "ledger.db")) as connection:
            return connection.execute(query, values).fetchall()

    def billed(self) -> list[tuple[int, int]]:
        """The requests that were answered in full."""
        return sorted(self.sql("SELECT prompt_tokens, completion_tokens FROM ledger WHERE purpose != 'lost'"))


def tallied(provider: Provider) -> list[tuple[int, int]]:
    return sorted((usage.prompt_tokens, usage.completion_tokens) for usage in provider.tally)
