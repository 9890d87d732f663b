"""mini-swe-agent on regression tasks, with the workspaces and the grader of `agent bench run`.

Its results join a batch in the ledger's database, where `agent bench compare` finds them.
"""

import asyncio
import json
import os
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from agent.bench.attempt import grade
from agent.bench.console import describe
from agent.bench.environment import can_hide, hiding, python_with, task_variables
from agent.bench.grading import check_task
from agent.bench.results import Run, Store
from agent.bench.sources import prepare
from agent.bench.tasks import Task, find_tasks
from agent.bench.trees import check_out
from agent.core.accounting import Usage
from agent.events import ModelProfile
from agent.ledger.database import Database
from agent.models.connect import describe as describe_model
from agent.settings.load import load_settings
from agent.settings.locations import state_folder
from agent.workspace.process import run_process
from benchmarks import peers

_TOOLCHAINS = {"CARGO_HOME": "~/.cargo", "RUSTUP_HOME": "~/.rustup"}
# The file has only the prompts. Without the class, every reply is refused for holding no native call.
_TEXT_CALLS = ["mini_textbased.yaml", "model.model_class=litellm_textbased"]


@click.command(help=__doc__)
@click.argument("paths", nargs=-1)
@click.option("--model", required=True, help="A litellm name. Its sampling settings come from config.toml.")
@click.option("--api-base", required=True)
@click.option("--name", required=True, help="The batch to add to. Runs that it has already are skipped.")
@click.option("--repeats", default=1)
@click.option("--jobs", type=click.IntRange(1), default=1, help="Runs at a time.")
@click.option("--steps", default=40, show_default=True, help="Requests allowed in a run.")
@click.option("--timeout", default=1800.0, show_default=True)
@click.option(
    "--text-calls", is_flag=True, help="Commands in code fences, for a model that is poor at calls."
)
@click.option("--config", multiple=True, help="For mini's own --config, on top of its usual file.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="A folder for trajectories.")
def main(
    paths: tuple[str, ...], model: str, api_base: str, name: str, repeats: int, jobs: int, **limits: Any
) -> None:
    if not can_hide():
        raise SystemExit("mini-swe-agent has no sandbox of its own, so this needs bubblewrap.")
    with Database() as database:
        store = Store(database)
        arm = f"mini-swe-agent {peers.MINI_VERSION}"
        done = {run.key for run in store.runs(name) if run.graded}
        profile = describe_model(model, load_settings(database.path.parent, {"api_base": api_base}).settings)
        queue = product(find_tasks(paths or ["small"]), range(1, repeats + 1))

        async def work() -> None:
            for task, repeat in queue:
                run = Run(batch=name, task=task.id, arm=arm, repeat=repeat, model=model)
                if run.key not in done:
                    store.save(run := await _attempt(run, task, api_base, profile, **limits))
                    click.echo(describe(run))

        async def work_side_by_side() -> None:
            await asyncio.gather(*(work() for _ in range(jobs)))

        asyncio.run(work_side_by_side())


async def _attempt(
    run: Run,
    task: Task,
    url: str,
    profile: ModelProfile,
    steps: int,
    timeout: float,
    text_calls: bool,
    config: tuple[str, ...],
    keep: Path | None,
) -> Run:
    prepared = await asyncio.to_thread(prepare, task)
    before = await check_task(prepared)
    sampling = profile.sampling
    options = [*(_TEXT_CALLS if text_calls else ["mini.yaml"]), *config, f"agent.step_limit={steps}"]
    options += [f"model.model_kwargs.{key}={value}" for key, value in sampling.items()]
    with TemporaryDirectory(prefix="peer") as scratch:
        root = Path(scratch, "repo")
        trajectory = Path(scratch, "run.json")
        output = bytearray()
        check_out(prepared.tree, root)
        # Farthing is given the test command by a flag.
        argv = peers.mini(f"{task.spec.problem}\n\nThe tests run with: {task.spec.test}", run.model)
        argv += ["--output", str(trajectory), *(f"--config={option}" for option in options)]
        # Its commands can write to the workspace alone, and see none of the user's variables.
        pythons = [python_with(task.spec.packages), Path(argv[0]).parent.parent]
        walls = hiding([*prepared.answers, state_folder()], [], *pythons)
        walls += ["bwrap", "--die-with-parent", "--unshare-pid", "--cap-drop", "ALL", "--ro-bind", "/", "/"]
        walls += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", scratch, scratch, "--"]
        variables = {
            name: os.environ.get(name, str(Path(usual).expanduser())) for name, usual in _TOOLCHAINS.items()
        }
        variables |= {"HOME": scratch, "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
        variables |= task_variables(task.spec) | peers.mini_variables(
            url, os.environ.get("OPENAI_API_KEY", "none")
        )
        started = time.monotonic()
        code = await run_process([*walls, *argv], root, variables, timeout, output.extend)
        run = run.updated(seconds=time.monotonic() - started, sampling=sampling)
        record = json.loads(trajectory.read_text()) if trajectory.exists() else {"messages": [], "info": {}}
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            (keep / f"{run.task}-{run.repeat}.json").write_text(json.dumps(record, indent=1))
        run = _tally(run, record, profile)
        if not run.requests:
            last_words = output.decode(errors="replace").strip()[-500:]
            return run.updated(status="error", reason="no reply in time" if code is None else last_words)
        return await grade(run.updated(status="timeout") if code is None else run, prepared, before, root)


def _tally(run: Run, record: dict[str, Any], profile: ModelProfile) -> Run:
    extras = [message.get("extra", {}) for message in record["messages"]]
    reported = [_usage(extra["response"]["usage"]) for extra in extras if "response" in extra]
    total = sum(reported, Usage())
    return run.updated(
        status=record["info"].get("exit_status", ""),
        prompt_tokens=total.prompt_tokens,
        completion_tokens=total.completion_tokens,
        cached_tokens=total.cached_tokens,
        cost=profile.prices and sum(map(profile.prices.cost, reported)),
        requests=len(reported),
        tool_calls=sum(len(extra.get("actions", ())) for extra in extras),
    )


def _usage(reported: dict[str, Any]) -> Usage:
    cached = (reported.get("prompt_tokens_details") or {}).get("cached_tokens")
    return Usage(reported["prompt_tokens"], reported["completion_tokens"], cached)


if __name__ == "__main__":
    main()
