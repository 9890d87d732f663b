from dataclasses import replace

import pytest

from agent.core.accounting import Usage
from agent.core.outcome import Outcome
from agent.core.policy import Policy
from agent.core.tokens import count_tokens
from agent.events import ClosingWords
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.savings import estimate_savings
from tests.ledger.story import REFUSED, Story, read


def savings(story):
    return {saving.mechanism: saving for saving in estimate_savings([Attribution(story.events)])}


def log(lines, shown=None):
    raw = "".join(f"line {n} of a long log\n" for n in range(lines))
    return "run_command", {"command": "make"}, Outcome((shown or raw,), raw=raw)


def tokens(story):
    return sum(bill.usage.total_tokens for bill in story.bills)


def cost(story):
    return sum(bill.cost for bill in story.bills)


def assert_predicts(mechanism, story, without):
    """The estimate against the same steps, really taken without the mechanism."""
    net = savings(story)[mechanism].net
    assert net.estimated
    assert net.tokens == pytest.approx(tokens(without) - tokens(story), rel=0.02)
    assert net.cost == pytest.approx(cost(without) - cost(story), rel=0.02)


def test_shaping():
    def told(shown):
        return Story().step(log(500, shown)).step(read("a.py")).step()

    assert_predicts("shaping", told("It failed."), told(None))


def test_deduplication():
    def told(on):
        return (
            Story(policy=Policy(deduplicate_lines=on))
            .step(read("a.py", 90))
            .step(read("a.py", 90))
            .step()
            .step()
        )

    assert_predicts("de-duplication", told(True), told(False))


@pytest.mark.parametrize(("later_steps", "pays"), [(1, False), (20, True)])
def test_a_fold_pays_only_after_some_requests(later_steps, pays):
    def told(folds):
        story = Story().step(log(200)).step(log(201)).step(log(400)).step(log(5))
        if folds:
            story.fold()
        for _ in range(later_steps):
            story.step()
        return story

    assert_predicts("folding", told(True), told(False))
    assert (savings(told(True))["folding"].net.cost > 0) == pays


def test_batching():
    story = Story().step(read("a.py"), read("b.py"), read("c.py")).step()
    net, first = savings(story)["batching"].net, story.bills[0].usage.prompt_tokens
    assert (net.tokens, net.cost) == (2 * first, pytest.approx(2 * first * 0.3 / 1e6))


def test_caching_is_net_of_writes():
    story = Story().step(usage=Usage(10_000, 0, 0, 10_000))
    assert savings(story)["caching"].net.cost == pytest.approx(-0.0075)
    story.step(usage=Usage(10_000, 0, 10_000, 0))
    assert savings(story)["caching"].net.cost == pytest.approx(0.027 - 0.0075)


@pytest.mark.parametrize(("window", "room"), [(8000, 8000), (None, 32_768)])
def test_nothing_is_credited_beyond_the_window(window, room):
    story = Story(context_window=window).step(log(20_000, "It failed.")).step().step()
    assert savings(story)["shaping"].net.tokens == sum(
        room - bill.usage.total_tokens for bill in story.bills[1:]
    )


def test_fetching_cut_output_back_is_set_against_shaping():
    _, _, whole = log(100)
    story = Story().step(log(100, "It failed.")).step(("read_output", {"handle": "h"}, whole))
    for _ in range(3):
        story.step()
    shaping = savings(story)["shaping"]
    assert shaping.offset.tokens > 4 * 0.7 * story.events[6].raw_tokens
    assert shaping.net.tokens < shaping.gross.tokens / 4


def test_folding_pays_for_summaries_and_rereads():
    story = Story(policy=Policy(state_code_tokens=0)).step(read("a.py", 200)).step().step()
    story.bill(purpose="summary").fold().step(read("a.py", 200)).step()
    folding = savings(story)["folding"]
    assert folding.offset.tokens > story.bills[3].usage.total_tokens + story.events[6].shown_tokens
    assert folding.net.tokens < 0


def test_short_edits_are_credited_at_the_price_of_output():
    edit = ("patch_file", {"path": "a.py"}, Outcome(("Patched a.py:1",), unquoted_tokens=200))
    net = savings(Story().step(edit).step())["short edits"].net
    assert net.completion_tokens == 200
    assert net.cost == pytest.approx(200 * 15 / 1e6)


def test_edits_after_a_failed_one_are_credited_as_output_not_sent_again():
    edit = ("patch_file", {"path": "b.py"}, Outcome(("Patched b.py:1",)))
    story = Story().step(edit, REFUSED, edit, edit).step()

    assert savings(story)["independent edits"].net.completion_tokens == 2 * count_tokens('{"path": "b.py"}')


@pytest.mark.parametrize("accepted", [True, False])
def test_finishing_saves_a_request_only_if_the_work_is_accepted(accepted):
    finish = ("finish", {"summary": "Done."}, Outcome(("Accepted.",), closing_words="Done."))
    story = Story().step(read("a.py"), finish)
    if accepted:
        story.emit(ClosingWords("Done."))

    assert savings(story)["finishing"].net.tokens == accepted * story.bills[0].usage.prompt_tokens
    assert savings(story)["batching"].net.tokens == 0


def test_hidden_tools_are_credited_in_each_request():
    story = Story()
    story.emit(replace(story.transcript.configured, hidden_tool_tokens=200)).step().step()
    net = savings(story)["hidden tools"].net

    assert (net.tokens, net.cost) == (400, pytest.approx(200 * (3 + 0.3) / 1e6))
