"""Puts right what small models get wrong when they have to write code inside JSON."""

from dataclasses import replace

from agent.core.outcome import split_lines
from agent.tools.editing.edits import Edit


def unescaped(edit: Edit, text: str) -> Edit:
    """Line breaks that were escaped twice, only where no backslash can have been meant."""
    old = edit.old.replace("\\n", "\n")
    new = edit.new.replace("\\n", "\n")
    doubled = (
        "\n" not in edit.old + edit.new and "\\" not in old + new and edit.old not in text and old in text
    )
    alike = edit.new.count("\\n") == edit.old.count("\\n")
    return replace(edit, old=old, new=new) if doubled and alike else edit


def requoted(edit: Edit) -> Edit | None:
    """With double quotes for the single ones that spared it the escaping, unless one may be an apostrophe."""
    both = f"{edit.old}\n{edit.new}"
    if "'" not in edit.old or '"' in both or any(line.count("'") % 2 for line in split_lines(both)):
        return None
    return replace(edit, old=edit.old.replace("'", '"'), new=edit.new.replace("'", '"'))
