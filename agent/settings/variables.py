"""Fills environment variables into settings, so that a secret need not be written in a file."""

import os
import re
from collections.abc import Mapping

from agent.core.errors import UsageError

_REFERENCE = re.compile(r"\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}|\$(?P<bare>\w+)")


def expand_variables(
    text: str, setting: str, variables: Mapping[str, str] = os.environ, bare_names: bool = True
) -> str:
    """Replaces `${NAME}` and `${NAME:-default}` as a shell does. Raises UsageError for an unset name.

    A bare `$NAME` that is not set stays as it is, since a password may hold a dollar sign.
    """

    def value_of(reference: re.Match[str]) -> str:
        if reference["bare"]:
            return variables.get(reference["bare"], reference[0]) if bare_names else reference[0]
        value = variables.get(reference["name"])
        if not value and reference["default"] is not None:
            return reference["default"]
        if value is None:
            raise UsageError(f"{setting} needs the variable {reference['name']}, which is not set.")
        return value

    return _REFERENCE.sub(value_of, text)
