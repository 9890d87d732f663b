"""Two short requests that show whether an endpoint does what the agent relies on."""

import secrets
from dataclasses import dataclass
from typing import Literal

from agent.context.transcript import Transcript
from agent.core.accounting import Usage, sum_known
from agent.core.errors import ProviderError
from agent.core.outcome import Outcome
from agent.core.policy import load_policy
from agent.events import Configured, Reply, ToolResult, UserMessage
from agent.models.base import Completion, Model, Prompt
from agent.models.catalog import Entry
from agent.models.replies import read_reply
from agent.models.retry import with_retries

_TOOL_NAME = "lookup"
_LOOKUP = {
    "name": _TOOL_NAME,
    "description": "Look up the code of one word.",
    "parameters": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
}
_QUESTION = "Look up the codes of apple and pear, with two calls in one reply. Then tell me the codes."
_REQUESTS = 2
_REPLY_TOKENS = 600
# Hosted providers cache no shorter prefix. A server of one's own caches one of any length.
_USUAL_CACHE_MINIMUM = 1024
_OWN_SERVER_MINIMUM = 64
_SERVER_FLAGS = "llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser"


@dataclass(frozen=True)
class Result:
    """The outcome of one check."""

    name: str
    state: Literal["ok", "warning", "failed"]
    detail: str
    """What was seen, and what to set if that was not right."""


class Probe:
    """A conversation of one question, its calls and its answer, rendered as a session's would be."""

    def __init__(self, model: Model, entry: Entry):
        self._model = model
        self._table = f'under [models."{model.profile.name}"]'
        self._key = secrets.token_hex(6)
        self._completions: list[Completion] = []
        self._refusals: list[str] = []
        minimum = entry.get("prompt_cache_min_tokens", _USUAL_CACHE_MINIMUM if entry else _OWN_SERVER_MINIMUM)
        # The key keeps an earlier probe's cache from answering for this one. Each word is a token.
        padding = f"Check {self._key}. Ignore this padding:" + " pad" * int(minimum)
        configured = Configured(model.profile, load_policy("default"), padding, (_LOOKUP,))
        self._transcript = Transcript([configured, UserMessage(_QUESTION)])

    def announcement(self) -> str:
        profile = self._model.profile
        prompt = self._transcript.calibration.provider_tokens(self._transcript.request().tokens)
        words = f"Sending {_REQUESTS} requests of about {prompt:,} tokens each to {profile.name}."
        if profile.prices is None:
            return f"{words} Its price is unknown."
        likely = profile.prices.cost(Usage(2 * prompt, 150, prompt, prompt))
        most = _REQUESTS * profile.prices.cost(Usage(prompt + _REPLY_TOKENS, _REPLY_TOKENS, 0, prompt))
        return f"{words} That should cost about ${likely:.4f}, and at worst about ${most:.4f}."

    async def run(self) -> list[Result]:
        try:
            first = await self._ask()
        except ProviderError as error:
            return [Result("request", "failed", str(error))]
        reply = read_reply(first, 1, [_TOOL_NAME], ())
        results = [self._check_call(first, reply)]
        if results[0].state != "failed":
            results.append(_check_parallel(reply))
            results += await self._second_turn(reply)
        if self._refusals:
            results.append(Result("retries", "warning", " ".join(self._refusals)))
        return [*results, self._check_usage()]

    async def _ask(self) -> Completion:
        request = self._transcript.request()
        prompt = Prompt(
            request.messages, request.tools, _REPLY_TOKENS, request.cache_marks, cache_key=self._key
        )

        def on_failure(reason: str, retry_in: float | None) -> None:
            if retry_in is not None:
                self._refusals.append(reason)

        completion = await with_retries(lambda: self._model.complete(prompt, lambda _: None), on_failure, 1)
        self._completions.append(completion)
        return completion

    def _check_call(self, completion: Completion, reply: Reply) -> Result:
        is_native = self._model.profile.tool_calls == "native"
        advice = (
            f'Switch on tool calls in the server ({_SERVER_FLAGS}), or set tool_calls = "text" {self._table}.'
        )
        if not any(call.arguments.get("word") for call in reply.calls):
            if completion.cut_short:
                advice = f"It used all {_REPLY_TOKENS} tokens first. Try again with a lower --effort."
            elif not is_native:
                advice = "Choose a larger model."
            return Result("tool call", "failed", f"The model made no usable call. {advice}")
        if is_native and not completion.calls:
            return Result("tool call", "warning", f"The call came as text, which is less reliable. {advice}")
        return Result("tool call", "ok", "It came natively." if completion.calls else "It came as text.")

    async def _second_turn(self, reply: Reply) -> list[Result]:
        self._transcript.apply(reply)
        for number, call in enumerate(reply.calls, start=4711):
            self._transcript.apply(ToolResult(call, Outcome((str(number),)), shown=(str(number),)))
        try:
            second = await self._ask()
        except ProviderError as error:
            advice = f"Try --effort none, or another transport {self._table}."
            return [Result("second turn", "failed", f"{error} {advice}")]
        if not (second.text.strip() or second.calls):
            turn = Result("second turn", "failed", "The reply was empty. Try a lower --effort.")
        elif any("earlier reasoning" in refusal for refusal in self._refusals):
            advice = f"Each turn will need a retry. Try --effort none, or another transport {self._table}."
            turn = Result("second turn", "warning", f"The model's own reasoning was refused. {advice}")
        elif reply.extras.keys() - {"layout"}:
            turn = Result("second turn", "ok", "The results and the model's reasoning were accepted.")
        else:
            turn = Result(
                "second turn", "ok", "The results were accepted. There was no reasoning to send back."
            )
        return [turn, _check_cache(second.usage)]

    def _check_usage(self) -> Result:
        usages = [completion.usage for completion in self._completions if completion.usage]
        if len(usages) < len(self._completions):
            return Result(
                "usage",
                "warning",
                "The server sent no token counts, so the ledger will hold estimates. A gateway must pass on "
                "stream_options, and the last event of the stream.",
            )
        total = sum(usages, Usage())
        cost = sum_known(map(self._cost, self._completions))
        price = f"Set prices {self._table} to see costs." if cost is None else f"They cost ${cost:.4f}."
        counts = f"{total.prompt_tokens:,} prompt tokens and {total.completion_tokens:,} completion tokens"
        return Result("usage", "ok", f"The server counted {counts}. {price}")

    def _cost(self, completion: Completion) -> float | None:
        prices = completion.prices or self._model.profile.prices
        if completion.reported_cost is None and prices and completion.usage:
            return prices.cost(completion.usage)
        return completion.reported_cost


def _check_parallel(reply: Reply) -> Result:
    if len(reply.calls) > 1:
        return Result("parallel calls", "ok", f"One reply held {len(reply.calls)} calls.")
    return Result(
        "parallel calls",
        "warning",
        "The reply held one call where two were asked for, so tasks will take more turns. "
        "If the server refuses several, pass --set parallel_tool_calls=false.",
    )


def _check_cache(usage: Usage | None) -> Result:
    if usage is None or usage.cached_tokens is None:
        advice = "It may still have a cache. For vLLM, add --enable-prompt-tokens-details."
        return Result("cache", "warning", f"The server does not report cached tokens. {advice}")
    if not usage.cached_tokens:
        advice = (
            "Hosted caches sometimes miss, so try once more. For a server of your own, switch on prefix "
            "caching, and point api_base at one server rather than a pool."
        )
        return Result("cache", "warning", f"Nothing was read from the cache. {advice}")
    return Result("cache", "ok", f"It served {usage.cached_tokens:,} of {usage.prompt_tokens:,} tokens.")
