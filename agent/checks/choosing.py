"""Which checks a change calls for, and on which of its files."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from agent.checks.detect import SCRIPTS, detect_checks
from agent.checks.named import NamedCheck
from agent.settings.schema import CheckSettings, Settings
from agent.testing.packages import Packages
from agent.workspace.git import Git

Chosen = dict[NamedCheck, list[str]]
"""Each check, with the changed files that it has a say on."""


def choose_checks(root: Path, settings: Settings, paths: Sequence[str]) -> Chosen:
    """A check that is set, even to nothing, takes the place of the detected ones of its name."""
    chosen = dict(_set_checks(settings, paths))
    if settings.detect_checks:
        taken = {*settings.checks, *(["lint"] if settings.lint else [])}
        detected = _detected_checks(root, paths)
        chosen |= {check: files for check, files in detected.items() if check.name not in taken}
    return chosen


def describe_checks(root: Path, settings: Settings) -> str:
    """Those that a change to any file of the repository could call for, in one line."""
    paths = Git(root).lookup("ls-files", "-z").split("\0")
    # Detection goes by a file's folder and suffix alone.
    samples = {(Path(path).parent, Path(path).suffix): path for path in paths if path}
    descriptions = [
        f"{check.title}: {check.command}{' (detected)' if check.is_detected else ''}"
        for check in choose_checks(root, settings, list(samples.values()))
    ]
    return "; ".join(descriptions) or "none is set or was found"


def _set_checks(settings: Settings, paths: Sequence[str]) -> Iterator[tuple[NamedCheck, list[str]]]:
    for name, given in settings.checks.items():
        table = CheckSettings(run=given) if isinstance(given, str) else given
        folder = Path(table.folder)
        wanted = GitIgnoreSpec.from_lines(table.files)
        inside = [path for path in paths if Path(path).is_relative_to(folder)]
        files = [path for path in inside if wanted.match_file(Path(path).relative_to(folder))]
        if files and table.run.strip():
            yield NamedCheck(name, table.run, folder), files


def _detected_checks(root: Path, paths: Sequence[str]) -> Chosen:
    packages = Packages(root)

    @cache
    def checks_of(folder: Path, suffix: str) -> list[NamedCheck]:
        return detect_checks(root, folder, suffix)

    chosen: Chosen = {}
    for path in paths:
        # For each name, the check of the innermost package that has one.
        nearest: dict[str, NamedCheck] = {}
        for folder in (*packages.around(path), Path()):
            for check in checks_of(folder, Path(path).suffix):
                nearest.setdefault(check.name, check)
        for check in nearest.values():
            chosen.setdefault(check, []).append(path)

    # A changed type breaks the packages that use it.
    touched = [folder for path in paths if path.endswith(SCRIPTS) for folder in packages.around(path)[:1]]
    for folder in packages.dependents(touched):
        for check in checks_of(folder, ".ts"):
            if check.name == "types":
                chosen.setdefault(check, [])
    return chosen
