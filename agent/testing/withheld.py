"""Notices a test that fails for want of a variable which we kept from it as a secret."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from agent.workspace.environment import child_environment

_MOST_NAMED = 3


def withheld_variables(report: str, root: Path, pass_env: Sequence[str]) -> tuple[str, ...]:
    """The user's variables that commands do not get, and that the report of a failed run mentions."""
    withheld = os.environ.keys() - child_environment(root, pass_env).keys()
    # Settings classes report a missing variable in lower case, on a line of its own.
    named = (
        name
        for name in sorted(withheld)
        if re.search(rf"\b{re.escape(name)}\b|^ *{re.escape(name.lower())}$", report, re.MULTILINE)
    )
    return tuple(named)[:_MOST_NAMED]


def advice(names: Sequence[str]) -> str:
    if not names:
        return ""
    listed = ", ".join(f'"{name}"' for name in names)
    return (
        f"{', '.join(names)} is set, but commands do not get what looks like a secret. "
        f"The setting pass_env = [{listed}] passes it on."
    )
