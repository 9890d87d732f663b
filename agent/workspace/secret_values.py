"""Tells secret values from ordinary settings, in the environment and in secret files.

Redacting an ordinary word would garble source code for the model, so each value is judged on its own.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from dotenv.parser import parse_stream

from agent.workspace.secret_files import is_env_file

MAX_SECRET_FILE_BYTES = 256 * 1024

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEYS?|PASS|PAT|AUTH|AUTHORIZATION|DSN|SALT|WEBHOOK|HEADERS|COOKIE)(?:_|$)|_PWD$"
    r"|(?:APIKEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(?:_|$)"
)
_SETTING_NAME = re.compile(
    r"(?:^|_)(?:NAME|HOSTS?|PORT|ENV|ENVIRONMENT|MODE|LEVEL|REGION|PATH|DIR|FILE|MODULE|USER|USERNAME|MODEL"
    r"|VERSION|DB|DATABASE|BUCKET|DOMAIN|TZ|TIMEZONE|LANG|LOCALE|DRIVER|BACKEND|ENGINE|PROVIDER|TYPE|TITLE"
    r"|PREFIX|TTL|TIMEOUT|LENGTH|ALGORITHM|ENABLED|APP|IMAGE|EMAIL|SOCK)$"
)
_ORDINARY = re.compile(
    r"[A-Za-z][a-z]{0,15}|[A-Z]{1,16}|[\d.,:]+|(?:[\w+]+://|[~.]*/)\S*|[a-z.-]+[.:][a-z\d]+"
)
_PLACEHOLDER = re.compile(
    r"(?:(?:my|your|test|dummy|fake|dev|example|api|secret|password|pass|key|token|here|change|me|not|needed"
    r"|none|null|true|false|empty|postgres|mysql|redis|root|admin|user|guest|local|localhost|development"
    r"|production|testing|default|required|disabled|enabled|placeholder|unused|ollama)[-_ ]?){1,5}"
    r"|x+|\*+|\$\w+|\$?\{.*\}|\$\(.*\)|<.*>|%\(\w+\)s",
    re.IGNORECASE,
)
URL_PASSWORD = re.compile(r"://[^\s:/@]{0,256}:([^\s/@\"'`]{1,256})@")
_FIELD = re.compile(r"""(?<![\w-])([\w-]++)["']?(?:[ \t]*+[:=]|(?<=password))\s*+["']?([^\s"',]+)""")
_KEY_LINE = re.compile(r"^[A-Za-z0-9+/=]{32,}(?=\r?$)", re.MULTILINE)
_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)(?:[_.-](?:[A-Z]?[a-z]+|[A-Z]+))*[_.-]?\d{0,3}")
_LONGEST_WORD = 32


class FileSecrets(NamedTuple):
    """The values to hide from one secret file."""

    declared: set[str]
    """Their names or their places say that they are secret."""
    suspected: set[str]
    """They only look unusual."""


def is_secret_name(name: str) -> bool:
    # GIT_CONFIG_KEY_0 names a git setting, and git fails if it goes missing.
    return bool(_SECRET_NAME.search(_words(name))) and not name.startswith("GIT_CONFIG_KEY_")


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).upper()


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value))


def _looks_random(value: str) -> bool:
    return any(not (run.isalpha() or run.isdigit()) for run in re.findall(r"[A-Za-z0-9]{16,}", value))


def is_word(value: str) -> bool:
    """Such as `order_events` or `Password1`: something that source code may well hold for its own reasons."""
    return len(value) <= _LONGEST_WORD and bool(_WORD.fullmatch(value))


def _secrets_in(name: str, value: str, *, in_secret_file: bool) -> Iterator[str]:
    yield from (word for word in URL_PASSWORD.findall(value) if len(word) >= 6 and not is_placeholder(word))
    if len(value) < 6 or is_placeholder(value):
        return
    is_setting = _SETTING_NAME.search(_words(name)) or re.match(r"[~.]*/[A-Z]?[a-z._-]{2,}/", value)
    if is_secret_name(name):
        secret = not is_setting or _looks_random(value)
    else:
        unusual = len(value) >= 8 and not (is_setting or _ORDINARY.fullmatch(value))
        secret = in_secret_file and (unusual or _looks_random(value))
    if secret:
        lines = value.splitlines()
        yield from lines if len(lines) == 1 else (line for line in lines if _is_key_material(line))
        yield from re.findall(r"(?:Bearer|Basic) (\S{8,})", value)


def _is_key_material(line: str) -> bool:
    return len(line.strip()) >= 8 and not line.startswith("-----")


def secrets_in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        yield from _secrets_in(name, value.strip(), in_secret_file=False)


def secrets_in_file(path: Path) -> FileSecrets:
    found = FileSecrets(set(), set())
    try:
        if not path.is_file():
            return found
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_SECRET_FILE_BYTES)
    except OSError:
        return found
    if is_env_file(path.name):
        for name, value in _assignments(text):
            found.declared.update(_secrets_in(name, value.strip(), in_secret_file=False))
            found.suspected.update(_secrets_in(name, value.strip(), in_secret_file=True))
    elif "-----BEGIN" not in text or "PRIVATE KEY" in text:  # Certificates are public.
        found.declared.update(_KEY_LINE.findall(text))
        found.declared.update(_secrets_in("", text, in_secret_file=False))
    # This also finds what a dotenv parser passes over: lines that are commented out or malformed.
    for name, value in _FIELD.findall(text):
        found.declared.update(_secrets_in(name, value, in_secret_file=False))
    return found


def _assignments(text: str) -> Iterable[tuple[str, str]]:
    return ((line.key, line.value) for line in parse_stream(StringIO(text)) if line.key and line.value)
