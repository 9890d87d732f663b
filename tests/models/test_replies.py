import json
import re
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.models.base import Completion, RawCall
from agent.models.replies import read_reply

TOOLS = {"write_file", "search_symbol", "run_test"}
CALL = '{"name": "search_symbol", "arguments": {"name": "f"}}'


def read(text="", *calls, used=(), **options):
    return read_reply(Completion(text, calls, None, **options), 3, TOOLS, used)


def native(arguments, name="write_file", **options):
    return read("", RawCall("id", name, arguments), **options).calls[0]


def summary(reply):
    return [(call.name, call.arguments, call.problem) for call in reply.calls]


@pytest.mark.parametrize("arguments", ['{"a": "x\\ny"}', '{"a": "x\ny"}', json.dumps('{"a": "x\\ny"}')])
def test_whole_arguments_are_accepted(arguments):
    assert native(arguments).arguments == {"a": "x\ny"}


@pytest.mark.parametrize(
    "arguments",
    [
        *('{"a": "x', '{"a": 1}{"a": 2}', "[1]", "null", "{'a': 1}", '{"a": NaN}', '{"a": 1e999}'),
        *('{"a": "\\ud800"}', '{"a": "\\u0000"}', '{"a": ' + "9" * 5000 + "}", "[" * 100_000),
        *('{"a":' * 40 + "1" + "}" * 40, '{"a": "' + "x" * 2_000_000 + '"}'),
    ],
    ids=lambda arguments: arguments[:16],
)
def test_other_arguments_are_a_problem(arguments):
    call = native(arguments)
    assert call.arguments == {} and 0 < len(call.problem) < 200


def test_empty_arguments_are_fine_unless_the_limit_caused_them():
    assert not native("").problem
    assert not native("{}", cut_short=True).problem
    assert "cut off" in native("", cut_short=True).problem


def test_ids_are_kept_where_possible_and_unique():
    signed = "call__thought__" + "A+/=" * 200
    calls = [RawCall(id, "run_test", "{}") for id in (signed, "", "twin", "twin", "old")]
    ids = [call.id for call in read("", *calls, used={"old"}).calls]
    assert (ids[0], ids[2], len(set(ids))) == (signed, "twin", 5)
    assert all(re.fullmatch("[A-Za-z0-9]{9}", ids[at]) for at in (1, 3, 4))
    assert read(CALL, used=set(ids)).calls[0].id not in ids


def test_names():
    assert native("{}", "functions.run_test").name == "run_test"
    call = native("{}", "run test<|x|>")
    assert call.name not in TOOLS and "run test<|x|>" in call.problem


