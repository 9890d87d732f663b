"""How edits grow with the size of a file."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

from agent.tools import patch_file, write_file
from tests.tool_context import tool_context


def cpu_time(work: Callable[[], object]) -> float:
    """An edit's preview runs in this process alone, so other load on the machine can be left out."""
    return min(repeat(work, timer=time.process_time, number=1, repeat=3))


def source(functions: int) -> str:
    return "".join(f"def step_{n}(value):\n    return value + {n}\n\n" for n in range(functions))


def edits(root: Path, functions: int) -> dict[str, float]:
    context = tool_context(root.resolve())
    text = source(functions)
    (root / "a.txt").write_text(text)
    patch = partial(patch_file.preview, context, path="a.txt", new="def step(value):\n  return 0\n")
    rewrite = partial(write_file.preview, context, "a.txt", text.replace("00\n", "01\n"))
    return {
        "exact match": cpu_time(partial(patch, old="def step_9000(value):\n    return value + 9000\n")),
        "loose match": cpu_time(partial(patch, old="def step_9000(value):\n  return value + 9000\n")),
        "nearest lines": cpu_time(partial(patch, old="def step_9000(value):\n  return value - 9000\n")),
        "rename, a match on every third line": cpu_time(partial(patch, old="return", new="yield", all=True)),
        "rewrite, every 300th line changed": cpu_time(rewrite),
    }


def main() -> None:
    sizes = (20_000, 200_000)
    columns = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(edits(Path(folder), size))
    print(" " * 36 + "".join(f"{len(source(size)) / 1e6:11.1f} MB" for size in sizes))
    for label in columns[0]:
        print(f"{label:36}" + "".join(f"{column[label] * 1000:11.0f} ms" for column in columns))


if __name__ == "__main__":
    main()
