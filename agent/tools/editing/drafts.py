"""Files as a call would leave them. They are checked and described first, then written all or none."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from agent.code.file_forms import form_of
from agent.core.errors import ToolError
from agent.core.hints import Hint
from agent.core.outcome import FileEdit, Outcome, split_lines
from agent.tools.answers import counted
from agent.tools.base import ToolContext
from agent.tools.editing.differences import file_edit
from agent.tools.editing.draft import Draft
from agent.workspace.atomic import PendingWrite, write_atomically
from agent.workspace.snapshots import MAX_FILE_BYTES
from agent.workspace.workspace import Write

MAX_FILES = 100
_LISTED_RANGES = 6
_USE_SHELL = Hint("run_command", "Use run_command.")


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
    """The files that one call has opened."""

    def __init__(self, context: ToolContext, verb: str, encoding: str = ""):
        self.unquoted_tokens = 0
        self._encoding = encoding
        self._context = context
        self._verb = verb
        self._drafts: dict[Path, Draft] = {}

    @property
    def changed(self) -> list[Draft]:
        return [draft for draft in self._drafts.values() if draft.after != draft.before]

    def open(self, spelling: str) -> Draft:
        path = self._context.paths.for_writing(spelling)
        if path not in self._drafts:
            self._drafts[path] = self._load(path, spelling)
        return self._drafts[path]

    def _load(self, path: Path, spelling: str) -> Draft:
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
        form = form_of(name, data or b"", self._encoding)
        if form is None and data and b"\0" in data[:8000]:
            advice = 'For UTF-16, add encoding="utf-16".'
            raise ToolError(f"{name} is binary or UTF-16, and would be damaged. {advice}", _USE_SHELL)
        stale = data is not None and self._context.seen.changed_since(name, data)
        draft = Draft(path, name, data, data, stale, has_named_encoding=bool(self._encoding))
        draft.show_as(form)
        return draft

    def copy(self) -> "Drafts":
        """Drafts on which an edit can be tried, and which are dropped if it fails."""
        copied = Drafts(self._context, self._verb, self._encoding)
        copied.unquoted_tokens = self.unquoted_tokens
        copied._drafts = {path: replace(draft) for path, draft in self._drafts.items()}
        return copied

    def describe(self) -> Outcome:
        lines = []
        edits = []
        for draft in self.changed:
            if (size := len(draft.after or b"")) > MAX_FILE_BYTES:
                raise ToolError(f"{draft.name} would have {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
            before = None if draft.before is None else draft.original_text
            after = None if draft.after is None else draft.final_text
            edit = file_edit(draft.name, before, after)
            edits.append(edit)
            lines.append(". ".join([self._headline(draft, edit), *sorted(draft.remarks)]))
            lines += draft.warnings()
        return Outcome(("\n".join(lines),), edits=tuple(edits), unquoted_tokens=self.unquoted_tokens)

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
            start = max(1, min(splice.start, line_count))
            added = splice.text.count("\n")
            ranges.append(f"{start}-{start + added - 1}" if added > 1 else str(start))
        more = len(edit.splices) - len(ranges)
        return f"{self._verb} {draft.name}:{','.join(ranges) or 1}" + (f" and {more} more" if more else "")

    def write(self) -> Outcome:
        outcome = self.describe()
        writes = [Write(draft.name, draft.before, draft.after) for draft in self.changed]
        with self._context.workspace.writing(writes):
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
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except NotADirectoryError:
        raise ToolError(f"{name} lies under a file, not a folder. Choose another path.") from None
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.") from None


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
