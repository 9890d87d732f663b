"""Grades a patch in a copy that the agent never touched, and verifies the jobs themselves."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.bench.trees import Changes, apply_patch, check_out, git
from benchmarks.closed_loop.jobs import Addition, Edit, Job
from benchmarks.closed_loop.workspace import Workspace, apply_edits, fresh_workspace, take_files


def patch_of(tree: bytes, root: Path) -> bytes:
    with TemporaryDirectory() as scratch:
        checkout = Path(scratch, "checkout")
        check_out(tree, checkout)
        return Changes(checkout, root).patch()


def grade(job: Job, tree: bytes, patch: bytes, answers: list[str]) -> list[str]:
    """What is wrong with the work. The job is passed if nothing is."""
    problems = _wrong_answers(job, answers)
    with fresh_workspace(job, tree) as workspace:
        root = workspace.root
        apply_patch(root, patch)
        git(root, "add", "--all")
        for addition in job.additions:
            if not _was_added(addition, root):
                problems.append(f"No line with {addition.word!r} was added to {addition.glob}.")
        tests = f":(glob){job.test_files}"
        if git(root, "diff", "--cached", "--name-only", "--", tests):
            if failure := workspace.failure_of(job.test):
                problems.append(f"The tests fail as the agent left them.\n{failure}")
            git(root, "restore", "--source=HEAD", "--staged", "--worktree", "--", tests)
        return problems + _failed_checks(job, workspace)


def _wrong_answers(job: Job, answers: list[str]) -> list[str]:
    problems = []
    for number, (message, answer) in enumerate(zip(job.messages, answers, strict=True), 1):
        for pattern in message.answer_matches:
            if not re.search(pattern, answer, re.IGNORECASE):
                problems.append(f"The answer to message {number} does not match {pattern!r}.")
    return problems


def _was_added(addition: Addition, root: Path) -> bool:
    diff = git(root, "diff", "--cached", "--", f":(glob){addition.glob}").decode(errors="replace")
    added = [line for line in diff.splitlines() if line.startswith("+") and not line.startswith("+++ ")]
    return any(addition.word in line for line in added)


def _failed_checks(job: Job, workspace: Workspace) -> list[str]:
    """Runs the project's own tests and those that were withheld."""
    problems = []
    if job.fixed_in:
        take_files(job.fixed_in, job.fixed_in.tests, workspace.root)
    if failure := workspace.failure_of(job.test):
        problems.append(f"The project's tests fail.\n{failure}")
    if job.check:
        shutil.copytree(job.folder / "hidden", workspace.root / "hidden")
        if failure := workspace.failure_of(job.check):
            problems.append(f"The hidden checks fail.\n{failure}")
    return problems


def verify(job: Job, tree: bytes) -> list[str]:
    """What is wrong with the job. Its checks must fail at the start, and pass with the reference fix."""
    problems = []
    with fresh_workspace(job, tree) as workspace:
        failure = workspace.failure_of(job.test)
        if job.kind == "visible":
            if not failure:
                problems.append("No test fails at the start.")
        elif failure:
            problems.append(f"The tests fail at the start.\n{failure}")
        elif not _failed_checks(job, workspace):
            problems.append("The checks pass at the start.")
    with fresh_workspace(job, tree) as workspace:
        _apply_reference(job, workspace.root)
        problems += [f"With the reference fix: {problem}" for problem in _failed_checks(job, workspace)]
    return problems


def _apply_reference(job: Job, root: Path) -> None:
    if job.fixed_in:
        take_files(job.fixed_in, job.fixed_in.files, root)
    repairs = [Edit(path=fault.path, old=fault.new, new=fault.old) for fault in job.seeded_faults]
    apply_edits([*repairs, *job.reference], root)
