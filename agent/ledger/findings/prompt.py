"""Findings about what requests are made of."""

from collections.abc import Iterator
from itertools import pairwise

from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.records import RequestRecord
from agent.ledger.findings.finding import Finding
from agent.ledger.spend import Spend, ratio

_GROWING_TURNS = 8
_GROWTH_TOKENS = 8000
_OVERSIZED_TOKENS = 3000
_OVERSIZED_SHARE = 0.25
_CARRIED_SENDS = 3
# A short session is mostly its prefix even when that is as slim as it can be.
_SLIM_PREFIX_TOKENS = 1200
_OUTPUT_SHARE = 0.6
_LONG_REPLY_TOKENS = 1000


def growth(session: Attribution) -> Iterator[Finding]:
    stretch = _latest_without_a_fold(session.steps)
    sizes = [step.spend.prompt_tokens for step in stretch]
    if len(sizes) < _GROWING_TURNS:
        return
    # One large result is a finding of its own.
    largest_rise = max(after - before for before, after in pairwise(sizes))
    steady_growth = sizes[-1] - sizes[0] - largest_rise
    if steady_growth < max(_GROWTH_TOKENS, sizes[0]):
        return
    if stretch[-1].configured.policy.context_summary:
        threshold = round(sizes[-1] * 2 // 3, -3)
        advice = f"Fold sooner: --set fold_patience=0.5, or --set context_slim_threshold={threshold}."
    else:
        advice = "Let old steps fold into the task state: --set context_summary=true."
    evidence = (
        f"From turn {stretch[0].billed.turn} to {stretch[-1].billed.turn} it rose from {sizes[0]:,} to "
        f"{sizes[-1]:,} tokens, and was not folded."
    )
    carried = Spend.total(
        step.extra(resent=before.spend.prompt_tokens - sizes[0]) for before, step in pairwise(stretch)
    )
    yield Finding("prompt-growth", "The prompt keeps growing", evidence, carried, advice)


def _latest_without_a_fold(steps: list[RequestRecord]) -> list[RequestRecord]:
    """The steps since the last fold. One at the very end came too late to count."""
    if steps[-1].folds:
        steps = steps[:-1]
    start = max((at for at, step in enumerate(steps) if step.folds), default=0)
    return steps[start:]


def oversized_result(session: Attribution) -> Iterator[Finding]:
    prompts = session.spend.prompt_tokens
    for result in session.results:
        size = result.event.shown_tokens
        sends = len(result.sent)
        tokens = result.spend.prompt_tokens
        if size < _OVERSIZED_TOKENS or sends < _CARRIED_SENDS or tokens <= prompts * _OVERSIZED_SHARE:
            continue
        policy = session.requests[result.sent.start].configured.policy
        if result.activity != "read" and not policy.compact_tool_result:
            setting = "compact_tool_result=true"
        elif result.activity != "read":
            setting = f"result_tokens={size // 4}"
        elif not policy.outline_large_files:
            setting = "outline_large_files=true"
        else:
            setting = f"read_tokens={round(size // 2, -2)}"
        yield Finding(
            "oversized-result",
            "One oversized result is being carried",
            f"{result.label} (turn {result.turn}) has {size:,} tokens and was sent {sends} times: "
            f"{tokens / prompts:.0%} of all prompt tokens.",
            result.spend,
            f"Show less of it at once: --set {setting}.",
        )


def fixed_overhead(session: Attribution) -> Iterator[Finding]:
    system = session.parts["system"]
    tools = session.parts["tools"]
    fixed = Spend.total([system, tools])
    last = session.steps[-1]
    policy = last.configured.policy
    split = last.billed.split
    off = [name for name in ("slim_system_prompt", "slim_tool_definition") if not getattr(policy, name)]
    slim = not off and split.system + split.tools <= _SLIM_PREFIX_TOKENS
    if slim or fixed.prompt_tokens * 2 <= session.spend.prompt_tokens:
        return
    if off:
        advice = "Slim the prefix: " + " ".join(f"--set {name}=true" for name in off) + "."
    else:
        advice = "Name only the tools that the work needs with --tools. Each listed skill adds a line too."
    yield Finding(
        "fixed-overhead",
        "Fixed overhead is over half of the prompts",
        f"Every request starts with about {split.system:,} tokens of system text and {split.tools:,} for "
        f"{len(last.configured.tools)} tools: {fixed.prompt_tokens / session.spend.prompt_tokens:.0%} of all "
        "prompt tokens.",
        fixed,
        advice,
    )


def heavy_output(session: Attribution) -> Iterator[Finding]:
    output = session.parts["output"]
    whole = session.spend
    each = output.completion_tokens // len(session.requests)
    measure = whole.measure
    share = ratio(output.amount(measure), whole.amount(measure)) or 0
    if each < _LONG_REPLY_TOKENS or share < _OUTPUT_SHARE:
        return
    reasoning = output.reasoning_tokens or 0
    evidence = f"Replies average {each:,} tokens and make up {share:.0%} of the {measure}."
    if reasoning:
        evidence += f" {reasoning / output.tokens:.0%} of that is reasoning."
    model = session.steps[-1].configured.model
    effort_can_fall = model.sampling.get("reasoning_effort") not in ("low", "minimal", "none")
    if reasoning * 2 > output.tokens and effort_can_fall:
        advice = f'Set reasoning_effort = "low" under [models."{model.name}"].'
    else:
        advice = "Ask for patches and short answers, or lower max_completion_tokens_per_turn with --set."
    yield Finding("output-dominates", "Output dominates the bill", evidence, output, advice)
