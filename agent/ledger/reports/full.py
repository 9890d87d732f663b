"""`ledger report`: a session's bill, most expensive results and findings, as one page."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent.core.display import plain
from agent.ledger.analysis.account import Account
from agent.ledger.analysis.ranking import KEYS, Ranking
from agent.ledger.findings.finding import Finding
from agent.ledger.reports import charts, figures
from agent.ledger.reports.diagnosis import doctor_report
from agent.ledger.reports.markdown import as_markdown
from agent.ledger.reports.session import breakdown, curve, overview, request_table, session_report
from agent.ledger.reports.top import ranked_table, top_report

_TOP_LINES = 10


class FullReport:
    """Everything about one session, as JSON, Markdown or HTML."""

    def __init__(self, account: Account, findings: list[Finding]):
        self.account = account
        self._ranking = Ranking([account])
        self._diagnosis = doctor_report({account.summary.session: findings})
        self._top_tables = []
        for key in KEYS:
            if lines := self._ranking.by(key, _TOP_LINES):
                self._top_tables.append(ranked_table(key, lines, self._ranking.total))

    def data(self) -> dict[str, Any]:
        top = top_report(self._ranking, KEYS, _TOP_LINES).data
        return {**session_report(self.account).data, "top": top, "findings": self._diagnosis.data["findings"]}

    def markdown(self) -> str:
        """Without the table of requests, which could outgrow a pull request's comment."""
        account = self.account
        sections = [overview(account), *self._diagnosis.sections]
        if account.own.requests:
            sections += [curve(account), *breakdown(account), *self._top_tables[:1]]
        return as_markdown(sections)

    def html(self) -> str:
        account = self.account
        whole = self._ranking.total
        environment = Environment(
            loader=PackageLoader("agent.ledger.reports", ""),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=_without_control_characters,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        values: dict[str, Any] = {"overview": overview(account), "findings": self._diagnosis.sections}
        if account.own.requests:
            calls = [line for line in self._ranking.by("call", _TOP_LINES) if line.session]
            values |= {
                "curve": curve(account),
                "curve_chart": charts.stacked_curve(curve(account)),
                "bill_chart": charts.cumulative_bill(account),
                "top_chart": charts.top_results(calls, whole) if calls else "",
                "ranked_by": figures.RANKED_BY[whole.measure],
                "breakdown": breakdown(account),
                "top_tables": self._top_tables,
                "requests": request_table(account),
            }
        return environment.get_template("report.html").render(account=account, figures=figures, **values)


def _without_control_characters(value: object) -> object:
    # Markup, such as a chart, is a subclass of str and must stay as it is.
    return plain(value) if type(value) is str else value
