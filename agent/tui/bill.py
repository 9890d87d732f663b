"""The open session's running totals, sub-agents included."""

from dataclasses import asdict

from agent.core.accounting import Usage
from agent.core.display import bill_line, money
from agent.engine import Session
from agent.events import Billed, Delegated, Event, Result, UserMessage
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.reports import figures
from agent.ledger.spend import Spend
from agent.tui.text import short
from agent.tui.widgets.meter import Reading


def spend_line(spend: Spend) -> str:
    usage = Usage(
        spend.prompt_tokens, spend.completion_tokens, spend.cached_tokens, estimated=spend.estimated
    )
    return bill_line(usage, None if spend.unpriced else spend.cost or 0.0)


class Bill:
    def __init__(self, session: Session):
        self.session = session
        self.transcript = session.transcript
        self.attribution = Attribution()
        self.spend = session.summary().spend
        self._run = Spend()
        self._run_is_over = False

    def catch_up(self) -> None:
        """Slow for a long session, and safe on a thread."""
        self.attribution = Attribution(self.session.events)

    def apply(self, event: Event) -> None:
        if event.journaled:
            self.attribution.apply(event)
        if self._run_is_over and isinstance(event, UserMessage | Billed):
            self._run, self._run_is_over = Spend(), False
        match event:
            case (Billed() as billed) | Delegated(event=Billed() as billed):
                spent = Spend(**asdict(billed.usage), cost=billed.cost, unpriced=billed.cost is None)
                self.spend.add(spent)
                self._run.add(spent)
            case Result():
                self._run_is_over = True

    @property
    def prompt_tokens(self) -> int:
        """Of the next request, as the provider is expected to count it."""
        ours = self.transcript.request().tokens
        return self.transcript.experience.provider_tokens(ours) if self.attribution.requests else ours

    def reading(self) -> Reading:
        model, spend = self.transcript.configured.model, self.spend
        unknown = spend.cost is None and (spend.unpriced or model.prices is None)
        return Reading(
            model.name,
            self.transcript.policy.name,
            self.session.controls.planning,
            self.prompt_tokens,
            model.context_window,
            "~" * spend.estimated + short(spend.tokens),
            spend.cache_share,
            "cost unknown" if unknown else figures.cost(spend) if spend.tokens else money(0),
            *self._tightest_cap(),
        )

    def _tightest_cap(self) -> tuple[str, float]:
        budget = self.session.controls.budget
        caps = []
        if budget.max_cost:
            caps.append(
                (
                    money(budget.max_cost).removesuffix("00").removesuffix("."),
                    (self._run.cost or 0) / budget.max_cost,
                )
            )
        if budget.max_tokens:
            caps.append((short(budget.max_tokens), self._run.tokens / budget.max_tokens))
        cap, share = max(caps, key=lambda pair: pair[1], default=("", 0.0))
        return cap and f"{share:.0%} of {cap}", share
