"""Turns what a provider sent into a line of the ledger."""

from dataclasses import replace

from agent.context.messages import Request
from agent.context.transcript import Transcript
from agent.core.accounting import Usage
from agent.core.tokens import count_tokens
from agent.engine.recorder import Recorder
from agent.events import Alert, Billed, ModelProfile, Purpose
from agent.models.base import Completion

# No tokenizer is this much thriftier than ours, so the server must have cut the prompt.
_SUSPECT_SHARE = 0.6
_SUSPECT_SIZE = 2000


class Bookkeeper:
    """Numbers a session's requests, and works out what each one cost."""

    def __init__(self, recorder: Recorder):
        self._recorder = recorder
        self._has_warned_of_cut = False
        bills = [index for index, event in enumerate(recorder.journal) if isinstance(event, Billed)]
        self.turn = len(bills)
        """The number of the last request that was billed."""
        # A resumed session's next cache hit is judged against what it sent last.
        self._previous = Transcript(recorder.journal[: bills[-1]]).request() if bills else None

    def bill(
        self, model: ModelProfile, request: Request, completion: Completion, purpose: Purpose, seconds: float
    ) -> Billed:
        billed = self._priced(model, request, completion, purpose, seconds)
        self.turn += 1
        self._previous = request
        return billed

    def estimate(self, model: ModelProfile, request: Request) -> Billed:
        """What to book if nothing more is ever heard of the request."""
        return self._priced(model, request, Completion("", (), None), "lost", 0.0)

    def _priced(
        self, model: ModelProfile, request: Request, completion: Completion, purpose: Purpose, seconds: float
    ) -> Billed:
        reusable = request.shared_tokens(self._previous)
        if purpose == "lost":
            usage = self._lost_usage(request, completion, reusable)
        else:
            usage = completion.usage or Usage(request.tokens, _written_tokens(completion), estimated=True)
        prices = completion.prices or model.prices
        cost = completion.reported_cost
        if cost is None and prices:
            cost = prices.cost(usage)
        return Billed(
            self.turn + 1,
            model.name,
            usage,
            cost,
            request.split,
            prices,
            reusable,
            purpose,
            seconds,
            discounts=completion.discounts,
            cost_reported=completion.reported_cost is not None,
        )

    def warn_if_cut(self, billed: Billed) -> None:
        sent = billed.split.total
        reported = billed.usage.prompt_tokens
        if sent <= _SUSPECT_SIZE or reported >= sent * _SUSPECT_SHARE or self._has_warned_of_cut:
            return
        self._has_warned_of_cut = True
        self._recorder.emit(
            Alert(
                f"About {sent:,} tokens were sent and the server counted {reported:,}, so it probably "
                "cut the prompt. That is no saving. Raise the server's window (Ollama: num_ctx), or set "
                f'context_window under [models."{billed.model}"] to its real size.'
            )
        )

    def _lost_usage(self, request: Request, completion: Completion, reusable: int) -> Usage:
        """A provider's counts from the start of a stream are right for the prompt, but not for the reply."""
        written = _written_tokens(completion)
        if reported := completion.usage:
            return replace(
                reported, completion_tokens=max(reported.completion_tokens, written), estimated=True
            )
        calibration = self._recorder.transcript.calibration
        prompt = calibration.provider_tokens(request.tokens) if calibration.has_bills else request.tokens
        cached = None
        if calibration.hit_rate is not None:
            cached = round(prompt * calibration.hit_rate * reusable / request.tokens)
        return Usage(prompt, written, cached, estimated=True)


def _written_tokens(completion: Completion) -> int:
    calls = [call.name + call.arguments for call in completion.calls]
    return sum(map(count_tokens, [completion.text, completion.reasoning, *calls]))
