"""What the doctor says about a session."""

from dataclasses import dataclass

from agent.ledger.spend import Spend


@dataclass(frozen=True)
class Finding:
    """One cause of waste, with its evidence and what to do about it."""

    code: str
    """Stable, for scripts."""
    title: str
    evidence: str
    spend: Spend
    """What it cost. Findings can overlap, so these do not add up."""
    advice: str
