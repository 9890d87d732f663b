import pytest

from agent.context.comments import long_comments
from agent.context.folding import forced_fold
from agent.core.accounting import Prices, Split, Usage
from agent.events import Billed, ModelProfile, UserMessage
from tests.context.sessions import CACHING, Journal


def first_fold(journal):
    for step in range(1, 60):
        journal.step(journal.noise(60))
        if journal.fold_if_due():
            return step
    return None


def priced(cache_read):
    return Journal(model=ModelProfile("m", prices=Prices(1, 5, cache_read, 1)))


def test_the_deeper_the_cache_discount_the_later_the_fold():
    assert first_fold(priced(1.0)) < first_fold(priced(0.1)) < first_fold(priced(0.02))


@pytest.mark.parametrize(("cached", "like"), [(0, 1.0), (4000, 0.1), (None, 0.1)])
def test_hits_seen_outweigh_listed_prices(cached, like):
    journal = priced(0.1)
    for turn in range(3):
        journal.emit(Billed(turn, "m", Usage(5000, 1, cached), None, Split(task=5000), reusable_tokens=4000))

    assert first_fold(journal) == first_fold(priced(like))


def test_an_expired_cache_makes_the_fold_free():
    journal = Journal(model=ModelProfile("m", prices=CACHING, cache_seconds=300))
    for _ in range(5):
        journal.step(journal.noise(80))

    assert journal.fold_if_due(idle_seconds=299) is None
    assert journal.fold_if_due(idle_seconds=301).reason == "cache_expired"


def test_code_read_early_stays_cached_through_a_fold():
    journal = Journal()
    journal.step(journal.read("a", 1, 50), journal.read("b", 1, 50), journal.read("c", 1, 50))
    early = journal.transcript.request()

    assert first_fold(journal)
    assert journal.transcript.request().shared_tokens(early) == early.tokens


def test_with_little_room_code_near_an_edit_is_kept_first():
    journal = Journal(state_code_tokens=600)
    journal.step(journal.read("a", 1, 50), journal.read("b", 1, 50))
    journal.step(journal.edit("b", 10, 1, 1))
    for _ in range(3):
        journal.step(journal.noise(50))
    journal.emit(forced_fold(journal.transcript, "requested"))

    assert "b_20 =" in journal.text()
    assert "a_20 =" not in journal.text()


def test_a_fold_drops_signed_thinking_and_keeps_other_reasoning():
    journal = Journal("state")
    for _ in range(2):
        journal.step(journal.noise(5), extras={"thinking_blocks": [{}], "reasoning_content": "So."})
    journal.fold_if_due()

    kept = journal.transcript.request().messages[-2].reasoning.fields
    assert "thinking_blocks" not in kept
    assert kept["reasoning_content"] == "So."


def test_the_baseline_never_folds():
    assert first_fold(Journal("baseline")) is None


def test_counts_are_calibrated_by_the_last_bill():
    journal = Journal()
    journal.emit(Billed(1, "m", Usage(1200, 1), None, Split(task=1000)))

    assert journal.transcript.calibration.provider_tokens(2000) == 2400
    assert journal.transcript.calibration.our_tokens(2400) == 2000


def test_only_long_comments_and_docstrings_count_as_such():
    source = ["# licence"] * 5 + [
        "def f():",
        '    """Doc.',
        "",
        "more",
        "more",
        '    """',
        "    # short",
        "x = 1",
    ]

    assert long_comments(dict(enumerate(source, 1))) == {1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12}
    assert long_comments(dict(enumerate(source[1:6], 1))) == set()


@pytest.mark.parametrize(("between_messages", "places"), [(True, {0}), (False, {0, 1, 2})])
def test_a_conversation_is_folded_where_a_message_starts(between_messages, places):
    journal = Journal(fold_between_messages=between_messages)
    folded_at = set()
    for message in range(20):
        for place in range(3):
            if journal.fold_if_due():
                folded_at.add(place)
            journal.step(journal.noise(60))
        journal.emit(UserMessage(f"And now number {message}."))

    assert folded_at
    assert folded_at <= places
    assert between_messages or folded_at != {0}


def test_a_repeated_call_is_listed_once():
    journal = Journal()
    journal.step(*(journal.noise(1) for _ in range(10)))

    assert str(journal.transcript.state.steps[1]) == "1. tool (10 times)"
