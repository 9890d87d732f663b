"""Gives each test the same programs on every machine.

A test's PATH holds what the README asks for, which is Python and git, and the utilities that come with any
Linux or macOS. It therefore meets what a new user meets: no sandbox, no Node, no ripgrep but our own.
A test that wants more says so, and is skipped where the program is missing:

    @pytest.mark.needs("bwrap", "node")
"""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

MACHINE_PATH = os.environ.get("PATH", os.defpath)

EVERYWHERE = """
    git bash sh [ awk basename cat chmod cmp comm cp cut date dd diff dirname du echo egrep env expr false
    find grep gzip head id kill ln ls mkdir mkfifo mktemp mv nohup od paste printenv printf pwd readlink rm
    rmdir sed seq sleep sort stty tail tar tee test touch tr true tty uname uniq wc xargs yes
""".split()  # noqa: SIM905

# What these programs look for on PATH in their turn.
COMPANIONS = {
    "cargo": ["rustc", "rustdoc", "cc", "as", "ld"],
    "gcc": ["as", "ld"],
    "go": ["gofmt"],
    "npm": ["node"],
    "pyright-langserver": ["node"],
    "typescript-language-server": ["node"],
}


def find(name):
    return shutil.which(name, path=MACHINE_PATH)


@cache
def why_missing(name):
    """None if the program can be used."""
    program = find(name)
    if program is None:
        return f"needs {name}, which is not installed"
    if name == "bwrap":
        # Containers often have it, and forbid the namespaces that it needs.
        isolation = ["--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc"]
        probe = subprocess.run([program, *isolation, "true"], capture_output=True, text=True)
        if probe.returncode != 0:
            return f"needs bwrap, which does not work here: {probe.stderr.strip()}"
    return None


def link(names, folder):
    """A folder for PATH, with links to those of these programs that the machine has."""
    for name in names:
        if program := find(name):
            (folder / name).symlink_to(Path(program).absolute())
    return folder


@pytest.fixture(scope="session", autouse=True)
def plain_path(tmp_path_factory):
    folder = link(EVERYWHERE, tmp_path_factory.mktemp("programs"))
    # The machine's own Python, as when .venv/bin/pytest is run without activating the environment.
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder))
        yield


@pytest.fixture(autouse=True)
def needed_programs(request, plain_path, tmp_path_factory, monkeypatch):
    names = {name for marker in request.node.iter_markers("needs") for name in marker.args}
    if not names:
        return
    for name in sorted(names):
        if reason := why_missing(name):
            pytest.skip(reason)
    companions = {companion for name in names for companion in COMPANIONS.get(name, [])}
    folder = link(names | companions, tmp_path_factory.mktemp("needed"))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
