import pytest

from agent.engine.commit_message import propose_message
from agent.events import Result, UserMessage


@pytest.mark.parametrize(
    ("asked", "reported", "message"),
    [
        ("please cache the rates. They are slow.", "Added **a cache**.", "Cache the rates\n\nAdded a cache."),
        ("Carry out the plan.", "Rates are cached.", "Rates are cached"),
        ("?", "", "Apply changes"),
    ],
)
def test_a_commit_message_comes_from_the_request_or_else_the_report(asked, reported, message):
    result = Result("done", None, changed_files=("a",), answer=reported)

    assert (
        propose_message([UserMessage("Why slow?"), Result("done", None), UserMessage(asked), result])
        == message
    )
