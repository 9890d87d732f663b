import asyncio
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import ToolError
from agent.core.tokens import count_tokens
from agent.tools.read_output import read_output

NUMBERED = "".join(f"row {n}\n" for n in range(1, 5001))
LINE = st.builds(
    str.__mul__, st.text(st.characters(exclude_characters="\n\x1b"), max_size=12), st.integers(1, 90)
)


def read(context, output, handle="abc", **options):
    context = replace(context, load_output={"abc": output}.get)
    return asyncio.run(read_output(context, handle, **options)).text


@given(st.lists(LINE, min_size=1, max_size=12))
def test_paging_returns_the_whole_output(context, lines):
    context = replace(context, policy=context.policy.model_copy(update={"result_tokens": 60}))
    output, got, call = "\n".join(lines) + "\n", "", ("abc", 1)
    while call:
        page = read(context, output, call[0], offset=int(call[1]))
        assert count_tokens(page) <= 180
        shown = page.split("\n")[1:]
        more = re.fullmatch(r'.*read_output\(handle="(.+)", offset=(\d+)\)', shown[-1])
        call = more and more.groups()
        got += "\n".join(shown[:-1] if more else shown) + ("" if more and "+" in call[0] else "\n")
    assert got == output


def test_a_negative_offset_counts_from_the_end(context):
    assert read(context, NUMBERED, offset=-1) == "lines 5000-5000 of 5000\nrow 5000"


def test_few_hits_come_with_their_surroundings(context):
    assert "41- row 41\n42: row 42\n43- row 43" in read(context, NUMBERED, pattern="^row 42$")


def test_many_hits_are_paged(context):
    following = re.search(r"offset=(\d+)", read(context, NUMBERED, pattern="row"))[1]
    assert read(context, NUMBERED, pattern="row", offset=int(following)).split("\n")[1].startswith(following)


def test_a_broken_pattern_is_plain_text_and_a_long_line_is_clipped_around_it(context):
    text = read(context, "é" * 9000 + "call(" + "y" * 9000, pattern="call(")
    assert "as plain text" in text and "écall(y" in text and len(text) < 400


def test_a_pattern_cannot_hang(context):
    assert read(context, "a" * 5000 + "!", pattern="^(a+)+$").startswith("No match")


@pytest.mark.parametrize(
    ("handle", "offset", "said"), [("nope", 1, "No stored"), ("abc", 5001, "5000 lines")]
)
def test_bad_calls(context, handle, offset, said):
    with pytest.raises(ToolError, match=said):
        read(context, NUMBERED, handle, offset=offset)
