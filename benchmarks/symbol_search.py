"""Times a cold `search_symbol` beside a bare `rg -w`, on the standard library and on ten copies of it."""

import shutil
import subprocess
import sysconfig
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agent.code.ripgrep import executable
from agent.code.syntax.definitions import _parse
from agent.core.tokens import count_tokens
from agent.tools.search_symbol import search_symbol
from tests.tool_context import tool_context

NAMES = ("urlsplit", "ArgumentParser", "JSONDecoder.decode", "get", "__init__", "self", "urlsplti")
RUNS = 3


def copy_standard_library(to: Path) -> None:
    skipped = shutil.ignore_patterns("site-packages", "__pycache__", "lib-dynload", "config-*")
    shutil.copytree(sysconfig.get_path("stdlib"), to, ignore=skipped)


def milliseconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        _parse.cache_clear()
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return 1000 * median(times)


def measure(root: Path) -> None:
    context = tool_context(root)
    print(f"\n{sum(1 for _ in root.rglob('*.py'))} Python files\n")
    print("| Name | `rg -w`, ms | `search_symbol`, ms | Within 3 x `rg` + 50 ms |\n|---|---|---|---|")
    for name in NAMES:
        command = [executable(), "--no-config", "-w", name.rpartition(".")[2], "."]
        bare = milliseconds(partial(subprocess.run, command, cwd=root, capture_output=True))
        ours = milliseconds(partial(search_symbol, context, name))
        print(f"| `{name}` | {bare:.0f} | {ours:.0f} | {'yes' if ours <= 3 * bare + 50 else 'no'} |")


def main() -> None:
    count_tokens("A session loads the vocabulary before it runs any tool.")
    with TemporaryDirectory() as folder:
        for copies in range(1, 11):
            copy_standard_library(Path(folder, f"copy{copies}"))
            if copies in (1, 10):
                measure(Path(folder))


if __name__ == "__main__":
    main()
