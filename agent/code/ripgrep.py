"""Runs ripgrep on the files that the tools may see."""

import os
import re
import shutil
import subprocess
import sysconfig
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile

from agent.code.committed import committed_but_ignored
from agent.code.source_file import refuse_binary
from agent.core.errors import ToolError
from agent.core.file_kinds import source_first
from agent.workspace.paths import Paths

TIME_LIMIT = 60
MAX_PATTERN_CHARACTERS = 10_000
_GLANCE_SECONDS = 2
_FILES_PER_RUN = 500
_LINE_WIDTH = 160
_REDACTED_REACH = 1000
_LINE = re.compile(rb"(\d+):(\d+):")


class PatternError(ToolError):
    """ripgrep could not compile the pattern."""


@dataclass(frozen=True)
class Pattern:
    """What to search for, with the flags that say how to read it."""

    text: str
    flags: tuple[str, ...] = ()

    @classmethod
    def word(cls, text: str) -> "Pattern":
        return cls(text, ("--fixed-strings", "--word-regexp"))

    def arguments(self) -> list[str]:
        if "\0" in self.text or len(self.text) > MAX_PATTERN_CHARACTERS:
            raise ToolError(f"A pattern takes at most {MAX_PATTERN_CHARACTERS} characters, and no NUL.")
        return ["--crlf", *self.flags, "--regexp", self.text.encode(errors="replace").decode()]


@dataclass(frozen=True)
class Match:
    """One line that a search found."""

    path: str
    line: int
    text: str
    """Clipped around the match, where the line is long."""


def repository_files(paths: Paths, under: Path | None = None) -> list[str]:
    """Sorted names, without ignored and secret files."""
    output = b"".join(_run(paths, ["--files", *_walk(paths, under)]))
    names = {*map(_name, output.split(b"\0")[:-1]), *committed_but_ignored(paths, under)}
    return sorted(name for name in names if _visible(paths, name))


def count_matches(paths: Paths, pattern: Pattern, under: Path | None = None) -> dict[str, int]:
    """Matching lines by file."""
    arguments = ["--count", *pattern.arguments()]
    walked = _run(paths, [*arguments, *_walk(paths, under)])
    named = _run_on(paths, arguments, [n for n in committed_but_ignored(paths, under) if _is_text(paths, n)])
    return {name: count for name, count in _counts(chain(walked, named)) if _visible(paths, name)}


def ignored_files_matching(paths: Paths, pattern: Pattern, under: Path) -> list[str]:
    """For a search that found nothing. It looks only briefly, as ignored folders can be huge."""
    arguments = ["--count", "--max-count=1", "--no-ignore", *pattern.arguments(), *_walk(paths, under)]
    records = []
    with suppress(ToolError):
        for record in _run(paths, ["--line-buffered", *arguments], _GLANCE_SECONDS):
            records.append(record)
    names = [name for name, _ in _counts(iter(records)) if _visible(paths, name)]
    return sorted(names, key=source_first)


def files_matching(paths: Paths, pattern: Pattern, files: Sequence[str]) -> set[str]:
    output = b"".join(_run_on(paths, ["--files-with-matches", *pattern.arguments()], files))
    return set(map(_name, output.split(b"\0")[:-1]))


def matching_lines(
    paths: Paths, pattern: Pattern, files: Sequence[str], limit: int, redact: Callable[[str], str]
) -> list[Match]:
    """The first `limit` lines, in the order of `files`."""
    flags = ["--threads=1", "--text", "--line-number", "--column", f"--max-count={limit}"]
    with closing(_run_on(paths, [*flags, *pattern.arguments()], files)) as output:
        return list(islice(_matches(output, redact), limit))


def matching_words(paths: Paths, pattern: Pattern, under: Path | None, limit: int) -> set[str]:
    """The distinct texts that match, among the first `limit` matches."""
    with closing(_run(paths, ["--only-matching", *pattern.arguments(), *_walk(paths, under)])) as output:
        records = {line.partition(b"\0")[::2] for line in islice(output, limit)}
    visible = {name for name in {name for name, _ in records} if _visible(paths, _name(name))}
    return {word.decode(errors="replace").strip() for name, word in records if name in visible}


def _counts(output: Iterator[bytes]) -> Iterator[tuple[str, int]]:
    for record in re.finditer(rb"([^\0]++)\0(\d+)\r?\n", b"".join(output)):
        yield _name(record[1]), int(record[2])