@pytest.mark.parametrize(
    "written",
    [
        CALL,
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        f"<tools>{CALL}</tools>",
        f"```json\n{CALL}\n```",
        f"```\n[{CALL}]\n```",
        f"<tool_call>\n```json\n{CALL}\n```\n</tool_call>",
        f"[TOOL_CALLS][{CALL}]",
        '{"tool": "search_symbol", "params": {"name": "f"}}',
        '{"parameters": {"name": "f"}, "name": "search_symbol"}',
        '{"name": "f", "tool": "search_symbol"}',
        '{"tool_calls": [{"function": {"name": "search_symbol", "arguments": "{\\"name\\": \\"f\\"}"}}]}',
        '<function=search_symbol>{"name": "f"}</function>',
        "<tool_call>\n<function=search_symbol>\n<parameter=name>\nf\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_calls_are_recovered_from_text(written):
    reply = read(f"Looking.\n{written}\nThen more.")
    assert summary(reply) == [("search_symbol", {"name": "f"}, "")]
    assert reply.text == "Looking.\nThen more."
    twice = read(f"{written}\n{written}")
    assert (summary(twice), twice.text) == (summary(reply) * 2, "")


@pytest.mark.parametrize("fence", ["{}", "```json\n{}\n```"])
@pytest.mark.parametrize(
    "words", ["Call search_symbol with:", "I'll call the `search_symbol` tool like this:"]
)
def test_bare_arguments_belong_to_the_call_that_is_announced(words, fence):
    reply = read(f"{words}\n\n" + fence.format('{"name": "f"}'))
    assert (summary(reply), reply.text) == ([("search_symbol", {"name": "f"}, "")], words)


@pytest.mark.parametrize(
    "text",
    [
        'I called search_symbol with:\n{"name": "f"}',
        'Call the API with:\n{"name": "f"}',
        '{"name": "unknown", "arguments": {}}',
        f"<tool_response>\n{CALL}\n</tool_response>",
        f"<tool_response><tool_call>{CALL}</tool_call>",
        f"```python\nexample = {CALL}\n```",
        f"It is written `{CALL}`, after `<think>`.",
        "The parser drops the <think> tag. Fix line 3.",
        'It looks for "</think>", and fails without </think>.',
        f'{{"example": {CALL}}}',
        f"If you'd like, I can search a.py:\n```json\n{CALL}\n```\nAnd then:\n```json\n{CALL}\n```",
        f"The call would look like this:\n<tool_call>{CALL}</tool_call>",
        f"I haven't run it, but here it is: {CALL}",
        f"The log says:\n> {CALL}",
        '<tools>{"name": "run_test", "parameters": {"type": "object", "properties": {}}}</tools>',
        '  A set {1, 2} and a stray {"brace\n',
    ],
)
def test_other_text_is_left_alone(text):
    reply = read(text)
    assert (reply.text, reply.calls) == (text, ())


@pytest.mark.parametrize(
    "before", ["Say if you want more. Searching:", f"> {CALL}\n\nSearching:", f"Shall I? {CALL}</think>"]
)
def test_an_earlier_offer_or_quote_does_not_stop_a_call(before):
    assert summary(read(f"{before}\n{CALL}")) == [("search_symbol", {"name": "f"}, "")]


@pytest.mark.parametrize("opener", ["<think>", ""])
def test_calls_in_reasoning_do_not_run(opener):
    thought = f'Maybe {CALL} or {{"name": "write_file", ...}}'
    reply = read(f'{opener}{thought}</think>\nTesting.\n{{"name": "run_test"}}')
    assert (reply.reasoning, reply.text, summary(reply)) == (thought, "Testing.", [("run_test", {}, "")])
    assert read(f"<think>{CALL}").calls == ()


def test_text_is_not_searched_when_there_are_native_calls():
    reply = read(CALL, RawCall("id", "run_test", "{}"))
    assert (reply.text, summary(reply)) == (CALL, [("run_test", {}, "")])


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>",
        '<tool_call>{"na',
        '<tool_call>run_test(filter="x")</tool_call>',
        '{"name": "write_file", "arguments": {"content": "say "hi""}}',
        "<function=write_file><parameter=path>a</parameter>",
        f"<function=write_file><parameter=content>{CALL}",
    ],
)
def test_a_broken_text_call_is_a_problem(text):
    (call,) = read(text).calls
    assert call.problem and call.arguments == {}


FRAGMENTS = [
    *(
        "<tool_call>",
        "</tool_call>",
        "<think>",
        "</think>",
        "<tool_response>",
        "```",
        "```py",
        "`",
        "\n",
        " ",
    ),
    *(
        "<function=write_file>",
        "</function>",
        "<parameter=a>",
        "</parameter>",
        '{"',
        '"',
        "\\",
        "{",
        "}",
        "[",
        "]",
    ),
    *(CALL, '{"name": "write_file", "arguments": ', '"\\ud800"', "\ud800", "\0", "NaN"),
]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join)
content = noise.map(lambda text: re.sub("[\0\ud800-\udfff]", "", text))


@given(noise, st.lists(st.builds(RawCall, noise, noise | st.just("run_test"), noise), max_size=3))
def test_any_reply_can_be_stored_and_sent_back(text, calls):
    reply = read(text, *calls, reasoning=text, extras={"reasoning_content": text})
    json.dumps(asdict(reply), ensure_ascii=False, allow_nan=False).encode()
    assert "\0" not in reply.text + reply.reasoning
    assert len({call.id for call in reply.calls}) == len(reply.calls) >= len(calls)
    for call in reply.calls:
        assert re.fullmatch(r"[\w-]{1,64}", call.name, re.ASCII) and not (call.problem and call.arguments)


@given(content, st.sampled_from(["{}", "<tool_call>{}</tool_call>", "```json\n{}\n```"]), st.data())
def test_content_arrives_whole_or_not_at_all(content, wrapping, data):
    whole = ("write_file", {"content": content}, "")
    text = wrapping.format(json.dumps({"name": "write_file", "arguments": whole[1]}))
    assert summary(read(text)) == [whole]
    shortened = read(text[: data.draw(st.integers(0, len(text)))])
    assert all(call == whole or call[2] for call in summary(shortened))
