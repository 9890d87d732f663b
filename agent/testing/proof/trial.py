"""Runs the tests once more for the sake of proof: where they are, or in a copy with some files put back."""

import asyncio
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from agent.settings.schema import Settings
from agent.testing.command import steps
from agent.testing.launching import naming_each_test
from agent.testing.logs.compact import compact
from agent.testing.logs.lines import relative_to
from agent.testing.proof.roll_call import RollCall, read_roll_call
from agent.testing.reading import read_run
from agent.workspace.workspace import Workspace

Files = Mapping[str, str | None]
"""The text for each path, or None for a file that is not to be there."""

_REPORT_TOKENS = 300
# The copy shares the project's installed packages, which such a command would point at the copy.
_INSTALLS = re.compile(r"\b(?:pip3?|npm|pnpm|yarn|uv|poetry|pdm) (?:install|ci|sync)\b|\bdevelop\b")


class Trials:
    """Extra runs of the test command. None of them is shown to the model unless it proves a fault."""

    def __init__(
        self, workspace: Workspace, settings: Settings, command: str, announce: Callable[[str], None]
    ):
        self._workspace = workspace
        self._settings = settings
        self._command = command
        self._announce = announce

    async def in_place(self) -> RollCall:
        self._announce("Running the tests by name")
        return await self._run(self._workspace, self._command)

    async def in_copy(self, files: Files, purpose: str, keeps_code: bool = False) -> RollCall | None:
        """None if no copy can be made, or if the tests run out of time in it.

        With `keeps_code`, only tests differ in the copy, so what the last run installed serves as it is.
        """
        command = _without_installs(self._command) if keeps_code else self._command
        if installs_packages(command):
            return None
        self._announce(f"Running the tests in a copy, {purpose}")
        try:
            async with self._workspace.copied() as copy:
                put_files(copy.root, files)
                command = _moved(command, self._workspace.root, copy.root)
                roll = await self._run(copy, command, _own_imports(copy.root, files))
        except OSError:
            return None
        return None if roll.run.exit_code is None else roll

    async def _run(self, workspace: Workspace, command: str, preamble: str = "") -> RollCall:
        line = preamble + naming_each_test(command, workspace.root)
        finished = await workspace.shell.run(line, self._settings.test_timeout)
        output = relative_to(workspace.root, finished.output)
        report = await asyncio.to_thread(compact, output, _REPORT_TOKENS)
        run = read_run(self._command, finished.exit_code, report)
        return await asyncio.to_thread(read_roll_call, run, report.text, output, workspace.root)


def installs_packages(command: str) -> bool:
    return bool(_INSTALLS.search(command))


def _without_installs(command: str) -> str:
    for step in reversed(steps(command)):
        start = step.words[0].start
        end = step.words[-1].end
        # An install within one word, as in `sh -c 'npm ci && npm test'`, cannot go without the tests.
        plain_words = " ".join(value for value in step.values if " " not in value)
        if installs_packages(plain_words) and not step.runs_tests():
            command = f"{command[:start]}true{command[end:]}"
    return command


def for_copy(command: str, original: Path, copy: Path, changed: Iterable[str]) -> str:
    """The line of shell that does in the copy what `command` does in the original."""
    return _own_imports(copy, changed) + _moved(command, original, copy)


def _moved(command: str, original: Path, copy: Path) -> str:
    return re.sub(rf"{re.escape(str(original))}(?![\w.-])", lambda _: str(copy), command)


def put_files(root: Path, files: Files) -> None:
    for name, text in files.items():
        path = root / name
        if not path.parent.resolve().is_relative_to(root):
            raise OSError(f"{name} lies behind a link, so writing it would change the original.")
        is_program = os.access(path, os.X_OK) or (text or "").startswith("#!")
        path.unlink(missing_ok=True)
        if text is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="surrogateescape"))
            path.chmod(0o755 if is_program else 0o644)


def _own_imports(root: Path, files: Iterable[str]) -> str:
    """An editable install points at the original, so the copy's packages must come first."""
    folders = set()
    for name in files:
        packages = [folder for folder in (root / name).parents if (folder / "__init__.py").is_file()]
        if packages and packages[-1].parent.is_relative_to(root):
            folders.add(str(packages[-1].parent))
        elif name.endswith(".py") and Path(name).parent in (Path(), Path("src")):
            folders.add(str((root / name).parent))
    line = "export UV_NO_SYNC=1; unset CARGO_TARGET_DIR; "
    if folders:
        first = shlex.quote(os.pathsep.join(sorted(folders)))
        line += f"export PYTHONPATH={first}${{PYTHONPATH:+:$PYTHONPATH}}; "
    return line
