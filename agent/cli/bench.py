"""`agent bench`."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.bench_make import make
from agent.cli.options import OutputFile, escalation_options, json_option, set_option

if TYPE_CHECKING:
    from agent.bench.batch import Plan
    from agent.bench.tasks import Task


class _Number(click.FloatRange):
    """A finite number. Every comparison with NaN is false, so a cap or a gate set to it would never act."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


_FILE = OutputFile()
_COUNT = click.IntRange(min=1)
_POSITIVE = _Number(min=0, min_open=True)
_MARGIN = _Number(min=0)


@click.group()
def bench() -> None:
    """Find out whether a saving keeps the fixes.

    \b
    Examples:
      agent bench run small --policy baseline --policy default
      agent bench compare
    """


@bench.command()
@click.argument("paths", nargs=-1, metavar="[PATH...]")
@click.option("--model", "models", multiple=True, metavar="NAME", help="A model to run; repeat for more.")
@click.option("--api-base", metavar="URL", help="An OpenAI-compatible server.")
@click.option("--policy", "policies", multiple=True, metavar="NAME|FILE", help="A policy; repeat for more.")
@set_option
@escalation_options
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
    from agent.bench.batch import Batch, default_name, exclusive
    from agent.bench.results import Store, as_json_lines, as_predictions
    from agent.bench.tasks import find_tasks
    from agent.ledger.database import Database

    tasks = find_tasks(paths)
    with Database() as database:
        if flags["verify"]:
            faults = console.interruptible(console.verify_all(tasks, flags["jobs"], cluster, database))
            sound = [task for task, fault in faults.items() if not fault]
            click.echo(json.dumps(faults) if as_json else f"{len(sound)} of {len(tasks)} tasks are sound.")
            return 0 if len(sound) == len(tasks) else 1
        plan = _plan(tasks, flags)
        store = Store(database)
        name = flags["name"] or default_name(plan, store)
        with exclusive(name, store):
            batch = Batch(name, plan, store)
            console.interruptible(console.run_all(batch, cluster, database))

    if flags["output"]:
        _write(flags["output"], as_json_lines(batch.runs))
    if flags["predictions"]:
        _write(flags["predictions"], as_predictions(batch.runs))
    click.echo(console.conclusion(batch), err=as_json)
    if as_json:
        click.echo(as_json_lines(batch.runs), nl=False)
    return console.exit_code(batch)


@bench.command()
@click.argument("sources", nargs=-1, metavar="[BATCH|FILE...]")
@click.option("--baseline", metavar="ARM", help="What the others are measured against; else the first.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--chart", type=_FILE, metavar="FILE", help="Draw fixes against cost, as SVG.")
@click.option("--max-fix-drop", type=_MARGIN, metavar="POINTS", help="Exit 1 if the fix rate falls further.")
@click.option("--max-cost-rise", type=_MARGIN, metavar="PERCENT", help="Exit 1 if the cost rises further.")
@json_option
def compare(sources: tuple[str, ...], markdown: bool, chart: Path | None, as_json: bool, **flags: Any) -> int:
    """Compare fixes and cost, within a batch or between batches.

    Without an argument it takes the latest batch. FILE is what `agent bench run --output` wrote.

    \b
    Examples:
      agent bench compare
      agent bench compare main.jsonl branch --max-fix-drop 0 --max-cost-rise 10
    """
    from agent.bench import comparison, report
    from agent.bench.results import Store
    from agent.core.display import plain
    from agent.ledger.database import Database
    from agent.ledger.reports.markdown import as_markdown
    from agent.ledger.reports.terminal import write_terminal

    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")
    with Database() as database:
        store = Store(database)
        found = {name: store.find(name) for name in sources or [store.latest()]}
    compared = comparison.compare(found, flags["baseline"])
    breaches = comparison.breaches(compared, flags["max_fix_drop"], flags["max_cost_rise"])
    if chart:
        _write(chart, report.as_chart(compared))
    if as_json:
        click.echo(json.dumps(report.as_data(compared) | {"breaches": breaches}, indent=2))
    elif markdown:
        click.echo(as_markdown(report.sections(compared)), nl=False)
    else:
        write_terminal(report.sections(compared), sys.stdout)
    for breach in breaches:
        click.echo(f"Gate failed: {plain(breach)}.", err=True)
    return 1 if breaches else 0


bench.add_command(make)


def _plan(tasks: "list[Task]", flags: dict[str, Any]) -> "Plan":
    from agent.bench.arms import make_arms, require_prices, with_cascades
    from agent.bench.batch import Plan
    from agent.cli.flags import Flags

    # Runs take place in other repositories, so this one's settings do not apply.
    given = {key: flags[key] for key in ("api_base", "set", "escalate_to", "escalate_api_base")}
    settings = Flags({"directory": "/", **given}).load().settings
    arms = make_arms(settings, flags["models"], flags["policies"], flags["ablate"])
    if flags["escalate_to"]:
        arms = with_cascades(arms, settings)
    if flags["cap"]:
        require_prices(arms, settings)
    if flags["predictions"] and len(arms) * flags["repeats"] > 1:
        raise click.UsageError("--predictions holds one patch a task: give one model, policy and repeat.")
    return Plan(tasks, arms, flags["repeats"], flags["jobs"], flags["timeout"], flags["cap"])


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise click.FileError(str(path), error.strerror) from None
