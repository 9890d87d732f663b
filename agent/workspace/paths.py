"""Which paths the file tools may touch."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from pathspec import GitIgnoreSpec

from agent.core.errors import ToolError, UsageError
from agent.settings.locations import REPOSITORY_CONFIG, config_folder, state_folder
from agent.settings.trust import trust_folder
from agent.workspace.secret_files import is_secret_file
from agent.workspace.spellings import as_stored
from agent.workspace.survey import Survey

MAX_PATH_BYTES = 4095
MAX_NAME_BYTES = 255
_RESERVED = {".git", REPOSITORY_CONFIG.parent.name}


def find_root(start: Path) -> Path:
    """The enclosing git work tree, or the folder itself where there is none."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)


def real(path: Path) -> Path:
    """Like `resolve`, which raises at a symlink loop in some Python versions and not in others."""
    return Path(os.path.realpath(path))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def system_bytes(text: str, role: str) -> bytes:
    """A path or an argument as the system takes it."""
    with suppress(UnicodeEncodeError):
        if "\0" not in text:
            return os.fsencode(text)
    raise ToolError(f"The {role} {text!a:.80} holds a NUL or another character that no {role} can.")


def _fold(name: str) -> str:
    """Accents have two spellings. On macOS, another case is usually the same file as well."""
    name = normalize("NFC", name)
    return name.lower() if sys.platform == "darwin" else name


