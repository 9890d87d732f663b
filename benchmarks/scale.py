"""What a write, a command and the opening of a task cost in a small repository and in a large one.

python -m benchmarks.scale [FILES...]

Each figure is CPU time, that of child processes included, and the least of three runs of the real command.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from itertools import pairwise
from pathlib import Path

from agent.cli.root import run
from tests.driver import model_flags
from tests.scripted import Provider, call

_SIZES = (5_000, 50_000)
_FILES_IN_A_FOLDER = 25
_RUNS = 3
_BODY = "".join(f"def step_{number}(value):\n    return value + {number}\n\n" for number in range(25))
_FAILING_TEST = "echo 'FAILED test_a.py::test_a - assert 1 == 2'; echo '1 failed in 0.01s'; exit 1"
# Git reads again every file that is about as young as its index.
_SETTLING_SECONDS = 3


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def git(root: Path, *arguments: str) -> None:
    settings = ["gc.auto=0", "user.name=Benchmark", "user.email=benchmark@example.com"]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *options, *arguments], cwd=root, check=True, capture_output=True)


def build(root: Path, files: int) -> None:
    for number in range(files):
        folder = root / f"package_{number // _FILES_IN_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module_{number}.py").write_text(f"# {number}\n{_BODY}")
    time.sleep(_SETTLING_SECONDS)
    git(root, "init")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Start")


def git_status(root: Path) -> float:
    started = cpu_seconds()
    git(root, "status")
    return cpu_seconds() - started


def task(root: Path, home: Path) -> dict[str, float]:
    """The cost of each step is what is spent from one request to the next. The store starts empty."""
    steps = {
        "a write": call("write_file", path="new.py", content=f"made = {time.time_ns()}\n"),
        "the first command": call("run_command", command="echo 1 >> log"),
        "a later command": call("run_command", command="echo 2 >> log"),
    }
    replies = iter(steps.values())
    moments = [cpu_seconds()]

    def reply(_: object) -> object:
        moments.append(cpu_seconds())
        return next(replies, "Done.")

    os.environ["FARTHING_HOME"] = str(home)
    with Provider(reply) as provider, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        words = ["fix", "Make test_a pass.", "--test", _FAILING_TEST, "--approve", "all", "-C", str(root)]
        run([*words, "--set", "max_handbacks=0", *model_flags(provider)])
    assert (root / "log").read_text() == "1\n2\n", "the commands did not run"
    git(root, "clean", "-f")
    spans = (end - start for start, end in pairwise(moments))
    return dict(zip(["opening", *steps], spans, strict=False))


def measure(files: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        root = folder / "repository"
        build(root, files)
        tasks = [task(root, folder / f"home-{number}") for number in range(_RUNS)]
        figures = {label: min(spans[label] for spans in tasks) for label in tasks[0]}
        return figures | {"git status": min(git_status(root) for _ in range(_RUNS))}


def main() -> None:
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    sizes = [int(word) for word in sys.argv[1:]] or _SIZES
    columns = [measure(files) for files in sizes]
    print(" " * 20 + "".join(f"{files:>10,} files" for files in sizes))
    for label in columns[0]:
        print(f"{label:20}" + "".join(f"{column[label] * 1000:13.0f} ms" for column in columns))
    added = columns[-1]["opening"] - columns[0]["opening"]
    print(f"The larger tree adds {added / columns[-1]['git status']:.1f} calls of git status to the opening.")


if __name__ == "__main__":
    main()
