"""Fills environment variables into settings, so that a secret need not be written in a file."""

import os
import re

from agent.core.errors import UsageError

_REFERENCE = re.compile(r"\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")


def expand_variables(text: str, setting: str) -> str:
    """Replaces `${NAME}` and `${NAME:-default}` as a shell does. Raises UsageError for an unset name."""

    def value_of(reference: re.Match[str]) -> str:
        value = os.environ.get(reference["name"])
        if not value and reference["default"] is not None:
            return reference["default"]
        if value is None:
            raise UsageError(f"{setting} needs the variable {reference['name']}, which is not set.")
        return value

    return _REFERENCE.sub(value_of, text)
