"""Takes secrets out of text before it is sent, shown or stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from threading import Lock
from typing import NamedTuple
from urllib.parse import quote

from agent.core.file_kinds import is_test_file
from agent.workspace.committed_text import CommittedText
from agent.workspace.paths import Paths
from agent.workspace.secret_files import is_secret_file
from agent.workspace.secret_values import (
    URL_PASSWORD,
    is_placeholder,
    is_secret_name,
    is_word,
    secrets_in_file,
    secrets_in_variables,
)

__all__ = ["KEY_HEADER", "REDACTION_MARK", "TOKEN", "Redactor", "is_secret_file"]

REDACTION_MARK = re.compile(r"\[REDACTED(?::[\w-]{1,40})?\]")

# A token starts a word, so each run of characters is tried once and matching stays linear.
TOKEN = re.compile(
    r"""(?=[sgrxAhnpe])(?:(?<![\w-])|(?<=\\n))(?:
        sk-(?=[A-Za-z_-]*+\d)[\w-]{20,}
      | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}
      | gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | xox[abeprs]-\d[\w-]{10,}
      | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{35,}
      | (?:hf_|npm_|gsk_|xai-|pplx-)[A-Za-z0-9]{30,} | pypi-AgE[\w-]{30,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
    )""",
    re.VERBOSE | re.ASCII,
)
_AUTHORIZATION = re.compile(r"(?:Bearer|Basic|: basic|: bearer) (?=[A-Za-z_.~+/-]*+\d)([\w.~+/-]{24,}=*)")
KEY_HEADER = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# Between the lines of a key there may be quotes, indentation, or the prefixes of a diff or a search.
_KEY_LINE = re.compile(r"(?s:(?!-----).){0,160}?(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{40,}=*)")
_LAST_KEY_LINE = re.compile(
    r"""(?:\\n|[\s"',+])++(?:(?!-----).){0,160}?([A-Za-z0-9+/=]{4,40}+)(?=\\n|[\r "',+]{0,8}$| -----END)""",
    re.MULTILINE,
)
_SHORT = 12
_PHRASE_START = re.compile(r"""(?:(?<![\w-])([\w-]+)["']? ?[=:] ?["']?)?(\w*)\Z""")
_PHRASE_END = re.compile(r"\w*")
_LONGEST_PHRASE_START = 80
_DOCUMENT_ENDINGS = (".md", ".rst", ".adoc")


class _Span(NamedTuple):
    """A stretch of text that looks secret."""

    start: int
    end: int
    kind: str
    excuse: str = ""
    """It is no secret if committed source holds this phrase."""
    needs_example: bool = False
    """It has the shape of a real key, so only a test or a document can excuse it."""


class Redactor:
    """Knows the secrets of one repository, and the shapes of secrets in general."""

    def __init__(self, values: Iterable[str] = (), committed: CommittedText | None = None):
        self._values: frozenset[str] = frozenset()
        self._suspected: frozenset[str] = frozenset()
        self._committed = committed
        self._adding = Lock()
        self.add(values)

    @classmethod
    def for_repository(cls, paths: Paths) -> "Redactor":
        redactor = cls(secrets_in_variables(os.environ), CommittedText(paths.root))
        redactor.learn(paths)
        return redactor

    def learn(self, paths: Paths) -> list[str]:
        """Adds the values that the repository's secret files hold now, and returns those files' names."""
        names = paths.secret_files()
        for name in names:
            found = secrets_in_file(paths.root / name)
            self.add(found.declared)
            with self._adding:
                self._suspected |= _spellings(found.suspected)
        return names

    def learn_keys(self, whole: bytes, excerpt: str) -> None:
        """An excerpt may begin below the header by which a private key is known."""
        text = whole.decode(errors="replace") if b"PRIVATE KEY" in whole else ""
        lines = (text[span.start : span.end] for span in _private_keys(text))
        self.add(line for line in lines if len(line) >= _SHORT and line in excerpt)

    def add(self, values: Iterable[str]) -> None:
        """Each value is one line."""
        spellings = _spellings(values)
        with self._adding:
            self._values |= spellings

    def redact(self, text: str, *, search_source: bool = True) -> str:
        """Keeps the number of lines, and changes nothing the second time.

        Without `search_source` it never waits for git, and may hide words that committed source holds.
        """
        # A mark can put a word boundary before a token that had none, so look again until nothing is found.
        while spans := self._without_excused(sorted(self._spans(text)), search_source):
            pieces = []
            done = 0
            for span in spans:
                if span.start >= done:
                    pieces += [text[done : span.start], f"[REDACTED:{span.kind}]"]
                done = max(done, span.end)
            text = "".join(pieces) + text[done:]
        return text

    def _spans(self, text: str) -> Iterator[_Span]:
        # Marks are blanked, so that nothing is ever found in one.
        text = REDACTION_MARK.sub(lambda mark: "\n" * len(mark[0]), text)
        for value in self._values | self._suspected:
            if value in text:
                may_be_source = value not in self._values or is_word(value)
                for found in re.finditer(_pattern(value), text):
                    yield _Span(*found.span(), "secret", _phrase_around(found) if may_be_source else "")
        for found in TOKEN.finditer(text):
            yield _Span(*found.span(), "token", found[0], needs_example=True)
        for found in _AUTHORIZATION.finditer(text):
            yield _Span(*found.span(1), "token", found[1], needs_example=True)
        for found in URL_PASSWORD.finditer(text):
            if len(found[1]) >= 8 and not is_placeholder(found[1]):
                login = found[0].removeprefix("://").removesuffix("@")
                yield _Span(*found.span(1), "password", login, needs_example=not is_word(found[1]))
        yield from _private_keys(text)

    def _without_excused(self, spans: list[_Span], search_source: bool) -> list[_Span]:
        committed = self._committed
        if committed is None:
            return spans
        if search_source:
            committed.look_up(span.excuse for span in spans if span.excuse)

        def is_excused(span: _Span) -> bool:
            files = committed.files_with(span.excuse)
            return any(map(_is_example, files)) if span.needs_example else bool(files)

        return [span for span in spans if not is_excused(span)]


def _spellings(values: Iterable[str]) -> set[str]:
    """Each value as it is, and as JSON, Python and URLs would escape it."""
    spellings = set()
    for value in filter(None, values):
        spellings |= {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, "", errors="replace")}
    return spellings


def _phrase_around(found: re.Match[str]) -> str:
    """The whole word. After a name such as DB_PASSWORD, even a common word gives a secret away."""
    text = found.string
    before = _PHRASE_START.search(text, max(0, found.start() - _LONGEST_PHRASE_START), found.start())
    after = _PHRASE_END.match(text, found.end())
    assert before and after
    start = before.start() if before[1] and is_secret_name(before[1]) else before.start(2)
    return text[start : after.end()]


def _is_example(name: str) -> bool:
    return is_test_file(name) or name.endswith(_DOCUMENT_ENDINGS)


def _pattern(value: str) -> str:
    """A short word or number counts only on its own, since it may well be part of a longer one."""
    if len(value) < _SHORT and (value.isalpha() or value.isdigit()):
        return rf"(?<![A-Za-z0-9]){value}(?![A-Za-z0-9])"
    return re.escape(value)


def _private_keys(text: str) -> Iterator[_Span]:
    position = 0
    while header := KEY_HEADER.search(text, position):
        position = header.end()
        while line := _KEY_LINE.match(text, position):
            yield _Span(*line.span(1), "private-key")
            position = line.end()
        if position > header.end() and (line := _LAST_KEY_LINE.match(text, position)):
            yield _Span(*line.span(1), "private-key")
