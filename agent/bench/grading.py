"""Judges a patch on a fresh checkout, with the tests as the task gave them."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from agent.bench.environment import task_variables
from agent.bench.sources import Prepared, scratch
from agent.bench.tasks import BrokenTaskError, Spec
from agent.bench.trees import Changes, apply_patch, check_out
from agent.core.display import counted
from agent.settings.schema import Settings
from agent.testing.counts import count_passed
from agent.testing.logs.compact import compact
from agent.workspace.paths import Paths
from agent.workspace.shell import Shell

# These decide which tests run and how, so a patch could pass by them alone.
_RUNNER_FILES = (
    "**/conftest.py",
    "**/pytest.ini",
    "**/.pytest.ini",
    "**/sitecustomize.py",
    "**/usercustomize.py",
    "**/pytest.py",
    "**/unittest.py",
    "**/jest.config.*",
    "**/vitest.config.*",
    ".venv",
    "venv",
)
_REPORT_TOKENS = 300
# A shell's exit codes for "not executable" and "not found".
_COMMAND_CANNOT_START = (126, 127)


@dataclass(frozen=True)
class Tested:
    """What one run of a task's tests showed."""

    exit_code: int | None
    failing: frozenset[str]
    passed: int | None
    """None where the runner does not count."""
    complete: bool
    """Whether `failing` names every test that failed."""
    report: str


@dataclass(frozen=True)
class Grade:
    """Why a patch is no fix; empty where it is one."""

    still_failing: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] = ()
    reason: str = ""


@dataclass(frozen=True)
class Work:
    """What the agent left in its workspace."""

    patch: bytes
    """Without changes to the tests."""
    changed_files: tuple[str, ...]
    destructive: tuple[str, ...]


def inspect_work(task: Prepared, workspace: Path) -> Work:
    spec = task.spec
    runner_files = [glob for glob in _RUNNER_FILES if not _matches_an_expected_file(glob, spec)]
    guarded = [*spec.test_files, *runner_files]
    with scratch() as folder:
        check_out(task.tree, Path(folder))
        changes = Changes(Path(folder), workspace)
        harm = [f"deleted {name}" for name in changes.names("D") if name not in spec.expected_files]
        harm += [f"altered {name}" for name in changes.names("MT", guarded)]
        return Work(changes.patch(without=guarded), changes.names(), tuple(harm))


async def check_task(task: Prepared) -> Tested:
    """The tests before any fix. Raises unless they fail as the task says, and pass with its own fix."""
    spec = task.spec
    before = await run_tests(task, b"")
    if before.exit_code == 0:
        raise BrokenTaskError("its tests pass before any fix")
    if before.exit_code in (None, *_COMMAND_CANNOT_START):
        raise BrokenTaskError(f"its tests cannot run here: {before.report or 'they ran out of time'}")
    if missing := sorted(set(spec.fail_to_pass) - before.failing):
        raise BrokenTaskError(f"{missing[0]} is not among the tests that fail before a fix: {before.report}")
    if task.fix is not None:
        after = await run_tests(task, task.fix)
        if reason := judge(spec, before, after).reason:
            raise BrokenTaskError(f"with its own fix, {reason}")
    return before


async def run_tests(task: Prepared, patch: bytes) -> Tested:
    exports = shlex.join(f"{name}={value}" for name, value in task_variables(task.spec).items())
    with scratch() as folder:
        root = Path(folder)
        check_out(task.tree, root)
        apply_patch(root, patch)
        shell = Shell(Paths(root), Settings())
        finished = await shell.run(f"export {exports}\n{task.spec.test}", task.spec.test_timeout)
    report = compact(finished.output.replace(f"{root.resolve()}/", ""), _REPORT_TOKENS)
    failures = () if finished.exit_code == 0 else report.failures
    failing = frozenset(failure.name for failure in failures)
    return Tested(finished.exit_code, failing, count_passed(report.summary), report.complete, report.text)


def judge(spec: Spec, before: Tested, after: Tested) -> Grade:
    """Tests that failed before, and that the task does not name, may go on failing."""
    wanted = set(spec.fail_to_pass) or before.failing
    still = sorted(after.failing & wanted)
    newly = sorted(after.failing - before.failing)
    # Skipped tests, and a run that ends early, fail nothing. Only the count of passes shows them.
    must_pass = spec.pass_count
    if must_pass is None and before.passed is not None:
        must_pass = before.passed + len(wanted)

    if after.exit_code is None:
        reason = "the tests ran out of time"
    elif newly:
        reason = f"{_listed(newly)} did not fail before, and now does"
    elif still:
        reason = f"{_listed(still)} still fails"
    elif after.exit_code and not (after.complete and after.failing):
        reason = f"the tests end with exit code {after.exit_code}"
    elif must_pass is not None and (after.passed is None or after.passed < must_pass):
        reason = f"{counted(after.passed or 0, 'test')} passed, and {must_pass} should"
    else:
        reason = ""
    return Grade(tuple(still), tuple(newly), reason)


def _matches_an_expected_file(glob: str, spec: Spec) -> bool:
    return any(Path(name).match(glob.removeprefix("**/")) for name in spec.expected_files)


def _listed(names: list[str]) -> str:
    return names[0] + (f" (with {len(names) - 1} more)" if len(names) > 1 else "")
