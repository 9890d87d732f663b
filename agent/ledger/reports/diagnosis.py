"""`ledger doctor`: the findings, each with its evidence, its cost and what to change."""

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
            pairs = [
                ("Evidence", finding.evidence),
                ("Cost", figures.amount(finding.spend)),
                ("Change", finding.advice),
            ]
            where = f" (session {session})" if len(findings) > 1 else ""
            sections.append(Facts(finding.title + where, pairs))
            records.append({"session": session, **vars(finding), "spend": figures.spend_data(finding.spend)})
    sessions = list(findings)
    if not sections:
        where = f"session {sessions[0]}" if len(sessions) == 1 else counted(len(sessions), "session")
        sections.append(Remark(f"No findings in {where}."))
    return Report(sections, {"sessions": sessions, "findings": records})
