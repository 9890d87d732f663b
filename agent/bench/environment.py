"""What a task's commands run with: a Python of their own, and a view of the disk without the answers."""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import agent
from agent.bench.sources import bench_folder, cached
from agent.bench.tasks import Spec
from agent.bench.trees import run_tool
from agent.core.resources import data_folder
from agent.workspace.paths import is_within

_WHOLE_DISK = ("bwrap", "--die-with-parent", "--dev-bind", "/", "/")


def python_with(packages: tuple[str, ...]) -> Path:
    """A virtual environment with these packages and no others. It is made once, and shared."""
    with cached("environments", repr((sys.version, sys.base_prefix, sorted(packages)))) as folder:
        ready = folder / "ready"
        if not ready.exists():
            uv = shutil.which("uv")
            python = folder / "bin/python"
            venv.create(folder, clear=True, symlinks=True, with_pip=bool(packages) and not uv)
            if packages and uv:
                run_tool(uv, "pip", "install", "--quiet", "--python", python, *packages)
            elif packages:
                run_tool(python, "-m", "pip", "install", "--quiet", *packages)
            ready.touch()
        return folder


def task_variables(spec: Spec) -> dict[str, str]:
    folder = python_with(spec.packages)
    path = f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return {"PATH": path, "VIRTUAL_ENV": str(folder), "PYTHONPATH": "", **spec.env}


def can_hide() -> bool:
    return shutil.which("bwrap") is not None and _bubblewrap_nests()


@cache
def _bubblewrap_nests() -> bool:
    """Whether bubblewrap works here, also inside itself, where the agent's own sandbox will be."""
    probe = [*_WHOLE_DISK, *_WHOLE_DISK, "--unshare-net", "true"]
    return subprocess.run(probe, capture_output=True).returncode == 0


def hiding(answers: Iterable[Path], own: Iterable[Path], *pythons: Path) -> list[str]:
    """What to put before a command so that it sees neither the answers nor any run's folder but its own."""
    if not can_hide():
        return []
    hidden = {path for path in (*answers, bench_folder().resolve()) if path.exists()}
    mounts: dict[Path, list[str]] = {}
    for path in hidden:
        cover = ["--tmpfs"] if path.is_dir() else ["--dev-bind", os.devnull]
        mounts[path] = [*cover, str(path)]

    def reveal(paths: Iterable[Path], option: str) -> None:
        for path in map(Path.resolve, paths):
            if is_within(path, hidden):
                mounts[path] = [option, str(path), str(path)]

    # Farthing may be installed inside the very repository that a task comes from.
    installed = [Path(sys.prefix), Path(agent.__file__).parent]
    installed += [data_folder(name) for name in ("tools", "prompts", "policies")]
    reveal([*installed, *pythons], "--ro-bind")
    reveal(own, "--bind")

    arguments = list(_WHOLE_DISK)
    # In this order a folder is mounted before those inside it.
    for path in sorted(mounts):
        arguments += mounts[path]
    return [*arguments, "--"]
