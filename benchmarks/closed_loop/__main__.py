"""Farthing and pi on the same jobs, with a model that chooses its own calls. See docs/closed-loop.md."""

import json
import os
import secrets
import shlex
import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import click

from agent.bench.tasks import BrokenTaskError
from benchmarks.closed_loop import grading, relay, transcript
from benchmarks.closed_loop.arms import Farthing, Pi
from benchmarks.closed_loop.jobs import select_jobs
from benchmarks.closed_loop.provider import Endpoint
from benchmarks.closed_loop.report import as_table, compare
from benchmarks.closed_loop.runs import load_runs, run_folder, run_job
from benchmarks.closed_loop.workspace import starting_tree

_FOLDER = click.Path(file_okay=False, path_type=Path)
_OUTPUT = click.option("--output", type=_FOLDER, required=True, help="The folder of results and transcripts.")
_REPEAT = click.option("--repeat", default=1, help="Which run of a job this is, if it is run several times.")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def jobs() -> None:
    """List the jobs."""
    for job in select_jobs(("all",)):
        click.echo(f"{job.kind:14}{job.name}{' (set aside)' if job.set_aside else ''}")


@main.command()
@click.argument("selectors", nargs=-1)
def verify(selectors: tuple[str, ...]) -> None:
    """Check that each job's checks fail at the start and pass with its reference fix."""
    sound = True
    for job in select_jobs(selectors or ("all",)):
        problems = grading.verify(job, starting_tree(job))
        click.echo("\n".join([f"{job.name}: {'BROKEN' if problems else 'sound'}", *problems]))
        sound = sound and not problems
    sys.exit(0 if sound else 1)


@main.command()
@click.argument("agent", type=click.Choice(["farthing", "pi"]))
@click.argument("selectors", nargs=-1)
@_OUTPUT
@_REPEAT
@click.option("--label", help="The arm's name in reports. By default, the agent's.")
@click.option(
    "--executable",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=Path(sys.executable).with_name("agent"),
    help="Which Farthing to run.",
)
@click.option("--flags", default="", help="More flags for the agent, such as '--set KEY=VALUE'.")
@click.option("--seat", help="The relay's seat. The answerer sees this name. By default, a random one.")
@click.option("--api-base", help="An OpenAI-compatible endpoint to ask in place of the relay.")
@click.option("--model", help="The endpoint's model. Its key is read from OPENAI_API_KEY.")
def run(
    agent: str,
    selectors: tuple[str, ...],
    output: Path,
    repeat: int,
    label: str | None,
    executable: Path,
    flags: str,
    seat: str | None,
    api_base: str | None,
    model: str | None,
) -> None:
    """Give an agent jobs, one after another. Jobs that already have a result are skipped.

    A selector is a job's name, all, set-aside, open (the default), or a kind, which takes its open jobs.
    """
    if bool(api_base) != bool(model):
        raise click.UsageError("--api-base and --model go together.")
    label = label or agent
    chosen = select_jobs(selectors or ("open",))
    words = tuple(shlex.split(flags))
    arm = Pi(words) if agent == "pi" else Farthing(executable.absolute(), words)
    if api_base and model:
        answerer = nullcontext(Endpoint(api_base, model, os.environ.get("OPENAI_API_KEY")))
    else:
        seat = seat or secrets.token_hex(3)
        answerer = relay.Relay(relay.seat_folder(seat))
        click.echo(f"Seat {seat}. The command `brief {seat}` prints what to tell its answerer.")
    with answerer as answering:
        for job in chosen:
            if (run_folder(output, label, job.name, repeat) / "result.json").exists():
                click.echo(f"{job.name}: has a result already")
                continue
            done = run_job(job, arm, answering, output, label, repeat)
            verdict = "passed" if done.passed else "FAILED"
            click.echo(f"{job.name}: {verdict}, {done.requests} requests, bill {done.bill.total:,.0f}")


@main.command()
@click.argument("seat")
def brief(seat: str) -> None:
    """Print the instructions for the model that answers at a seat."""
    click.echo(relay.brief(relay.seat_folder(seat)), nl=False)


@main.command()
@click.argument("labels", nargs=-1)
@_OUTPUT
@click.option("--baseline", default="pi", show_default=True, help="The label that others are compared with.")
@click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON.")
def report(labels: tuple[str, ...], output: Path, baseline: str, as_json: bool) -> None:
    """Compare arms by job, by kind and overall. By default, every arm in the folder."""
    runs = [run for run in load_runs(output) if not labels or run.label in (*labels, baseline)]
    if not runs:
        raise click.ClickException(f"{output} holds no such results.")
    rows = compare(runs, baseline)
    if as_json:
        click.echo(json.dumps([asdict(row) for row in rows], indent=1))
        return
    click.echo(as_table(rows, baseline))
    for run in runs:
        for problem in run.problems:
            click.echo(f"{run.label} failed {run.job}: {problem.splitlines()[0]}")


@main.command()
@click.argument("label")
@click.argument("job")
@_OUTPUT
@_REPEAT
def show(label: str, job: str, output: Path, repeat: int) -> None:
    """Print a run's transcript, with the tokens of each message. The run may still be going."""
    file = run_folder(output, label, job, repeat) / "transcript.jsonl"
    if not file.exists():
        raise click.ClickException(f"There is no {file}.")
    click.echo("\n\n".join(transcript.describe(file)))


if __name__ == "__main__":
    try:
        main()
    except BrokenTaskError as error:
        sys.exit(f"A job could not be prepared: {error}")
