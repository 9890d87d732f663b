"""`agent review`."""

from typing import Any

import click

from agent.cli.options import (
    cap_options,
    directory_option,
    json_option,
    model_options,
    policy_options,
    trust_option,
)


@click.command()
@click.argument("base", required=False)
@click.option("--focus", default="", metavar="TEXT", help="Tell the model what to look for.")
@click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low", "never"]),
    default="medium",
    help="Exit 1 at a finding this severe (medium).",
)
@click.option("--format", "form", type=click.Choice(["text", "markdown", "json"]), help="How to print it.")
@model_options
@policy_options
@cap_options
@trust_option
@directory_option
@json_option
def review(base: str | None, focus: str, fail_on: str, form: str | None, as_json: bool, **flags: Any) -> int:
    """Review the uncommitted changes, or a branch.

    With BASE, review all that has changed since this branch left it. Findings come by file and line.

    \b
    Examples:
      agent review
      agent review main --focus "thread safety"
      agent review origin/main --format markdown --fail-on high
    """
    from agent.cli.flags import Flags
    from agent.cli.headless_review import ReviewJob, run_review
    from agent.core.findings import SEVERITIES

    if form and as_json:
        raise click.UsageError("--json prints events, so it cannot be used with --format.")
    failing = next((severity for severity in SEVERITIES if severity == fail_on), None)
    job = ReviewJob(base, focus, failing, "events" if as_json else form or "text", Flags(flags))
    return run_review(job).exit_code
