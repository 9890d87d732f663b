"""Takes secrets out of text before it is sent, shown or stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from threading import Lock
from urllib.parse import quote

from agent.workspace.paths import Paths
from agent.workspace.secret_files import is_secret_file
from agent.workspace.secret_values import URL_PASSWORD, is_placeholder, secrets_in_file, secrets_in_variables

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

_Span = tuple[int, int, str]


class Redactor:
    def __init__(self, values: Iterable[str] = ()):
        self._values: frozenset[str] = frozenset()
        self._adding = Lock()
        self.add(values)

    @classmethod
    def for_repository(cls, paths: Paths) -> "Redactor":
        redactor = cls(secrets_in_variables(os.environ))
        redactor.learn(paths)
        return redactor

    def learn(self, paths: Paths) -> list[str]:
        """Adds the values that the repository's secret files hold now, and returns those files' names."""
        names = list(filter(is_secret_file, paths.survey()))
        self.add(value for name in names for value in secrets_in_file(paths.root / name))
        return names

    def learn_keys(self, whole: bytes, excerpt: str) -> None:
        """An excerpt may begin below the header by which a private key is known."""
        text = whole.decode(errors="replace") if b"PRIVATE KEY" in whole else ""
        lines = (text[start:end] for start, end, _ in _private_keys(text))
        self.add(line for line in lines if len(line) >= _SHORT and line in excerpt)

    def add(self, values: Iterable[str]) -> None:
        """Each value is one line. It is also recognised as JSON, Python and URLs would escape it."""
        spellings = {
            spelling
            for value in filter(None, values)
            for spelling in (
                value,
                json.dumps(value)[1:-1],
                repr(value)[1:-1],
                quote(value, "", errors="replace"),
            )
        }
        with self._adding:
            self._values |= spellings

    def redact(self, text: str) -> str:
        """Keeps the number of lines, and changes nothing the second time."""
        # A mark can put a word boundary before a token that had none, so look again until nothing is found.
        while spans := sorted(self._spans(text)):
            pieces, done = [], 0
            for start, end, kind in spans:
                if start >= done:
                    pieces += [text[done:start], f"[REDACTED:{kind}]"]
                done = max(done, end)
            text = "".join(pieces) + text[done:]
        return text

    def _spans(self, text: str) -> Iterator[_Span]:
        # Marks are blanked, so that nothing is ever found in one.
        text = REDACTION_MARK.sub(lambda mark: "\n" * len(mark[0]), text)
        for value in self._values:
            if value in text:
                yield from ((*found.span(), "secret") for found in re.finditer(_pattern(value), text))
        yield from ((*found.span(), "token") for found in TOKEN.finditer(text))
        yield from ((*found.span(1), "token") for found in _AUTHORIZATION.finditer(text))
        for found in URL_PASSWORD.finditer(text):
            if len(found[1]) >= 8 and not is_placeholder(found[1]):
                yield (*found.span(1), "password")
        yield from _private_keys(text)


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
            yield (*line.span(1), "private-key")
            position = line.end()
        if position > header.end() and (line := _LAST_KEY_LINE.match(text, position)):
            yield (*line.span(1), "private-key")
