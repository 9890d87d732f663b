"""`agent bench make`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent.cli.options import directory_option, test_option

if TYPE_CHECKING:
    from agent.bench.making import Recipe

_COUNT = click.IntRange(min=0)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--commits", type=_COUNT, default=5, metavar="N", help="How many tasks from past commits.")
@click.option("--faults", type=_COUNT, default=5, metavar="N", help="How many tasks with a seeded fault.")
@click.option("--seed", type=int, default=1, metavar="N", help="Another number gives other faults.")
@test_option
@click.option("--package", "packages", multiple=True, metavar="NAME", help="A Python package for the tests.")
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="A variable for the tests.")
@directory_option
def make(folder: Path, commits: int, faults: int, seed: int, **flags: Any) -> int:
    """Make regression tasks from this repository, and write them to FOLDER.

    A task is kept only if tests fail before its fix and pass after it. No model is called.

    \b
    Examples:
      agent bench make ../my-tasks
      agent bench make ../my-tasks --commits 0 --faults 20 --package pytest --package requests
    """
    import shlex

    from agent.bench import console
    from agent.bench.making import TaskMaker
    from agent.core.display import counted, plain

    maker = TaskMaker(_recipe(folder, flags), lambda text: click.echo(plain(text), err=True))

    async def make_all() -> int:
        made = 0
        for tasks in (maker.from_commits(commits), maker.with_faults(faults, seed)):
            async for task in tasks:
                click.echo(plain(str(task)))
                made += 1
        return made

    made = console.interruptible(make_all())
    click.echo(f"Made {counted(made, 'task')} of the {commits + faults} asked for.", err=True)
    if made:
        click.echo(f"Next: agent bench run {plain(shlex.quote(str(folder)))}", err=True)
    return 0 if made else 1


def _recipe(folder: Path, flags: dict[str, Any]) -> "Recipe":
    from agent.bench.making import Recipe
    from agent.testing.detect import detect_test_command
    from agent.workspace.paths import find_root

    root = find_root(flags["directory"])
    test = flags["test"] or detect_test_command(root)
    if not test:
        raise click.UsageError("No test command was found. Give one with --test.")
    if wrong := next((text for text in flags["env"] if "=" not in text), None):
        raise click.UsageError(f"--env takes NAME=VALUE; found {wrong}.")
    # A task runs with a Python of its own, in which neither pytest nor the project is installed.
    packages = flags["packages"] or (["pytest"] if "pytest" in test else [])
    env = {"PYTHONPATH": "src"} if any(root.glob("src/*/__init__.py")) else {}
    env |= dict(text.split("=", 1) for text in flags["env"])
    return Recipe(root, folder, test, packages, env)
