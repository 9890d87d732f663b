"""Plays a session through an agent's real command, and counts what arrives at the provider."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from agent.code.ripgrep import executable
from benchmarks.wire.agents import Agent
from benchmarks.wire.provider import AnyClientProvider
from benchmarks.wire.session import TEST_COMMAND, Session
from tests.scripted import say, turn
from tests.scripted.conversation import Conversation
from tests.scripted.meter import AutomaticCache, sizes
from tests.scripted.turns import Turn

CACHED_PRICE, FRESH_PRICE, OUTPUT_PRICE = 0.1, 1.25, 5


@dataclass(frozen=True)
class Figures:
    first_request: int
    prompt_tokens: int
    bill: int
    grounded: int
    edits: int
    start_seconds: float
    start_cpu_seconds: float
    megabytes: int


class _Player:
    """Answers each request with the next step, and looks at the agent's process meanwhile."""

    def __init__(self, session: Session, agent: Agent):
        self.turns = [turn(agent.call(step), text=step["say"]) for step in session.steps]
        self.turns.append(agent.finish(session.final))
        self.start: tuple[float, float] | None = None
        self.resident = 0

    def play(self, argv: list[str], root: Path, environment: dict[str, str]) -> str:
        self._began = time.monotonic()
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = psutil.Popen(argv, cwd=root, env=environment, **streams)
        try:
            return str(self._process.communicate(timeout=1200)[0].decode(errors="replace"))
        except BaseException:
            self._process.kill()
            raise

    def __call__(self, _request: dict[str, Any]) -> Turn:
        if self.start is None:
            self.start = time.monotonic() - self._began, sum(self._process.cpu_times()[:2])
        self.resident = max(self.resident, self._process.memory_info().rss)
        return self.turns.pop(0)


class _FirstRequestOnly(_Player):
    """Ends the agent as soon as it has asked for anything."""

    def __call__(self, request: dict[str, Any]) -> Turn:
        super().__call__(request)
        self._process.kill()
        return say("Done.")


def measure_start(session: Session, agent: Agent) -> tuple[float, float]:
    """Seconds until the first request: on the clock, and of CPU in the agent's own process."""
    player = _FirstRequestOnly(session, agent)
    with TemporaryDirectory(prefix="wire") as scratch, AnyClientProvider(player) as provider:
        root, home, environment = _set_up(session, Path(scratch).resolve())
        argv, variables = agent.launch(session.task, provider.url, home)
        output = player.play(argv, root, environment | variables)
    if player.start is None:
        raise SystemExit(f"{agent.name} sent no request: {provider.refusals}\n{output[-3000:]}")
    return player.start


def _set_up(session: Session, scratch: Path) -> tuple[Path, Path, dict[str, str]]:
    """The broken project, an empty home, and the variables to run in."""
    root = scratch / "repo"
    home = scratch / "home"
    tools = scratch / "bin"
    home.mkdir()
    tools.mkdir()
    (tools / "rg").symlink_to(executable())
    environment = session.set_up(root) | {"HOME": str(home), "LANG": "C.UTF-8"}
    environment["PATH"] += f"{os.pathsep}{tools}"
    # A script can edit twice within a second, and Python would then run the older bytecode.
    environment["PYTHONDONTWRITEBYTECODE"] = "1"
    return root, home, environment


def measure(session: Session, agent: Agent, dump: Path | None = None) -> Figures:
    player = _Player(session, agent)
    with TemporaryDirectory(prefix="wire") as scratch, AnyClientProvider(player) as provider:
        root, home, environment = _set_up(session, Path(scratch).resolve())
        argv, variables = agent.launch(session.task, provider.url, home)
        output = player.play(argv, root, environment | variables)
        if dump:
            dump.write_text("".join(json.dumps(request) + "\n" for request in provider.requests))
        if player.turns or provider.refusals:
            raise SystemExit(f"{agent.name} did not play the session: {provider.refusals}\n{output[-3000:]}")
        _require_fixed(session, agent, root, environment)
    requests = provider.conversations
    completions = sum(usage.completion_tokens for usage in provider.tally)
    assert player.start
    return Figures(
        sum(sizes(requests[0])),
        sum(sum(sizes(request)) for request in requests),
        round(input_bill(requests) + completions * OUTPUT_PRICE),
        count_grounded(session, requests),
        len(session.edits),
        *player.start,
        round(player.resident / 1e6),
    )


def _require_fixed(session: Session, agent: Agent, root: Path, environment: dict[str, str]) -> None:
    """Tokens saved by calls that did nothing are no saving."""
    for edit in session.edits:
        if edit["new"] not in (root / edit["path"]).read_text(encoding="utf-8"):
            raise SystemExit(f"{agent.name} did not make the edit to {edit['path']}.")
    tests = subprocess.run(TEST_COMMAND.split(), cwd=root, env=environment, capture_output=True, text=True)
    if tests.returncode:
        raise SystemExit(f"The tests fail after {agent.name}:\n{tests.stdout[-2000:]}")


def input_bill(requests: list[Conversation]) -> float:
    """Only the prefix shared with the request before is cached."""
    bill = 0.0
    for before, request in zip([Conversation([]), *requests], requests, strict=False):
        cache = AutomaticCache()
        cache.serve(before)
        cached, _ = cache.serve(request)
        bill += cached * CACHED_PRICE + (sum(sizes(request)) - cached) * FRESH_PRICE
    return bill


def count_grounded(session: Session, requests: list[Conversation]) -> int:
    """Edits whose old lines were all in what the model had been shown when it asked for them."""
    count = 0
    for step, request in zip(session.steps, requests, strict=False):
        if step["op"] == "edit":
            shown = "\n".join(text for message in request.messages for text in message.texts)
            lines = [line.strip() for line in step["old"].splitlines()]
            # Some agents wrap results in JSON.
            count += all(line in shown or json.dumps(line)[1:-1] in shown for line in lines)
    return count
