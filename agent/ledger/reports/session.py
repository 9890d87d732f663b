"""`ledger show`: one session's bill, request by request."""

from collections import defaultdict
from typing import Any

from agent.core.clipping import clip
from agent.core.display import counted, money
from agent.ledger.analysis.account import Account
from agent.ledger.analysis.records import PROMPT_PARTS, RequestRecord
from agent.ledger.analysis.savings import Saving
from agent.ledger.reports import figures
from agent.ledger.reports.document import FOLD_MARK, Curve, Facts, Remark, Report, Section, Table
from agent.ledger.reports.figures import cost, number, percent, reported, spend_data
from agent.ledger.spend import Spend


def session_report(account: Account) -> Report:
    sections: list[Section] = [overview(account)]
    if account.own.requests:
        sections += [curve(account), request_table(account), *breakdown(account)]
    elif account.helpers:
        sections += breakdown(account)
    else:
        sections.append(Remark("No request was answered in this session."))
    data = {
        **figures.summary_data(account.summary),
        "fixed_share": account.fixed_share,
        "parts": {part: spend_data(spend) for part, spend in account.parts.items()},
        "instructions": spend_data(account.own.instructions),
        "hooks": spend_data(account.hooks),
        "turns": [_request_data(request) for request in account.own.requests],
        "savings": {saving.mechanism: _saving_data(saving) for saving in account.savings},
        "sub_agents": [figures.summary_data(helper.summary) for helper in account.helpers],
    }
    return Report(sections, data)


def overview(account: Account) -> Facts:
    summary = account.summary
    pairs = [
        ("Task", clip(summary.task, 300)),
        ("Result", f"{summary.status}, in {figures.duration(summary.seconds)}"),
        ("Started", f"{summary.started:%Y-%m-%d %H:%M} in {summary.repository}"),
        ("Model", f"{', '.join(summary.models)}, under policy {', '.join(summary.policies)}"),
    ]
    if summary.name:
        pairs.append(("Name", summary.name))
    if summary.forked_from:
        pairs.append(("Fork of", f"{summary.forked_from}, whose bill has the history that they share"))
    if summary.requests:
        pairs += _spending(account)
        pairs += _by_model(account)
    if summary.spend.estimated:
        pairs.append(("Note", figures.ESTIMATE_NOTE))
    return Facts(f"Session {summary.session}", pairs)


def _by_model(account: Account) -> list[tuple[str, str]]:
    """Nothing for a session with one model, whose totals say it all."""
    spends: defaultdict[str, list[Spend]] = defaultdict(list)
    for request in account.own.requests:
        spends[request.billed.model].append(request.spend)
    pairs = []
    for model, each in spends.items():
        total = Spend.total(each)
        amounts = f"{counted(len(each), 'request')}, {number(total.tokens, total)} tokens"
        pairs.append((model, f"{amounts}, cost {money(total.cost)}"))
    return pairs if len(pairs) > 1 else []


def _spending(account: Account) -> list[tuple[str, str]]:
    summary = account.summary
    spend = summary.spend
    tokens = f"{number(spend.prompt_tokens, spend)} in, {number(spend.completion_tokens, spend)} out"
    if spend.reasoning_tokens:
        tokens += f", of which {spend.reasoning_tokens:,} reasoning"
    cache = figures.NOT_REPORTED
    if spend.cached_tokens is not None:
        cache = f"{spend.cached_tokens:,} read ({percent(spend.cache_share)} of the prompts)"
    if spend.cache_write_tokens:
        cache += f", {spend.cache_write_tokens:,} written"
    calls = str(summary.tool_calls)
    if summary.tool_calls:
        each = number(summary.tokens_per_call, spend)
        calls += f", {percent(summary.tool_success_rate)} succeeded, {each} tokens a call"
    folds = sum(len(request.folds) for request in account.own.requests)
    pairs = [
        ("Tokens", f"{number(spend.tokens, spend)} ({tokens})"),
        ("Cache", cache),
        ("Cost", cost(spend)),
        ("Requests", f"{summary.requests:,}, with {counted(folds, 'fold')}"),
        ("Tool calls", calls),
        ("Overhead", f"{percent(account.fixed_share)} of the prompts is system text and tool list"),
    ]
    if summary.growth_per_turn is not None:
        pairs.append(("Growth", f"{number(summary.growth_per_turn, spend)} tokens a turn between folds"))
    return pairs


