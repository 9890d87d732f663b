"""`agent fix`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, TextIO

import click

from agent.cli.options import OutputFile, escalation_options, json_option, session_options


@click.command()
@click.argument("task", required=False)
@click.option(
    "--log",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    metavar="FILE|-",
    help="A failed build's log, which is compacted for the model.",
)
@click.option(
    "--patch", type=OutputFile(allow_dash=True), metavar="FILE", help="Write the changes as a patch."
)
@session_options
@escalation_options
@json_option
def fix(task: str | None, log: TextIO | None, patch: Path | None, as_json: bool, **flags: Any) -> int:
    """Change the code until the tests pass.

    TASK says what to do; - reads it from standard input. Exit codes: 0 done, 1 not fixed, 2 usage,
    3 stopped by a budget or the loop guard, 4 the provider failed, 130 interrupted.

    \b
    Examples:
      agent fix "slugify drops accented letters"
      agent fix "make CI green" --log build.log --max-cost 0.50 --json
      agent fix --continue
    """
    from agent.cli.flags import Flags
    from agent.cli.headless import Job, run_headless

    if task == "-" and log and log.name == "<stdin>":
        raise click.UsageError("The task and --log cannot both come from standard input.")
    if as_json and str(patch) == "-":
        raise click.UsageError("--json and --patch cannot both go to standard output.")
    file: Any = None
    if patch:
        # Opened only when written, so that the run does not find it in the repository.
        file = click.open_file(str(patch), "wb", lazy=True)
    with file or nullcontext():
        result = run_headless(Job("fix", task, Flags(flags), as_json, log, file))
    return result.exit_code
