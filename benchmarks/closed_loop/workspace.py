"""A fresh copy of a job's project, with the environment that its tests need."""

import os
import shutil
import subprocess
import sysconfig
import venv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.bench import sources
from agent.bench.environment import python_with
from agent.bench.tasks import BrokenTaskError, Source
from agent.bench.trees import check_out, pack, run_tool, unpack
from agent.code.ripgrep import executable as ripgrep
from benchmarks.closed_loop.jobs import Edit, Job, Release

TEST_SECONDS = 600


@dataclass(frozen=True)
class Workspace:
    """A checkout, and the variables with which anything is run in it."""

    root: Path
    home: Path
    variables: dict[str, str]
    shared: list[Path]
    """The cached installs that it uses."""

    def failure_of(self, command: str) -> str | None:
        """The end of the command's output, if it fails."""
        try:
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=self.root,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=TEST_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"It did not end in {TEST_SECONDS} s."
        if done.returncode == 0:
            return None
        return f"{done.stdout.decode(errors='replace')[-1500:]}[exit {done.returncode}]"


@contextmanager
def fresh_workspace(job: Job, tree: bytes) -> Iterator[Workspace]:
    """Cached installs are reached through links, so that no path which a model sees names an agent."""
    with TemporaryDirectory(prefix="w", ignore_cleanup_errors=True) as scratch:
        place = Path(scratch).resolve()
        root = place / "repo"
        home = place / "home"
        home.mkdir()
        check_out(tree, root)
        shared = [_add_python(job, place)]
        path = [place / "env/bin"]
        (place / "env/bin/rg").symlink_to(ripgrep())
        if job.node_packages:
            modules = _node_modules(job.node_packages)
            (place / "node_modules").symlink_to(modules)
            shared.append(modules)
            path.append(place / "node_modules/.bin")
        path += [Path(found).parent for found in map(shutil.which, ("node", "git", "bwrap")) if found]
        variables = {
            "PATH": os.pathsep.join([*map(str, path), os.defpath]),
            "HOME": str(home),
            "LANG": "C.UTF-8",
        }
        yield Workspace(root, home, variables, shared)


def _add_python(job: Job, place: Path) -> Path:
    """Like an editable install. With PYTHONPATH, an agent written in Python would import the project too."""
    shared = python_with(job.python_packages)
    own = place / "env"
    venv.create(own, symlinks=True)
    (place / "packages").symlink_to(_site_packages(shared))
    folders = [place / "repo" / job.import_from, place / "packages"]
    (_site_packages(own) / "project.pth").write_text("".join(f"{folder}\n" for folder in folders))
    launcher = own / "bin/pytest"
    launcher.write_text(f'#!/bin/sh\nexec "{own}/bin/python" -m pytest "$@"\n')
    launcher.chmod(0o755)
    return shared


def _site_packages(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def _node_modules(packages: tuple[str, ...]) -> Path:
    with sources.cached("node-packages", repr(sorted(packages))) as folder:
        ready = folder / "ready"
        if not ready.exists():
            run_tool("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder, *packages)
            ready.touch()
    return folder / "node_modules"


def starting_tree(job: Job) -> bytes:
    """The project as the agent gets it, packed."""
    if job.source is None:
        return pack(job.folder / "repo")
    with _unpacked(job.source) as root:
        apply_edits(job.seeded_faults, root)
        if job.fixed_in and job.kind == "visible":
            take_files(job.fixed_in, job.fixed_in.tests, root)
        return pack(root)


def take_files(release: Release, names: Iterable[str], root: Path) -> None:
    with _unpacked(release) as origin:
        for name in names:
            shutil.copy(origin / name, root / name)


def apply_edits(edits: Iterable[Edit], root: Path) -> None:
    for edit in edits:
        file = root / edit.path
        text = file.read_text()
        if not edit.old:
            file.write_text(text + edit.new)
        elif text.count(edit.old) == 1:
            file.write_text(text.replace(edit.old, edit.new))
        else:
            raise BrokenTaskError(f"{edit.path} has {edit.old!r} {text.count(edit.old)} times, not once")


@contextmanager
def _unpacked(release: Release) -> Iterator[Path]:
    with sources.scratch() as scratch:
        folder = Path(scratch, "package")
        if release.npm:
            # Every npm archive holds one folder of that name.
            unpack(_npm_archive(release.npm, release.sha256), Path(scratch))
        else:
            sources.fetch(Source(pypi=release.pypi, sha256=release.sha256), Path(scratch), folder)
        yield folder


def _npm_archive(package: str, digest: str) -> bytes:
    with sources.cached("releases", digest) as file:
        if not file.exists():
            with sources.scratch() as scratch:
                run_tool("npm", "pack", "--ignore-scripts", "--pack-destination", scratch, package)
                content = next(Path(scratch).glob("*.tgz")).read_bytes()
            if sha256(content).hexdigest() != digest:
                raise BrokenTaskError(f"the download of {package} does not match its sha256")
            file.write_bytes(content)
        return file.read_bytes()
