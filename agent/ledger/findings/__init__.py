"""Finds what made a session cost more than it had to."""

from dataclasses import replace

from agent.ledger.analysis.account import Account, load_account
from agent.ledger.database import Database
from agent.ledger.findings import cache, calls, prompt, usual
from agent.ledger.findings.discounts import unused_discounts
from agent.ledger.findings.finding import Finding

# What looms large in a sub-agent can be nothing to the session.
_LEAST_HELPER_SHARE = 0.05
_CHECKS = (
    prompt.growth,
    prompt.oversized_result,
    prompt.fixed_overhead,
    prompt.heavy_output,
    cache.misses,
    calls.rereads,
    calls.idle_test_runs,
    calls.repeated_patches,
    calls.serial_reads,
    calls.failures,
)


def diagnose(database: Database, account: Account) -> list[Finding]:
    """An unusually expensive run comes first, then the causes from the most expensive, then discounts."""
    excesses = usual.excesses(database, account.summary.session)
    unusual = max(filter(None, excesses), key=lambda finding: finding.spend.tokens, default=None)
    causes = [*_causes(account), *unused_discounts(account.own)]
    return [unusual, *causes] if unusual else causes


def run_warning(database: Database, session: str) -> str | None:
    """A line for the run that has just ended, if it was far above its repository's usual."""
    excesses = usual.excesses(database, session)
    unusual = excesses[-1] if excesses else None
    if unusual is None:
        return None
    causes = _causes(load_account(database, session))
    if not causes:
        return f"{unusual.evidence} See: agent ledger top {session}"
    return f"{unusual.evidence} Top finding: {causes[0].title}. See: agent ledger doctor {session}"


def _causes(account: Account) -> list[Finding]:
    measure = account.summary.spend.measure
    least = account.summary.spend.amount(measure) * _LEAST_HELPER_SHARE
    found = _checked(account)
    for helper in account.helpers:
        for finding in _checked(helper):
            if finding.spend.amount(measure) >= least:
                evidence = f"In sub-agent {helper.summary.session}. {finding.evidence}"
                found.append(replace(finding, evidence=evidence))
    return sorted(found, key=lambda finding: -finding.spend.amount(measure))


def _checked(account: Account) -> list[Finding]:
    if not account.own.steps:
        return []
    return [finding for check in _CHECKS for finding in check(account.own)]
