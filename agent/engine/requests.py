"""One turn: fold if that is due, find room in the budget, call the model, and book the usage."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from agent.context.folding import DoesNotFitError, forced_fold, next_fold
from agent.context.messages import Request
from agent.core.resources import phrases
from agent.engine.billing import Bookkeeper
from agent.engine.budget import Budget
from agent.engine.recorder import Recorder
from agent.events import Billed, Delta, Notice, Purpose, Reply, RequestFailed, SessionStarted, Summarised
from agent.ledger.in_flight import in_flight
from agent.ledger.lookup import last_request_time
from agent.ledger.pauses import long_cache_saving, recent_conversations
from agent.models.base import Completion, Model, Prompt, WindowExceededError
from agent.models.replies import read_reply
from agent.models.retry import with_retries
from agent.settings.schema import Settings
from agent.tools.registry import mounted_tools

_MOST_OVERFLOWS = 4
_SUMMARY_TOKENS = 1000


@dataclass(frozen=True)
class ReplyForm:
    """What a reply is held to, where the provider can do that. The fields are those of a `Prompt`."""

    stop: tuple[str, ...] = ()
    grammar: str = ""


_ANY_FORM = ReplyForm()


class Requester:
    """Gets a session's replies from its model."""

    def __init__(self, recorder: Recorder, model: Model, settings: Settings):
        self.model = model
        self._recorder = recorder
        self._transcript = recorder.transcript
        self._settings = settings
        self._books = Bookkeeper(recorder)
        self._long_cache_by_message: dict[int, bool] = {}

    async def next_reply(self, budget: Budget) -> Reply:
        await self._fold_if_due(budget)
        overflows = 0
        while True:
            try:
                completion = await self._send(self._transcript.request(), budget, "step")
                break
            except WindowExceededError as error:
                overflows += 1
                self._fold_deeper(error, give_up=overflows > _MOST_OVERFLOWS)
        names = [tool.name for tool in mounted_tools(self._transcript.configured)]
        used_ids = self._transcript.call_ids
        reply = read_reply(completion, self._books.turn, names, used_ids, self._calls_natively())
        self._recorder.emit(reply)
        return reply

    async def candidate(self, request: Request, budget: Budget, form: ReplyForm) -> Completion:
        """A request outside the conversation."""
        return await self._send(request, budget, "candidate", form)

    def _calls_natively(self) -> bool:
        """Whether the model is known to use its provider's own field for calls."""
        profile = self.model.profile
        if profile.tool_calls == "text":
            return False
        return profile.listed_with_tools or profile.name in self._transcript.native_callers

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
        transcript = self._transcript
        asking = transcript.newest.with_addition(Notice("summary", phrases("notices")["summary"]))
        request = transcript.render(transcript.opening, transcript.layers, [*transcript.steps[:-1], asking])
        try:
            completion = await self._send(request, budget, "summary")
        except WindowExceededError:
            return
        if text := completion.text.strip():
            self._recorder.emit(Summarised(text))

    async def _send(
        self, request: Request, budget: Budget, purpose: Purpose, form: ReplyForm = _ANY_FORM
    ) -> Completion:
        turn = 0

        async def attempt() -> Completion:
            nonlocal turn
            async with budget.exclusive():
                turn = self._books.turn + 1
                return await self._attempt(request, budget, purpose, form)

        def on_failure(reason: str, retry_in: float | None) -> None:
            self._recorder.emit(RequestFailed(turn, self._recorder.redact(reason), retry_in))

        return await with_retries(attempt, on_failure, self._settings.retries)

    async def _attempt(
        self, request: Request, budget: Budget, purpose: Purpose, form: ReplyForm
    ) -> Completion:
        """Each attempt finds room anew, since one that broke off has used some of the budget."""
        profile = self.model.profile
        expected = self._transcript.calibration.provider_tokens(request.tokens)
        prompt = replace(
            self._prompt(request, expected, budget, purpose), stop=form.stop, grammar=form.grammar
        )
        started = time.monotonic()

        def book(completion: Completion, purpose: Purpose = "lost") -> Billed:
            billed = self._books.bill(profile, request, completion, purpose, time.monotonic() - started)
            budget.spend(billed, expected)
            self._recorder.emit(billed)
            return billed

        def on_delta(delta: Delta) -> None:
            if purpose == "step":
                self._recorder.emit(delta)

        recorder = self._recorder
        with in_flight(recorder.database, recorder.session, self._books.estimate(profile, request)):
            completion = await self.model.complete(prompt, on_delta, on_loss=book)
            billed = book(completion, purpose)
        self._books.warn_if_cut(billed)
        return completion

    def _prompt(self, request: Request, expected_tokens: int, budget: Budget, purpose: Purpose) -> Prompt:
        profile = self.model.profile
        policy = self._transcript.policy
        limits = [policy.max_completion_tokens_per_turn]
        if profile.max_output_tokens:
            limits.append(profile.max_output_tokens)
        if profile.context_window:
            limits.append(max(profile.context_window - expected_tokens, 1))
        if purpose == "summary":
            limits.append(_SUMMARY_TOKENS)
        long_cache = self._wants_long_cache()
        prices = profile.prices
        if prices and long_cache:
            prices = prices.with_long_cache()
        return Prompt(
            request.messages,
            request.tools,
            budget.reserve(expected_tokens, min(limits), prices),
            request.cache_marks,
            policy.parallel_tool_calls,
            cache_key=self._cache_key(),
            long_cache=long_cache,
        )

    def _cache_key(self) -> str:
        """A fork keeps the key of the session that it came from, and so reaches the same cache."""
        first = self._recorder.journal[0]
        return first.session if isinstance(first, SessionStarted) else self._recorder.session

    def _wants_long_cache(self) -> bool:
        profile = self.model.profile
        if not profile.cache_marks:
            return False
        if self._settings.long_cache is not None:
            return self._settings.long_cache
        if self._transcript.configured.kind != "chat" or profile.prices is None:
            return False
        # Decided once for each message, or the last steps before a pause might be the ones that are not kept.
        message = len(self._transcript.state.requests)
        if message not in self._long_cache_by_message:
            conversations = recent_conversations(self._recorder.database)
            saving = sum(long_cache_saving(requests, profile.prices) for requests in conversations)
            self._long_cache_by_message[message] = saving > 0
        return self._long_cache_by_message[message]
