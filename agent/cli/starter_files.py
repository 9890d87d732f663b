"""What `agent init` writes. AGENTS.md is paid for in each request, so it holds only commands."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import UsageError
from agent.core.tokens import count_tokens
from agent.engine.inputs.instruction_files import CLAUDE_FILES
from agent.settings.locations import REPOSITORY_CONFIG
from agent.settings.trust import grant
from agent.testing.detect import detect_test_command
from agent.workspace.paths import real

_INSTRUCTIONS = "AGENTS.md"
_JOBS = {
    "build": "Build",
    "lint": "Lint",
    "format": "Format",
    "fmt": "Format",
    "typecheck": "Check types",
    "type-check": "Check types",
}
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
# A file, the text in it that shows a tool to be in use, and that tool's commands.
_TOOLS = (
    ("pyproject.toml", "[tool.ruff", {"Lint": "ruff check"}),
    ("ruff.toml", "", {"Lint": "ruff check"}),
    ("pyproject.toml", "[tool.ruff.format", {"Format": "ruff format"}),
    ("pyproject.toml", "[tool.black", {"Format": "black ."}),
    ("pyproject.toml", "[tool.mypy", {"Check types": "mypy ."}),
    ("mypy.ini", "", {"Check types": "mypy ."}),
    ("tsconfig.json", "", {"Check types": "npx tsc --noEmit"}),
    ("Cargo.toml", "", {"Build": "cargo build", "Lint": "cargo clippy", "Format": "cargo fmt"}),
    ("go.mod", "", {"Build": "go build ./...", "Lint": "go vet ./...", "Format": "gofmt -w ."}),
)


@dataclass(frozen=True)
class StarterFile:
    """A file to write, or with no text the reason not to."""

    name: str
    text: str
    remark: str

    def write(self, root: Path) -> None:
        path = root / self.name
        if not real(path).is_relative_to(root):
            raise UsageError(f"{self.name} would be written outside the repository, through a link.")
        try:
            path.parent.mkdir(exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(self.text)
        except OSError as error:
            raise UsageError(f"Cannot write {self.name}: {error.strerror}.") from None
        if self.name == str(REPOSITORY_CONFIG):
            # It holds only the command that would have been run without it.
            grant(root)


def starter_files(root: Path) -> list[StarterFile]:
    test = detect_test_command(root)
    return [_instructions(root, test), _config(root, test)]


def _instructions(root: Path, test: str | None) -> StarterFile:
    for name in (_INSTRUCTIONS, *CLAUDE_FILES):
        if os.path.lexists(root / name):
            return StarterFile(
                _INSTRUCTIONS, "", f"Kept {name}, which is read as the project's instructions."
            )
    commands = {"Test": test} if test else {}
    for job, command in _commands(root):
        commands.setdefault(job, command)
    lines = [f"- {job}: `{command}`\n" for job, command in commands.items()]
    text = "".join(["# Working in this repository\n", "\n" if lines else "", *lines])
    remark = (
        f"It adds {count_tokens(text)} tokens to each request. Add the rules that the code does not show."
    )
    return StarterFile(_INSTRUCTIONS, text, remark)


def _config(root: Path, test: str | None) -> StarterFile:
    name = str(REPOSITORY_CONFIG)
    if os.path.lexists(root / name):
        return StarterFile(name, "", f"Kept {name}.")
    if test is None:
        return StarterFile(name, "", f'No test command was found. To give one, put test = "..." in {name}.')
    remark = "You now trust it. Others will be asked, and CI needs --trust."
    return StarterFile(name, f"test = {json.dumps(test, ensure_ascii=False)}\n", remark)


def _commands(root: Path) -> Iterator[tuple[str, str]]:
    """Each job with a command for it. The project's own scripts come before a tool's usual command."""
    manager = next((name for lock, name in _PACKAGE_MANAGERS.items() if (root / lock).exists()), "npm")
    with suppress(ValueError, TypeError, KeyError):
        scripts = json.loads(_text(root / "package.json"))["scripts"]
        yield from ((job, f"{manager} run {script}") for script, job in _JOBS.items() if script in scripts)
    targets = re.findall(r"^([\w-]+):(?!=)", _text(root / "Makefile"), re.MULTILINE)
    yield from ((job, f"make {target}") for target, job in _JOBS.items() if target in targets)
    for name, sign, commands in _TOOLS:
        if (root / name).is_file() and sign in _text(root / name):
            yield from commands.items()


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""