def _matches(output: Iterator[bytes], redact: Callable[[str], str]) -> Iterator[Match]:
    name = b""
    for record in output:
        end_of_name, separator, rest = record.partition(b"\0")
        name += end_of_name  # A name may hold a newline.
        if separator:
            if place := _LINE.match(rest):
                yield Match(_name(name), int(place[1]), _clip(rest[place.end() :], int(place[2]) - 1, redact))
            name = b""


def _clip(line: bytes, column: int, redact: Callable[[str], str]) -> str:
    line = line.rstrip(b"\r\n")
    if len(line) <= 4 * _LINE_WIDTH and len(text := line.decode(errors="replace")) <= _LINE_WIDTH:
        return text
    before = line[max(0, column - _REDACTED_REACH) : column].decode(errors="replace").lstrip()
    # Before the cut, since half a secret is not recognised.
    text = redact(before + line[column : column + _REDACTED_REACH].decode(errors="replace"))
    at = len(redact(before))
    before = text[:at]
    after = text[at:]
    lead = _LINE_WIDTH // 3
    before = before if len(before) <= lead else "…" + before[-lead:]
    room = _LINE_WIDTH - len(before)
    return before + after[:room] + ("…" if len(after) > room else "")


def _name(printed: bytes) -> str:
    return os.fsdecode(printed.removeprefix(b"./"))


def _visible(paths: Paths, name: str) -> bool:
    # A name that is not UTF-8 could be neither sent to a model nor asked for by one.
    spellable = name.isascii() or name.encode(errors="replace").decode() == name
    return spellable and "/.git/" not in f"/{name}/" and not paths.is_secret(name)


def _is_text(paths: Paths, name: str) -> bool:
    """ripgrep passes over binary files only when it finds them itself."""
    try:
        refuse_binary(paths.root / name, name)
    except ToolError:
        return False
    return True


def _walk(paths: Paths, under: Path | None) -> list[str]:
    """The arguments that choose the files."""
    flags = ["--hidden", "--glob=!.git"]
    # Inside a repository this flag would let ignore files above its root hide things.
    if not (paths.root / ".git").exists():
        flags.append("--no-require-git")
    if under is None or under == paths.root:
        return [*flags, "--no-ignore-parent", "--", "."]
    target = ["--", _operand(paths.name(under))]
    if under.is_dir():
        with closing(_run(paths, ["--files", "--max-depth=4", *flags, *target])) as listing:
            if not any(listing):  # Whoever names a wholly ignored folder wants to see inside it.
                flags.append("--no-ignore")
    return [*flags, *target]


def _operand(name: str) -> str:
    """Even after `--`, a file called `-` would mean standard input."""
    return name if name.startswith("/") else f"./{name}"


def _run_on(paths: Paths, arguments: list[str], files: Sequence[str]) -> Generator[bytes, None, None]:
    for at in range(0, len(files), _FILES_PER_RUN):
        yield from _run(paths, [*arguments, "--", *map(_operand, files[at : at + _FILES_PER_RUN])])


def _run(paths: Paths, arguments: list[str], seconds: float | None = None) -> Generator[bytes, None, None]:
    """Lines of output. Closing the generator ends the search."""
    command = [
        executable(),
        "--no-config",
        "--no-messages",
        "--no-ignore-messages",
        "--null",
        "--with-filename",
    ]
    with (
        TemporaryFile() as errors,
        subprocess.Popen(
            [*command, *arguments],
            cwd=paths.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process,
    ):
        assert process.stdout
        timer = threading.Timer(seconds or TIME_LIMIT, process.kill)
        timer.daemon = True
        timer.start()
        try:
            yield from process.stdout
            status = process.wait()
        finally:
            timer.cancel()
            process.kill()
        if status < 0:
            raise ToolError(f"The search was stopped (the limit is {TIME_LIMIT} s). Give a narrower path.")
        # Unreadable files also give status 2, but silently.
        errors.seek(0)
        if status == 2 and (message := errors.read(2000).decode(errors="replace").strip()):
            raise PatternError(message)


@cache
def executable() -> str:
    """Our own copy first: the folder of our scripts is often not on the PATH."""
    found = shutil.which("rg", path=sysconfig.get_path("scripts")) or shutil.which("rg")
    if found is None:
        raise ToolError("ripgrep (rg) is missing. Reinstall Farthing, or put rg on the PATH.")
    return found