class Paths:
    """Turns a model's spelling of a path into a real one inside the repository, or raises ToolError."""

    def __init__(
        self,
        root: Path,
        protect: Iterable[str] = (),
        allow_secret_files: Iterable[str] = (),
        hide: Iterable[str] = (),
    ):
        self.root = root.resolve()
        own = map(real, (config_folder(), state_folder(), config_folder() / "config.toml", trust_folder()))
        self.private = [path for path in dict.fromkeys(own) if not self.root.is_relative_to(path)]
        """Our own settings and records, wherever they lie."""
        self._protected = self.globs(protect, "protect")
        self._protected_names: set[str] = set()
        self._allowed_secrets = self.globs(allow_secret_files, "allow_secret_files")
        self._hidden = self.globs(hide, "hide")
        self._readable = [self.root]
        self._secret_files = Survey(self.root, is_secret_file)

    def globs(self, globs: Iterable[str], setting: str) -> GitIgnoreSpec:
        """A setting in the syntax of .gitignore."""
        anchored = (glob[1:] if glob.startswith("./") else glob for glob in globs)
        inside = f"{self.root}/"
        lines = [glob[len(inside) - 1 :] if glob.startswith(inside) else glob for glob in anchored]
        try:
            return GitIgnoreSpec.from_lines(map(_fold, lines))
        except ValueError as error:
            raise UsageError(f"{setting}: {error}") from None

    def name(self, path: Path) -> str:
        """The one spelling of a resolved path that results and events use."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    def for_reading(self, spelling: str) -> Path:
        return self._locate(self._without_invented_root(spelling), self._readable)

    def for_writing(self, spelling: str) -> Path:
        spelling = self._without_invented_root(spelling)
        path = self._locate(spelling, [self.root])
        # These may be symlinks, whose targets then need the same care.
        linked = (real(self.root / name) for name in (*_RESERVED, str(REPOSITORY_CONFIG)))
        for name in self._names(spelling, path):
            if _RESERVED.intersection(name.lower().split("/")) or is_within(path, linked):
                raise ToolError(f"{name} belongs to git or to the agent's settings, and cannot be changed.")
            if self.is_protected(name):
                raise ToolError(f"{name} is read-only. Change other files instead.")
        return path

    def _without_invented_root(self, spelling: str) -> str:
        """Models write /a.py, /path/to/a.py or /testbed/a.py for a.py. What exists is never taken so."""
        _check_spelling(spelling)
        root, *folders = spelling.split("/")
        if root or not folders or ".." in folders or os.path.lexists(f"/{folders[0]}"):
            return spelling
        tails = ("/".join(folders[start:]) for start in range(len(folders)))
        return next((tail for tail in tails if os.path.isfile(self.root / tail)), spelling)  # noqa: PTH113

    def _locate(self, spelling: str, folders: list[Path]) -> Path:
        path = real(as_stored(self.root / spelling))
        if not is_within(path, folders):
            raise ToolError(f"{spelling} is outside the repository. Use a path relative to its root.")
        # At a loop, realpath gives up and leaves the rest of the path unresolved.
        if real(path) != path:
            raise ToolError(f"{spelling} leads through a loop of symbolic links.")
        self.refuse_hidden(spelling)
        if not _is_folder(path, spelling) and any(map(self.is_secret, self._names(spelling, path))):
            raise ToolError(
                f"{spelling} may hold secrets, so tools leave it alone. "
                "Go on without it; the user can list it in allow_secret_files."
            )
        return path

    def refuse_hidden(self, spelling: str) -> None:
        if not self._hidden.patterns:
            return
        path = real(self.root / spelling)
        ending = "/" if os.path.isdir(path) else ""  # noqa: PTH112 - Path.is_dir raises at a long name
        inside = (name for name in self._names(spelling, path) if name != "." and not name.startswith("/"))
        if any(self._hidden.match_file(_fold(name + ending)) for name in inside):
            raise ToolError(f"Denied: the user's settings forbid reading {spelling:.200}. Go on without it.")

    def _names(self, spelling: str, path: Path) -> tuple[str, str]:
        """Where a path leads and what it was called, which differ through a symlink."""
        return self.name(path), self.name(Path(os.path.normpath(self.root / spelling)))

    @property
    def protects_anything(self) -> bool:
        return bool(self._protected.patterns or self._protected_names)

    def is_protected(self, name: str) -> bool:
        return _fold(name) in self._protected_names or self._protected.match_file(_fold(name))

    def is_secret(self, name: str) -> bool:
        """Searches leave such files out."""
        if self._hidden.patterns and self._hidden.match_file(_fold(name)):
            return True
        if is_secret_file(name) and not self._allowed_secrets.match_file(_fold(name)):
            return True
        whole = _fold(os.path.join(self.root, name, ""))  # noqa: PTH118 - called for every file of a search
        is_private = any(whole.startswith(_fold(f"{path}/")) for path in self.private)
        return is_private and not is_within(self.root / name, self._readable[1:])

    def protect_files(self, names: Iterable[str]) -> None:
        """Makes these files read-only from now on. They are names, not globs."""
        self._protected_names.update(_fold(self.name(real(self.root / name))) for name in names)

    def allow_reading(self, folder: Path) -> None:
        self._readable.append(real(folder))

    def protected_files(self) -> list[Path]:
        """The existing files that are protected. A folder stands for its files if all it could hold is."""
        patterns = self._protected.patterns
        if not self.protects_anything:
            return []
        has_exceptions = any(pattern.include is False for pattern in patterns)

        def widest(name: str) -> Path:
            folders = () if has_exceptions else reversed(Path(name).parents[:-1])
            whole = (f for f in folders if self.is_protected(f"{f}/\1") and self.is_protected(f"{f}/\1/\1"))
            return self.root / next(whole, name)

        return list(dict.fromkeys(map(widest, Survey(self.root, self.is_protected).names())))

    def secret_files(self) -> list[str]:
        """The existing files whose names say that they hold secrets, even those that tools may read."""
        return self._secret_files.names()


def _check_spelling(spelling: str) -> None:
    if not spelling.strip():
        raise ToolError("The path is empty. Give one relative to the repository's root, or . for the root.")
    encoded = system_bytes(spelling, "path")
    if len(encoded) > MAX_PATH_BYTES or max(map(len, encoded.split(b"/"))) > MAX_NAME_BYTES:
        raise ToolError(f"The path {spelling:.60}... is too long.")


def _is_folder(path: Path, spelling: str) -> bool:
    """Refuses what is neither file nor folder: opening a named pipe would wait for ever."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise ToolError(f"Cannot use {spelling:.200}: {error.strerror}.") from None
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise ToolError(f"{spelling} is not a regular file.")
    return stat.S_ISDIR(mode)
