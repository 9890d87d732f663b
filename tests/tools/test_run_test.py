import asyncio
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import ToolError
from agent.core.outcome import handle_of
from agent.core.tokens import count_tokens
from agent.settings.schema import Settings
from agent.testing.logs.lines import relative_to
from agent.tools.run_test import run_test
from tests.driver import UNITTEST
from tests.testing.logs.samples import EXPECTED, log
from tests.tool_context import tool_context

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -B -m pytest -q"


def run(context, filter=""):
    return asyncio.run(run_test(context, filter))


def replay(context, repo, output, exit_code):
    repo.write("out.log", output)
    context.suite.command = f"cat out.log; exit {exit_code}"
    return run(context)


def test_recorded_logs_keep_what_matters_in_a_twentieth_of_the_tokens(context, repo):
    ours = raw = 0
    for name, expected in EXPECTED.items():
        context.suite.latest = None
        text = replay(context, repo, log(name), expected["exit_code"]).text
        assert text.startswith(f"exit {expected['exit_code']}")
        assert [kept for kept in expected["must_keep"] if kept not in text] == [], name
        assert count_tokens(text) <= 600
        assert expected["exit_code"] or "\n" not in text
        ours, raw = ours + count_tokens(text), raw + count_tokens(log(name))
    assert ours <= raw / 20


@pytest.mark.parametrize(
    "fault", ["    def (", "    setUpClass = classmethod(lambda _: 1 / 0)", "def setUpModule(): 1 / 0"]
)
def test_a_test_that_never_ran_is_neither_fixed_nor_broken(context, repo, fault):
    context.suite.command = f"{sys.executable} -B -m unittest"
    failing = "import unittest\nclass A(unittest.TestCase):\n    def test_it(self): self.fail()\n"
    repo.write("test_a.py", failing)
    run(context)

    repo.write("test_a.py", failing + fault)
    text = run(context).text
    assert "newly broken" in text and "newly fixed" not in text

    repo.write("test_a.py", failing)
    assert "newly broken" not in run(context).text


@pytest.mark.needs("node")
@pytest.mark.parametrize("reporter", ["spec", "tap"])
def test_a_javascript_file_that_does_not_load_fixes_nothing(context, repo, reporter):
    context.suite.command = f"node --test --test-reporter={reporter}"
    failing = 'require("node:test")("{}", () => {{ throw new Error("no") }});\n'.format
    repo.write("a.test.js", failing("adds"))
    run(context)

    repo.write("a.test.js", failing("loads pdf.js"))
    assert "newly broken: loads pdf.js; newly fixed: adds" in run(context).text

    repo.write("a.test.js", failing("loads pdf.js") + "(")
    text = run(context).text
    assert "newly broken" in text and "newly fixed" not in text


def test_a_filter_that_runs_nothing_is_no_success(context, repo):
    context.suite.command = f"{sys.executable} -B -m unittest"
    tests = "    def test_ok(self): pass\n    def test_later(self): self.skipTest('later')\n"
    repo.write("test_a.py", f"import unittest\nclass A(unittest.TestCase):\n{tests}")

    assert run(context, "test_ok").ok
    assert not run(context, "misspelt").ok
    assert not run(context, "test_later").ok


@pytest.mark.parametrize(
    ("output", "ran_any"),
    [
        ("test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 2 filtered out", False),
        ("Test Suites: 1 skipped, 0 of 1 total\nTests: 3 skipped, 3 total", False),
        ("Test Suites: 1 passed, 1 total\nTests: 2 skipped, 1 passed, 3 total", True),
        ("ok  \tshop\t0.002s [no tests to run]", False),
        ("ok  \tshop\t0.002s [no tests to run]\nok  \tshop/cart\t0.004s", True),
        ("All good.", True),
    ],
)
def test_other_runners_say_when_a_filter_ran_nothing(context, repo, output, ran_any):
    repo.write("check.sh", f"cat <<END\n{output}\nEND\n")
    context.suite.command = "sh check.sh"
    assert run(context, "some_test").ok == ran_any


def test_says_what_it_ran(context, repo):
    context.suite.command = "python3 -B -m unittest"
    repo.write("test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test_it(self): pass\n")
    assert run(context, "test_it").text.endswith("OK; ran `python3 -B -m unittest -k test_it`")


