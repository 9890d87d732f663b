"""Only the tools know their own names. The rest of the code asks for their traits."""

import ast
import json
import re
from pathlib import Path

import pytest

import agent
from agent.core.resources import data_folder
from agent.tools.registry import all_tools

PACKAGE = Path(agent.__file__).parent
# Journals of the first release hold a call's name and not its traits.
READS_OLD_JOURNALS = PACKAGE / "ledger/released_traits.py"
# The other names, such as "note", are also those of a group, an activity or a workflow.
UNMISTAKABLE = re.compile("|".join(rf"\b{name}\b" for name in all_tools() if "_" in name))


def strings_in(node):
    return [each for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def lines_that_name_a_tool(source):
    """A docstring may name one, as the examples in --help do."""
    tree = ast.parse(source)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    found = [text for text in strings_in(tree) if text not in docstrings and UNMISTAKABLE.search(text.value)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and re.search(r"\b(call|tool)\.name\b", ast.unparse(node)):
            found += [text for text in strings_in(node) if text.value in all_tools()]
    return sorted({text.lineno for text in found})


def test_no_code_outside_the_tools_names_one():
    naming = {}
    for path in PACKAGE.rglob("*.py"):
        if path.is_relative_to(PACKAGE / "tools") or path == READS_OLD_JOURNALS:
            continue
        if lines := lines_that_name_a_tool(path.read_text("utf-8")):
            naming[str(path.relative_to(PACKAGE))] = lines
    assert naming == {}


def test_no_prompt_names_a_tool_that_a_session_may_lack():
    prompts = [path for path in data_folder("prompts").rglob("*") if path.is_file()]
    assert prompts
    assert [path.name for path in prompts if UNMISTAKABLE.search(path.read_text("utf-8"))] == []


@pytest.mark.parametrize("source", ['f"Use run_test, {x}"', 'event.call.name in ("note", "other")'])
def test_a_name_is_noticed(source):
    assert lines_that_name_a_tool(f'"""See run_test."""\n{source}') == [2]


def test_agent_tool_alone_lists_every_tool(farthing):
    listed = [json.loads(line) for line in farthing("tool", "--json").out.splitlines()]
    assert [row["tool"] for row in listed] == list(all_tools())
    assert "run_command(command, timeout, background, network)  [shell]" in farthing("tool").out
