"""The `agent` command: its subcommands, and how failures end it."""

import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from agent import __version__
from agent.core.errors import FarthingError

# Each is defined in the module of its own name.
_COMMANDS = (
    "fix",
    "ask",
    "review",
    "undo",
    "rewind",
    "sessions",
    "tool",
    "replay",
    "ledger",
    "bench",
    "demo",
    "init",
    "login",
    "models",
    "doctor",
    "acp",
)
_RUNS = ("fix", "ask", "review", "demo")


class _Commands(click.Group):
    """Imports a subcommand only when it is wanted, and takes any other words for a task."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*_COMMANDS, "chat"):
            return None
        command: click.Command = getattr(import_module(f"agent.cli.{cmd_name}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if len(args) > 2 and args[0] == "-C" and args[2] in _COMMANDS:
            # As with git, -C may come before the command. It is moved among the command's own options.
            end = args.index("--") if "--" in args else len(args)
            args = [*args[2:end], *args[:2], *args[end:]]
        elif args[:1] == ["help"] and (len(args) == 1 or args[1] in _COMMANDS):
            # It is typed from habit, and must not be sent to a model as a task.
            args = [*args[1:], "--help"]
        elif args == ["version"]:
            args = ["--version"]
        elif not args or args[0] not in (*_COMMANDS, "--help", "-h", "--version"):
            args = args if ctx.resilient_parsing else ["chat", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[TASK | COMMAND ...]",
)
@click.version_option(__version__, prog_name="farthing")
def root() -> None:
    """A coding agent that spends few tokens and accounts for every one.

    With no command it opens a session in the current repository, and takes the flags of `agent fix`.

    \b
    Examples:
      agent
      agent fix "the parser drops a trailing comma"
      agent ledger show
    """


def run(arguments: Sequence[str]) -> int:
    """Runs a command line and returns its exit code."""
    from agent.core.display import plain

    try:
        code = root.main(list(arguments), standalone_mode=False)
        return code if isinstance(code, int) else 0
    except click.Abort:
        code = 130
        reason = "Interrupted."
        click.echo(reason, err=True)
    except click.ClickException as error:
        code = 2
        reason = error.format_message()
        error.show()
    except FarthingError as error:
        code = error.exit_code
        reason = str(error)
        click.echo(f"Error: {plain(reason)}", err=True)
    if "--json" in arguments and any(word in _RUNS for word in arguments[:3]):
        from agent.cli.json_events import print_failure

        print_failure(code, reason)
    return code


def main() -> None:
    # Start-up makes many objects and no garbage, and Python would search them for some every 700.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
