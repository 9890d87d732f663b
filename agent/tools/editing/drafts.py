"""Files as a call would leave them. They are checked and described first, then written all or none."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agent.code.syntax.errors import new_syntax_error
from agent.core.errors import ToolError
from agent.core.hints import Hint
from agent.core.outcome import FileEdit, Outcome, split_lines
from agent.tools.answers import counted
from agent.tools.base import ToolContext
from agent.tools.editing.differences import file_edit
from agent.tools.editing.raw_bytes import Replacement, replace_bytes
from agent.workspace.atomic import PendingWrite, write_atomically
from agent.workspace.secrets import REDACTION_MARK
from agent.workspace.snapshots import MAX_FILE_BYTES
from agent.workspace.text import as_shown

MAX_FILES = 100
_LISTED_RANGES = 6
_USE_SHELL = Hint("run_command", "Use run_command.")


@dataclass
class Draft:
    path: Path
    name: str
    before: bytes | None
    after: bytes | None
    """None, like `before`, where there is no file."""
    stale: bool
    """The file has changed since the model last saw it."""
    remarks: frozenset[str] = frozenset()
    match_count: int = 0
    """How many matches were replaced by edits that asked for all of them."""

    @property
    def text(self) -> str:
        return as_shown(self.after or b"")

    @property
    def original_text(self) -> str:
        return as_shown(self.before or b"")

    def replace(self, *replacements: Replacement) -> None:
        text = self.text
        after = replace_bytes(self.after or b"", text, replacements)
        _refuse_new_marks(text, as_shown(after))
        self.after = after


def check_text(text: str) -> None:
    """Refuses what no text file should be given."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise ToolError(f"The text holds {text[error.start]!a}, which is half a character.") from None
    if size > MAX_FILE_BYTES:
        raise ToolError(f"The text has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    if "\0" in text:
        raise ToolError("The text holds a NUL. Write it as an escape, or make binary files with a command.")


class Drafts:
    def __init__(self, context: ToolContext, verb: str):
        self._context = context
        self._verb = verb
        self._drafts: dict[Path, Draft] = {}

    @property
    def changed(self) -> list[Draft]:
        return [draft for draft in self._drafts.values() if draft.after != draft.before]

    def open(self, spelling: str) -> Draft:
        path = self._context.paths.for_writing(spelling)
        if path not in self._drafts:
            name = self._context.paths.name(path)
            if len(self._drafts) == MAX_FILES:
                raise ToolError(f"One call can change at most {MAX_FILES} files. Split it.")
            if path.is_dir() or spelling.endswith("/"):
                raise ToolError(f"{spelling} is a folder. Give the path of a file.")
            data = _read(path, name)
            for other in self._drafts.values():
                if path.is_relative_to(other.path) or other.path.is_relative_to(path):
                    raise ToolError(f"{name} and {other.name} cannot both be files.")
                if data and data == other.before and path.samefile(other.path):
                    raise ToolError(f"{name} and {other.name} are one file. Use one name for it.")
            stale = data is not None and self._context.seen.changed_since(name, data)
            self._drafts[path] = Draft(path, name, data, data, stale)
        return self._drafts[path]

    def copy(self) -> "Drafts":
        """Drafts on which an edit can be tried, and which are dropped if it fails."""
        copied = Drafts(self._context, self._verb)
        copied._drafts = {path: replace(draft) for path, draft in self._drafts.items()}
        return copied

    def describe(self) -> Outcome:
        lines, edits = [], []
        for draft in self.changed:
            if (size := len(draft.after or b"")) > MAX_FILE_BYTES:
                raise ToolError(f"{draft.name} would have {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
            before, after = (None if data is None else as_shown(data) for data in (draft.before, draft.after))
            _refuse_new_marks(before or "", draft.text)
            edits.append(file_edit(draft.name, before, after))
            lines.append(". ".join([self._headline(draft, edits[-1]), *sorted(draft.remarks)]))
            if after is not None and (error := new_syntax_error(draft.name, before or "", after)):
                lines.append(error)
        return Outcome(("\n".join(lines),), edits=tuple(edits))

    def _headline(self, draft: Draft, edit: FileEdit) -> str:
        if draft.after is None:
            return f"Deleted {draft.name}"
        line_count = len(split_lines(draft.text))
        if draft.before is None:
            return f"Created {draft.name} ({counted(line_count, 'line')})"
        if draft.match_count:
            return f"{self._verb} {draft.name} ({draft.match_count} replaced)"
        ranges = []
        for splice in edit.splices[:_LISTED_RANGES]:
            start, added = max(1, min(splice.start, line_count)), splice.text.count("\n")
            ranges.append(f"{start}-{start + added - 1}" if added > 1 else str(start))
        more = len(edit.splices) - len(ranges)
        return f"{self._verb} {draft.name}:{','.join(ranges) or 1}" + (f" and {more} more" if more else "")

    def write(self) -> Outcome:
        outcome = self.describe()
        _write_all(self.changed)
        for draft in self.changed:
            if draft.after is None:
                self._context.seen.forget(draft.name)
            else:
                self._context.seen.record_edit(draft.name, draft.before, draft.after)
        return outcome


def _read(path: Path, name: str) -> bytes | None:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ToolError(f"{name} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.", _USE_SHELL)
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    except NotADirectoryError:
        raise ToolError(f"{name} lies under a file, not a folder. Choose another path.") from None
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.") from None
    if b"\0" in data[:8000]:
        raise ToolError(f"{name} is binary or UTF-16, and would be damaged.", _USE_SHELL)
    return data


def _refuse_new_marks(before: str, after: str) -> None:
    if added := Counter(REDACTION_MARK.findall(after)) - Counter(REDACTION_MARK.findall(before)):
        raise ToolError(
            f"{next(iter(added))} hides a secret from you, and writing it would destroy the real value.",
            Hint("patch_file", "Use patch_file on the text before or after it."),
        )


def _write_all(drafts: list[Draft]) -> None:
    done: list[Draft] = []
    try:
        with ExitStack() as stack:
            steps: list[Callable[[], None]] = []
            for draft in drafts:
                if draft.after is None:
                    steps.append(draft.path.unlink)
                else:
                    steps.append(stack.enter_context(PendingWrite(draft.path, draft.after)).publish)
            for draft in drafts:
                if _read(draft.path, draft.name) != draft.before:
                    raise ToolError(f"{draft.name} changed just now, so nothing was written. Try again.")
            # Removals come last, because taking one back would not bring back the file's mode.
            for draft, step in sorted(
                zip(drafts, steps, strict=True), key=lambda pair: pair[0].after is None
            ):
                step()
                done.append(draft)
    except OSError as error:
        stuck = ", ".join(other.name for other in done if not _take_back(other))
        state = f"Only {stuck} changed" if stuck else "Nothing was changed"
        raise ToolError(f"Cannot write {draft.name}: {error.strerror}. {state}.") from None


def _take_back(draft: Draft) -> bool:
    with suppress(OSError):
        if draft.before is None:
            draft.path.unlink()
        else:
            write_atomically(draft.path, draft.before)
        return True
    return False
