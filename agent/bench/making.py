"""Makes tasks from a repository: from its past fixes, and by seeding faults. Each is proved by its tests."""

import random
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path, PurePosixPath
from typing import Any

from agent.bench.arms import assignments, digest
from agent.bench.faults import possible_faults
from agent.bench.grading import Tested, judge, run_tests
from agent.bench.sources import Prepared, prepare, scratch
from agent.bench.tasks import BrokenTaskError, Spec, Task
from agent.bench.trees import Changes, check_out, git
from agent.code.syntax.languages import language_of
from agent.code.syntax.slips import Slip
from agent.core.config_files import validate
from agent.core.errors import UsageError
from agent.core.file_kinds import is_test_file, is_vendored

_COMMITS_READ = 500
_MOST_SOURCE_FILES = 5
_TRIES_FOR_EACH_TASK = 10
_TEST_FOLDERS = ("test", "tests", "__tests__", "spec")
# A fault may make the code loop for ever. It gets this many times as long as the tests take, and a margin.
_PATIENCE = 3
_MARGIN_SECONDS = 10
_SEEDED_PROBLEM = "The test {name} fails. Find the fault in the code, and fix it."


@dataclass(frozen=True)
class Recipe:
    """What all the tasks of one repository share."""

    repository: Path
    folder: Path
    """Where the tasks go."""
    test: str
    packages: Sequence[str]
    env: Mapping[str, str]


