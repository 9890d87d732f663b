"""Coverage for `go test`: the package's tests are built once, and run one at a time with a profile."""

import re
import shlex
from pathlib import PurePosixPath

from agent.testing.coverage.base import Coverage, Executed, Job, nearest_passing, running_step
from agent.testing.filters import with_filter

_MOST_FAILING = 4
_MOST_PASSING = 30
_TEST = re.compile(r"^func (Test\w*)\(\w+ \*testing\.T\)", re.MULTILINE)
_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]\d*$", re.MULTILINE)


def applies(job: Job) -> bool:
    step = running_step(job.command)
    runner = step.runner() if step else None
    return runner is not None and runner[0] == "go" and "cd " not in job.command


def script(job: Job) -> str:
    failing = [failure.name for failure in job.wanted.failures]
    package, tests = _package_of(job, failing[0].partition("/")[0])
    failing = [name for name in failing if name.partition("/")[0] in tests]
    passing = nearest_passing(tests, {name.partition("/")[0] for name in failing}, _MOST_PASSING)
    binary = str(job.folder / "tests")
    flags = ["-c=true", f"-o={binary}", "-cover", "-coverpkg=./...", f"./{package}"]
    lines = [f"{with_filter(job.command, shlex.join(flags), job.root)} || exit"]
    lines.append(f"cd {shlex.quote(f'./{package}')}")
    for kind, names in (("failing", failing[:_MOST_FAILING]), ("passing", passing)):
        for number, name in enumerate(names):
            pattern = "/".join(f"^{re.escape(part)}$" for part in name.split("/"))
            profile = job.folder / f"{kind}-{number}.out"
            lines.append(shlex.join([binary, f"-test.run={pattern}", f"-test.coverprofile={profile}"]))
    return "\n".join(lines)


def _package_of(job: Job, test: str) -> tuple[str, list[str]]:
    """The folder that holds a test, and all the tests there."""
    by_folder: dict[str, list[str]] = {}
    for name in job.files:
        if name.endswith("_test.go"):
            source = (job.root / name).read_text(encoding="utf-8", errors="replace")
            by_folder.setdefault(str(PurePosixPath(name).parent), []).extend(_TEST.findall(source))
    return next(((folder, tests) for folder, tests in by_folder.items() if test in tests), (".", []))


def read(job: Job) -> Coverage:
    declared = re.search(r'^module\s+"?([^\s"]+)', (job.root / "go.mod").read_text("utf-8"), re.MULTILINE)
    module = f"{declared[1]}/" if declared else ""

    def profiles(kind: str) -> list[Executed]:
        texts = [file.read_text("utf-8") for file in sorted(job.folder.glob(f"{kind}-*.out"))]
        return [lines for text in texts if (lines := _executed(text, module))]

    return Coverage(profiles("failing"), profiles("passing"))


def _executed(profile: str, module: str) -> Executed:
    executed: Executed = {}
    for path, first, last in _BLOCK.findall(profile):
        executed.setdefault(path.removeprefix(module), set()).update(range(int(first), int(last) + 1))
    return executed
