"""The open session's running totals, sub-agents included."""

from dataclasses import asdict

from agent.core.accounting import Usage
from agent.core.display import bill_line, money
from agent.engine import Session
from agent.events import Billed, Delegated, Event, Result, Reviewed, UserMessage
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
    """What the session and its latest run have spent, kept up to date from events."""

    def __init__(self, session: Session):
        self.session = session
        self.transcript = session.transcript
        self.attribution = Attribution()
        self.spend = session.summary().spend
        self._run = Spend()
        self._run_is_over = False

    def catch_up(self) -> None:
        """Slow for a long session, and safe on a thread."""
        self.attribution = Attribution(self.session.journal)

    def apply(self, event: Event) -> None:
        if event.journaled:
            self.attribution.apply(event)
        if self._run_is_over and isinstance(event, UserMessage | Billed | Delegated):
            self._run = Spend()
            self._run_is_over = False
        match event:
            case (Billed() as billed) | Delegated(event=Billed() as billed):
                spent = Spend(**asdict(billed.usage), cost=billed.cost, unpriced=billed.cost is None)
                self.spend.add(spent)
                self._run.add(spent)
            case Result() | Reviewed():
                self._run_is_over = True

    @property
    def prompt_tokens(self) -> int:
        """Of the next request, as the provider is expected to count it."""
        ours = self.transcript.request().tokens
        return self.transcript.calibration.provider_tokens(ours) if self.attribution.requests else ours

    def reading(self) -> Reading:
        model = self.transcript.configured.model
        budget, budget_share = self._tightest_cap()
        return Reading(
            model=model.name,
            policy=self.transcript.policy.name,
            planning=self.session.controls.planning,
            prompt_tokens=self.prompt_tokens,
            window=model.context_window,
            tokens=("~" if self.spend.estimated else "") + short(self.spend.tokens),
            cache_share=self.spend.cache_share,
            cost=self._cost(),
            budget=budget,
            budget_share=budget_share,
        )

    def _cost(self) -> str:
        no_prices = self.transcript.configured.model.prices is None
        if self.spend.cost is None and (self.spend.unpriced or no_prices):
            return "cost unknown"
        return figures.cost(self.spend) if self.spend.tokens else money(0)

    def _tightest_cap(self) -> tuple[str, float]:
        """How much the run has used of the cap that is nearest, in words and as a share."""
        budget = self.session.controls.budget
        shares = {}
        if budget.max_cost:
            dollars = money(budget.max_cost).removesuffix("00").removesuffix(".")
            shares[dollars] = (self._run.cost or 0) / budget.max_cost
        if budget.max_tokens:
            shares[short(budget.max_tokens)] = self._run.tokens / budget.max_tokens
        if not shares:
            return "", 0.0
        cap = max(shares, key=lambda name: shares[name])
        return f"{shares[cap]:.0%} of {cap}", shares[cap]
