"""Notices a remark such as "... rest of the code unchanged ..." standing where code used to be."""

import re

from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.tools.editing.differences import changed_runs

_COMMENT = re.compile(r"(?:^|\s|\{)(?:#+|//+|/\*+|<!--|--|;+|%|\"\"\"|'''|\(\*)(.*)")
_DOTS = re.compile(r"^\W*(?:\.\.\.(?!\w+[,;)]*$)|…)|(?:\.\.\.|…)\W*$")
_LOOSE_WORDS = re.compile(
    r"\b(?:rest|remain\w*|existing|unchanged|unmodified|same|previous|original|other|omitted|keep|before"
    r"|more|truncated|snip\w*|etc|so on)\b"
)
_CODE = (
    r"(?:code|file|module|class|functions?|methods?|implementation|logic|contents?|tests|imports|body|lines)"
)
_AS_IT_WAS = (
    r"(?:unchanged|unmodified|untouched|omitted|the same|same as \w+|as before|as is|as it was|here"
    r"|for brevity)"
)
_PHRASE = re.compile(
    rf"\W*(?:(?:keep|the|all|your) )*(?:"
    rf"(?:rest|remainder) of (?:the |your )?(?:\w+ )?{_CODE}\W*$"
    rf"|(?:existing|remaining) {_CODE}\W*$"
    rf"|(?:rest|remainder|existing|remaining|other|previous|original|everything else|{_CODE})"
    rf"(?: \w+){{0,6}}\W+{_AS_IT_WAS}\W*$"
    rf"|(?:unchanged|same as before|omitted for brevity)(?: {_CODE})?\W*$"
    r")"
)
_SAYS_NOTHING_CHANGED = re.compile(
    r"\b(?:unchanged|unmodified|untouched|omitted|not shown|snip(?:ped)?|no changes?|keep the rest"
    r"|(?:stay|remain)s? the same|as (?:before|they are|they were)|truncated|elided|for brevity"
    rf"|(?:previous|original|existing|other) {_CODE}|and so on|etc)\b",
    re.IGNORECASE,
)
_LONGEST_REMARK = 160
# Bare dots are also a comment, or a stub's body, so they count only where this many lines vanish.
_TELLING_LOSS = 3
_LARGE_LOSS = 10


def refuse_placeholders(name: str, old: str, new: str) -> None:
    """`new` is about to replace `old`. A remark that replaces nothing is only text."""
    old_lines = [line.strip() for line in split_lines(old) if line.strip()]
    new_lines = [line for line in split_lines(new) if line.strip()]
    known = set(old_lines)
    has_shrunk = len(old_lines) - len(new_lines) >= _TELLING_LOSS
    suspects = {
        line
        for line in new_lines
        if line.strip() not in known and (_is_remark(line) or (has_shrunk and _is_bare_dots(name, line)))
    }
    may_end_in_excuse = len(old_lines) - len(new_lines) >= _LARGE_LOSS and any(
        _is_excuse(line) for line in new_lines if line.strip() not in known
    )
    if not (suspects or may_end_in_excuse):
        return
    for run in changed_runs(old_lines, [line.strip() for line in new_lines]):
        removes_code = any(not _COMMENT.match(line) for line in old_lines[run.old_start : run.old_end])
        added = new_lines[run.new_start : run.new_end]
        found = [line for line in added if line in suspects]
        # A real comment has code after it. One that stands last, where much has gone, stands for that.
        if may_end_in_excuse and run.old_end - run.old_start - len(added) >= _LARGE_LOSS:
            found += filter(_is_excuse, added[-1:])
        if found and (removes_code or has_shrunk):
            raise ToolError(
                f'"{found[0].strip()}" would replace real lines, so it was not written. '
                "Write them out, or edit only the lines that change."
            )


def _is_remark(line: str) -> bool:
    line = line.strip().lower()
    if len(line) > _LONGEST_REMARK:
        return False
    comment = _COMMENT.search(line)
    if comment:
        words = comment[1].strip()
    elif line.startswith(("...", "…", "[", "(", "<")) and not re.search(r"[=,;'\"]|\w\(|</", line):
        words = line
    else:
        return False
    is_sentence = " " in words or bool(comment)
    return bool(_PHRASE.match(words) or (is_sentence and _DOTS.search(words) and _LOOSE_WORDS.search(words)))


def _is_excuse(line: str) -> bool:
    comment = _COMMENT.match(line.strip())
    if not comment or len(line) > _LONGEST_REMARK:
        return False
    # Dots say the same in any language.
    return bool(_SAYS_NOTHING_CHANGED.search(comment[1]) or _DOTS.search(comment[1]))


def _is_bare_dots(name: str, line: str) -> bool:
    if line.strip() == "...":
        is_stub_body = name.endswith((".py", ".pyi", ".ipynb")) and line[0].isspace()
        return not is_stub_body and not name.endswith((".yaml", ".yml"))
    return line.strip(" \t#/*<!->{}[]();%") in ("...", "…")
