"""One file as a call would leave it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agent.code.file_forms import Form, encoding_advice, form_of, is_utf8
from agent.code.notebook import Notebook
from agent.code.syntax.errors import new_syntax_error
from agent.core.errors import ToolError
from agent.core.hints import Hint
from agent.tools.editing.placeholders import refuse_placeholders
from agent.tools.editing.raw_bytes import Replacement, replace_bytes
from agent.workspace.secrets import REDACTION_MARK
from agent.workspace.text import as_shown


@dataclass
class Draft:
    """Edits change the text that a model is shown, and `after` follows."""

    path: Path
    name: str
    before: bytes | None
    after: bytes | None
    """None, like `before`, where there is no file."""
    stale: bool
    """The file has changed since the model last saw it."""
    has_named_encoding: bool = False
    remarks: frozenset[str] = frozenset()
    match_count: int = 0
    """How many matches were replaced by edits that asked for all of them."""
    _form: Form | None = None
    _shown_before: bytes = b""
    _shown: bytes = b""

    def show_as(self, form: Form | None) -> None:
        """Chooses how the file is read. It is called before any edit."""
        self._form = form
        self._shown_before = form.shown() if form else self.before or b""
        self._shown = self._shown_before

    @property
    def is_by_cell(self) -> bool:
        return isinstance(self._form, Notebook)

    @property
    def lacks_encoding(self) -> bool:
        return not (self.has_named_encoding or self._form or is_utf8(self._shown_before))

    @property
    def text(self) -> str:
        return as_shown(self._shown)

    @property
    def original_text(self) -> str:
        return as_shown(self._shown_before)

    @property
    def final_text(self) -> str:
        """What a read would show once this is written. A notebook's cells are then numbered anew."""
        notebook = form_of(self.name, self.after or b"") if self.is_by_cell else None
        return as_shown(notebook.shown()) if notebook else self.text

    def replace(self, *replacements: Replacement) -> None:
        text = self.text
        for replacement in replacements:
            old = text[replacement.start : replacement.end]
            refuse_placeholders(self.name, old, replacement.text)
        shown = replace_bytes(self._shown, text, replacements)
        if _adds_foreign_letters(text, replacements) and self.lacks_encoding:
            raise ToolError(f"This would mix two encodings. {encoding_advice(self.name)}")
        self.fill(shown)

    def fill(self, shown: bytes) -> None:
        """Gives the file this content, with no regard to its former line endings."""
        _refuse_new_marks(self.text, as_shown(shown))
        self.after = self._form.stored(shown) if self._form else shown
        self._shown = shown

    def delete(self) -> None:
        self.after = None
        self._shown = b""

    def warnings(self) -> list[str]:
        """Lines on what the edits broke or moved."""
        if self.after is None:
            return []
        if isinstance(self._form, Notebook):
            return list(self._form.remarks(self._shown))
        error = new_syntax_error(self.name, self.original_text, self.text)
        return [error] if error else []


def _adds_foreign_letters(text: str, replacements: tuple[Replacement, ...]) -> bool:
    """Whether any new character is not ASCII. U+FFFD only stands for bytes that are already there."""
    for replacement in replacements:
        added = Counter(replacement.text) - Counter(text[replacement.start : replacement.end])
        if not "".join(added).replace("\ufffd", "").isascii():
            return True
    return False


def _refuse_new_marks(before: str, after: str) -> None:
    if added := Counter(REDACTION_MARK.findall(after)) - Counter(REDACTION_MARK.findall(before)):
        raise ToolError(
            f"{next(iter(added))} hides a secret from you, and writing it would destroy the real value.",
            Hint("patch_file", "Use patch_file on the text before or after it."),
        )
