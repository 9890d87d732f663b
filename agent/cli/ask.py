"""`agent ask`."""

from typing import Any

import click

from agent.cli.options import json_option, session_options


@click.command()
@click.argument("question", required=False)
@session_options
@json_option
def ask(question: str | None, as_json: bool, **flags: Any) -> int:
    """Answer a question about the code, changing nothing.

    \b
    Examples:
      agent ask "where are retries configured?"
      agent ask --continue "and who reads that setting?"
    """
    from agent.cli.flags import Flags
    from agent.cli.headless import Job, run_headless

    return run_headless(Job("ask", question, Flags(flags), as_json)).exit_code
