"""Tools keep their names, groups and arguments, also the spellings that no model is told about."""

import json
from itertools import zip_longest

import pytest

from tests.driver import UNITTEST
from tests.release.story import FIXED
from tests.release.surface import recorded
from tests.scripted import call, turn

TOOLS = recorded("tools")
SAMPLES = {"string": "true", "integer": 1, "number": 5, "array": [{"old": "a"}], "object": {"a": 1}}
DIFF = (
    "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"
)


@pytest.mark.parametrize("name", TOOLS)
def test_every_spelling_is_understood(farthing, name):
    """Whether the call then succeeds is not the point: its result names what was understood."""
    arguments = TOOLS[name]["arguments"]
    understood = {argument: SAMPLES[details["type"]] for argument, details in arguments.items()}
    spellings = [[name, *TOOLS[name]["aliases"]]]
    spellings += [[argument, *details["aliases"]] for argument, details in arguments.items()]

    # Each call takes the next spelling of the tool and of all its arguments at once.
    for tool, *keys in zip_longest(*spellings):
        given = {key or argument: understood[argument] for key, argument in zip(keys, arguments, strict=True)}
        ran = farthing("tool", tool or name, json.dumps(given), "--json")
        assert ran.code in (0, 1), ran.err
        assert (ran.result["tool"], ran.result["arguments"]) == (name, understood)
        assert "Unknown argument" not in ran.result["text"]


@pytest.mark.parametrize("group", sorted({tool["group"] for tool in TOOLS.values()} - {"mcp"}))
def test_a_group_mounts_its_tools(farthing, group):
    ran = farthing.fix(["Done."], "--tools", group, "--approve", "all", "--no-first-test", test="true")
    mounted = {tool["function"]["name"] for tool in ran.provider.requests[0]["tools"]}
    assert mounted >= {name for name, tool in TOOLS.items() if tool["group"] == group}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("patch_file", {"path": "calc.py", "old": "a - b", "new": "a + b", "start_line": 2, "end_line": 2}),
        ("patch_file", {"patch": DIFF}),
        ("patch_file", {"edits": [{"path": "calc.py", "old": "a - b", "new": "a + b"}]}),
        ("write_file", {"path": "new.py", "content": FIXED}),
    ],
)
def test_each_way_to_write(farthing, buggy, name, arguments):
    assert farthing("tool", name, json.dumps(arguments)).code == 0
    assert buggy.read(arguments.get("path", "calc.py")) == FIXED


def test_each_tool_does_its_job_for_a_model(farthing, buggy):
    jobs = [
        (call("search_symbol", name="add", path="calc.py"), "return a - b"),
        (call("search_symbol", path="test_calc.py"), "CalcTest"),
        (call("search_text", pattern="assertEq", path="."), "test_calc.py"),
        (call("list_files", path="test_*.py"), "test_calc.py"),
        (call("read_file_lines", path="test_calc.py", start_line=1, end_line=1), "import unittest"),
        (call("run_command", command="expr 6 '*' 7", timeout=30), "42"),
        (call("run_plan", steps=[{"tool": "run_command", "params": {"command": "expr 50 + 5"}}]), "55"),
        (call("run_test", filter="test_calc.CalcTest.test_add"), "-1 != 5"),
    ]
    script = [turn(*(job for job, _ in jobs)), "Done."]
    flags = ("--tools", "all", "--approve", "all", "--no-first-test", "--set", "max_handbacks=0")
    ran = farthing.fix(script, *flags, "--set", "deduplicate_lines=false", test=UNITTEST)
    answers = [message["content"] for message in ran.requests[1] if message["role"] == "tool"]
    for (_, expected), answer in zip(jobs, answers, strict=True):
        assert expected in answer
