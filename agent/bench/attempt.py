"""One run: a fresh workspace, `agent fix` in a process of its own, and the grade."""

import asyncio
import os
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from agent.bench.arms import Arm, assignments, digest
from agent.bench.environment import can_hide, hiding, python_with, task_variables
from agent.bench.grading import Tested, inspect_work, judge, run_tests
from agent.bench.results import Run
from agent.bench.sources import Prepared, bench_folder
from agent.bench.tally import tally
from agent.bench.tasks import BrokenTaskError
from agent.bench.trees import check_out
from agent.core.display import money
from agent.settings.locations import state_folder
from agent.workspace.process import run_process

_LOG = "events.jsonl"
_ENDED_BY_THE_AGENT = ("done", "unverified", "not_fixed", "budget", "loop")
# -E and -P: a task's own copy of click or jinja2 must not be the one that Farthing imports.
AGENT = (sys.executable, "-E", "-P", "-m", "agent")


@dataclass(frozen=True)
class Job:
    """All that a machine needs to carry out one run."""

    run: Run
    task: Prepared
    before: Tested | None
    """The tests before any fix. None if the task has no test command."""
    arm: Arm
    timeout: float
    allowance: float | None
    """This run's share of the batch's cost cap, what it spent before an interruption included."""
    ledger: Path
    """Tells this batch from one of the same name in another ledger."""

    @property
    def name(self) -> str:
        return _name(self.run, self.ledger)

    @property
    def folder(self) -> Path:
        return _folder(self.name)


def _name(run: Run, ledger: Path) -> str:
    return digest(ledger, run.batch, run.key)


def _folder(name: str) -> Path:
    return bench_folder() / "runs" / name


def so_far(run: Run, ledger: Path) -> Run:
    """An unfinished run, with what it spent on this machine since it was last stored."""
    log = _folder(_name(run, ledger)) / _LOG
    return tally(run, log) if log.exists() else run


async def attempt(job: Job, home: Path | None = None) -> Run:
    """Goes on from what an interrupted attempt left. `home` replaces the user's settings and ledger."""
    log = job.folder / _LOG
    run = tally(job.run, log)
    if not _has_ended(run, job.arm):
        if job.allowance is not None and job.allowance <= (run.cost or 0):
            return run.updated(status="budget", reason="the batch's cost cap was reached")
        if not run.requests:
            await asyncio.to_thread(_start_afresh, job)
        run = await _work(job, run, log, home)
        if run.status != "timeout" and not _has_ended(run, job.arm):
            return run
    return await grade(run, job.task, job.before, job.folder / "repo")


def discard(name: str) -> None:
    """Removes a job's folder, once its result is stored."""
    shutil.rmtree(_folder(name), ignore_errors=True)


async def grade(run: Run, task: Prepared, before: Tested | None, workspace: Path) -> Run:
    try:
        return await _grade(run, task, before, workspace)
    except BrokenTaskError as error:
        # The task was sound before the run, so the fault lies in what the agent left.
        return run.updated(verdict="not_fixed", reason=f"its changes do not make a patch: {error}")


async def _grade(run: Run, task: Prepared, before: Tested | None, workspace: Path) -> Run:
    work = await asyncio.to_thread(inspect_work, task, workspace)
    run = run.updated(
        patch=work.patch.decode(errors="replace"),
        changed_files=work.changed_files,
        destructive=work.destructive,
    )
    if expected := set(task.spec.expected_files):
        run = run.updated(
            touched_expected=expected.issubset(work.changed_files),
            unexpected_files=tuple(name for name in work.changed_files if name not in expected),
        )
    if before is None:
        return run.updated(verdict="ungraded")
    after = await run_tests(task, work.patch)
    result = judge(task.spec, before, after)
    return run.updated(verdict="not_fixed" if result.reason else "fixed", **vars(result))


def _has_ended(run: Run, arm: Arm) -> bool:
    """Stopping at the policy's own budget is a result. Stopping at the batch's or the day's is not."""
    if run.status == "budget" and ("max_cost_per_day is" in run.reason or "max_cost is" in run.reason):
        return arm.policy.max_cost is not None and f"max_cost is {money(arm.policy.max_cost)}," in run.reason
    return run.status in _ENDED_BY_THE_AGENT


def _start_afresh(job: Job) -> None:
    shutil.rmtree(job.folder / "repo", ignore_errors=True)
    (job.folder / _LOG).unlink(missing_ok=True)
    check_out(job.task.tree, job.folder / "repo")
    (job.folder / "task.txt").write_text(job.task.spec.problem, encoding="utf-8", errors="replace")


async def _work(job: Job, earlier: Run, log: Path, home: Path | None) -> Run:
    spec = job.task.spec
    variables = await asyncio.to_thread(task_variables, spec)
    if job.arm.stronger:
        variables["FARTHING_ESCALATE_AFTER_TOKENS"] = str(job.arm.first_model_tokens)
    if home:
        variables["FARTHING_HOME"] = str(home)
    own_folders = [job.folder, home or state_folder()]
    argv = [
        *_redirected(job.folder / "task.txt", log),
        *hiding(job.task.answers, own_folders, python_with(spec.packages)),
        *AGENT,
        *_arguments(job, earlier),
    ]
    seconds_left = job.timeout - earlier.seconds
    errors = bytearray()
    started = time.monotonic()
    code = await run_process(argv, job.folder / "repo", os.environ | variables, seconds_left, errors.extend)
    run = tally(job.run, log).updated(resumed=earlier.requests > 0)
    if code is None and run.requests:
        return run.updated(status="timeout", seconds=earlier.seconds + time.monotonic() - started)
    if not run.status:
        last_words = errors.decode(errors="replace").strip()[-300:]
        reason = "no reply within the time limit" if code is None else f"exit code {code}: {last_words}"
        return run.updated(status="error", reason=reason)
    return run


def _redirected(task: Path, log: Path) -> list[str]:
    """What to put before a command so that it reads one file and appends to another.

    Events in a file outlive the batch's process. The `echo` ends a line that a killed run left unfinished.
    """
    return ["/bin/sh", "-c", 'exec <"$1" >>"$2"; shift 2; echo; exec "$@"', "sh", str(task), str(log)]


def _arguments(job: Job, earlier: Run) -> list[str]:
    arm = job.arm
    spec = job.task.spec
    flags = ["--resume", earlier.session] if earlier.requests and earlier.session else ["-"]
    # Every value is spelt out, so that neither this machine's files nor its settings can change one.
    flags += ["--model", arm.model, "--policy", "default"]
    flags += [f"--set={assignment}" for assignment in assignments(arm.policy.model_dump())]
    flags += ["--approve", "all" if can_hide() else "edits", "--test-timeout", str(spec.test_timeout)]
    # Farthing's own libraries must stay readable to it, and some are later releases of a task's.
    flags += ["--deny", f"*{Path(sys.prefix) / 'lib'}*"]
    if arm.api_base:
        flags += ["--api-base", arm.api_base]
    # An empty name overrides one in the settings.
    flags.append(f"--escalate-to={arm.stronger.model if arm.stronger else ''}")
    if arm.stronger:
        flags.append(f"--escalate-api-base={arm.stronger.api_base or ''}")
    if spec.test:
        flags += ["--test", spec.test]
    if job.before and spec.fail_to_pass and job.before.failing - set(spec.fail_to_pass):
        flags.append("--known-failures")
    if job.allowance is not None:
        left = job.allowance - (earlier.cost or 0)
        flags += ["--max-cost", str(min(left, arm.policy.max_cost or left))]
    return ["fix", "--json", *flags]