class TaskMaker:
    """Tries commits or faults one after another, and writes a task for each that the tests prove."""

    def __init__(self, recipe: Recipe, report: Callable[[str], None]):
        self._recipe = recipe
        self._report = report
        try:
            self._head = self._git("rev-parse", "--verify", "HEAD").strip()
        except BrokenTaskError:
            raise UsageError(f"{recipe.repository} is not a git repository with a commit.") from None

    async def from_commits(self, count: int) -> AsyncIterator[Path]:
        """The newest commits that changed both tests and code, with the message as the problem."""
        for commit, changed in islice(self._commits_with_tests(), count * _TRIES_FOR_EACH_TASK):
            name = f"commit-{commit[:10]}"
            fields = {
                "problem": self._git("log", "-1", "--format=%B", commit).strip(),
                "test_files": sorted({*self._test_files(commit), *filter(is_test_file, changed)}),
                "expected_files": [path for path in changed if not is_test_file(path)],
                "source": self._source(self._git("rev-parse", f"{commit}^").strip()),
                "fix": self._source(commit),
            }
            try:
                task = self._prepare(name, fields)
                before = await run_tests(task, b"")
                after = await run_tests(task, task.fix or b"") if before.exit_code else before
                proof = _proof(task.spec, before, after)
            except UsageError as error:
                self._report(f"{name}: left out, as {error}")
                continue
            yield self._write(name, fields | proof)
            count -= 1
            if not count:
                return

    async def with_faults(self, count: int, seed: int) -> AsyncIterator[Path]:
        """One fault to a task, in the code of the last commit."""
        if not count:
            return
        fields = {"test_files": self._test_files(self._head), "source": self._source(self._head)}
        sound = self._prepare("the last commit", fields | {"problem": "None."})
        healthy, sound = await self._timed(sound)
        with scratch() as place:
            root = Path(place)
            check_out(sound.tree, root)
            for fault in islice(self._shuffled_faults(root, seed), count * _TRIES_FOR_EACH_TASK):
                name = f"fault-{fault.kind}-{digest(self._head, fault)}"
                patch = _as_patch(fault, root)
                try:
                    proof = _proof(sound.spec, await run_tests(sound, patch), healthy)
                except BrokenTaskError as error:
                    self._report(f"{fault.path}:{fault.line}: left out, as {error}")
                    continue
                problem = _SEEDED_PROBLEM.format(name=proof["fail_to_pass"][0])
                own = {"problem": problem, "expected_files": [fault.path], "fault": "fault.patch"}
                yield self._write(name, own | fields | proof, patch)
                count -= 1
                if not count:
                    return

    async def _timed(self, sound: Prepared) -> tuple[Tested, Prepared]:
        """The tests without any fault, and the task with a time limit that suits them."""
        started = time.monotonic()
        healthy = await run_tests(sound, b"")
        if healthy.exit_code != 0 and not (healthy.complete and healthy.passed):
            raise UsageError(
                "The tests do not run on a fresh checkout of the last commit. "
                f"Say what they need with --test, --package and --env.\n{healthy.report}"
            )
        limit = _PATIENCE * (time.monotonic() - started) + _MARGIN_SECONDS
        return healthy, replace(sound, spec=sound.spec.model_copy(update={"test_timeout": limit}))

    def _commits_with_tests(self) -> Iterator[tuple[str, list[str]]]:
        listing = self._git("rev-list", "--min-parents=1", "--max-parents=1", f"-{_COMMITS_READ}", self._head)
        for commit in listing.split():
            changed = self._names("diff-tree", "--no-commit-id", "--no-renames", commit)
            sources = list(filter(_is_source, changed))
            if any(map(is_test_file, changed)) and 0 < len(sources) <= _MOST_SOURCE_FILES:
                yield commit, changed

    def _shuffled_faults(self, root: Path, seed: int) -> list[Slip]:
        """At most one on a line. The kinds take turns, or the commonest would crowd out the others."""
        faults: list[Slip] = []
        for name in filter(_is_source, self._names("ls-tree", self._head)):
            if (root / name).is_file() and not (root / name).is_symlink():
                faults += possible_faults(name, (root / name).read_bytes())
        random.Random(seed).shuffle(faults)
        by_kind: dict[str, list[Slip]] = {}
        for fault in {(fault.path, fault.line): fault for fault in faults}.values():
            by_kind.setdefault(fault.kind, []).append(fault)
        return [fault for turn in zip_longest(*by_kind.values()) for fault in turn if fault]

    def _test_files(self, commit: str) -> list[str]:
        names = filter(is_test_file, self._names("ls-tree", commit))
        found = sorted(set(map(_test_folder_or_file, names)))
        if not found:
            raise UsageError(f"Commit {commit[:10]} has no test files, which a task is graded by.")
        return found

    def _source(self, commit: str) -> dict[str, str]:
        return {"git": str(self._recipe.repository), "commit": commit}

    def _with_recipe(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        recipe = self._recipe
        return {**fields, "test": recipe.test, "packages": list(recipe.packages), "env": dict(recipe.env)}

    def _prepare(self, name: str, fields: Mapping[str, Any]) -> Prepared:
        spec = validate(Spec, self._with_recipe(fields), name)
        return prepare(Task(name, spec, self._recipe.folder / name / "task.toml"))

    def _write(self, name: str, fields: Mapping[str, Any], fault: bytes = b"") -> Path:
        folder = self._recipe.folder / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if fault:
                (folder / "fault.patch").write_bytes(fault)
            text = "\n".join(assignments(self._with_recipe(fields))) + "\n"
            (folder / "task.toml").write_text(text, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"Cannot write {folder}: {error.strerror}") from None
        return folder

    def _names(self, command: str, *arguments: str) -> list[str]:
        return self._git(command, "-r", "-z", "--name-only", *arguments).split("\0")[:-1]

    def _git(self, *arguments: str) -> str:
        return git(self._recipe.repository, *arguments).decode(errors="replace")


def _proof(spec: Spec, before: Tested, after: Tested) -> dict[str, Any]:
    """The fields by which a fix is graded. Raises unless the known fix would be graded as one."""
    if before.exit_code is None:
        raise BrokenTaskError("the tests run out of time")
    mended = sorted(before.failing - after.failing)
    if not mended:
        raise BrokenTaskError("no test fails before the fix and passes after it")
    proof: dict[str, Any] = {"fail_to_pass": mended}
    if after.passed:
        proof["pass_count"] = after.passed
    if reason := judge(spec.model_copy(update=proof), before, after).reason:
        raise BrokenTaskError(f"with the fix, {reason}")
    return proof


def _as_patch(fault: Slip, checkout: Path) -> bytes:
    file = checkout / fault.path
    source = file.read_bytes()
    file.write_bytes(fault.made_in(source))
    patch = Changes(checkout, checkout).patch()
    file.write_bytes(source)
    return patch


def _is_source(name: str) -> bool:
    return language_of(name) is not None and not is_test_file(name) and not is_vendored(name)


def _test_folder_or_file(name: str) -> str:
    folders = reversed(PurePosixPath(name).parents)
    return next((f"{folder}/" for folder in folders if folder.name in _TEST_FOLDERS), name)
