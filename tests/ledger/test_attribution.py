import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.core.accounting import Prices, Usage, sum_known
from agent.core.outcome import Outcome
from agent.events import Folded
from agent.ledger.analysis.account import load_account
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.ranking import KEYS, Ranking
from agent.ledger.database import Database
from agent.ledger.spend import Spend
from tests.ledger.story import PRICES, Story, read, source


@st.composite
def usages(draw):
    prompt = draw(st.integers(0, 300_000))
    cached = draw(st.none() | st.integers(0, prompt))
    written = draw(st.none() | st.integers(0, prompt - (cached or 0)))
    return Usage(prompt, draw(st.integers(0, 5000)), cached, written, estimated=draw(st.booleans()))


search = ("search_text", {"pattern": "x"}, Outcome(("2 hits", source("a.py", 3), source("c.py", 7))))
work = st.builds(read, st.sampled_from(["a.py", "b.py"]), st.integers(1, 30)) | st.just(search)
tiered = Prices(1, 2, 0.1, 1.25, tiers=((200_000, PRICES),))
moves = st.one_of(
    st.tuples(
        st.just("step"),
        st.lists(work, max_size=3),
        st.fixed_dictionaries({"usage": usages(), "plan": st.booleans()}),
    ),
    st.tuples(st.just("bill"), st.tuples(usages(), st.just("summary")), st.just({})),
    st.tuples(st.just("observe"), st.tuples(st.text("ab \n", max_size=40)), st.just({})),
    st.tuples(st.just("fold"), st.just(()), st.just({})),
    st.tuples(
        st.just("switch"),
        st.just(()),
        st.fixed_dictionaries(
            {"prices": st.sampled_from([None, tiered]), "tool_calls": st.sampled_from(["native", "text"])}
        ),
    ),
)


def assert_adds_up(spends, bills):
    total, usage = Spend.total(spends), sum((bill.usage for bill in bills), Usage())
    for name in ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens", "estimated"):
        assert getattr(total, name) == getattr(usage, name)
    assert total.cost == pytest.approx(sum_known(bill.cost for bill in bills))
    assert total.unpriced == any(bill.cost is None for bill in bills)


@settings(max_examples=40)
@given(st.lists(moves, min_size=4, max_size=14))
def test_attributions_sum_to_the_providers_totals(tmp_path_factory, moves):
    story = Story()
    for name, arguments, options in moves:
        getattr(story, name)(*arguments, **options)
    helper = Story("helper", parent="s1").step(read("h.py")).step()
    with Database(tmp_path_factory.mktemp("ledger") / "ledger.db") as database:
        story.save(database), helper.save(database)
        account = load_account(database, "s1")
    for request, bill in zip(account.own.requests, story.bills, strict=True):
        assert_adds_up(request.parts.values(), [bill])
    bills, ranking = story.bills + helper.bills, Ranking([account])
    assert_adds_up([account.summary.spend], bills)
    for key in KEYS:
        assert_adds_up([*(line.spend for line in ranking.by(key, 2)), *ranking.other_parts.values()], bills)
    assert account.summary.tool_calls == sum(len(r.calls) for m in account.family for r in m.own.requests)
    assert len(account.savings) == 10


def test_a_result_costs_the_input_price_once_and_the_cache_price_after():
    attribution = Attribution(Story().step(read("a.py", 100)).step(read("b.py", 5)).step().step().events)
    large, small = attribution.most_expensive(5)
    size = large.event.shown_tokens + 4
    assert (large.label, len(large.sent), len(small.sent)) == ("read_file_lines a.py", 3, 2)
    assert (large.spend.prompt_tokens, large.spend.cached_tokens) == (3 * size, 2 * size)
    assert large.spend.cost == pytest.approx(size * (3 + 0.3 + 0.3) / 1e6)


def test_a_providers_fixed_overhead_never_drifts_onto_results():
    story, cached = Story(), 0
    for work in ([read("a.py", 100)], [read("b.py", 50)], []):
        counted = story.transcript.request().tokens + 500
        story.step(*work, usage=Usage(counted, 10, cached))
        cached = counted
    attribution = Attribution(story.events)
    assert len({request.parts["system"].prompt_tokens for request in attribution.requests}) == 1
    assert all(result.spend.fresh_tokens == result.event.shown_tokens + 4 for result in attribution.results)


def test_a_fold_ends_a_results_lifetime_and_repeated_checks_stay_apart():
    story = Story().step().observe("first failure " * 50).step().observe("second").step()
    attribution = Attribution(story.fold().step().events)
    assert [result.sent for result in attribution.results] == [range(1, 3), range(2, 4)]
    assert attribution.requests[-1].changed == "history"


def test_a_fold_that_leaves_early_steps_standing_ends_only_the_later_ones():
    story = Story().step().observe("failed").step().observe("failed").step()
    attribution = Attribution(story.emit(Folded("price", 2, 1, ("The state.",))).step().events)
    assert [result.sent for result in attribution.results] == [range(1, 4), range(2, 3)]


@pytest.mark.parametrize(
    ("prices", "measure", "first"),
    [(None, "tokens", "a.py"), (Prices(0, 0, 0, 0), "uncached tokens", "b.py"), (PRICES, "cost", "b.py")],
)
def test_what_results_are_ranked_by(prices, measure, first):
    story = Story(prices=prices).step(read("a.py", 40)).step().step().step(read("b.py", 100)).step()
    attribution = Attribution(story.events)
    assert (attribution.spend.measure, attribution.most_expensive(1)[0].arguments["path"]) == (measure, first)


def test_a_plans_steps_and_a_searchs_files_are_told_apart(database):
    Story().step(read("b.py", 50), search, plan=True).step().save(database)
    ranking = Ranking([load_account(database, "s1")])
    assert [line.name for line in ranking.by("tool", 9)] == ["read_file_lines", "search_text"]
    assert [line.name for line in ranking.by("file", 9)] == ["b.py", "c.py", "a.py", "(no file)"]
