"""The wire benchmark's own arithmetic. The benchmark itself needs downloads, and runs apart."""

import json

import pytest

from benchmarks.wire.__main__ import OURS, RECORDED, regressions
from benchmarks.wire.measure import count_grounded, input_bill
from benchmarks.wire.session import SESSIONS, Session
from tests.scripted.conversation import Conversation, Message
from tests.scripted.meter import sizes

BEFORE = {"x": {"prompt_tokens": 1000, "bill": 200, "grounded": 4}}


def conversation(*texts):
    return Conversation([Message("user", text) for text in texts])


@pytest.mark.parametrize("worse", [{"prompt_tokens": 1011}, {"bill": 203}, {"grounded": 3}])
def test_the_check_fails_on_any_figure(worse):
    assert not regressions("x", BEFORE, {"x": BEFORE["x"] | {"prompt_tokens": 1010, "bill": 1}})
    [fault] = regressions("x", BEFORE, {"x": BEFORE["x"] | worse})
    assert next(iter(worse)) in fault


def test_only_the_request_before_is_cached():
    first, appended, rewritten = conversation("one"), conversation("one", "two"), conversation("six")
    [size] = sizes(first)
    assert input_bill([first, appended]) == pytest.approx(size * (1.25 + 0.1 + 1.25))
    assert input_bill([first, rewritten, first]) == pytest.approx(size * 3 * 1.25)


def test_an_edit_is_grounded_by_the_request_that_it_answers():
    steps = [{"op": "edit", "old": "a = 1\nb = 2\n"}] * 3
    session = Session("s", "", "", [], "", [], steps, "")
    requests = [conversation("a = 1"), conversation("a = 1", "b = 2"), conversation("folded")]
    assert count_grounded(session, requests) == 1


def test_every_session_has_recorded_figures():
    recorded = json.loads(RECORDED.read_text())
    for path in SESSIONS.glob("*.json"):
        assert {agent.name for agent in OURS.values()} <= recorded[path.stem].keys()
