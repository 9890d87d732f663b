"""Drops the candidates that are not worth a run of the tests, or that could pass without fixing anything."""

import re
from collections.abc import Callable

from agent.code.ranking.pieces import File
from agent.code.syntax.errors import new_syntax_error
from agent.core.errors import ToolError
from agent.engine.workflows.proposing.splicing import Texts
from agent.events import Verdict
from agent.tools.editing.placeholders import refuse_placeholders
from agent.workspace.secrets import REDACTION_MARK

_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_LITERAL = re.compile(rf"{_STRING}|(?<![\w.])\d+(?:\.\d+)?(?!\w)")
_COMMENT = re.compile(rf"({_STRING})|(?:^|\s)(?:#\s|//).*")
_SINGLES_OUT = re.compile(r"[=!]=|\b(?:if|elif|and|or)\b.*\bin\b|\b(?:case|when)\b|\.(?:equals|includes)\(")
_RETURNS_LITERAL = re.compile(rf"\s*return\s+(?:{_STRING}|-?[\d.]+);?\s*")
_NOTICES_TESTS = re.compile(r"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bpytest\b|\bunittest\b")
# Honest code compares with these all the time.
_COMMON = re.compile(r"[012](?:\.0)?|\\?\W?|\\.")


class Screen:
    """Remembers what has been tried, and knows the values that the failing tests use."""

    def __init__(self, original: Callable[[str], File]):
        self._original = original
        self._tried: set[frozenset[tuple[str, str]]] = set()
        self._test_values: set[str] = set()

    def learn_values(self, test: str) -> None:
        self._test_values |= _literals(test)

    def objection(self, texts: Texts, base: Texts) -> tuple[Verdict, str] | None:
        """`base` is the change that the candidate builds on."""
        essence = self._essence(texts)
        if essence == self._essence(base):
            return "unchanged", ""
        if essence in self._tried:
            return "repeated", ""
        self._tried.add(essence)
        for path, text in texts.items():
            before = self._original(path)
            if error := new_syntax_error(path, before.text, text):
                return "unparsable", error
            if reason := _refusal(before, File(path, text)) or self._special_case(before, text):
                return "refused", reason
        return None

    def forget(self, texts: Texts) -> None:
        self._tried.discard(self._essence(texts))

    def _essence(self, texts: Texts) -> frozenset[tuple[str, str]]:
        """The change, without regard to comments and blank lines."""
        bare = {path: _bare(text) for path, text in texts.items()}
        return frozenset(pair for pair in bare.items() if pair[1] != _bare(self._original(pair[0]).text))

    def _special_case(self, before: File, text: str) -> str:
        foreign = self._test_values - _literals(before.text)
        for line in set(_bare(text).split("\n")) - set(_bare(before.text).split("\n")):
            if _NOTICES_TESTS.search(line) and not _NOTICES_TESTS.search(before.text):
                return "It looks for the test runner."
            values = sorted(_literals(line) & foreign)
            if values and (_SINGLES_OUT.search(line) or _RETURNS_LITERAL.fullmatch(line)):
                return f"It makes a special case of the test's own value {values[0]}."
        return ""


def _refusal(before: File, after: File) -> str:
    if _tests_in(before) != _tests_in(after):
        return "It changes a test."
    if set(REDACTION_MARK.findall(after.text)) - set(REDACTION_MARK.findall(before.text)):
        return "It would overwrite a secret."
    try:
        refuse_placeholders(before.path, before.text, after.text)
    except ToolError:
        return "It leaves code out."
    return ""


def _tests_in(file: File) -> list[str]:
    return [piece.text for piece in file.pieces if piece.is_test]


def _literals(text: str) -> set[str]:
    """Strings lose their quotes, so that either kind is recognised."""
    values = (found[1:-1] if found[0] in "\"'" else found for found in _LITERAL.findall(text))
    return {value for value in values if not _COMMON.fullmatch(value)}


def _bare(text: str) -> str:
    lines = (_COMMENT.sub(lambda found: found[1] or "", line).rstrip() for line in text.split("\n"))
    return "\n".join(filter(None, lines))
