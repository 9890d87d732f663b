"""One turn: fold if that is due, find room in the budget, call the model, and book the usage."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from agent.context.blocks import Block
from agent.context.folding import DoesNotFitError, forced_fold, next_fold
from agent.context.messages import Request
from agent.context.transcript import Transcript
from agent.core.accounting import Usage
from agent.core.resources import phrases
from agent.core.tokens import count_tokens
from agent.engine.budget import Budget
from agent.engine.recorder import Recorder
from agent.events import Alert, Billed, Delta, Notice, Reply, RequestFailed, Summarised
from agent.ledger.lookup import last_request_time
from agent.models.base import Completion, Model, Prompt, WindowExceededError
from agent.models.replies import read_reply
from agent.models.retry import complete_with_retries
from agent.tools.registry import mounted_tools

_MOST_OVERFLOWS = 4
_SUMMARY_TOKENS = 1000
# No tokenizer is this much thriftier than ours, so the server must have cut the prompt.
_SUSPECT_SHARE = 0.6
_SUSPECT_SIZE = 2000


class Requester:
    def __init__(self, recorder: Recorder, model: Model, retries: int):
        self.model = model
        self._recorder, self._transcript = recorder, recorder.transcript
        self._retries = retries
        self._turn = sum(isinstance(event, Billed) for event in recorder.events)
        self._previous = _last_request(recorder)
        self._warned_of_cut = False

    async def next_reply(self, budget: Budget) -> Reply:
        await self._fold_if_due(budget)
        overflows = 0
        while True:
            try:
                completion = await self._send(self._transcript.request(), budget)
                break
            except WindowExceededError as error:
                overflows += 1
                self._fold_deeper(error, give_up=overflows > _MOST_OVERFLOWS)
        names = [tool.name for tool in mounted_tools(self._transcript.configured)]
        reply = read_reply(completion, self._turn, names, self._transcript.call_ids)
        self._recorder.emit(reply)
        return reply

    async def _fold_if_due(self, budget: Budget) -> None:
        last = last_request_time(self._recorder.database, self._recorder.session)
        idle = (datetime.now(UTC) - last).total_seconds() if last else 0
        fold = next_fold(self._transcript, idle)
        if fold and self._transcript.policy.model_summary and fold.reason in ("policy", "threshold"):
            await self._summarise(budget)
            fold = next_fold(self._transcript, idle) or fold
        if fold:
            self._recorder.emit(fold)

    def _fold_deeper(self, error: WindowExceededError, give_up: bool) -> None:
        advice = f'Set context_window under [models."{self.model.profile.name}"] to what the server has.'
        try:
            fold = None if give_up else forced_fold(self._transcript, "overflow")
        except DoesNotFitError:
            fold = None
        if fold is None:
            raise WindowExceededError(f"{error} Folding cannot make the prompt fit. {advice}")
        self._recorder.emit(fold)

    async def _summarise(self, budget: Budget) -> None:
        """Asked as an addition to the newest message, so that the whole prefix is read from the cache."""
        transcript, newest = self._transcript, self._transcript.newest
        question = Notice("summary", phrases("notices")["summary"])
        asking = Block(newest.step, newest.lead, newest.results, [*newest.additions, question])
        request = transcript.render(transcript.opening, transcript.layers, [*transcript.steps[:-1], asking])
        try:
            completion = await self._send(request, budget, summary=True)
        except WindowExceededError:
            return
        if text := completion.text.strip():
            self._recorder.emit(Summarised(text))

    async def _send(self, request: Request, budget: Budget, summary: bool = False) -> Completion:
        policy, profile, emit = self._transcript.policy, self.model.profile, self._recorder.emit
        expected = self._transcript.experience.provider_tokens(request.tokens)
        limits = (
            policy.max_completion_tokens_per_turn,
            profile.max_output_tokens,
            profile.context_window and max(profile.context_window - expected, 1),
            summary and _SUMMARY_TOKENS,
        )

        def on_delta(delta: Delta) -> None:
            if not summary:
                emit(delta)

        def on_failure(reason: str, retry_in: float | None) -> None:
            emit(RequestFailed(self._turn + 1, self._recorder.redact(reason), retry_in))

        async with budget.exclusive():
            length = budget.reserve(expected, min(filter(None, limits)), profile.prices)
            prompt = Prompt(
                request.messages, request.tools, length, request.cache_marks, policy.parallel_tool_calls
            )
            started = time.monotonic()
            completion = await complete_with_retries(self.model, prompt, on_delta, on_failure, self._retries)
            billed = self._bill(request, completion, time.monotonic() - started)
            budget.spend(billed, expected)
            emit(replace(billed, purpose="summary") if summary else billed)
        self._warn_if_cut(billed)
        return completion

    def _bill(self, request: Request, completion: Completion, seconds: float) -> Billed:
        written = [completion.text, completion.reasoning, *(c.name + c.arguments for c in completion.calls)]
        usage = completion.usage or Usage(request.tokens, sum(map(count_tokens, written)), estimated=True)
        prices, reusable = self.model.profile.prices, request.shared_tokens(self._previous)
        self._turn, self._previous = self._turn + 1, request
        cost = prices.cost(usage) if prices else None
        name = self.model.profile.name
        return Billed(self._turn, name, usage, cost, request.split, prices, reusable, seconds=seconds)

    def _warn_if_cut(self, billed: Billed) -> None:
        sent, reported = billed.split.total, billed.usage.prompt_tokens
        if sent > _SUSPECT_SIZE and reported < sent * _SUSPECT_SHARE and not self._warned_of_cut:
            self._warned_of_cut = True
            self._recorder.emit(
                Alert(
                    f"About {sent:,} tokens were sent and the server counted {reported:,}, so it probably "
                    "cut the prompt. That is no saving. Raise the server's window (Ollama: num_ctx), or set "
                    f'context_window under [models."{billed.model}"] to its real size.'
                )
            )


def _last_request(recorder: Recorder) -> Request | None:
    """What a resumed session sent last, against which the next cache hit is judged."""
    bills = [index for index, event in enumerate(recorder.events) if isinstance(event, Billed)]
    return Transcript(recorder.events[: bills[-1]]).request() if bills else None
