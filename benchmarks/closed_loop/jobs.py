"""The jobs: what the user says, which library it is about, and how the work is checked."""

import tomllib
from pathlib import Path
from typing import Literal, get_args

from agent.core.config_files import Schema

JOBS = Path(__file__).with_name("jobs")
Kind = Literal["visible", "report", "feature", "conversation"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Release(Schema):
    """A source archive: `name==version` on PyPI, or `name@version` on npm."""

    pypi: str | None = None
    npm: str | None = None
    sha256: str


class LaterRelease(Release):
    """The release that fixed a real bug."""

    tests: tuple[str, ...]
    """Files whose new tests show the bug. A report's agent does not get them."""
    files: tuple[str, ...]
    """Files that hold the fix."""


class Edit(Schema):
    """Replaces text that occurs once in a file. Without `old`, it appends."""

    path: str
    old: str = ""
    new: str


class UserMessage(Schema):
    """One thing that the user says."""

    text: str
    answer_matches: tuple[str, ...] = ()
    """Patterns that the answer to a question must all match, in any case."""


class Addition(Schema):
    """A word that must be among the lines added to some file that matches a glob."""

    glob: str
    word: str


class Job(Schema):
    """The contents of a job.toml."""

    folder: Path
    kind: Kind
    set_aside: bool = False
    messages: tuple[UserMessage, ...]
    source: Release | None = None
    """Without one, the project is the folder `repo` beside job.toml."""
    fixed_in: LaterRelease | None = None
    seeded_faults: tuple[Edit, ...] = ()
    reference: tuple[Edit, ...] = ()
    """Changes that satisfy the hidden checks."""

    python_packages: tuple[str, ...] = ()
    import_from: str = "."
    node_packages: tuple[str, ...] = ()
    test: str
    test_files: str
    """A glob of the project's tests, which are put back as they were for grading."""
    check: str | None = None
    """The command that runs the files in the folder `hidden`, once they are copied into the project."""
    additions: tuple[Addition, ...] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def words(self) -> list[str]:
        """The messages as every agent gets them."""
        first, *later = (message.text.strip() for message in self.messages)
        return [f"{first}\n\nThe tests run with: {self.test}", *later]


def load_job(folder: Path) -> Job:
    return Job(folder=folder, **tomllib.loads((folder / "job.toml").read_text()))


def select_jobs(selectors: tuple[str, ...]) -> list[Job]:
    """A selector is a job's name, `all`, `set-aside`, `open`, or a kind, which takes its open jobs."""
    jobs = [load_job(file.parent) for file in sorted(JOBS.glob("*/job.toml"))]
    jobs.sort(key=lambda job: KINDS.index(job.kind))
    chosen: dict[str, Job] = {}
    for selector in selectors:
        matching = [job for job in jobs if selector in _selectors_of(job)]
        if not matching:
            raise SystemExit(f"No job or group is named {selector}. The command `jobs` lists them.")
        chosen |= {job.name: job for job in matching}
    return list(chosen.values())


def _selectors_of(job: Job) -> tuple[str, ...]:
    if job.set_aside:
        return (job.name, "all", "set-aside")
    return (job.name, "all", "open", job.kind)
