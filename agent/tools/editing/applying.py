"""Applies edits to drafts, each to the result of the one before."""

from collections.abc import Sequence
from dataclasses import replace

from agent.code.file_forms import encoding_advice
from agent.code.missing_paths import no_such_file
from agent.code.syntax.errors import new_syntax_error
from agent.core.errors import ToolError
from agent.core.hints import Hint
from agent.core.outcome import Outcome
from agent.core.tokens import count_tokens
from agent.tools.base import ToolContext
from agent.tools.editing.draft import Draft
from agent.tools.editing.drafts import Drafts, check_text
from agent.tools.editing.edits import Addition, Edit, Hunk, Insertion, Redefinition, ReplaceAll, Span
from agent.tools.editing.every_match import names_many_files, replace_in_file, replace_in_files
from agent.tools.editing.insertions import match_addition, match_insertion
from agent.tools.editing.matching import Match, match_hunk, match_text, subject
from agent.tools.editing.nearest import cited_lines, nearest_lines
from agent.tools.editing.raw_bytes import Replacement
from agent.tools.editing.slips import requoted, unescaped
from agent.tools.editing.spans import match_span
from agent.tools.editing.symbols import match_definition
from agent.tools.editing.typography import in_real_text, plain, plain_where_quoted
from agent.tools.editing.unquoted import unquoted_tokens
from agent.tools.editing.unseen import without_losses
from agent.workspace.secrets import REDACTION_MARK
from agent.workspace.text import as_shown

MAX_EDITS = 200
_STALE = "The file had changed since you read it"
_LOOSE = "Matched apart from whitespace, and kept the file's indentation"
_REQUOTED = "Matched apart from the kind of quotes, and kept the file's"
_LOOKALIKE = "Matched apart from typography, and kept the file's"
_TELLING_LENGTH = 12
_SCRAP_LENGTH = 3
_ECHO_LENGTH = 160


class Patcher:
    """Carries out a call's edits on drafts."""

    def __init__(self, context: ToolContext, drafts: Drafts):
        self._context = context
        self.drafts = drafts
        self._shifts: dict[str, tuple[int, int]] = {}
        """By file: the lines that its hunks have added, and how far from its header the last one lay."""

    def apply_all(self, edits: Sequence[Edit]) -> Outcome | None:
        """Stops at the first edit that fails. If it matched nothing, the answer is returned."""
        check_count(len(edits))
        for number, edit in enumerate(edits, 1):
            preface = f"Edit {number} of {len(edits)} failed, so none was made. " if len(edits) > 1 else ""
            try:
                if not self.apply(edit):
                    # The model is to quote the file as it is, not as the earlier edits would have left it.
                    return self.miss(edit, self.drafts.open(edit.path).original_text, preface)
            except ToolError as error:
                raise ToolError(f"{preface}{error.message}", error.hint) from None
        return None

    def apply(self, edit: Edit) -> bool:
        """False if the text that the edit quotes is not there."""
        new = self._context.kept.resolve(edit.new)
        if new != edit.new:
            self.drafts.unquoted_tokens += count_tokens(new) - count_tokens(edit.new)
            edit = replace(edit, new=new)
        check_text(edit.new)
        if isinstance(edit, ReplaceAll) and names_many_files(self._context.paths, edit.path):
            replace_in_files(self._context.paths, self.drafts, edit)
            return True
        draft = self.drafts.open(edit.path)
        if draft.after is None and (edit.old or (isinstance(edit, Addition) and "*" in edit.path)):
            raise no_such_file(self._context.paths, edit.path)
        if isinstance(edit, ReplaceAll):
            return replace_in_file(draft, edit)
        if _quotes_notebook_json(draft, edit):
            draft.show_as(None)
        match = self._match(draft, edit)
        if match is None or (match.loose and draft.stale):
            return False
        replaced = draft.text[match.replacement.start : match.replacement.end]
        draft.replace(match.replacement)
        self.drafts.unquoted_tokens += unquoted_tokens(edit, replaced)
        remarks = {match.remark, _echo(draft, edit, match)}
        if match.loose:
            remarks.add(_LOOSE)
        if draft.stale:
            remarks.add(_STALE)
        draft.remarks |= remarks - {""}
        if isinstance(edit, Hunk) and edit.deletes:
            if draft.text or (self._context.paths.root / edit.path).is_symlink():
                raise ToolError(
                    f"The patch does not hold all of {edit.path}.",
                    Hint("run_command", "Remove it with run_command."),
                )
            draft.delete()
        return True

    def _match(self, draft: Draft, edit: Edit) -> Match | None:
        text = draft.text
        match edit:
            case Hunk():
                return self._match_hunk(draft, edit)
            case Insertion():
                return match_insertion(draft.name, text, edit)
            case Addition():
                return match_addition(draft.name, text, edit)
            case Redefinition():
                return without_losses(self._context, draft, match_definition(draft.name, text, edit))
            case Span() if edit.old not in text:
                return without_losses(self._context, draft, match_span(draft.name, text, edit))
        return _match_quotation(draft, edit)

    def _match_hunk(self, draft: Draft, hunk: Hunk) -> Match | None:
        text = draft.text
        if hunk.creates and text:
            raise ToolError(
                f"{draft.name} exists already.", Hint("write_file", "Use write_file to replace it.")
            )
        if hunk.line is None:
            return match_hunk(text, hunk, ())
        added, drift = self._shifts.get(draft.name, (0, 0))
        stated = hunk.line - 1 + added
        # Line numbers say nothing about a file that has changed since.
        match = match_hunk(text, hunk, () if draft.stale else (stated + drift, stated))
        if match:
            found = text.count("\n", 0, match.replacement.start)
            self._shifts[draft.name] = (added + hunk.new.count("\n") - hunk.old.count("\n"), found - stated)
        return match

    def miss(self, edit: Edit, text: str, preface: str = "") -> Outcome:
        """The answer to an edit that matched nothing, with the lines of `text` that it may have meant."""
        draft = self.drafts.open(edit.path)
        message = f"{preface}{subject(edit)} was not found in {draft.name}. {_cause(draft, edit)}".rstrip()
        cap = self._context.policy.read_tokens
        if cited := cited_lines(draft.name, text, edit.old, cap):
            return Outcome(
                (f"{preface}old must be the code itself, not its place. Copy it from:", cited), ok=False
            )
        code = nearest_lines(draft.name, text, edit.old, cap)
        if code is None:
            return Outcome((f"{message} Read the file, and copy the text exactly.",), ok=False)
        return Outcome((f"{message} Copy it exactly from the nearest lines:", code), ok=False)


