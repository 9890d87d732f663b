"""The environment that commands run in: the user's, without secrets and without anything interactive."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from agent.core.environment import users_environment
from agent.workspace.secret_values import is_secret_name
from agent.workspace.secrets import KEY_HEADER, TOKEN

_UNATTENDED = {
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    "GIT_TERMINAL_PROMPT": "0",
    # Bytecode is checked by its source's size and second, which a quick edit can leave the same.
    "PYTHONDONTWRITEBYTECODE": "1",
    # Otherwise a command that runs out of time takes its output with it.
    "PYTHONUNBUFFERED": "1",
}


def child_environment(root: Path, pass_env: Sequence[str] = ()) -> dict[str, str]:
    environment = {
        name: value
        for name, value in users_environment().items()
        if not _is_secret(name, value) or any(fnmatchcase(name, glob) for glob in pass_env)
    }
    environment |= _UNATTENDED | {"PWD": str(root)}
    for folder in (root / ".venv", root / "venv"):
        if (folder / "bin").is_dir():
            path = os.pathsep.join((str(folder / "bin"), environment.get("PATH", os.defpath)))
            return environment | {"PATH": path, "VIRTUAL_ENV": str(folder)}
    return environment


def _is_secret(name: str, value: str) -> bool:
    return is_secret_name(name) or bool(TOKEN.search(value) or KEY_HEADER.search(value))