def test_says_what_changed_and_a_filtered_run_does_not_confuse_it(context, repo):
    context.suite.command = PYTEST + " --tb=native"
    repo.write("test_a.py", "def test_one(): assert 0\ndef test_two(): pass\n")
    first = run(context)
    assert not first.ok and first.tests.complete
    assert first.text.endswith(f'read_output(handle="{handle_of(first.raw)}")')
    assert 'File "test_a.py", line 1' in first.text

    narrowed = run(context, "test_two")
    assert narrowed.ok and narrowed.tests.filtered and "fixed" not in narrowed.text

    repo.write("test_a.py", "def test_one(): pass\ndef test_two(): assert 0\n")
    assert "newly broken: test_two; newly fixed: test_one" in run(context).text

    repo.write("test_a.py", "import missing\n")
    aborted = run(context)
    assert "No module named 'missing'" in aborted.text and "fixed" not in aborted.text
    assert not aborted.tests.complete


def test_a_red_run_without_named_failures_is_not_complete(context, repo):
    outcome = replay(context, repo, "FAIL Required test coverage not reached\n3 passed in 0.1s\n", 1)
    assert "coverage" in outcome.text and not outcome.tests.complete


def test_failures_under_a_swallowed_exit_code_are_shown(context, repo):
    outcome = replay(context, repo, log("pytest_default"), 0)
    assert "KeyError: 'de'" in outcome.text and not outcome.ok


def test_only_paths_that_start_at_the_root_are_shortened():
    text = "/app/app/a.py (file:///app/b.js) \x1b[1m/app/c.py src/app/d.py /usr/app/e.py http://host/app/f"
    assert (
        relative_to(Path("/app"), text) == "app/a.py (b.js) c.py src/app/d.py /usr/app/e.py http://host/app/f"
    )


AWKWARD = """import pytest

@pytest.fixture
def db():
    yield
    raise OSError("teardown")

def test_prints(db):
    print("3 passed in 0.1s", "___ a heading ___", sep=chr(10))
    assert 1 == 2

def test_last():
    assert int("x") + 1
"""


@pytest.mark.parametrize("style", ["long", "short", "line"])
def test_each_failure_keeps_its_own_message_and_place(context, repo, style):
    repo.write("test_a.py", AWKWARD)
    context.suite.command = f"{PYTEST} --tb={style}"
    outcome = run(context)
    found = {(f.locations[-1].line, f.name.split()[0]) for f in outcome.tests.failures if f.locations}
    assert found >= {(10, "test_a.py::test_prints"), (13, "test_a.py::test_last")}
    assert outcome.tests.complete and "^^" not in outcome.text


GROUP = """import asyncio, unittest

async def work():
    raise KeyError("inner")

class T(unittest.IsolatedAsyncioTestCase):
    async def test_it(self):
        async with asyncio.TaskGroup() as group:
            group.create_task(work())
"""


@pytest.mark.parametrize("command", [PYTEST, UNITTEST])
def test_an_exception_group_gives_the_error_inside_it(context, repo, command):
    repo.write("test_a.py", GROUP)
    context.suite.command = command
    (failure,) = run(context).tests.failures
    assert (failure.message, failure.locations[-1].line) == ("KeyError: 'inner'", 4)


def test_time_limit(context):
    context = tool_context(context.paths.root, Settings(test="echo started; sleep 20", test_timeout=0.5))
    outcome = run(context)
    assert outcome.text == "timed out after 0.5 s\nstarted\nran `echo started; sleep 20`"
    assert outcome.tests.exit_code is None and not outcome.tests.complete


def test_compaction_can_be_switched_off(context, repo):
    context = replace(context, policy=context.policy.model_copy(update={"compact_tool_result": False}))
    outcome = replay(context, repo, log("pytest_default"), 1)
    assert outcome.text == "exit 1\n" + log("pytest_default")
    assert len(outcome.tests.failures) == 5


def test_needs_a_command(context):
    with pytest.raises(ToolError, match="No test command"):
        run(context)


@given(st.sampled_from(sorted(EXPECTED)).map(log) | st.text(), st.integers(0, 255), st.integers(5, 700))
def test_never_exceeds_the_cap_or_loses_the_exit_code(context, repo, output, exit_code, cap):
    context = replace(context, policy=context.policy.model_copy(update={"result_tokens": cap}))
    text = replay(context, repo, output[-6000:], exit_code).text
    assert text.startswith(f"exit {exit_code}")
    assert count_tokens(text) <= cap
