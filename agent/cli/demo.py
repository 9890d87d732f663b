"""`agent demo`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from agent.cli import options

if TYPE_CHECKING:
    from agent.settings.schema import Settings

_TASK = "Invoice subtotals are wrong when more than one unit of an item is ordered."


@click.command()
@options.model_options
@options.policy_options
@options.budget_options
@options.json_option
def demo(as_json: bool, **flags: Any) -> int:
    """Fix a bug in a small bundled project, then show the ledger.

    It works on a temporary copy, with your configured model, a provider whose key is set, or else the
    embedded model.

    \b
    Examples:
      agent demo
      agent demo --model local
    """
    import io
    import shlex
    import shutil
    import tempfile
    from pathlib import Path

    from agent.cli.flags import Flags
    from agent.cli.headless import Job, run_headless
    from agent.cli.ledger import print_session
    from agent.core.display import plain
    from agent.core.resources import data_folder
    from agent.ledger.database import Database
    from agent.workspace.paths import find_root

    with tempfile.TemporaryDirectory(prefix="farthing-demo-") as folder:
        shutil.copytree(data_folder("benchmarks/demo"), folder, dirs_exist_ok=True)
        if find_root(Path(folder)) != Path(folder).resolve():
            raise click.ClickException(f"{folder} lies inside a git repository. Point TMPDIR elsewhere.")
        # The project needs only the standard library, so the Python that runs us will do.
        flags |= {"directory": folder, "test": f"{shlex.quote(sys.executable)} -m unittest"}
        flags["model"] = _model(Flags(flags).load().settings)
        # The bug is a slip that a mechanical candidate would mend, and the demo is to show the model.
        flags["set"] = ("mechanical_seconds=0", *flags["set"])
        click.echo(f"Task: {_TASK}", err=True)
        patch = io.BytesIO()
        result = run_headless(Job("fix", _TASK, Flags(flags), as_json, patch=patch))
    if result.session and result.turns and not as_json:
        click.echo("\n" + plain(patch.getvalue().decode(errors="replace")))
        with Database() as database:
            print_session(database, result.session)
    return result.exit_code


def _model(settings: "Settings") -> str | None:
    """The embedded model where nothing else is to be had, once the user knows what it takes."""
    from agent.models.local_weights import preflight
    from agent.models.selection import found_keys

    name = settings.model
    if not (name or settings.api_base or found_keys()):
        name = "local"
        click.echo("No model is configured and no provider key is set: using the embedded model.", err=True)
    if name and name.partition("/")[0] == "local":
        click.echo(preflight(name), err=True)
        if sys.stdin.isatty() and sys.stderr.isatty():
            click.confirm("Go on?", default=True, abort=True, err=True)
    return name
