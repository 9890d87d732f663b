"""A strict provider on loopback that answers from a script, in OpenAI's or Anthropic's streaming format.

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
    overflow()                              the provider's error for a prompt that is too long
    cut(), stall(), garbage()               a stream that breaks off, goes silent, or stops being JSON

`say` and `turn` also take `reasoning="..."`, `finish="length"`, `usage=Usage(...)` in place of the counted
one, `report_usage=False` and `cache_fields=False`. `Provider` takes the last two as well, for every turn.

    Provider(script, window=8192)           refuse longer prompts
    Provider(..., server="llama.cpp")       tell the window as that server does; or "vllm", "ollama"
    Provider(..., models=["a", "b"])        what /v1/models lists
    Provider(..., key="secret")             answer 401 to any other key

Afterwards `requests` and `headers` hold every chat request, `refusals` the reason for each one that broke a
rule (see rules.py), and `tally` the `Usage` of each that was answered in full. meter.py does the counting.
"""

from tests.scripted.provider import Provider
from tests.scripted.turns import call, cut, fail, garbage, overflow, raw_call, say, stall, turn

__all__ = ["Provider", "call", "cut", "fail", "garbage", "overflow", "raw_call", "say", "stall", "turn"]
