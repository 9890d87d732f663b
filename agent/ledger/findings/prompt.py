"""Findings about what requests are made of."""

from collections.abc import Iterator
from itertools import pairwise

from agent.ledger.analysis.attribution import Attribution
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
    steps = session.steps
    start = max((at for at, step in enumerate(steps) if step.folds and at < len(steps) - 1), default=0)
    stretch = steps[start:]
    if stretch[-1].folds:
        stretch.pop()
    sizes = [step.spend.prompt_tokens for step in stretch]
    if len(sizes) < _GROWING_TURNS:
        return
    # One large result is a finding of its own.
    steady = sizes[-1] - sizes[0] - max(after - before for before, after in pairwise(sizes))
    if steady < max(_GROWTH_TOKENS, sizes[0]):
        return
    folds, threshold = stretch[-1].configured.policy.context_summary, round(sizes[-1] * 2 // 3, -3)
    yield Finding(
        "prompt-growth",
        "The prompt keeps growing",
        f"From turn {stretch[0].billed.turn} to {stretch[-1].billed.turn} it rose from {sizes[0]:,} to "
        f"{sizes[-1]:,} tokens, and was not folded.",
        Spend.total(
            step.extra(resent=size - sizes[0]) for step, size in zip(stretch[1:], sizes, strict=False)
        ),
        f"Fold sooner: --set fold_patience=0.5, or --set context_slim_threshold={threshold}."
        if folds
        else "Let old steps fold into the task state: --set context_summary=true.",
    )


def oversized_result(session: Attribution) -> Iterator[Finding]:
    prompts = session.spend.prompt_tokens
    for result in session.results:
        size, sends, tokens = result.event.shown_tokens, len(result.sent), result.spend.prompt_tokens
        if size < _OVERSIZED_TOKENS or sends < _CARRIED_SENDS or tokens <= prompts * _OVERSIZED_SHARE:
            continue
        policy = session.requests[result.sent.start].configured.policy
        if result.activity != "read":
            setting = (
                "compact_tool_result=true" if not policy.compact_tool_result else f"result_tokens={size // 4}"
            )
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
    system, tools = session.parts["system"], session.parts["tools"]
    fixed, last = Spend.total([system, tools]), session.steps[-1]
    policy, split = last.configured.policy, last.billed.split
    off = [name for name in ("slim_system_prompt", "slim_tool_definition") if not getattr(policy, name)]
    slim = not off and split.system + split.tools <= _SLIM_PREFIX_TOKENS
    if slim or fixed.prompt_tokens * 2 <= session.spend.prompt_tokens:
        return
    yield Finding(
        "fixed-overhead",
        "Fixed overhead is over half of the prompts",
        f"Every request starts with about {split.system:,} tokens of system text and {split.tools:,} for "
        f"{len(last.configured.tools)} tools: {fixed.prompt_tokens / session.spend.prompt_tokens:.0%} of all "
        "prompt tokens.",
        fixed,
        "Slim the prefix: " + " ".join(f"--set {name}=true" for name in off) + "."
        if off
        else "Mount only the tools that the work needs, such as: --tools read,edit,test.",
    )


def heavy_output(session: Attribution) -> Iterator[Finding]:
    output, whole = session.parts["output"], session.spend
    each, measure = output.completion_tokens // len(session.requests), whole.measure
    share = ratio(output.amount(measure), whole.amount(measure)) or 0
    if each < _LONG_REPLY_TOKENS or share < _OUTPUT_SHARE:
        return
    reasoning = output.reasoning_tokens or 0
    yield Finding(
        "output-dominates",
        "Output dominates the bill",
        f"Replies average {each:,} tokens and make up {share:.0%} of "
        f"the {measure}." + (f" {reasoning / output.tokens:.0%} of that is reasoning." if reasoning else ""),
        output,
        f'Set reasoning_effort = "low" under [models."{session.steps[-1].billed.model}"].'
        if reasoning * 2 > output.tokens
        else "Ask for patches and short answers, or lower max_completion_tokens_per_turn with --set.",
    )
