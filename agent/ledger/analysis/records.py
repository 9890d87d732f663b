"""What attribution finds out about each request and each result."""

from dataclasses import dataclass, field

from agent.core.traits import Activity
from agent.events import Billed, Configured, Effect, Folded, Observation, ToolResult
from agent.ledger.analysis.billing import rates_paid
from agent.ledger.spend import Spend

PROMPT_PARTS = ("system", "tools", "task", "state", "history", "results")


@dataclass(eq=False)
class ResultRecord:
    """One tool result or observation, and what it cost over its whole life in the prompt."""

    event: ToolResult | Observation
    turn: int
    effect: Effect | None = None
    revision: int = 0
    """Rises whenever the files may have changed."""
    spend: Spend = field(default_factory=Spend)
    """Over every request that carried it."""
    sent: range = range(0)
    """Those requests, by their place in the session."""

    @property
    def tool(self) -> str:
        return self.event.call.name if isinstance(self.event, ToolResult) else f"({self.event.source})"

    @property
    def arguments(self) -> dict[str, object]:
        return self.event.call.arguments if isinstance(self.event, ToolResult) else {}

    @property
    def label(self) -> str:
        return self.event.title if isinstance(self.event, ToolResult) else self.tool

    @property
    def activity(self) -> Activity:
        return self.event.traits.activity if isinstance(self.event, ToolResult) else "other"

    @property
    def reread(self) -> bool:
        return isinstance(self.event, ToolResult) and self.event.reread

    @property
    def failed(self) -> bool:
        """A test run that is red has still done its job."""
        return not self.event.outcome.ok and self.event.outcome.tests is None


@dataclass
class RequestRecord:
    """One answered request, with its bill shared among the parts of the prompt."""

    billed: Billed
    configured: Configured
    parts: dict[str, Spend]
    """Each of `PROMPT_PARTS`, and "output"."""
    spend: Spend
    folds: list[Folded]
    """Those since the request before."""
    changed: str | None
    """The first part that differs from the request before, unless this one only adds to it."""
    idle_seconds: float
    hit_rate: float
    """How much of a repeated prefix the cache would have served."""
    calls: list[ResultRecord] = field(default_factory=list)
    """What the reply called. A plan counts as its steps."""
    ended_task: bool = False
    """One of the calls held the closing words, and they were accepted."""

    @property
    def scale(self) -> float:
        """The provider's tokens for each of ours."""
        return self.spend.prompt_tokens / max(self.billed.split.total, 1)

    def extra(self, fresh: float = 0, resent: float = 0) -> Spend:
        """What more of the provider's tokens would have cost here: new ones, and ones sent before."""
        return self.priced(fresh + resent * (1 - self.hit_rate), cached=resent * self.hit_rate)

    def priced(self, uncached: float, cached: float = 0) -> Spend:
        """What these prompt tokens would have cost at this request's rates."""
        rates = rates_paid(self.billed)
        cost = None
        if rates:
            uncached_rate = rates.write if self.spend.cache_write_tokens else rates.input
            cost = cached * rates.read + uncached * uncached_rate
        return Spend(
            prompt_tokens=round(uncached + cached),
            cached_tokens=None if self.spend.cached_tokens is None else round(cached),
            cost=cost,
            estimated=True,
            unpriced=rates is None,
        )
