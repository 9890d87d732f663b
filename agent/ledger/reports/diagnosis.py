"""`ledger doctor`."""

from collections.abc import Mapping

from agent.core.display import counted
from agent.ledger.findings.finding import Finding
from agent.ledger.reports import figures
from agent.ledger.reports.document import Facts, Remark, Report, Section


def doctor_report(findings: Mapping[str, list[Finding]]) -> Report:
    """`findings` are by session."""
    sections: list[Section] = []
    records = []
    for session, found in findings.items():
        for finding in found:
            pairs = [("Evidence", finding.evidence), ("Cost", figures.amount(finding.spend))]
            where = f" (session {session})" if len(findings) > 1 else ""
            sections.append(Facts(finding.title + where, [*pairs, ("Change", finding.advice)]))
            records.append({"session": session, **vars(finding), "spend": figures.spend_data(finding.spend)})
    if not sections:
        where = f"session {next(iter(findings))}" if len(findings) == 1 else counted(len(findings), "session")
        sections.append(Remark(f"No findings in {where}."))
    return Report(sections, {"sessions": list(findings), "findings": records})
