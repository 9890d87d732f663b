"""The answer to a path that does not exist."""

from difflib import get_close_matches
from pathlib import PurePosixPath

from agent.code.ripgrep import repository_files
from agent.core.errors import ToolError
from agent.workspace.paths import Paths

_LISTED = 12


def no_such_file(paths: Paths, spelling: str) -> ToolError:
    files = repository_files(paths)
    nearest = _nearest(files, PurePosixPath(spelling.removeprefix(f"{paths.root}/").lower()))
    advice = f"Nearest: {', '.join(nearest)}" if nearest else _top_level(files)
    return ToolError(f"{spelling:.200} does not exist. {advice}")


def _top_level(files: list[str]) -> str:
    """Given outright: a listing would cost a turn, and not every policy has the tool for it."""
    names = {"".join(file.partition("/")[:2]) for file in files}
    shown = sorted(names, key=lambda name: (name.startswith("."), not name.endswith("/"), name))[:_LISTED]
    more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    return f"The root holds: {', '.join(shown) or 'no files'}{more}"


def _nearest(files: list[str], wanted: PurePosixPath) -> list[str]:
    """Files and folders with the same last name, or else a like one; those in like folders first."""
    by_name: dict[str, list[str]] = {}
    folders = {file.rpartition("/")[0] for file in files}
    folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
    for name in (*files, *sorted(f"{folder}/" for folder in folders - {"", "."})):
        by_name.setdefault(name.rstrip("/").rpartition("/")[2].lower(), []).append(name)
    if wanted.name in by_name:
        like = [wanted.name]
    else:
        like = [name for name in by_name if name.partition(".")[0] == wanted.stem][:3]
        like += get_close_matches(wanted.name, by_name, cutoff=0.75)
    candidates = dict.fromkeys(name for last in like for name in by_name[last])
    return sorted(candidates, key=lambda name: -len(set(wanted.parts) & set(name.lower().split("/"))))[:3]
