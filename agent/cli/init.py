"""`agent init`."""

from pathlib import Path

import click

from agent.cli.options import directory_option


@click.command()
@directory_option
@click.option("--dry-run", is_flag=True, help="Print the files, and write nothing.")
def init(directory: Path, dry_run: bool) -> None:
    """Write a short AGENTS.md and the settings that can be detected.

    It asks no model, runs none of the project's commands, and never changes a file that is there.

    \b
    Examples:
      agent init
      agent init --dry-run
    """
    from agent.cli.starter_files import starter_files
    from agent.core.display import plain
    from agent.workspace.paths import find_root

    root = find_root(directory)
    for file in starter_files(root):
        if not file.text:
            click.echo(plain(file.remark))
        elif dry_run:
            click.echo(plain(f"--- {file.name}\n{file.text}"))
        else:
            file.write(root)
            click.echo(plain(f"Wrote {file.name}. {file.remark}"))
