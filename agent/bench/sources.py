"""Turns a task into the tree that the agent starts from, and the patch that is known to fix it."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import httpx

from agent.bench.tasks import BrokenTaskError, Source, Spec, Task, shipped_tasks
from agent.bench.trees import Changes, apply_patch, check_out, git, pack, run_tool, unpack
from agent.settings.locations import cache_folder
from agent.workspace.paths import find_root

_REMOTE = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")


@dataclass(frozen=True)
class Prepared:
    """All that a machine needs to run a task."""

    spec: Spec
    tree: bytes
    fix: bytes | None
    answers: tuple[Path, ...]
    """Where the fix can be read on the machine that prepared this."""


def bench_folder() -> Path:
    return cache_folder() / "bench"


def scratch() -> TemporaryDirectory[str]:
    """In the folder that runs cannot see."""
    bench_folder().mkdir(parents=True, exist_ok=True)
    return TemporaryDirectory(dir=bench_folder(), prefix="scratch-", ignore_cleanup_errors=True)


@contextmanager
def cached(kind: str, key: str, wait: bool = True) -> Iterator[Path]:
    """A place in the cache, which no other process uses until the block ends.

    Without `wait`, a place that is in use raises BlockingIOError.
    """
    place = bench_folder() / kind / sha256(key.encode()).hexdigest()[:16]
    place.parent.mkdir(parents=True, exist_ok=True)
    with place.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield place


def prepare(task: Task) -> Prepared:
    try:
        with scratch() as place:
            tree, fix = _tree_and_fix(task.spec, task.path.parent, Path(place))
        return Prepared(task.spec, tree, fix, _answers(task))
    except OSError as error:
        raise BrokenTaskError(f"{error.filename}: {error.strerror}") from None


def _tree_and_fix(spec: Spec, base: Path, place: Path) -> tuple[bytes, bytes | None]:
    start = place / "start"
    fetch(spec.source, base, start)
    if spec.fault:
        return _with_fault(start, (base / spec.fault).read_bytes(), place)
    if spec.fix is None:
        return pack(start), None
    if spec.fix.patch:
        return pack(start), (base / spec.fix.patch).read_bytes()

    # The fix is a later version of the project. Its tests join the tree, and its expected files the patch.
    fixed = place / "fixed"
    fetch(spec.fix, base, fixed)
    _take(spec.test_files, fixed, start)
    tree = pack(start)
    checkout = place / "checkout"
    check_out(tree, checkout)
    _take(spec.expected_files, fixed, start)
    return tree, Changes(checkout, start).patch()


def _with_fault(sound: Path, fault: bytes, place: Path) -> tuple[bytes, bytes]:
    check_out(pack(sound), place / "faulty")
    apply_patch(place / "faulty", fault)
    tree = pack(place / "faulty")
    check_out(tree, place / "checkout")
    return tree, Changes(place / "checkout", sound).patch()


def fetch(source: Source, base: Path, folder: Path) -> None:
    if source.folder is not None:
        unpack(pack(base / source.folder), folder)
    elif source.git and source.commit:
        repository = source.git if _REMOTE.match(source.git) else str(base / source.git)
        _export(repository, source.commit, folder)
    elif source.pypi and source.sha256:
        with scratch() as place:
            unpack(_release(source.pypi, source.sha256), Path(place))
            # A source distribution holds one folder, with the project inside.
            project = next(Path(place).iterdir())
            shutil.move(project, folder)


def _take(names: tuple[str, ...], fixed: Path, start: Path) -> None:
    """Makes these files in `start` as they are in `fixed`."""
    for name in names:
        origin = fixed / name
        target = start / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if origin.is_dir():
            shutil.copytree(origin, target, dirs_exist_ok=True)
        elif origin.exists():
            shutil.copy(origin, target)
        elif target.is_file():
            target.unlink()
        else:
            raise BrokenTaskError(f"{name} is in neither its source nor its fix")


def _export(repository: str, commit: str, folder: Path) -> None:
    """The commit's files, and no git object at all. `git archive` would obey export-ignore."""
    folder.mkdir()
    with cached("repositories", repository) as store:
        store.mkdir(exist_ok=True)
        git(store, "init", "--quiet", "--bare")
        if not _REMOTE.match(repository):
            commit = git(Path(repository), "rev-parse", "--verify", f"{commit}^{{commit}}").decode().strip()
        # With the user's own git settings, which may hold their credentials.
        fetching = ("git", "--git-dir", store, "fetch", "--quiet", "--depth=1", repository, commit)
        run_tool(*fetching, env=os.environ | {"GIT_TERMINAL_PROMPT": "0"})
        git(store, "read-tree", "FETCH_HEAD")
        git(store, "--work-tree", folder, "checkout-index", "--all")


def _release(requirement: str, digest: str) -> bytes:
    with cached("releases", digest) as file:
        if not file.exists() or sha256(file.read_bytes()).hexdigest() != digest:
            try:
                content = _download(requirement, digest)
            except httpx.HTTPError as error:
                raise BrokenTaskError(f"{requirement} cannot be downloaded: {error}") from None
            if sha256(content).hexdigest() != digest:
                raise BrokenTaskError(f"the download of {requirement} does not match its sha256")
            file.write_bytes(content)
        return file.read_bytes()


def _download(requirement: str, digest: str) -> bytes:
    index = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/")
    project = re.sub(r"[-_.]+", "-", requirement.partition("==")[0]).lower()
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        page = client.get(f"{index}/{project}/", headers={"Accept": "text/html"}).raise_for_status()
        link = re.search(f'href="([^"#]+)#sha256={digest}"', page.text)
        if link is None:
            raise BrokenTaskError(f"the package index has no file of {requirement} with that sha256")
        return client.get(urljoin(str(page.url), link[1])).raise_for_status().content


def _answers(task: Task) -> tuple[Path, ...]:
    """The task, what it names on this disk, and the histories that these are kept in."""
    base = task.path.parent
    places = [task.path, shipped_tasks()]
    if task.spec.fault:
        places.append(base / task.spec.fault)
    for source in filter(None, (task.spec.source, task.spec.fix)):
        places += [base / name for name in (source.folder, source.patch, source.git) if name is not None]
    places = [place.resolve() for place in places if place.exists()]
    return (*places, *(find_root(place) / ".git" for place in places))
