"""Coverage for `node --test`, from V8 itself. Each test runs in a process of its own."""

import json
import re
import shlex
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from agent.testing.command import steps
from agent.testing.coverage.base import Coverage, Executed, Job, nearest_passing, running_step
from agent.testing.detect import package_script

_MOST_FAILING = 3
_MOST_PASSING = 8
_TITLE = re.compile(r"""(?<![\w.])(?:test|it)\(\s*(["'`])((?:(?!\1)[^\\\n])+)\1""")
_SPECIAL = re.compile(r"[()\[\]{}.*+?^$|\\/]")


def applies(job: Job) -> bool:
    step = running_step(job.command)
    runner = step.runner() if step else None
    if runner and runner[0] in ("npm", "pnpm", "yarn"):
        runners = [each.runner() for each in steps(package_script(job.root, "test"))]
    else:
        runners = [runner]
    return any(each and each[0] == "node" for each in runners) and _test_file(job) is not None


def script(job: Job) -> str:
    file = _test_file(job) or ""
    source = (job.root / file).read_text(encoding="utf-8", errors="replace")
    titles = [title for _, title in _TITLE.findall(source)]
    all_failing = [failure.name for failure in job.wanted.failures]
    failing = [name for name in all_failing if name in titles] or all_failing
    passing = nearest_passing(titles, set(all_failing), _MOST_PASSING)
    lines = []
    for kind, names in (("failing", failing[:_MOST_FAILING]), ("passing", passing)):
        for number, name in enumerate(names):
            pattern = "^" + _SPECIAL.sub(r"\\\g<0>", name) + "$"
            # Without --test the file runs in this very process, which halves the time.
            run = shlex.join(["node", f"--test-name-pattern={pattern}", f"./{file}"])
            folder = shlex.quote(str(job.folder / f"{kind}-{number}"))
            # A test that does not do what it did in the real run is no evidence.
            unless = "&&" if kind == "failing" else "||"
            lines.append(f"NODE_V8_COVERAGE={folder} {run} {unless} touch {folder}/unusable")
    return "\n".join(lines)


def _test_file(job: Job) -> str | None:
    """The outermost frame in the repository is the test's own."""
    for place in (place for failure in job.wanted.failures for place in failure.locations):
        name = place.path.removeprefix("file://").removeprefix(f"{job.root}/")
        if name in job.files and name.endswith((".js", ".mjs", ".cjs")):
            return name
    return None


def read(job: Job) -> Coverage:
    def runs(kind: str) -> list[Executed]:
        folders = sorted(job.folder.glob(f"{kind}-*"))
        return [_executed(job, folder) for folder in folders if not (folder / "unusable").exists()]

    return Coverage(runs("failing"), runs("passing"))


def _executed(job: Job, folder: Path) -> Executed:
    executed: Executed = {}
    ours = set(job.files)
    for report in folder.glob("*.json"):
        try:
            scripts = json.loads(report.read_bytes())["result"]
        except ValueError:  # The time limit cut it short.
            continue
        for found in scripts:
            name = unquote(found["url"]).removeprefix(f"file://{job.root}/")
            if name in ours:
                source = (job.root / name).read_bytes().decode(errors="replace")
                executed.setdefault(name, set()).update(_lines(source, found["functions"]))
    return executed


def _lines(source: str, functions: list[dict[str, Any]]) -> set[int]:
    """V8 lists ranges from the outside in, so the last that holds a line's first character decides."""
    lines = source.split("\n")
    # Offsets count UTF-16 code units.
    lengths = [len(line.encode("utf-16-le")) // 2 + 1 for line in lines]
    ran = bytearray(sum(lengths))
    # The first function is the file itself, which runs in every test.
    for span in (span for function in functions[1:] for span in function["ranges"]):
        start = span["startOffset"]
        end = min(span["endOffset"], len(ran))
        ran[start:end] = (b"\1" if span["count"] else b"\0") * (end - start)
    executed = set()
    for number, (line, offset) in enumerate(zip(lines, accumulate(lengths, initial=0), strict=False), 1):
        indent = len(line) - len(line.lstrip())
        if line.strip() and ran[offset + indent]:
            executed.add(number)
    return executed
