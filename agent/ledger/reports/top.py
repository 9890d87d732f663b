"""`ledger top`: the results that cost the most."""

from typing import Any

from agent.ledger.analysis.ranking import Line, Ranking
from agent.ledger.reports import figures
from agent.ledger.reports.document import Remark, Report, Section, Table
from agent.ledger.reports.figures import number, spend_data
from agent.ledger.spend import Spend


def top_report(ranking: Ranking, keys: tuple[str, ...], limit: int) -> Report:
    whole = ranking.total
    lines = {key: ranking.by(key, limit) for key in keys}
    data = {
        "sessions": ranking.sessions,
        "ranked_by": whole.measure,
        "total": spend_data(whole),
        "other_parts": {part: spend_data(spend) for part, spend in ranking.other_parts.items()},
        **{f"by_{key}": list(map(_line_data, lines[key])) for key in keys},
    }
    if not whole.tokens:
        return Report([Remark("No request was answered, so nothing was spent.")], data)
    sections: list[Section] = [ranked_table(key, lines[key], whole) for key in keys if lines[key]]
    results = Spend.total(line.spend for line in lines[keys[0]])
    parts = [("results, as above", results), *ranking.other_parts.items(), ("total", whole)]
    note = figures.RANKED_BY[whole.measure]
    if whole.estimated:
        note += f" {figures.ESTIMATE_NOTE}"
    rows = [(name, *_figures(spend, whole)) for name, spend in parts]
    sections.append(Table("The whole bill", ("Part", "Tokens", "Fresh", "Cost", "Share"), rows, note=note))
    return Report(sections, data)


def ranked_table(key: str, lines: list[Line], whole: Spend) -> Table:
    rows = [
        (
            line.name,
            number(line.turn if key == "call" else line.results),
            number(line.shown_tokens),
            number(line.sends),
            *_figures(line.spend, whole),
        )
        for line in lines
    ]
    turn_or_count = "Turn" if key == "call" else "Results"
    columns = (key.title(), turn_or_count, "Size", "Sends", "Tokens", "Fresh", "Cost", "Share")
    return Table(f"Most expensive results by {key}", columns, rows)


def _figures(spend: Spend, whole: Spend) -> tuple[str, ...]:
    fresh = number(spend.amount("uncached tokens"), spend) if whole.cached_tokens is not None else "-"
    return number(spend.tokens, spend), fresh, figures.cost(spend), figures.share(spend, whole)


def _line_data(line: Line) -> dict[str, Any]:
    return {name: value for name, value in vars(line).items() if name != "spend"} | spend_data(line.spend)
