"""The task format, and finding tasks on disk."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from agent.core.config_files import Schema, read_toml, validate
from agent.core.errors import UsageError
from agent.core.resources import data_folder
from agent.settings.schema import TestCommand

_TASK_FILE = "task.toml"


class BrokenTaskError(UsageError):
    """The task cannot be set up, or its tests do not behave as it says. No fault of the agent's."""


def _inside(name: str) -> str:
    if not name or Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError("must be a path inside the repository")
    # It is compared with git's names, which have no "./".
    normal = Path(name).as_posix()
    return f"{normal}/" if name.endswith("/") else normal


Inside = Annotated[str, AfterValidator(_inside)]
# Text that becomes a program's argument must not pass for one of its options.
Word = Annotated[str, Field(pattern=r"^[^-\s]")]


class Source(Schema):
    """Where a tree of files comes from. Paths are relative to the task's file."""

    folder: str | None = None
    git: Word | None = None
    commit: Word | None = None
    pypi: Annotated[str, Field(pattern=r"^[\w.-]+==[\w.!+-]+$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    patch: str | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = {key for key, value in self if value is not None}
        if given not in ({"folder"}, {"git", "commit"}, {"pypi", "sha256"}, {"patch"}):
            raise ValueError("give folder, or git and commit, or pypi and sha256, or (for a fix) patch")
        return self


class Spec(Schema):
    """What a task's file says: the problem, the code, and how a fix is judged."""

    problem: Annotated[str, Field(min_length=1)]
    source: Source
    fix: Source | None = None
    fault: str | None = None
    """A patch that breaks the source. The fix is to take it back."""
    test: TestCommand | None = None
    """Without one, the agent's patch is kept but not graded."""
    test_files: tuple[Inside, ...] = ()
    fail_to_pass: tuple[str, ...] = ()
    pass_count: PositiveInt | None = None
    expected_files: tuple[Inside, ...] = ()
    packages: tuple[Word, ...] = ()
    env: dict[str, str] = {}
    test_timeout: PositiveFloat = 600

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.source.patch:
            raise ValueError("a patch can be a fix, but not a source")
        if self.fault and self.fix:
            raise ValueError("give a fault or a fix, not both")
        if self.test and not self.test_files:
            raise ValueError("test needs test_files, which are restored before grading")
        if self.fix and not self.fix.patch and not self.expected_files:
            raise ValueError("this kind of fix needs expected_files, which are taken from it")
        return self


@dataclass(frozen=True)
class Task:
    """A task that was found on disk, under the name that results give it."""

    id: str
    spec: Spec
    path: Path
    """The file that describes it."""


def shipped_tasks() -> Path:
    return data_folder("benchmarks") / "tasks"


def find_tasks(names: Iterable[str]) -> list[Task]:
    """Each name is a task file, a folder of tasks, SWE-bench JSON Lines, or a shipped set or task."""
    paths = [_locate(name) for name in names] or [shipped_tasks()]
    # A task that is named twice, such as alone and in its set, is run once.
    found = {(task.id, task.path): task for path in paths for task in _read(path)}
    tasks = list(found.values())
    if twice := [name for name, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise UsageError(f"Two tasks are called {twice[0]}. Rename one: results are paired by name.")
    return tasks


def _locate(name: str) -> Path:
    if Path(name).exists():
        return Path(name).resolve()
    sets = sorted(folder for folder in shipped_tasks().iterdir() if folder.is_dir())
    for path in (*sets, *_task_files(shipped_tasks())):
        if name == (path.name if path.is_dir() else _name_of(path)):
            return path
    shipped = ", ".join(folder.name for folder in sets)
    raise UsageError(f"No task {name}. Give a task file, a folder, a shipped task, or a set: {shipped}.")


def _read(path: Path) -> list[Task]:
    if path.suffix == ".jsonl" and not path.is_dir():
        tasks = list(_swe_bench_instances(path))
    else:
        files = _task_files(path) if path.is_dir() else [path]
        tasks = [Task(_name_of(file), validate(Spec, read_toml(file), file), file) for file in files]
    if not tasks:
        raise UsageError(f"{path} holds no task.")
    return tasks


def _task_files(folder: Path) -> Iterator[Path]:
    """A folder with a task.toml is one task, so the TOML files of its repository are not."""
    if (folder / _TASK_FILE).is_file():
        yield folder / _TASK_FILE
        return
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            yield from _task_files(path)
        elif path.suffix == ".toml":
            yield path


def _name_of(file: Path) -> str:
    return file.parent.name if file.name == _TASK_FILE else file.stem


def _swe_bench_instances(path: Path) -> Iterator[Task]:
    """Only the statement and the commit are read: the patch, tests and hints stay where they are."""
    for place, row in json_lines(path):
        if missing := {"instance_id", "repo", "base_commit", "problem_statement"} - row.keys():
            raise UsageError(f"{place} is not a SWE-bench instance: it has no {', '.join(sorted(missing))}.")
        source = {"git": f"https://github.com/{row['repo']}", "commit": row["base_commit"]}
        spec = validate(Spec, {"problem": row["problem_statement"], "source": source}, place)
        yield Task(str(row["instance_id"]), spec, path)


def json_lines(path: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """Each object, with its place in words."""
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if not line.strip():
                    continue
                row = json.loads(line)
                if not isinstance(row, dict):
                    raise UsageError(f"{path}, line {number}, is not a JSON object.")
                yield f"{path}, line {number},", row
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {number}, is not JSON: {error.msg}.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}") from None
