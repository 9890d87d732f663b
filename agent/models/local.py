"""The embedded model, run by mistralrs in a worker process."""

import asyncio
import json
import os
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.context.messages import Message
from agent.core.accounting import Usage
from agent.core.errors import ProviderError, UsageError
from agent.events import Delta, ModelProfile
from agent.models.background import Background
from agent.models.base import Completion, DeltaListener, LossListener, Prompt, WindowExceededError
from agent.models.local_weights import FILES, QUANTISATION, Weights, locate, preflight
from agent.models.unicode import valid_copy

Listener = Callable[[dict[str, Any]], None]

# Threads that spin while they wait make replies several times slower on a busy machine.
_WORKER_DEFAULTS = {"CANDLE_BARRIER_POOL_SPIN_LIMIT": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}


async def open_local(profile: ModelProfile, timeout: float, progress: Callable[[str], None]) -> "LocalModel":
    if profile.tool_calls != "text":
        raise UsageError(
            'The embedded model carries calls as text. Remove its tool_calls = "native" setting.'
        )
    weights = locate(profile.name)
    plan = await Background(lambda: preflight(profile.name)).result()
    if not weights.quantised.is_dir():
        progress(plan)
        await _prepare(weights, progress)
    progress(f"Loading {weights.source}")
    model = LocalModel(profile, weights, timeout)
    await model.loaded_worker()
    return model


async def _prepare(weights: Weights, progress: Callable[[str], None]) -> None:
    job = {
        "source": weights.source,
        "target": str(weights.quantised),
        "quantisation": QUANTISATION,
        "files": FILES,
    }
    worker = _Worker()
    try:
        await worker.run("prepare", job, lambda message: progress(message["progress"]))
    finally:
        # Only its end gives back the memory that quantising took.
        worker.stop()


class LocalModel:
    """A model on this machine. It costs nothing, so a request that breaks off is no loss to book."""

    warnings: tuple[str, ...] = ()

    def __init__(self, profile: ModelProfile, weights: Weights, timeout: float):
        self.profile = profile
        self._weights = weights
        self._timeout = timeout
        self._worker: _Worker | None = None
        self._one_at_a_time = asyncio.Lock()

    async def loaded_worker(self) -> "_Worker":
        if not (self._worker and self._worker.stop.alive):
            self._worker = _Worker()
            folder = self._weights.quantised
            try:
                await self._worker.run(
                    "load", {"folder": str(folder), "seed": self.profile.sampling.get("seed")}
                )
            except ProviderError as error:
                self._worker.stop()
                raise ProviderError(f"{error} To quantise it afresh, remove {folder}.") from None
            limit = json.loads((folder / "config.json").read_bytes()).get("max_position_embeddings")
            if limit and limit < (self.profile.context_window or 0):
                self.profile = replace(self.profile, context_window=limit)
        return self._worker

    async def complete(
        self, prompt: Prompt, on_delta: DeltaListener, on_loss: LossListener | None = None
    ) -> Completion:
        deltas: list[Delta] = []
        ending: dict[str, Any] = {}

        def listen(message: dict[str, Any]) -> None:
            ending.update(message)
            for delta in (
                Delta("reasoning", message.get("reasoning", "")),
                Delta("text", message.get("text", "")),
            ):
                if delta.text:
                    deltas.append(delta)
                    on_delta(delta)

        sampling = {name: value for name, value in self.profile.sampling.items() if name != "seed"}
        messages = [{"role": message.role, "content": _text(message)} for message in prompt.messages]
        request = {"messages": valid_copy(messages), "max_tokens": prompt.completion_limit(self.profile)}
        if prompt.stop:
            request["stop_seqs"] = list(prompt.stop)
        async with self._one_at_a_time:
            worker = await self.loaded_worker()
            await worker.run("complete", request | sampling, listen, self._timeout)
        if ending.get("finish") not in ("stop", "length"):
            raise ProviderError("The embedded model stopped in the middle of its reply.")
        text = "".join(delta.text for delta in deltas if delta.channel == "text")
        reasoning = "".join(delta.text for delta in deltas if delta.channel == "reasoning")
        return Completion(
            text, (), Usage(*ending["usage"]), reasoning, cut_short=ending["finish"] == "length"
        )


def _text(message: Message) -> str:
    return message.text + "\n[an image, which this model cannot see]" * len(message.images)


class _Worker:
    """The process that holds the weights. Jobs and their answers are lines of JSON."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            # -P keeps the script's neighbours from shadowing other modules.
            [sys.executable, "-P", Path(__file__).with_name("local_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_WORKER_DEFAULTS | os.environ,
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _kill, self._process)

    async def run(
        self,
        job: str,
        arguments: dict[str, Any],
        listen: Listener = lambda _: None,
        silence: float | None = None,
    ) -> None:
        try:
            self._send([job, arguments])
            message = await self._receive(silence)
            while "done" not in message and "error" not in message:
                listen(message)
                message = await self._receive(silence)
        except BaseException:
            # Nothing else interrupts it. The next request loads the weights again.
            self.stop()
            raise
        if "error" in message:
            reason = " ".join(message["error"].split())[:300]
            kind = WindowExceededError if "sequence length is greater" in reason else ProviderError
            raise kind(f"The embedded model failed to {job}: {reason}")

    def _send(self, job: object) -> None:
        assert self._process.stdin
        # A dead worker is reported when its answer is read.
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(job).encode() + b"\n")
            self._process.stdin.flush()

    async def _receive(self, silence: float | None) -> dict[str, Any]:
        assert self._process.stdout
        try:
            line = await asyncio.wait_for(Background(self._process.stdout.readline).result(), silence)
        except TimeoutError:
            raise ProviderError(
                f"The embedded model wrote nothing for {silence:g} s (the request_timeout setting)."
            ) from None
        if not line.endswith(b"\n"):
            status = self._process.wait()
            hint = ", most likely for lack of memory" if status == -9 else ""
            raise ProviderError(f"The embedded model's process ended with status {status}{hint}.")
        message: dict[str, Any] = json.loads(line)
        return message


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()
