"""Ranks results by lifetime cost: by call, by tool and by file. Each ranking adds up to the bill."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agent.core.outcome import Code
from agent.ledger.analysis.account import Account
from agent.ledger.analysis.records import ResultRecord
from agent.ledger.spend import Spend, apportion

KEYS = ("call", "tool", "file")
_NO_FILE = "(no file)"


@dataclass
class Line:
    """One row of a ranking: a call, a tool or a file, and what its results cost."""

    name: str
    spend: Spend = field(default_factory=Spend)
    results: int = 0
    shown_tokens: int = 0
    sends: int = 0
    session: str | None = None
    turn: int | None = None

    def add(self, other: "Line") -> None:
        self.spend.add(other.spend)
        self.results += other.results
        self.shown_tokens += other.shown_tokens
        self.sends += other.sends


class Ranking:
    """The results of some sessions, ready to be ranked by any of `KEYS`."""

    def __init__(self, accounts: Iterable[Account]):
        self.sessions: list[str] = []
        self.total = Spend()
        self.other_parts: dict[str, Spend] = defaultdict(Spend)
        self._lines: dict[str, list[Line]] = {key: [] for key in KEYS}
        for account in accounts:
            self.sessions.append(account.summary.session)
            for part, spend in account.parts.items():
                self.total.add(spend)
                if part != "results":
                    self.other_parts[part].add(spend)
            for member in account.family:
                for result in member.own.results:
                    if result.sent:
                        self._enter(member.summary.session, result)

    def by(self, key: str, limit: int) -> list[Line]:
        """The `limit` most expensive lines by "call", "tool" or "file", then one line for the rest."""
        lines = self._lines[key] if key == "call" else _merged(self._lines[key])
        measure = self.total.measure
        lines = sorted(lines, key=lambda line: -line.spend.amount(measure))
        rest = Line(f"({len(lines) - limit:,} more)")
        for line in lines[limit:]:
            rest.add(line)
        return [*lines[:limit], rest] if rest.results else lines

    def _enter(self, session: str, result: ResultRecord) -> None:
        counts = (1, result.event.shown_tokens, len(result.sent))
        self._lines["call"].append(Line(result.label, result.spend, *counts, session, result.turn))
        self._lines["tool"].append(Line(result.tool, result.spend, *counts))
        self._lines["file"] += _by_file(result)


def _merged(lines: list[Line]) -> list[Line]:
    merged: dict[str, Line] = {}
    for line in lines:
        merged.setdefault(line.name, Line(line.name)).add(line)
    return list(merged.values())


def _by_file(result: ResultRecord) -> Iterator[Line]:
    """Source goes to its file, by length; other text to the file that the call was about, if any."""
    outcome = result.event.outcome
    subject = next((edit.path for edit in outcome.edits), _NO_FILE)
    if result.activity in ("read", "edit") and subject == _NO_FILE:
        named = str(result.arguments.get("path", _NO_FILE))
        subject = next((part.path for part in outcome.parts if isinstance(part, Code)), named)
    sizes: Counter[str] = Counter()
    for part in result.event.shown or ("",):
        sizes[part.path if isinstance(part, Code) else subject] += len(str(part)) + 1
    weights = list(sizes.values())
    whole = result.spend

    def shared(count: int | None) -> list[int | None]:
        return [None] * len(weights) if count is None else [*apportion(count, weights)]

    columns = (
        apportion(whole.fresh_tokens, weights),
        shared(whole.cached_tokens),
        shared(whole.cache_write_tokens),
        apportion(result.event.shown_tokens, weights),
    )
    for (path, size), fresh, cached, written, shown in zip(sizes.items(), *columns, strict=True):
        cost = whole.cost and whole.cost * size / sizes.total()
        spend = Spend(
            prompt_tokens=fresh + (cached or 0),
            cached_tokens=cached,
            cache_write_tokens=written,
            cost=cost,
            estimated=whole.estimated,
            unpriced=whole.unpriced,
        )
        yield Line(path, spend, results=1, shown_tokens=shown, sends=len(result.sent))
