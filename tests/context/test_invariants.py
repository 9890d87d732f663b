from hypothesis import given
from hypothesis import strategies as st

from agent.context.folding import prompt_limit
from agent.context.transcript import Transcript
from agent.core.outcome import Code, split_lines
from agent.events import ModelProfile, Notice, UserMessage
from agent.ledger.codec import decode, encode
from agent.models.transports.chat_format import chat_messages
from tests.context.sessions import CACHING, TASK, Journal

files, lines = st.sampled_from("abc"), st.integers(1, 200)
actions = st.one_of(
    st.tuples(st.just("read"), files, lines, st.integers(1, 80)),
    st.tuples(st.just("edit"), files, lines, st.integers(0, 3), st.integers(1, 4)),
    st.tuples(st.just("noise"), st.integers(1, 150)),
)
steps = st.tuples(st.lists(actions, max_size=3), st.sampled_from([None, None, "notice", "user"]))


def check_shape(messages):
    """Strict alternation, and one result for each call."""
    waiting, previous = [], "assistant"
    assert messages[0]["role"] == "system"
    for message in messages[1:]:
        role = message["role"]
        if role == "tool":
            assert message["tool_call_id"] == waiting.pop(0)
        else:
            assert not waiting
            assert (role == "user") == (previous == "assistant")
            waiting = [call["id"] for call in message.get("tool_calls", ())]
        previous = role
    assert not waiting
    assert previous != "assistant"


@given(
    st.lists(steps, min_size=8, max_size=25),
    st.sampled_from(["default", "aggressive", "state", "window"]),
    st.sampled_from([None, 4000]),
    st.sampled_from(["native", "text"]),
)
def test_every_request_is_sound(script, policy, window, tool_calls):
    journal = Journal(policy, ModelProfile("m", window, prices=CACHING, tool_calls=tool_calls))
    transcript, said, previous = journal.transcript, [TASK], []
    for planned, extra in script:
        results = journal.step(*(getattr(journal, kind)(*rest) for kind, *rest in planned), text="Hm.")
        if extra == "user" or not planned:
            said.append(journal.emit(UserMessage(f"Also do  {len(said)}.", steering=bool(planned))).text)
        elif extra:
            journal.emit(Notice("loop", "Take care."))
        fold, request, text = journal.fold_if_due(), transcript.request(), journal.text()

        check_shape(chat_messages(request.messages))
        assert fold or chat_messages(request.messages)[: len(previous)] == previous
        assert all(words in text for words in said)
        assert window is None or request.tokens <= prompt_limit(transcript)
        assert len(request.cache_marks) <= 4
        for code in (part for part in fold.state if isinstance(part, Code)) if fold else ():
            assert split_lines(code.text) == journal.files[code.path][code.start - 1 : code.end]
        for name, known in transcript.state.code.files.items():
            assert all(line.text in text for line in known.values() if not line.written), name
        if transcript.steps and "more lines" not in text:
            asked = [part for result in results for part in result.outcome.parts if isinstance(part, Code)]
            current = [
                line for code in asked for line in split_lines(code.text) if line in journal.files[code.path]
            ]
            assert all(line in text for line in current)
        previous = chat_messages(request.messages)

    resumed = Transcript(decode(event.type, encode(event)) for event in journal.events)
    assert resumed.request() == transcript.request()
