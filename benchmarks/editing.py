"""How edits grow with the size of a file, and snapshots with the size of a repository."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

from agent.tools import patch_file, write_file
from agent.workspace.paths import Paths
from agent.workspace.snapshots import Snapshots
from tests.tool_context import tool_context


def best(work: Callable[[], object], repeats: int = 3) -> float:
    return min(repeat(work, number=1, repeat=repeats))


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


def snapshots(root: Path, files: int) -> dict[str, float]:
    text = source(100)
    for number in range(files):
        (root / str(number // 25)).mkdir(exist_ok=True)
        (root / f"{number // 25}/module_{number}.py").write_text(f"# {number}\n{text}")
    (root / ".gitignore").write_text("*.log\n")
    (root / "run.log").touch()
    time.sleep(1)  # Git rereads every file that is as young as its index.

    def git(*arguments: str) -> None:
        subprocess.run(["git", "-c", "gc.auto=0", *arguments], cwd=root, check=True, capture_output=True)

    git("init")
    git("add", "-A")
    git("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "-m", "Start")
    store = Snapshots(Paths(root), root.with_name("snapshots"))

    def after_edit() -> None:
        (root / "0/module_0.py").write_text(str(time.time()))
        store.take()

    return {
        "first snapshot": best(store.take, 1),
        "snapshot, nothing changed": best(store.take),
        "snapshot, one file changed": best(after_edit),
        "git status": best(partial(git, "status")),
    }


def main() -> None:
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    for measure, sizes in ((edits, (20_000, 200_000)), (snapshots, (500, 5_000, 50_000))):
        columns = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                (root := Path(folder) / "repository").mkdir()
                columns.append(measure(root, size))
        heads = (f"{len(source(n)) / 1e6:.1f} MB" if measure is edits else f"{n:,} files" for n in sizes)
        print(" " * 36 + "".join(f"{head:>14}" for head in heads))
        for label in columns[0]:
            print(f"{label:36}" + "".join(f"{column[label] * 1000:11.0f} ms" for column in columns))


if __name__ == "__main__":
    main()
