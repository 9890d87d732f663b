from hypothesis import given
from hypothesis import strategies as st

from agent.context.shaping import cut
from agent.core.outcome import Code, join_parts
from agent.core.tokens import count_tokens
from tests.context.sessions import Journal


def test_only_the_new_part_of_an_overlapping_read_is_sent():
    journal = Journal()
    journal.step(journal.read("a", 20, 30))
    (result,) = journal.step(journal.read("a", 10, 50))

    before, repeated, after = result.shown
    assert (before.start, before.end, after.start, after.end) == (10, 19, 50, 59)
    assert repeated == "a:20-49 unchanged, shown above"
    assert result.repeated_tokens > 200


def test_lines_that_someone_else_moved_are_recognised_and_changed_ones_are_sent():
    journal = Journal()
    journal.step(journal.read("a", 1, 60))
    journal.files["a"][:0] = ["import os", "import sys"]
    journal.files["a"][30] = "changed = True"
    (result,) = journal.step(journal.read("a", 1, 62))

    sent = [part.text for part in result.shown if isinstance(part, Code)]
    assert sent == ["import os\nimport sys\n", "changed = True\n"]


def test_a_batch_shares_one_cap_and_every_cut_names_the_rest():
    journal = Journal(batch_tokens=2000)
    results = journal.step(*(journal.read(name, 1, 200) for name in "abc"))

    assert sum(result.shown_tokens for result in results) <= 2000
    for result in results:
        code, hint = result.shown
        assert f'path="{code.path}", start_line={code.end + 1}, end_line=200' in hint


texts = st.lists(st.text(max_size=300), min_size=1, max_size=40).map("\n".join)


@given(
    st.lists(texts | texts.map(lambda text: Code("a.py", 1, text + "\n")), max_size=4), st.integers(150, 900)
)
def test_a_cut_stays_within_its_cap_and_is_never_silent(parts, cap):
    shown = list(cut(parts, cap, "0123456789"))

    assert count_tokens(join_parts(shown)) <= cap
    assert shown == parts or "read_output(" in join_parts(shown) or "read_file_lines(" in join_parts(shown)
