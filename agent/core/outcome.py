"""What a tool call yields: text for the model, and facts for the task state and the screen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256


def split_lines(text: str) -> list[str]:
    """Lines without their ends. Only a newline ends one, as in ripgrep, git and tree-sitter."""
    return text.removesuffix("\n").split("\n") if text else []


def handle_of(output: str) -> str:
    """The name under which an output is stored, and by which a model can ask for it."""
    return sha256(output.encode(errors="replace")).hexdigest()[:10]


@dataclass(frozen=True)
class Code:
    """Exact lines of a file. Each line of `text` ends in a bare newline, whatever the file uses."""

    path: str
    start: int
    text: str
    label: str = ""
    """Follows the range in the header, such as "of 812"."""

    @property
    def end(self) -> int:
        return self.start + len(split_lines(self.text)) - 1

    def __str__(self) -> str:
        header = f"{self.path}:{self.start}-{self.end} {self.label}".rstrip()
        return header + "\n" + self.text.removesuffix("\n")


Part = str | Code


def join_parts(parts: Iterable[Part]) -> str:
    return "\n".join(map(str, parts))


@dataclass(frozen=True)
class Splice:
    """Whole lines replaced: `removed` lines from line `start` gave way to `text` (as in `Code`)."""

    start: int
    removed: int
    text: str


@dataclass(frozen=True)
class FileEdit:
    """What one call changed in one file."""

    path: str
    splices: tuple[Splice, ...]
    """Applied in order, each to the result of the one before."""
    diff: str = ""
    """A unified diff, for people."""


@dataclass(frozen=True)
class Location:
    """A line that a failure points at."""

    path: str
    """As the runner printed it: absolute, relative, or a bare file name."""
    line: int


@dataclass(frozen=True)
class Failure:
    """One test that failed, or one error that kept tests from running."""

    name: str
    """The runner's id for the test, stable between runs."""
    message: str = ""
    locations: tuple[Location, ...] = ()
    """Outermost frame first."""
    stands_in: bool = False
    """A file that did not load or a set-up that failed, reported in place of tests that never ran."""


@dataclass(frozen=True)
class Tally:
    """A runner's own count of its tests."""

    ran: int = 0
    """Tests that ran, and passed or failed."""
    skipped: int = 0
    """Tests that were skipped, deselected or expected to fail."""


@dataclass(frozen=True)
class SuiteRun:
    """One run of the test command."""

    command: str
    exit_code: int | None
    """None when the time limit ended it."""
    failures: tuple[Failure, ...] = ()
    summary: str = ""
    """The runner's own counts."""
    filtered: bool = False
    complete: bool = False
    """The suite ran to its end, and `failures` names everything that failed."""
    tally: Tally | None = None
    """None where the output has no counts."""
    runner: str = ""
    """The runner that the output came from, if it is one that we know."""
    withheld: tuple[str, ...] = ()
    """Variables that the failures mention, and that we kept from the tests as secrets."""

    @property
    def passed(self) -> bool:
        """A pipe or a script can swallow the runner's exit code, so its own account counts too."""
        return self.exit_code == 0 and not self.failures


@dataclass(frozen=True)
class Note:
    """What the model asks to have kept in the task state."""

    finding: str = ""
    next_steps: str = ""


@dataclass(frozen=True)
class Outcome:
    """What came of one call."""

    parts: tuple[Part, ...]
    """What the model is to read. Source goes in `Code`, so that it is tracked and never cut like prose."""
    ok: bool = True
    """False for a refused or failed call, a failing command and a red test run."""
    raw: str | None = None
    """The whole output where `parts` holds less. It is stored under `handle_of(raw)`."""
    edits: tuple[FileEdit, ...] = ()
    tests: SuiteRun | None = None
    note: Note | None = None
    closing_words: str = ""
    """The model holds the task to be done, and this is its answer if the work passes its check."""
    unquoted_tokens: int = 0
    """How much more the model would have written to make these edits by quoting the old text."""
    images: tuple[str, ...] = ()
    """As data URLs. Only a model with vision is sent them."""

    @property
    def text(self) -> str:
        return join_parts(self.parts)

    def under(self, heading: str) -> "Outcome":
        return replace(self, parts=(heading, *self.parts))


@dataclass(frozen=True)
class FileChange:
    """A file before and after a call, each as "mode blob" in the snapshot store, or None if absent."""

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class FileMove:
    """A file or folder that was given another name, and whose content no snapshot holds."""

    source: str
    destination: str


@dataclass(frozen=True)
class Head:
    """Where a git repository stands."""

    branch: str
    """Empty if it is on none."""
    commit: str
