"""A short list of a project's files, for a task that points at no code."""

from collections import defaultdict
from collections.abc import Sequence

from agent.core.file_kinds import source_first
from agent.core.tokens import take_lines

_MOST_NAMES = 16


def overview(names: Sequence[str], cap: int) -> str:
    """A line to a folder: the root, the source, and then the tests. Hidden files are left out."""
    by_folder = defaultdict(list)
    for name in names:
        if "/." not in f"/{name}" and name.isprintable():
            folder, _, file = name.rpartition("/")
            by_folder[f"{folder or '.'}/"].append(file)
    folders = sorted(by_folder, key=lambda folder: (source_first(folder)[:2], folder.count("/"), folder))
    lines = take_lines((_line(folder, by_folder[folder]) for folder in folders), cap)
    if len(lines) < len(folders):
        lines.append(f"+{len(folders) - len(lines)} more folders")
    return "\n".join(lines)


def _line(folder: str, files: list[str]) -> str:
    if len(files) <= _MOST_NAMES:
        return f"{folder}: {' '.join(files)}"
    shown = _MOST_NAMES // 2
    return f"{folder}: {' '.join(files[:shown])} +{len(files) - shown} more"
