"""How often the first request of a fix already shows the lines that the real fix changes, and at what size.

It runs `agent fix` on each task against a scripted provider, and looks only at the first request.
"""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import click

from agent.bench.attempt import AGENT
from agent.bench.environment import task_variables
from agent.bench.sources import Prepared, prepare
from agent.bench.tasks import Task, find_tasks
from agent.bench.trees import check_out, git
from agent.core.outcome import split_lines
from tests.scripted import Provider

_NEIGHBOURS = 1
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)


@dataclass(frozen=True)
class Fault:
    """Lines of the broken tree. For an insertion, `end` is the line before `start`."""

    path: str
    start: int
    end: int


@dataclass(frozen=True)
class FirstRequest:
    """What the model would have been sent."""

    text: str
    tokens: int


def faults_from_fix(task: Prepared, root: Path) -> list[Fault]:
    """Every line that the fix changes. A release may hold other changes too, so this is lenient."""
    git(root, "apply", "--whitespace=nowarn", stdin=task.fix or b"")
    faults = []
    for path in git(root, "diff", "--name-only", "-z").decode().split("\0")[:-1]:
        for first, length in _HUNK.findall(git(root, "diff", "--unified=0", "--", path).decode()):
            count = int(length or 1)
            start = int(first) if count else int(first) + 1
            faults.append(Fault(path, start, start + count - 1))
    git(root, "checkout", "--quiet", "--", ".")
    git(root, "clean", "--quiet", "--force", "-d")
    return faults


def is_shown(fault: Fault, root: Path, request: str) -> bool:
    """Whether the request holds a faulty line, exactly, between the lines on either side of it."""
    lines = split_lines((root / fault.path).read_text(encoding="utf-8"))
    spans = [(line - _NEIGHBOURS, line + _NEIGHBOURS) for line in range(fault.start, fault.end + 1)]
    for first, last in spans or [(fault.end, fault.start)]:
        passage = "\n".join(lines[max(first - 1, 0) : last]).strip("\n")
        if passage.strip() and passage in request:
            return True
    return False


def as_reported(task: Task) -> Prepared:
    """The broken release with its own tests, all of them, and none from the fix. For pytest projects."""
    folders = dict.fromkeys(str(Path(name).parent) for name in task.spec.test_files)
    spec = task.spec.model_copy(
        update={"fix": None, "test": shlex.join(["python", "-m", "pytest", *folders])}
    )
    return prepare(replace(task, spec=spec))


def first_request(task: Prepared, root: Path, settings: tuple[str, ...]) -> FirstRequest:
    with Provider(lambda _: "No.") as provider, TemporaryDirectory() as home:
        flags = ["--model", "openai/scripted", "--api-base", provider.url, "--test", task.spec.test or ""]
        flags += [f"--set={setting}" for setting in ("max_handbacks=0", *settings)]
        done = subprocess.run(
            [*AGENT, "fix", task.spec.problem, *flags],
            cwd=root,
            env=os.environ | task_variables(task.spec) | {"FARTHING_HOME": home},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if not provider.tally:
        raise click.ClickException(f"No request was made: {done.stderr.strip()}")
    contents = [message["content"] for message in provider.requests[0]["messages"]]
    return FirstRequest("\n".join(contents), provider.tally[0].prompt_tokens)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1)
@click.option(
    "--lines",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help='JSON: for each task, a list of {"path", "start", "end"}. By default, all that its fix changes.',
)
@click.option("--report-only", is_flag=True, help="Leave out the tests that show the fault.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A policy setting.")
def main(paths: tuple[str, ...], lines: Path | None, report_only: bool, settings: tuple[str, ...]) -> None:
    known = json.loads(lines.read_text(encoding="utf-8-sig")) if lines else {}
    found = 0
    sizes = []
    for task in find_tasks(paths or ["real"]):
        prepared = prepare(task)
        if not (prepared.fix and task.spec.test):
            raise click.ClickException(f"{task.id} needs a fix and a test command.")
        if lines and task.id not in known:
            raise click.ClickException(f"{lines} has no lines for {task.id}.")
        with TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            start = as_reported(task) if report_only else prepared
            check_out(start.tree, root)
            faults = [Fault(**row) for row in known[task.id]] if lines else faults_from_fix(prepared, root)
            request = first_request(start, root, settings)
            shown = any(is_shown(fault, root, request.text) for fault in faults)
        found += shown
        sizes.append(request.tokens)
        click.echo(f"{task.id:45} {'shown' if shown else 'missed':7} {request.tokens:6,} tokens")
    click.echo(f"Shown in {found} of {len(sizes)} tasks, at {mean(sizes):,.0f} tokens a first request.")


if __name__ == "__main__":
    main()
