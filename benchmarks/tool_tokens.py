"""Tokens to answer the same questions about the standard library: our tools beside `cat` and `rg`."""

import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.code.ripgrep import executable
from agent.core.tokens import count_tokens
from agent.tools.list_files import list_files
from agent.tools.read_file_lines import read_file_lines
from agent.tools.search_symbol import search_symbol
from agent.tools.search_text import search_text
from benchmarks.symbol_search import copy_standard_library, tool_context


def main() -> None:
    with TemporaryDirectory() as folder:
        root = Path(folder, "library")
        copy_standard_library(root)
        context = tool_context(root)
        questions = {
            "The code of `urlsplit`, and its uses": (
                search_symbol(context, "urlsplit"),
                "cat urllib/parse.py",
                "rg -nw -A40 'def urlsplit' .; rg -nw urlsplit .",
            ),
            "The members of `ZipFile`": (
                search_symbol(context, "class ZipFile"),
                "cat zipfile.py zipfile/__init__.py",
                "rg -nI '^class |^    def ' zipfile.py zipfile/__init__.py",
            ),
            "What is in `configparser.py`": (
                read_file_lines(context, "configparser.py"),
                "cat configparser.py",
                r"rg -n '^\s*(class|def) ' configparser.py",
            ),
            "Lines 100 to 200 of `shlex.py`": (
                read_file_lines(context, "shlex.py", 100, 200),
                "cat -n shlex.py | sed -n 100,200p",
                "rg -n '' shlex.py | sed -n 100,200p",
            ),
            "A few matches: `getaddrinfo` in `asyncio`": (
                search_text(context, "getaddrinfo", "asyncio"),
                "",
                "rg -n getaddrinfo asyncio",
            ),
            "Many matches: `timeout` in `asyncio`": (
                search_text(context, "timeout", "asyncio"),
                "",
                "rg -n timeout asyncio",
            ),
            "The files of `email`": (list_files(context, "email"), "", "rg --files email"),
        }
        print("| Question | Farthing | `cat` | `rg` |\n|---|---|---|---|")
        for question, (ours, *commands) in questions.items():
            theirs = " | ".join(shell_tokens(command, root) for command in commands)
            print(f"| {question} | {count_tokens(ours.text):,} | {theirs} |")


def shell_tokens(command: str, root: Path) -> str:
    if not command:
        return "-"
    script = f'rg() {{ {shlex.quote(executable())} --no-config "$@"; }}; {command}'
    done = subprocess.run(["bash", "-c", script], cwd=root, capture_output=True, check=False)
    return f"{count_tokens(done.stdout.decode(errors='replace')):,}"


if __name__ == "__main__":
    main()
