"""A list of edits on its way through approval, the task state and the ledger."""

import json

import pytest

from agent.core.outcome import handle_of
from tests.scripted import call

SUBTRACT = 'def subtract(a, b):\n    """The difference of two numbers."""\n    return a - b\n'


def test_part_of_a_list_lands_and_the_rest_is_mended_by_reference(farthing, buggy):
    reference = f"kept:{handle_of(SUBTRACT)[:5]}"
    edits = [{"old": "a - b", "new": "a + b"}, {"after": "plus", "new": SUBTRACT}]
    retry = [{"after": "add", "new": reference}]
    script = [call("patch_file", path="calc.py", changes=each) for each in (edits, retry)]
    run = farthing.fix([*script, "Done."])

    answer = run.requests[1][-1]["content"]
    assert answer.startswith("Patched calc.py:2\nEdit 2 failed: after was not found")
    assert reference in answer
    assert run.code == 0
    assert buggy.read("calc.py") == f"def add(a, b):\n    return a + b\n\n\n{SUBTRACT}"
    savings = json.loads(farthing("ledger", "show", "--json").out)["savings"]
    assert savings["short edits"]["completion_tokens"] > 10

    assert farthing("undo").code == 0
    assert buggy.read("calc.py") == "def add(a, b):\n    return a - b\n"


def test_the_part_that_would_land_needs_approval(farthing, buggy):
    edits = [{"old": "a - b", "new": "a + b"}, {"after": "plus", "new": "x"}]
    ran = farthing(
        "tool", "patch_file", json.dumps({"path": "calc.py", "changes": edits}), "--approve", "ask"
    )
    assert ran.code == 1
    assert "a - b" in buggy.read("calc.py")


def test_a_list_can_be_sent_as_text(farthing, buggy):
    farthing.configure('[models."openai/scripted"]\ntool_calls = "text"')
    edits = json.dumps([{"symbol": "add", "new": "def add(a, b):\n    return a + b"}])
    parameters = f"<parameter=path>calc.py</parameter><parameter=edits>{edits}</parameter>"
    assert farthing.fix([f"<function=patch_file>{parameters}</function>", "Done."]).code == 0
    assert buggy.read("calc.py") == "def add(a, b):\n    return a + b\n"


@pytest.mark.parametrize("was_read", [True, False])
def test_replay_knows_whether_unquoted_lines_were_in_view(farthing, buggy, was_read):
    read = call("read_file_lines", path="calc.py" if was_read else "test_calc.py")
    edit = call(
        "patch_file", path="calc.py", changes=[{"symbol": "add", "new": "def add(a, b): return a + b"}]
    )
    run = farthing.fix([read, edit, "Done."], "--no-first-test", "--set", "opening_code_tokens=0")
    report = json.loads(farthing("replay", run.result["session"], "--json").out)
    assert (report["policies"][0]["edits"], report["policies"][0]["grounded"]) == (1, was_read)
