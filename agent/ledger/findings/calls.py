"""Findings about calls that need not have been made."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from agent.core.display import counted
from agent.core.outcome import Code, split_lines
from agent.events import Configured, ToolResult
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.records import RequestRecord, ResultRecord
from agent.ledger.analysis.savings import further_turn
from agent.ledger.findings.finding import Finding
from agent.ledger.spend import Spend
from agent.tools.registry import all_tools, mounted_tools

_FEWEST_REPEATS = 2
# Reading on from a place already seen overlaps a little, and is no repeat.
_SEEN_SHARE = 0.9
_FEWEST_SERIAL_READS = 5
_FEWEST_FAILURES = 4
_TURNS_NAMED = 8


def rereads(session: Attribution) -> Iterator[Finding]:
    seen: dict[str, set[tuple[int, str]]] = defaultdict(set)
    again = []
    for result in session.results:
        for edit in result.event.outcome.edits:
            seen.pop(edit.path, None)
        was_seen = [line in seen[path] for path, line in _lines(result, shown=False)]
        mostly_seen = was_seen.count(True) > len(was_seen) * _SEEN_SHARE
        if result.effect == "read" and (result.reread or mostly_seen):
            again.append(result)
        for path, line in _lines(result, shown=True):
            seen[path].add(line)
    if len(again) < _FEWEST_REPEATS:
        return
    policy = session.steps[-1].configured.policy
    after_folds = [result for result in again if result.reread]
    if len(after_folds) * 2 >= len(again):
        tokens = max(policy.state_code_tokens * 2, 4000)
        advice = f"Folds dropped code still in use. Keep more: --set state_code_tokens={tokens}."
    elif not policy.deduplicate_lines:
        advice = "Leave out lines that the model can already see: --set deduplicate_lines=true."
    else:
        advice = _loop_advice(session)
    evidence = f"{len(again)} reads asked for lines that had been shown {_examples(again)}."
    yield Finding("repeated-read", "The same lines are read again", evidence, _waste(session, again), advice)


def idle_test_runs(session: Attribution) -> Iterator[Finding]:
    runs = [(result, result.event.outcome.tests) for result in session.results]
    again = _repeats([(result, (tests.command, result.revision)) for result, tests in runs if tests])
    again = [result for result in again if isinstance(result.event, ToolResult)]
    if len(again) >= _FEWEST_REPEATS:
        yield Finding(
            "idle-test-run",
            "Tests are rerun with nothing changed",
            f"{len(again)} test runs repeated an earlier one on the same files {_examples(again)}.",
            _waste(session, again),
            _loop_advice(session, "stop_at_green"),
        )


def repeated_patches(session: Attribution) -> Iterator[Finding]:
    writes = (result for result in session.results if result.effect == "write" and result.arguments)
    if again := _repeats([(result, json.dumps(result.arguments, sort_keys=True)) for result in writes]):
        yield Finding(
            "repeated-patch",
            "The same patch is repeated",
            f"{counted(len(again), 'edit')} repeated an earlier one word for word {_examples(again)}.",
            _waste(session, again),
            _loop_advice(session),
        )


def serial_reads(session: Attribution) -> Iterator[Finding]:
    steps = session.steps
    if any(len(step.calls) > 1 for step in steps):
        return
    followers = [after.calls[0] for before, after in pairwise(steps) if _reads(before) and _reads(after)]
    if len(followers) < _FEWEST_SERIAL_READS:
        return
    yield Finding(
        "no-parallel-calls",
        "Parallel calls never happen",
        f"No reply made more than one call, and {len(followers)} reads came straight after another "
        f"{_examples(followers)}. The cost is that of their turns, were none to depend on the one before.",
        _turns_spent(session, followers),
        _batching_advice(steps[-1].configured),
    )


def _batching_advice(configured: Configured) -> str:
    if not configured.policy.parallel_tool_calls:
        return "Allow them: --set parallel_tool_calls=true."
    if configured.kind == "explore":
        return "This model may not batch calls. Try another explore_model."
    mounted = [tool.name for tool in mounted_tools(configured)]
    planner = next(tool.name for tool in all_tools().values() if tool.traits.activity == "plan")
    if planner in mounted:
        return f"This model did not batch calls, although it had {planner}. Try another --model."
    # The flag replaces the whole list, so the session's own tools are named again.
    tools = ",".join([*mounted, planner])
    return f"This model may not batch calls. Try another --model, or add {planner}: --tools {tools}"


def failures(session: Attribution) -> Iterator[Finding]:
    # A command that exits with an error has often told the model just what it wanted to know.
    calls = [call for step in session.steps for call in step.calls if call.activity != "command"]
    failed = [call for call in calls if call.failed]
    if len(failed) < _FEWEST_FAILURES or len(failed) * 3 < len(calls):
        return
    if session.steps[-1].configured.policy.name == "small":
        advice = "Try another --model."
    else:
        advice = "Offer fewer tools, as --policy small does, or try another --model."
    evidence = f"{len(failed)} of {len(calls)} calls were refused or failed {_examples(failed)}."
    yield Finding("failing-calls", "Many calls fail", evidence, _waste(session, failed), advice)


def _lines(result: ResultRecord, shown: bool) -> Iterator[tuple[str, tuple[int, str]]]:
    for part in result.event.shown if shown else result.event.outcome.parts:
        if isinstance(part, Code):
            yield from ((part.path, line) for line in enumerate(split_lines(part.text), part.start))


def _reads(request: RequestRecord) -> bool:
    return bool(request.calls) and request.calls[0].effect == "read"


def _repeats(keyed: list[tuple[ResultRecord, object]]) -> list[ResultRecord]:
    """The results whose key an earlier one had."""
    seen = set()
    repeats = []
    for result, key in keyed:
        if key in seen:
            repeats.append(result)
        seen.add(key)
    return repeats


def _examples(results: list[ResultRecord]) -> str:
    turns = list(dict.fromkeys(str(result.turn) for result in results))
    listed = ", ".join(turns[:_TURNS_NAMED])
    if len(turns) > _TURNS_NAMED:
        listed += "…"
    noun = "turns" if len(turns) > 1 else "turn"
    [(label, _)] = Counter(result.label for result in results).most_common(1)
    return f"({noun} {listed}; for example {label})"


def _waste(session: Attribution, results: list[ResultRecord]) -> Spend:
    return Spend.total([_turns_spent(session, results), *(result.spend for result in results)])


def _turns_spent(session: Attribution, results: list[ResultRecord]) -> Spend:
    """The cost of the turns whose replies made these calls and no others."""
    among = set(results)
    return Spend.total(
        further_turn(session, place)
        for place, request in enumerate(session.requests)
        if request.calls and among.issuperset(request.calls)
    )


def _loop_advice(session: Attribution, *switches: str) -> str:
    policy = session.steps[-1].configured.policy
    if off := [f"--set {name}=true" for name in ("loop_guard", *switches) if not getattr(policy, name)]:
        return f"Stop a model that goes in circles: {' '.join(off)}."
    return "The model repeats itself. Try another --model, or lower the policy's max_tool_calls with --set."
