"""Tokens of `run_test` beside the raw log, and the time and memory that huge logs take."""

import asyncio
import gzip
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.core.tokens import count_tokens
from agent.testing.logs.compact import compact, compact_file
from agent.tools.run_test import run_test
from tests.tool_context import tool_context

RECORDED = Path(__file__).parents[1] / "tests/testing/logs/recorded"
MB = 1_000_000
# The start of a log, and what repeats in it.
SHAPES = {
    "passing tests": ("=== test session starts ===\n", "tests/test_a.py::test_error_{n} PASSED   [ 50%]\n"),
    "build output": ("", "cc -Wall -O2 -c -o build/objects/unit_{n}.o src/library/unit_{n}.c\n"),
    "one line": ("", "{n} abcdefghijklmnopqrstuvwxyz abcdefghijklmnopqrstuvwxyz "),
    "all failures": (
        "=== FAILURES ===\n",
        "____ test_{n} ____\n\n"
        + "    value = prepare(the_first_argument, the_second_argument)\n" * 10
        + ">   assert value == 0\nE   assert {n} == 0\n\ntests/test_a.py:15: AssertionError\n",
    ),
}


def token_table(folder: Path) -> None:
    print("| Log | Raw tokens | Ours | Needed strings kept |\n|---|--:|--:|--:|")
    raw_total = 0
    our_total = 0
    for name, expected in json.loads((RECORDED / "expected.json").read_text()).items():
        raw = gzip.decompress((RECORDED / f"{name}.log.gz").read_bytes())
        (folder / "out.log").write_bytes(raw)
        context = tool_context(folder)
        context.suite.command = f"cat out.log; exit {expected['exit_code']}"
        text = asyncio.run(run_test(context)).text
        theirs = count_tokens(raw.decode())
        ours = count_tokens(text)
        kept = sum(needed in text for needed in expected["must_keep"])
        print(f"| {name} | {theirs:,} | {ours} | {kept}/{len(expected['must_keep'])} |")
        raw_total = raw_total + theirs
        our_total = our_total + ours
    print(f"| all | {raw_total:,} | {our_total:,} ({our_total / raw_total:.1%}) | |")


def peak_memory() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB


def measure(path: Path) -> tuple[float, float]:
    """Processor seconds, and the growth of the peak of memory."""
    compact("load the tokenizer " * 100, 10)
    memory = peak_memory()
    started = time.process_time()
    with path.open() as file:
        compact_file(file, 600)
    return time.process_time() - started, peak_memory() - memory


def size_table(path: Path) -> None:
    print("\n| Log | 10 MB | 100 MB | Ratio | Extra memory at 100 MB |\n|---|--:|--:|--:|--:|")
    for name, (start, unit) in SHAPES.items():
        results = []
        for size in (10 * MB, 100 * MB):
            with path.open("w") as file:
                file.write(start)
                file.writelines(unit.format(n=f"{n:07}") for n in range(size // len(unit.format(n="0" * 7))))
            # A peak cannot be reset, so each run has a process of its own.
            with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                results.append(pool.submit(measure, path).result())
        (small, _), (large, memory) = results
        print(
            f"| {name} | {small:.2f} s | {large:.1f} s | {large / small:.1f} | {memory:.0f} MB |", flush=True
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        token_table(Path(scratch).resolve())
        size_table(Path(scratch, "huge.log"))
