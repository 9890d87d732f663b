"""`agent bench`."""

import json
from pathlib import Path
from typing import Any

import click

from agent.cli.options import json_option, set_option

_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
_COUNT = click.IntRange(min=1)
_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.group()
def bench() -> None:
    """Find out whether a saving keeps the fixes."""


@bench.command()
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@click.option("--model", "models", multiple=True, metavar="NAME", help="A model to run; repeat for more.")
@click.option("--api-base", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--policy", "policies", multiple=True, metavar="NAME|FILE", help="A policy; repeat for more.")
@set_option
@click.option("--ablate", is_flag=True, help="Also run with each mechanism switched off in turn.")
@click.option("--repeats", type=_COUNT, default=1, metavar="N", help="Runs of each task under each policy.")
@click.option("--jobs", type=_COUNT, default=1, metavar="N", help="How many runs at a time.")
@click.option("--timeout", type=_POSITIVE, default=1800, metavar="SECONDS", help="Time limit for each run.")
@click.option("--max-cost", "cap", type=_POSITIVE, metavar="USD", help="Cap the cost of the whole batch.")
@click.option("--name", metavar="BATCH", help="Name the batch, or add to the batch of this name.")
@click.option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
@click.option("--verify", is_flag=True, help="Call no model: prove that each task's own fix passes.")
@click.option("--output", type=_FILE, metavar="FILE", help="Also write the results as JSON Lines.")
@click.option("--predictions", type=_FILE, metavar="FILE", help="Write patches for SWE-bench's harness.")
@json_option
def run(paths: tuple[str, ...], as_json: bool, cluster: str | None, **flags: Any) -> int:
    """Run regression tasks, and grade the results.

    PATH is a task file, a folder of tasks, SWE-bench instances as JSON Lines, or a shipped set (small,
    real) or task; without one, all shipped tasks run. The same command resumes an unfinished batch.

    \b
    Examples:
      agent bench run --verify
      agent bench run real --policy baseline --policy default --repeats 3 --max-cost 20
      agent bench run my-tasks --ablate --jobs 4
    """
    from agent.bench import console
    from agent.bench.arms import make_arms
    from agent.bench.batch import Batch, Plan, default_name
    from agent.bench.results import Store, as_json_lines, as_predictions
    from agent.bench.tasks import find_tasks
    from agent.cli.flags import Flags
    from agent.ledger.database import Database

    tasks, jobs = find_tasks(paths), flags["jobs"]
    with Database() as database:
        if flags["verify"]:
            faults = console.interruptible(console.verify_all(tasks, jobs, cluster, database))
            sound = sum(not fault for fault in faults.values())
            click.echo(json.dumps(faults) if as_json else f"{sound} of {len(tasks)} tasks are sound.")
            return int(sound < len(tasks))
        # Runs take place in other repositories, so only the user's own settings can apply.
        given = {"directory": database.path.parent, "api_base": flags["api_base"], "set": flags["set"]}
        arms = make_arms(Flags(given).load().settings, flags["models"], flags["policies"], flags["ablate"])
        if flags["predictions"] and len(arms) * flags["repeats"] > 1:
            raise click.UsageError("--predictions holds one patch a task: give one model, policy and repeat.")
        plan, store = (
            Plan(tasks, arms, flags["repeats"], jobs, flags["timeout"], flags["cap"]),
            Store(database),
        )
        batch = Batch(flags["name"] or default_name(plan, store), plan, store)
        console.interruptible(console.run_all(batch, cluster, database))
    for flag, render in (("output", as_json_lines), ("predictions", as_predictions)):
        if flags[flag]:
            _write(flags[flag], render(batch.runs))
    click.echo(console.conclusion(batch), err=as_json)
    if as_json:
        click.echo(as_json_lines(batch.runs), nl=False)
    return console.exit_code(batch)


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise click.FileError(str(path), error.strerror) from None
