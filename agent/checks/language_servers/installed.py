"""Which language server, if any, the user has for a file."""

import os
import shutil
from pathlib import PurePath

from agent.code.syntax.languages import language_of
from agent.settings.schema import Settings

_TYPESCRIPT = ("typescript-language-server --stdio",)
_USUAL = {
    "python": ("basedpyright-langserver --stdio", "pyright-langserver --stdio"),
    "typescript": _TYPESCRIPT,
    "javascript": _TYPESCRIPT,
}
# Where the protocol's name for a language is not ours.
_PROTOCOL_NAMES = {
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
    ".cs": "csharp",
    ".sh": "shellscript",
    ".bash": "shellscript",
}


def command_for(path: str, settings: Settings) -> str:
    language = language_of(path)
    return _command_of(language.package, settings) if language else ""


def describe_servers(settings: Settings) -> str:
    commands = {name: _command_of(name, settings) for name in {**_USUAL, **settings.language_servers}}
    found = [f"{language}: {command}" for language, command in commands.items() if command]
    return "; ".join(found) or "no language server is in use"


def protocol_name(path: str) -> str:
    language = language_of(path)
    return _PROTOCOL_NAMES.get(PurePath(path).suffix, language.package if language else "plaintext")


def _command_of(language: str, settings: Settings) -> str:
    if not settings.diagnostics:
        return ""
    if language in settings.language_servers:
        return settings.language_servers[language].strip()
    # A relative entry would find a program that came with the repository.
    folders = os.pathsep.join(folder for folder in os.get_exec_path() if PurePath(folder).is_absolute())
    usual = _USUAL.get(language, ())
    return next((command for command in usual if shutil.which(command.split()[0], path=folders)), "")
