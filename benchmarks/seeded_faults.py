"""Seeds faults in releases of real libraries with half of their tests withheld, and tries fixes on those."""

import asyncio
from dataclasses import replace
from pathlib import Path

import click

from agent.bench.grading import run_tests
from agent.bench.making import Recipe, TaskMaker
from agent.bench.sources import Prepared, fetch, prepare, scratch
from agent.bench.tasks import find_tasks, json_lines
from agent.bench.trees import apply_patch, check_out, git, pack

# A library's release and set-up are those of this task's fix.
_LIBRARIES = {
    "marshmallow": ("marshmallow-3.21.0-field-class-message", "tests"),
    "parse": ("parse-1.20.1-hyphen-field", "tests"),
    "pathspec": ("pathspec-0.12.0-match-file-none", "tests"),
    "semver": ("semver-3.0.1-subclass-replace", "-o addopts= tests"),
    "sqlparse": ("sqlparse-0.5.1-strip-comments-hints", "tests"),
    "tabulate": ("tabulate-0.8.8-comma-string", "test --ignore test/test_cli.py"),
    "tomlkit": ("tomlkit-0.12.4-sign-and-newline", "tests --ignore tests/test_toml_spec_tests.py"),
}
_WITHHOLDING = """import os
import zlib


def pytest_collection_modifyitems(items):
    if not os.environ.get("ALL_TESTS"):
        items[:] = [item for item in items if zlib.crc32(item.nodeid.partition("[")[0].encode()) % 2]
"""
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=_FOLDER)
@click.argument("libraries", nargs=-1, required=True, type=click.Choice(list(_LIBRARIES)))
@click.option("--each", default=4, help="How many faults in each library.")
@click.option("--seed", default=1)
def make(folder: Path, libraries: tuple[str, ...], each: int, seed: int) -> None:
    """Write tasks to FOLDER."""

    async def make_all() -> None:
        for library in libraries:
            maker = TaskMaker(_recipe(library, folder), lambda text: click.echo(text, err=True))
            async for task in maker.with_faults(each, seed):
                click.echo(task)

    asyncio.run(make_all())


@main.command()
@click.argument("folder", type=_FOLDER)
@click.argument("results", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def withheld(folder: Path, results: Path) -> None:
    """Run all tests on each fix in RESULTS, a file from `agent bench run --output`."""
    tasks = {task.id: task for task in find_tasks([str(folder)])}
    for _, run in json_lines(results):
        if run["verdict"] == "fixed":
            task = prepare(tasks[str(run["task"])])
            click.echo(
                f"{run['task']} {run['arm']}: {asyncio.run(_review(task, str(run['patch']).encode()))}"
            )


def _recipe(library: str, folder: Path) -> Recipe:
    name, arguments = _LIBRARIES[library]
    spec = find_tasks([name])[0].spec
    assert spec.fix
    repository = folder / ".repositories" / library
    if not repository.exists():
        with scratch() as place:
            release = Path(place) / library
            fetch(spec.fix, folder, release)
            (release / "conftest.py").write_text(_WITHHOLDING)
            check_out(pack(release), repository)
    return Recipe(repository, folder / library, f"python -m pytest {arguments}", spec.packages, spec.env)


async def _review(task: Prepared, patch: bytes) -> str:
    known_fix = task.fix or b""
    if _tree_with(task, patch) == _tree_with(task, known_fix):
        return "restores the original"
    whole = replace(task, spec=task.spec.model_copy(update={"env": task.spec.env | {"ALL_TESTS": "1"}}))
    sound = await run_tests(whole, known_fix)
    patched = await run_tests(whole, patch)
    passes = patched.failing <= sound.failing and patched.passed == sound.passed
    return "passes the withheld tests" if passes else "fails withheld tests"


def _tree_with(task: Prepared, patch: bytes) -> bytes:
    with scratch() as place:
        root = Path(place)
        check_out(task.tree, root)
        apply_patch(root, patch)
        git(root, "add", "--all")
        return git(root, "write-tree")


if __name__ == "__main__":
    main()