def check_count(edit_count: int) -> None:
    if edit_count > MAX_EDITS:
        raise ToolError(f"One call can make at most {MAX_EDITS} edits. Split it.")


def _quotes_notebook_json(draft: Draft, edit: Edit) -> bool:
    """A notebook's metadata can only be changed that way, and a search shows its cells that way too."""
    if not draft.is_by_cell or draft.after != draft.before or type(edit) not in (Edit, Hunk):
        return False
    return edit.old not in draft.text and edit.old in as_shown(draft.before or b"")


def _match_quotation(draft: Draft, edit: Edit) -> Match | None:
    text = draft.text
    if draft.stale:
        edit = replace(edit, line=None)
    edit = unescaped(edit, text)
    match = _match_text(draft.name, text, edit)
    if match or draft.stale:
        return match
    respelt = requoted(edit)
    if respelt and (match := _match_text(draft.name, text, respelt)):
        return replace(match, remark=_REQUOTED)
    return _match_lookalikes(draft.name, text, edit)


def _match_lookalikes(name: str, text: str, edit: Edit) -> Match | None:
    if text.isascii() and edit.old.isascii():
        return None
    plain_edit = replace(edit, old=plain(edit.old), new=plain_where_quoted(edit.old, edit.new))
    match = _match_text(name, plain(text), plain_edit)
    replacement = in_real_text(text, match.replacement) if match else None
    return replace(match, replacement=replacement, remark=_LOOKALIKE) if match and replacement else None


def _match_text(name: str, text: str, edit: Edit) -> Match | None:
    if edit.old:
        return match_text(text, edit, lambda after: bool(new_syntax_error(name, text, after)))
    if text:
        raise ToolError("old is empty. To insert, give a line next to the place, and repeat it in new.")
    return Match(Replacement(0, 0, edit.new))


def _echo(draft: Draft, edit: Edit, match: Match) -> str:
    """A scrap such as `5` can be unique by chance, in a line that the model did not mean."""
    if isinstance(edit, Insertion | Redefinition):
        return ""
    if not 0 < len(edit.old) <= _SCRAP_LENGTH or "\n" in edit.old + edit.new:
        return ""
    text = draft.text
    line_start = text.rfind("\n", 0, match.replacement.start) + 1
    line = text[line_start:].partition("\n")[0].strip()
    return f"The line is now: {line}" if line != edit.new.strip() and len(line) <= _ECHO_LENGTH else ""


def _cause(draft: Draft, edit: Edit) -> str:
    if draft.stale:
        return f"{_STALE}."
    if mark := REDACTION_MARK.search(edit.old):
        return f"{mark[0]} is not the real text, so quote only what is before or after it."
    if not edit.old.isascii() and draft.lacks_encoding:
        return encoding_advice(draft.name)
    if edit.old == edit.new:
        return "It is also the same as new, so it would change nothing."
    if len(edit.new.strip()) >= _TELLING_LENGTH and edit.new not in edit.old and edit.new in draft.text:
        return "The new text is there, so this edit may be done already."
    if "\\n" in edit.old and edit.old.replace("\\n", "\n") in draft.text:
        return "Send line breaks, not a backslash and n."
    return ""
