"""Flags that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _switch(*names: str, help: str) -> Callable[[Any], Any]:
    """Left out, it is None, so that the settings decide."""
    return click.option(*names, is_flag=True, default=None, help=help)


class OutputFile(click.Path):
    """A file that is written after a run, and so is checked before anything is spent."""

    def __init__(self, allow_dash: bool = False):
        super().__init__(dir_okay=False, readable=False, writable=True, allow_dash=allow_dash, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.fsdecode(super().convert(value, param, ctx)))
        if value != "-" and not (path.exists() or (path.parent.is_dir() and os.access(path.parent, os.W_OK))):
            self.fail(f"{path.parent} is not a folder that you can write to.", param, ctx)
        return path


directory_option = click.option(
    "-C",
    "directory",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help="Work as if started in DIR.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
trust_option = click.option("--trust", is_flag=True, help="Use all of the repository's own config.")
set_option = click.option("--set", multiple=True, metavar="KEY=VALUE", help="Change one policy setting.")
test_option = click.option("--test", metavar="CMD", help="The test command; found for you if not given.")

model_options = _together(
    click.option("--model", metavar="NAME", help="As provider/model, or local. See: agent models"),
    click.option("--api-base", metavar="URL", help="An OpenAI-compatible server."),
    click.option(
        "--effort", metavar="LEVEL", help="How much the model reasons: none, low, medium, high or max."
    ),
    _switch("--flex/--no-flex", help="Use the provider's slower, cheaper tier."),
)
escalation_options = _together(
    click.option("--escalate-to", metavar="MODEL", help="A stronger model, for when the first one fails."),
    click.option("--escalate-api-base", metavar="URL", help="That model's server, if it has its own."),
)
policy_options = _together(
    click.option("--policy", metavar="NAME|FILE", help="What the model is shown, and may spend."),
    set_option,
)
cap_options = _together(
    click.option("--max-tokens", type=int, metavar="N", help="Cap the run's prompt plus completion tokens."),
    click.option("--max-cost", type=float, metavar="USD", help="Cap the run's cost."),
)
budget_options = _together(
    click.option("--tools", metavar="GROUP,...", help="Mount only these tools or groups of tools."),
    cap_options,
)
guard_options = _together(
    click.option("--approve", type=click.Choice(["ask", "edits", "all"]), help="What needs no approval."),
    click.option("--allow", multiple=True, metavar="GLOB", help="Allow commands that match."),
    click.option(
        "--allow-network", multiple=True, metavar="GLOB", help="Allow commands that match, with the network."
    ),
    click.option(
        "--allow-host", "allow_hosts", multiple=True, metavar="GLOB", help="Allow fetching its pages."
    ),
    click.option(
        "--allow-private-host",
        "allow_private_hosts",
        multiple=True,
        metavar="GLOB",
        help="The same, for a local or private address.",
    ),
    click.option("--deny", multiple=True, metavar="GLOB", help="Refuse commands that match."),
    click.option("--protect", multiple=True, metavar="GLOB", help="Make files that match read-only."),
)
check_options = _together(
    test_option,
    click.option("--test-timeout", type=float, metavar="SECONDS", help="Time limit for one test run."),
    _switch("--first-test/--no-first-test", help="Whether a fix begins by running the tests."),
    _switch("--require-tests", help="Fail if there is no test command."),
    _switch("--known-failures", help="Accept tests that failed before, unless the task names them."),
    _switch("--commit", help="Commit the agent's own changes when it succeeds."),
)
resume_options = _together(
    click.option(
        "--continue", "continue_", is_flag=True, help="Go on with this repository's latest session."
    ),
    click.option("--resume", metavar="ID", help="Go on with this session, by id or name."),
)
session_options = _together(
    model_options,
    policy_options,
    budget_options,
    check_options,
    guard_options,
    resume_options,
    trust_option,
    directory_option,
)
