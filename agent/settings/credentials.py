"""The keys that `agent login` stores: in the system keyring, or else in a file that only the user can read.

The file lists every stored key by name, so a run that needs none never loads the keyring, which is slow.
"""

import json
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from agent.core.errors import UsageError
from agent.settings.locations import config_folder

_SERVICE = "farthing"
# In the file, this stands in place of a key that the keyring holds.
_IN_KEYRING = None


def credentials_file() -> Path:
    return config_folder() / "credentials.json"


def stored_names() -> list[str]:
    return list(_read())


def keys_in_file() -> list[str]:
    return [key for key in _read().values() if key]


def stored_key(name: str) -> str | None:
    keys = _read()
    if name not in keys:
        return None
    return keys[name] or _from_keyring(name)


def store_key(name: str, key: str, use_keyring: bool = True) -> str:
    """Returns where the key went, in words."""
    keys = _read()
    if use_keyring and _to_keyring(name, key):
        _write(keys | {name: _IN_KEYRING})
        return "the system keyring"
    forget_key(name)
    _write(keys | {name: key})
    return f"{credentials_file()}, which only you can read"


def forget_key(name: str) -> bool:
    """Returns whether there was such a key."""
    keys = _read()
    if name not in keys:
        return False
    if keys.pop(name) is _IN_KEYRING:
        _remove_from_keyring(name)
    _write(keys)
    return True


def _read() -> dict[str, str | None]:
    path = credentials_file()
    try:
        keys = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        keys = None
    if not isinstance(keys, dict) or not all(isinstance(key, str | None) for key in keys.values()):
        raise UsageError(f"{path} is damaged. Remove it, and run `agent login` again.")
    return keys


def _write(keys: dict[str, str | None]) -> None:
    path = credentials_file()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A temporary file is private from the moment it is made, and the rename leaves no half-written file.
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".credentials")
        with os.fdopen(descriptor, "w") as file:
            json.dump(keys, file, indent=2)
        Path(temporary).replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


@cache
def _from_keyring(name: str) -> str | None:
    import keyring

    try:
        return keyring.get_password(_SERVICE, name)
    except keyring.errors.KeyringError as error:
        raise UsageError(
            f"The key for {name} is in the system keyring, which cannot be opened ({type(error).__name__}). "
            "Unlock it, or store the key again with `agent login --file`."
        ) from None


def _to_keyring(name: str, key: str) -> bool:
    import keyring

    _from_keyring.cache_clear()
    try:
        keyring.set_password(_SERVICE, name, key)
        # A keyring that is switched off accepts a key and keeps nothing.
        return keyring.get_password(_SERVICE, name) == key
    except keyring.errors.KeyringError:
        return False


def _remove_from_keyring(name: str) -> None:
    import keyring

    _from_keyring.cache_clear()
    with suppress(keyring.errors.KeyringError):
        keyring.delete_password(_SERVICE, name)
