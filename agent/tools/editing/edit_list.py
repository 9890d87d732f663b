"""Applies a list of independent edits: those that match land, and the answer explains the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent.core.errors import ToolError
from agent.core.outcome import Part, split_lines
from agent.tools.base import ToolContext
from agent.tools.editing.applying import Patcher, check_count
from agent.tools.editing.drafts import Drafts
from agent.tools.editing.edits import read_edit
from agent.tools.editing.matching import PlaceError
from agent.tools.editing.misdirected import right_file
from agent.tools.editing.nearest import excerpts
from agent.tools.editing.unseen import ChangedError

# A shorter text costs less to send again than to explain.
_WORTH_KEEPING = 60


@dataclass(frozen=True)
class _Failure:
    """Why an edit did not land."""

    reason: str
    code: tuple[Part, ...] = ()
    """The lines that help to put it right."""
    shows_change: bool = False
    """The code is what the edit would replace, in a file that has changed."""


class EditList:
    """One call's edits to one path."""

    def __init__(self, context: ToolContext, path: str, drafts: Drafts):
        self._context = context
        self._path = path
        self.drafts = drafts
        self._has_shown_change = False

    def apply(self, edits: Sequence[Mapping[str, Any]]) -> list[Part]:
        """Returns the report on those that failed."""
        check_count(len(edits))
        failures: dict[int, _Failure] = {}
        last_landed = 0
        for number, fields in enumerate(edits, 1):
            trial = self.drafts.copy()
            if failure := self._attempt(fields, trial):
                failures[number] = failure
            else:
                self.drafts = trial
                last_landed = number
        for number, failure in failures.items():
            if number < last_landed:
                # Later edits have moved the lines, and the model needs them as they now are.
                again = self._attempt(edits[number - 1], self.drafts.copy())
                failures[number] = again or _Failure(failure.reason)
        self._has_shown_change = any(failure.shows_change for failure in failures.values())
        return self._report(edits, failures)

    def count_changes_as_seen(self) -> None:
        """Once the model has been shown what its edit would replace, it may repeat the edit."""
        if self._has_shown_change:
            draft = self.drafts.open(self._path)
            self._context.seen.record(draft.name, draft.after or b"")

    def _attempt(self, fields: Mapping[str, Any], drafts: Drafts) -> _Failure | None:
        patcher = Patcher(self._context, drafts)
        try:
            edit = read_edit(self._path, fields)
            if patcher.apply(edit):
                return None
        except PlaceError as error:
            draft = drafts.open(self._path)
            code = excerpts(
                draft.name, split_lines(draft.text), error.lines, self._context.policy.read_tokens
            )
            return _Failure(error.message, tuple(code), isinstance(error, ChangedError) and bool(code))
        except ToolError as error:
            return _Failure(error.message)
        reason, *nearest = patcher.miss(edit, drafts.open(edit.path).text).parts
        return _Failure(str(reason), (*nearest, *right_file(self._context, edit.path, edit.old)))

    def _report(self, edits: Sequence[Mapping[str, Any]], failures: dict[int, _Failure]) -> list[Part]:
        numbers_by_failure: dict[_Failure, list[str]] = {}
        references = []
        for number, failure in failures.items():
            numbers_by_failure.setdefault(failure, []).append(str(number))
            new = edits[number - 1].get("new")
            if isinstance(new, str) and len(new) >= _WORTH_KEEPING:
                which = f" for edit {number}" if len(edits) > 1 else ""
                references.append(f'new="{self._context.kept.keep(new)}"{which}')
        report: list[Part] = []
        for failure, numbers in numbers_by_failure.items():
            label = (
                f"Edit{'s' * (len(numbers) > 1)} {', '.join(numbers)} failed" if len(edits) > 1 else "Error"
            )
            report += [f"{label}: {failure.reason}", *failure.code]
        if references:
            report.append(f"To retry without writing the text again, send {', '.join(references)}.")
        return report
