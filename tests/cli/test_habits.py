"""What people expect of any command."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import click
import pytest
from click.shell_completion import get_completion_class

from agent import __version__
from agent.cli.root import root
from tests.driver import FIX


def commands(command=root, words=()):
    if not isinstance(command, click.Group):
        return [words]
    context = click.Context(command)
    names = command.list_commands(context)
    inner = (
        found for name in names for found in commands(command.get_command(context, name), (*words, name))
    )
    return [words, *inner]


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_every_command_has_help_with_an_example(farthing, words):
    run = farthing(*words, "--help")
    assert run.code == 0 and re.search(rf"Examples?:\s.*{' '.join(('agent', *words))}", run.out, re.DOTALL)


@pytest.mark.parametrize("word", ["--version", "version"])
def test_version(farthing, word):
    assert __version__ in farthing(word).out


@pytest.mark.parametrize("words", [(), ("fix",), ("ledger", "show")], ids=" ".join)
def test_help_as_a_word_is_no_task(farthing, words):
    assert farthing("help", *words) == farthing(*words, "--help")


def test_the_folder_may_come_first_also_before_two_dashes(farthing, repo):
    assert farthing("-C", repo.root, "tool", "--", "list_files", "{}").code == 0


@pytest.mark.parametrize(
    ("words", "typed", "offered"),
    [([], "le", "ledger"), (["ledger"], "sh", "show"), (["fix"], "--max-c", "--max-cost")],
)
def test_completion(words, typed, offered):
    completer = get_completion_class("bash")(root, {}, "agent", "_AGENT_COMPLETE")
    assert [item.value for item in completer.get_completions(words, typed)] == [offered]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_completion_script(shell):
    program = os.path.join(os.path.dirname(sys.executable), "agent")  # noqa: PTH118, PTH120
    variables = os.environ | {"_AGENT_COMPLETE": f"{shell}_source"}
    assert f"{shell}_complete" in subprocess.check_output([program], env=variables, text=True)


def on_a_terminal(*words, **variables):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm-256color"}
    command, output = [sys.executable, "-m", "agent", *words], b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment | variables):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode()


def test_a_pipe_gets_plain_results_and_no_color_is_respected(farthing, buggy):
    run = farthing.scripted([FIX, "It adds."], "fix", "Make add add.", "--test", "grep -q + calc.py")
    assert run.out == "It adds.\n\ncalc.py  +1 -1\nDone. The tests pass.\n" and "\x1b" not in run.err
    colour = re.compile(r"\x1b\[(?:\d+;)*[349]\d[;m]")
    assert colour.search(on_a_terminal("ledger", "show"))
    assert not colour.search(on_a_terminal("ledger", "show", NO_COLOR="1"))
