"""Other agents, installed from their registries the first time that they are wanted."""

import json
import shutil
from pathlib import Path

from agent.bench.environment import python_with
from agent.bench.sources import cached
from agent.bench.trees import run_tool

PI_VERSION = "1.10.0"
MINI_VERSION = "2.4.6"
_PI = "@earendil-works/pi-coding-agent"
_NODE_MAJOR = 22


def pi() -> list[str]:
    node = _node()
    with cached("peers", release := f"{_PI}@{PI_VERSION}") as folder:
        if not (ready := folder / "ready").exists():
            npm = node.with_name("npm").resolve()
            run_tool(node, npm, "install", "--ignore-scripts", "--prefix", folder, release)
            ready.touch()
    package = folder / "node_modules" / _PI
    return [str(node), str(package / json.loads((package / "package.json").read_text())["bin"]["pi"])]


def _node() -> Path:
    """The system's if it is new enough for pi, or else conda-forge's."""
    if (found := shutil.which("node")) and int(
        run_tool(found, "--version")[1:].split(b".")[0]
    ) >= _NODE_MAJOR:
        return Path(found)
    with cached("peers", package := f"nodejs={_NODE_MAJOR}") as folder:
        if not (folder / "bin/node").exists():
            if not shutil.which("micromamba"):
                raise SystemExit(f"pi needs Node {_NODE_MAJOR} or newer. Install that, or micromamba.")
            run_tool("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", package)
    return folder / "bin/node"


def mini(task: str, model: str) -> list[str]:
    home = python_with((f"mini-swe-agent=={MINI_VERSION}",))
    # -E: a task's PYTHONPATH is for its tests, and may hold a broken copy of a library that mini uses.
    program = [str(home / "bin/python"), "-E", str(home / "bin/mini")]
    return [*program, "--model", model, "--yolo", "--exit-immediately", "--task", task]


def mini_variables(url: str, key: str) -> dict[str, str]:
    return {
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OPENAI_API_BASE": url,
        "OPENAI_API_KEY": key,
    }
