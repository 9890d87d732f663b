"""Coverage for pytest and unittest, from a probe that is put on the path and never installed."""

import json
import shlex
import shutil
import time
from contextlib import suppress
from pathlib import Path

from agent.testing.command import steps
from agent.testing.coverage.base import Coverage, Executed, Job, running_step

_MOST_WANTED = 6
_MOST_OTHERS = 80
_THOROUGH_FACTOR = 10
# No test starts after this share of the time limit, so that the runner can tear its fixtures down.
_WORKING_SHARE = 0.6
# Ours hides any other sitecustomize, such as a distribution's, so it runs that one too.
_SITECUSTOMIZE = """\
import importlib.machinery, importlib.util, os, sys
import farthing_probe
others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
farthing_probe.install()
"""


def applies(job: Job) -> bool:
    if not job.wanted.failures:
        # With no traceback to tell the language by, the command itself must show that it is Python's.
        step = running_step(job.command)
        runner = step.runner() if step else None
        is_python = runner is not None and runner[0] in ("pytest", "unittest")
        return is_python and bool(job.wanted.similar or job.wanted.example)
    places = [place.path for failure in job.wanted.failures for place in failure.locations]
    places += [failure.name.partition("::")[0] for failure in job.wanted.failures]
    return any(place.endswith(".py") for place in places)


def script(job: Job) -> str:
    factor = _THOROUGH_FACTOR if job.wanted.is_thorough else 1
    orders = {
        "root": str(job.root),
        "failing": [failure.name for failure in job.wanted.failures],
        "similar": list(job.wanted.similar),
        "example": job.wanted.example,
        "most_wanted": _MOST_WANTED * factor,
        "most_others": _MOST_OTHERS * factor,
        "deadline": time.time() + job.seconds * _WORKING_SHARE,
    }
    (job.folder / "orders.json").write_text(json.dumps(orders), encoding="utf-8")
    (job.folder / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    shutil.copy(Path(__file__).with_name("probe.py"), job.folder / "farthing_probe.py")
    folder = shlex.quote(str(job.folder))
    options = shlex.quote(shlex.join(["-p", "farthing_probe", "-o", f"cache_dir={job.folder}/cache"]))
    return (
        f'export PYTHONPATH={folder}"${{PYTHONPATH:+:$PYTHONPATH}}" COVERAGE_FILE={folder}/coverage\n'
        f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "{options}\n'
        f"{_keeping_on_path(job.command, folder)}"
    )


def _keeping_on_path(command: str, folder: str) -> str:
    """A command that sets PYTHONPATH itself would drop the probe's folder."""
    words = [word for step in steps(command) for word in step.words if word.text.startswith("PYTHONPATH=")]
    for word in reversed(words):
        value_at = word.start + len("PYTHONPATH=")
        command = f"{command[:value_at]}{folder}:{command[value_at:]}"
    return command


def read(job: Job) -> Coverage:
    executed: dict[str, Executed] = {}
    wanted: dict[str, bool] = {}
    for file in sorted(job.folder.glob("*.jsonl")):
        for line in file.read_text(encoding="utf-8").splitlines():
            # The time limit may have cut the last line short.
            with suppress(json.JSONDecodeError):
                record = json.loads(line)
                for path, numbers in record["lines"].items():
                    executed.setdefault(record["test"], {}).setdefault(path, set()).update(numbers)
                if "wanted" in record:
                    wanted[record["test"]] = record["wanted"]
    names = [test for test in executed if wanted.get(test) is True]
    return Coverage(
        wanted=[executed[test] for test in names],
        others=[lines for test, lines in executed.items() if wanted.get(test) is False],
        example=executed.get("", {}),
        names=names,
    )