def curve(account: Account) -> Curve:
    requests = account.own.requests
    return Curve(
        "Prompt tokens by request" + (" (estimated)" if account.own.spend.estimated else ""),
        [request.billed.turn for request in requests],
        {part: [request.parts[part].prompt_tokens for request in requests] for part in PROMPT_PARTS},
        [bool(request.folds) for request in requests],
    )


def request_table(account: Account) -> Table:
    requests = account.own.requests
    rows = [
        (
            f"{FOLD_MARK if request.folds else ''}{request.billed.turn}",
            *(number(request.parts[part].prompt_tokens, request.spend) for part in PROMPT_PARTS),
            number(request.spend.cached_tokens),
            number(request.spend.fresh_tokens, request.spend),
            number(request.spend.completion_tokens, request.spend),
            cost(request.spend),
            _what_it_did(request),
        )
        for request in requests
    ]
    notes = ["The provider's count of each prompt is shared among its parts by our own count."]
    if any(request.folds for request in requests):
        notes.append(f"{FOLD_MARK} follows a fold.")
    if any(request.spend.cached_tokens is None for request in requests):
        notes.append("Under Cached, - means not reported.")
    columns = ("#", *map(str.title, PROMPT_PARTS), "Cached", "Fresh", "Out", "Cost", "Calls")
    return Table("Requests", columns, rows, text=(len(columns) - 1,), note=" ".join(notes))


def breakdown(account: Account) -> list[Table]:
    tables = [_parts_table(account), _savings_table(account.savings)]
    if account.helpers:
        tables.append(_sub_agents_table(account))
    return tables


def _parts_table(account: Account) -> Table:
    whole = account.summary.spend
    parts = [
        (
            part,
            number(spend.tokens, spend),
            "" if part == "output" else reported(spend.cached_tokens, spend),
            cost(spend),
            figures.share(spend, whole),
        )
        for part, spend in [*account.parts.items(), ("total", whole)]
    ]
    columns = ("Part", "Tokens", "Cached", "Cost", f"Share of {whole.measure}")
    note = ""
    instructions = account.own.instructions
    if instructions.tokens:
        tokens = number(instructions.tokens, instructions)
        note = f"Of task, project instructions took {tokens} tokens and cost {cost(instructions)}."
    if account.hooks.tokens:
        tokens = number(account.hooks.tokens, account.hooks)
        note += f" Of task and history, text from hooks took {tokens} tokens and cost {cost(account.hooks)}."
    return Table("Where it went", columns, parts, note=note.strip())


def _sub_agents_table(account: Account) -> Table:
    rows = []
    for helper in account.helpers:
        summary = helper.summary
        tokens = number(summary.spend.tokens, summary.spend)
        rows.append((summary.session, number(summary.requests), tokens, cost(summary.spend), summary.task))
    columns = ("Session", "Turns", "Tokens", "Cost", "Question")
    return Table("Sub-agents", columns, rows, text=(0, 4), note="They are part of every total above.")


def _savings_table(savings: list[Saving]) -> Table:
    rows = []
    for saving in savings:
        net = saving.net
        if saving.mechanism == "caching" and net.cached_tokens is None:
            rows.append((saving.mechanism, figures.NOT_REPORTED, "-", "-"))
            continue
        uncached = None if net.cached_tokens is None else net.amount("uncached tokens")
        rows.append((saving.mechanism, number(net.tokens, net), number(uncached, net), cost(net)))
    note = (
        "Each line supposes the same steps without the mechanism, as far as the window had room, "
        "and is net of the rewrites, re-reads and helper requests that it caused."
    )
    return Table("Savings (estimates)", ("Mechanism", "Tokens", "Uncached", "Cost"), rows, note=note)


def _what_it_did(request: RequestRecord) -> str:
    if request.billed.purpose != "step":
        return f"({request.billed.purpose})"
    return ", ".join(call.tool for call in request.calls)


def _request_data(request: RequestRecord) -> dict[str, Any]:
    return {
        "turn": request.billed.turn,
        "purpose": request.billed.purpose,
        "model": request.billed.model,
        "discounts": request.billed.discounts,
        "cost_reported": request.billed.cost_reported,
        "seconds": request.billed.seconds,
        "folds": [fold.reason for fold in request.folds],
        "calls": [result.tool for result in request.calls],
        **spend_data(request.spend),
        "parts": {part: spend_data(spend) for part, spend in request.parts.items()},
    }


def _saving_data(saving: Saving) -> dict[str, Any]:
    return {**spend_data(saving.net), "gross": spend_data(saving.gross), "offset": spend_data(saving.offset)}
