"""Copies a project for a trial, without its history, its caches or its installed packages."""

import os
import shutil
from pathlib import Path

_LARGEST_COPY = 2 * 1024**3
_LEFT_OUT = {".git", "__pycache__"}


def copy_tree(original: Path, copy: Path) -> None:
    """Installed packages are linked. Caches are left out, so that a build in the copy cannot spoil them."""
    size = 0
    folders = [(original, copy)]
    while folders:
        source, target = folders.pop()
        target.mkdir()
        for entry in source.iterdir():
            if entry.is_symlink():
                (target / entry.name).symlink_to(entry.readlink())
            elif _is_installed(entry):
                (target / entry.name).symlink_to(entry)
            elif entry.name in _LEFT_OUT or os.access(entry / "CACHEDIR.TAG", os.F_OK):
                continue
            elif entry.is_dir() and entry != copy.parent:
                folders.append((entry, target / entry.name))
            elif entry.is_file():
                size += entry.stat().st_size
                if size > _LARGEST_COPY:
                    raise OSError("The repository is too large to copy.")
                shutil.copy2(entry, target / entry.name)


def _is_installed(entry: Path) -> bool:
    # Node's packages are linked one by one: some are links to the project's own, which must stay in the copy.
    folder = entry.parent.parent if entry.parent.name.startswith("@") else entry.parent
    is_node_package = folder.name == "node_modules" and not entry.name.startswith("@")
    return is_node_package or os.access(entry / "pyvenv.cfg", os.F_OK)
