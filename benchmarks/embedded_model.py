"""Time and memory of the embedded model: python -m benchmarks.embedded_model [local/NAME]

The first run downloads and quantises the weights; run it again for the usual case.
"""

import asyncio
import sys
import time
from contextlib import suppress

import psutil

from agent.context.messages import Message
from agent.models.base import Prompt
from agent.models.connect import connect
from agent.settings.schema import Settings

QUESTION = "def add(a, b):\n    return a - b\n\n" * 30 + "Explain at length what is wrong with this code."


async def with_peak_memory(work):
    """In GB, without mapped files, which the system can take back."""
    task = asyncio.ensure_future(work)
    peak = 0
    while not task.done():
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                memory = child.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        await asyncio.wait([task], timeout=0.5)
    return task.result(), peak / 1e9


async def main(name):
    start = time.monotonic()
    model, peak = await with_peak_memory(connect(name, Settings(), print))
    print(f"ready in {time.monotonic() - start:.0f} s, peak {peak:.1f} GB")
    times = [time.monotonic()]
    prompt = Prompt([Message("user", QUESTION)], [], max_tokens=80)
    completion, peak = await with_peak_memory(
        model.complete(prompt, lambda _: times.append(time.monotonic()))
    )
    reads = completion.usage.prompt_tokens / (times[1] - times[0])
    writes = (completion.usage.completion_tokens - 1) / (times[-1] - times[1])
    print(f"reads {reads:.0f} and writes {writes:.1f} tokens a second, peak {peak:.1f} GB")
    print(completion.text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "local"))
