"""A strict provider on loopback that answers from a script, in the four protocols that Farthing speaks.

It is a test instrument: a run against it says nothing of what a model can do.

    script = [call("read_file_lines", path="a.py"), fail(429, retry_after=0), say("Done.")]
    with Provider(script) as provider:
        ...  # --model openai/scripted --api-base provider.url
        ...  # --model anthropic/claude-sonnet-4-6 --api-base provider.anthropic_url
    assert not provider.refusals

A script is a list, of which each accepted request takes the next item, or a function from a request's body
to an item. A request past the end of the list is refused. The items:

    say("text"), or just "text"             a reply without calls
    call("search_symbol", name="f")         one call
    raw_call("write_file", '{"pa', id="x")  arguments and id exactly as given
    turn(call(...), call(...), text="...")  several calls
    fail(503), fail(429, retry_after=2)     an HTTP error
    fail_in_stream("No credit", code="x")   an error after the stream has begun
    after_thinking("Hm.", call(...))        a call with reasoning just before it
    overflow()                              the provider's error for a prompt that is too long
    cut(), stall(), garbage()               a stream that breaks off, goes silent, or stops being JSON

`say` and `turn` also take `reasoning="..."`, `finish="length"`, `usage=Usage(...)` in place of the counted
one, `hidden_tokens=500`, `cost=0.01`, `grants_flex=False`,
`report_usage=False` and `cache_fields=False`. `Provider` takes the last two as well, for every turn.

    Provider(script, window=8192)           refuse longer prompts
    Provider(..., server="llama.cpp")       tell the window as it does; or "vllm", "ollama", "lm_studio"
    Provider(..., dialect="groq")           add one provider's own rules; see dialects.py
    Provider(..., models=["a", "b"])        what /v1/models lists; a dictionary gives each one's fields
    Provider(..., key="secret")             answer 401 to any other key

Afterwards `requests` and `headers` hold every chat request, `refusals` the reason for each one that broke a
rule (see rules.py), and `tally` the `Usage` of each that was answered in full. meter.py does the counting.
"""

from tests.scripted.provider import Provider
from tests.scripted.turns import (
    after_thinking,
    call,
    cut,
    fail,
    fail_in_stream,
    garbage,
    overflow,
    raw_call,
    say,
    stall,
    turn,
)

__all__ = [
    "Provider",
    "after_thinking",
    "call",
    "cut",
    "fail",
    "fail_in_stream",
    "garbage",
    "overflow",
    "raw_call",
    "say",
    "stall",
    "turn",
]
