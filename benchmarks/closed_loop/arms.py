"""How each agent's real command is set up and given a job's messages."""

import asyncio
import json
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import acp
from acp.schema import TextContentBlock

from agent.bench.environment import hiding
from benchmarks import peers
from benchmarks.closed_loop.jobs import Job
from benchmarks.closed_loop.provider import REQUEST_SECONDS, CountingProvider
from benchmarks.closed_loop.workspace import Workspace
from benchmarks.wire.measure import CACHED_PRICE, FRESH_PRICE, OUTPUT_PRICE

MODEL = "assistant"
WINDOW = 200_000
MOST_OUTPUT_TOKENS = 32_000


@dataclass(frozen=True)
class Attempt:
    """All that an agent is given for one job."""

    job: Job
    workspace: Workspace
    provider: CountingProvider
    log: IO[bytes]
    hidden: list[Path]
    """Folders that hold answers."""

    def messages(self) -> Iterator[str]:
        """Tells the provider which message its requests serve."""
        for number, words in enumerate(self.job.words):
            self.provider.message = number
            yield words

    def confined(self, command: list[str], installs: Iterable[Path] = ()) -> list[str]:
        """Where bubblewrap works, the command sees no answers and cannot change the cached installs."""
        return [*hiding(self.hidden, [], *self.workspace.shared, *installs), *command]

    def run(self, command: list[str], variables: dict[str, str]) -> str:
        done = subprocess.run(
            command,
            cwd=self.workspace.root,
            env=self.workspace.variables | variables,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
        )
        return f"exit {done.returncode}"


@dataclass(frozen=True)
class Farthing:
    """`agent fix` for one message, and the editor's protocol for a conversation."""

    executable: Path
    flags: tuple[str, ...] = ()

    def work(self, attempt: Attempt) -> list[str]:
        """How each message ended, in the agent's own terms."""
        settings = attempt.workspace.home / ".agent"
        settings.mkdir()
        (settings / "config.toml").write_text(
            f'model = "openai/{MODEL}"\n'
            f'api_base = "{attempt.provider.url}"\n'
            f"request_timeout = {REQUEST_SECONDS}\n"
            f'[models."openai/{MODEL}"]\n'
            f"context_window = {WINDOW}\n"
            f"max_output_tokens = {MOST_OUTPUT_TOKENS}\n"
            f"prices = {{ input = 1.0, cache_read = {CACHED_PRICE}, cache_write = {FRESH_PRICE}, "
            f"output = {OUTPUT_PRICE} }}\n"
        )
        variables = {"FARTHING_HOME": str(settings)}
        flags = ["--approve", "all", "--test", attempt.job.test, *self.flags]
        if attempt.job.kind == "conversation":
            command = attempt.confined([str(self.executable), "acp", *flags])
            return asyncio.run(_converse(command, variables, attempt))
        command = attempt.confined([str(self.executable), "fix", *flags])
        return [attempt.run([*command, words], variables) for words in attempt.messages()]


class _Editor:
    """An editor that shows nothing. With `--approve all` it is asked nothing."""

    async def session_update(self, *_: Any, **__: Any) -> None:
        pass


async def _converse(command: list[str], variables: dict[str, str], attempt: Attempt) -> list[str]:
    workspace = attempt.workspace
    endings = []
    agent = acp.spawn_agent_process(
        _Editor(),
        *command,
        env=workspace.variables | variables,
        cwd=workspace.root,
        transport_kwargs={"stderr": attempt.log.fileno(), "limit": 2**26},
    )
    async with agent as (server, _):
        try:
            await server.initialize(acp.PROTOCOL_VERSION)
            session = await server.new_session(cwd=str(workspace.root), mcp_servers=[])
            for words in attempt.messages():
                response = await server.prompt(session.session_id, [TextContentBlock(text=words)])
                endings.append(response.stop_reason)
        except (acp.RequestError, ConnectionError) as error:
            endings.append(f"error: {error}")
    return endings


@dataclass(frozen=True)
class Pi:
    """`pi -p`, with `--continue` for each later message."""

    flags: tuple[str, ...] = ()

    def work(self, attempt: Attempt) -> list[str]:
        """How each message ended, in the agent's own terms."""
        node, script = map(Path, peers.pi())
        package = next(folder for folder in script.parents if folder.name == "pi-coding-agent")
        home = attempt.workspace.home
        self._configure(home / ".pi/agent", attempt.provider.url)
        # Its system prompt names this folder, so the cache's long path would be charged to it.
        short_path = home.with_name("pi")
        short_path.symlink_to(package)
        variables = {
            "PI_OFFLINE": "1",
            "PI_SKIP_VERSION_CHECK": "1",
            "PI_TELEMETRY": "0",
            "PI_PACKAGE_DIR": str(short_path),
        }
        command = [str(node), str(script), "--provider", "bench", "--model", MODEL, *self.flags]
        command = attempt.confined(command, installs=[node.parent.parent, package.parent.parent])
        endings: list[str] = []
        for words in attempt.messages():
            continuing = ["--continue"] if endings else []
            endings.append(attempt.run([*command, *continuing, "-p", words], variables))
        return endings

    def _configure(self, folder: Path, url: str) -> None:
        folder.mkdir(parents=True)
        model = {"id": MODEL, "contextWindow": WINDOW, "maxTokens": MOST_OUTPUT_TOKENS}
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "none", "models": [model]}
        (folder / "models.json").write_text(json.dumps({"providers": {"bench": provider}}))
        milliseconds = REQUEST_SECONDS * 1000
        patience = {"httpIdleTimeoutMs": milliseconds, "retry": {"provider": {"timeoutMs": milliseconds}}}
        (folder / "settings.json").write_text(json.dumps(patience))


Arm = Farthing | Pi
