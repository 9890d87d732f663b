"""The process that holds the embedded model. It reads and writes JSON lines, and imports nothing of ours.

mistralrs holds the interpreter's lock while it loads, logs to the terminal, and cannot be interrupted while
it reads a prompt. In a process of its own, none of that reaches the user.
"""

import fcntl
import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Send = Callable[..., None]


def prepare(send: Send, source: str, target: str, quantisation: str, files: dict[str, Any]) -> None:
    from mistralrs import ModelDType, Runner, Which

    done = Path(target)
    partial = Path(f"{target}.partial")
    done.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{target}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if done.is_dir():
            return
        folder = source if Path(source).is_absolute() else _download(send, source, files)
        send(progress=f"Quantising {source}, this once")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        # On a CPU the default is 32 bits, which would double the memory that this takes.
        which: Any = Which.Plain(
            model_id=folder, write_uqff=str(partial / "model.uqff"), dtype=ModelDType.BF16
        )
        Runner(which, in_situ_quant=quantisation, token_source="none")
        for file in partial.iterdir():
            with file.open("rb") as written:
                os.fsync(written)
        partial.rename(done)


def _download(send: Send, source: str, files: dict[str, Any]) -> str:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        """Reports a download's progress to the parent, in place of drawing it."""

        told_at = 0.0

        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.n and time.monotonic() > Bar.told_at + 2:
                Bar.told_at = time.monotonic()
                send(progress=f"Downloading {source}: {self.n / 1e6:,.0f} MB so far")

    return str(snapshot_download(source, tqdm_class=Bar, **files))


def load(folder: str, seed: int | None) -> Any:
    from mistralrs import Runner, Which

    shards = sorted(file.name for file in Path(folder).glob("*.uqff"))
    which: Any = Which.Plain(model_id=folder, from_uqff=shards)
    return Runner(which, max_seqs=1, prefix_cache_n=2, token_source="none", seed=seed)


def complete(send: Send, runner: Any, **request: Any) -> None:
    from mistralrs import ChatCompletionRequest

    request |= {"model": "default", "stream": True, "enable_thinking": False}
    for chunk in runner.send_chat_completion_request(ChatCompletionRequest(**request)):
        choice = chunk.choices[0]
        send(text=choice.delta.content, reasoning=choice.delta.reasoning_content)
        if choice.finish_reason:
            usage = chunk.usage
            cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
            send(finish=choice.finish_reason, usage=[usage.prompt_tokens, usage.completion_tokens, cached])


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    # A parent that is killed cannot stop this process, which would go on reading a prompt for minutes.
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def send(**message: object) -> None:
        replies.write(json.dumps(message) + "\n")

    runner = None
    for line in sys.stdin:
        job, arguments = json.loads(line)
        try:
            if job == "prepare":
                prepare(send, **arguments)
            elif job == "load":
                runner = load(**arguments)
            else:
                complete(send, runner, **arguments)
            send(done=True)
        except Exception as error:
            send(error=str(error))


if __name__ == "__main__":
    main()
