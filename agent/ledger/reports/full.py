"""`ledger report`: a session's bill, dearest results and findings, as one page."""

from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent.core.display import plain
from agent.ledger.analysis.account import Account
from agent.ledger.analysis.ranking import KEYS, Ranking
from agent.ledger.findings.finding import Finding
from agent.ledger.reports import charts, figures
from agent.ledger.reports.dearest import ranked_table, top_report
from agent.ledger.reports.diagnosis import doctor_report
from agent.ledger.reports.markdown import as_markdown
from agent.ledger.reports.session import breakdown, curve, overview, request_table, session_report

_DEAREST = 10


@dataclass
class FullReport:
    account: Account
    findings: list[Finding]

    def __post_init__(self) -> None:
        self._ranking = Ranking([self.account])
        self._diagnosis = doctor_report({self.account.summary.session: self.findings})
        ranked = ((key, self._ranking.by(key, _DEAREST)) for key in KEYS)
        self._dearest = [ranked_table(key, lines, self._ranking.total) for key, lines in ranked if lines]

    def data(self) -> dict[str, Any]:
        top = top_report(self._ranking, KEYS, _DEAREST).data
        return {**session_report(self.account).data, "top": top, "findings": self._diagnosis.data["findings"]}

    def markdown(self) -> str:
        """Without the table of requests, which could outgrow a pull request's comment."""
        account = self.account
        sections = [overview(account), *self._diagnosis.sections]
        if account.own.requests:
            sections += [curve(account), *breakdown(account), *self._dearest[:1]]
        return as_markdown(sections)

    def html(self) -> str:
        account, whole = self.account, self._ranking.total
        environment = Environment(
            loader=PackageLoader("agent.ledger.reports", ""),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=lambda value: plain(value) if type(value) is str else value,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        values: dict[str, Any] = {"overview": overview(account), "findings": self._diagnosis.sections}
        if account.own.requests:
            calls = [line for line in self._ranking.by("call", _DEAREST) if line.session]
            values |= {
                "curve": curve(account),
                "curve_chart": charts.stacked_curve(curve(account)),
                "bill_chart": charts.cumulative_bill(account),
                "dearest_chart": calls and charts.dearest_results(calls, whole),
                "ranked_by": figures.RANKED_BY[whole.measure],
                "breakdown": breakdown(account),
                "dearest": self._dearest,
                "requests": request_table(account),
            }
        return environment.get_template("report.html").render(account=account, figures=figures, **values)
