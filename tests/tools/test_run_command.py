import asyncio

import pytest

from agent.core.errors import ToolError
from agent.core.outcome import handle_of
from agent.core.tokens import count_tokens
from agent.tools.run_command import run_command
from tests.testing.logs.samples import log


def run(context, command, **options):
    return asyncio.run(run_command(context, command, **options))


def test_short_output_is_whole(context):
    outcome = run(context, "echo '  out'; echo err >&2; exit 3")
    assert (outcome.text, outcome.ok) == ("exit 3\n  out\nerr", False)


def test_long_output_keeps_both_ends_and_says_where_the_rest_is(context):
    outcome = run(context, "seq 5000")
    assert outcome.text.startswith("exit 0\n1\n2\n") and " cut]" in outcome.text
    assert outcome.text.endswith(f'5000\nAll 5000 lines: read_output(handle="{handle_of(outcome.raw)}")')
    assert count_tokens(outcome.text) <= 600


def test_compiler_output_goes_through_its_reader(context, repo):
    repo.write("build.log", log("gcc_compile_error"))
    text = run(context, "cat build.log").text
    assert "src/checkout.c:4:13: error" in text and "warning" not in text


def test_time_limit(context):
    assert run(context, "sleep 20", timeout=0.2).text.startswith("timed out after 0.2 s")


@pytest.mark.parametrize(("command", "timeout"), [(" ", 1), ("true", 0), ("true", float("nan"))])
def test_bad_arguments(context, command, timeout):
    with pytest.raises(ToolError):
        run(context, command, timeout=timeout)
