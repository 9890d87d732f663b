"""A stored session and its sub-agents, attributed."""

from dataclasses import dataclass
from functools import cached_property

from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.savings import Saving, estimate_savings
from agent.ledger.database import Database
from agent.ledger.journal import read_timed_events
from agent.ledger.spend import Spend, ratio
from agent.ledger.summary import Summary, summarise


@dataclass(frozen=True)
class Account:
    """A session's totals, where its own tokens went, and the same for each of its sub-agents."""

    summary: Summary
    own: Attribution
    helpers: list["Account"]

    @property
    def family(self) -> list["Account"]:
        return [self, *self.helpers]

    @property
    def parts(self) -> dict[str, Spend]:
        return {
            part: Spend.total(member.own.parts[part] for member in self.family) for part in self.own.parts
        }

    @property
    def hooks(self) -> Spend:
        return Spend.total(member.own.hooks for member in self.family)

    @cached_property
    def savings(self) -> list[Saving]:
        return estimate_savings([member.own for member in self.family])

    @property
    def fixed_share(self) -> float | None:
        """Of all prompt tokens, those spent on the system text and the tool list."""
        parts = self.parts
        fixed = parts["system"].prompt_tokens + parts["tools"].prompt_tokens
        return ratio(fixed, self.summary.spend.prompt_tokens)


def load_account(database: Database, session: str) -> Account:
    own = Attribution()
    for event, time in read_timed_events(database, session):
        own.apply(event, time)
    children = database.query("SELECT id FROM sessions WHERE parent = ? ORDER BY started", (session,))
    return Account(summarise(database, session), own, [load_account(database, row["id"]) for row in children])
