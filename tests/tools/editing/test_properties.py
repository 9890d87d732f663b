from codecs import BOM_UTF8
from contextlib import suppress

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.tools import patch_file, write_file
from agent.tools.editing.differences import changed_runs, file_edit
from agent.workspace.text import as_shown

PIECES = [
    b"a",
    b"bc",
    b" ",
    b"\t",
    b"\n",
    b"\n",
    b"\r\n",
    b"\xe9 ",
    b"\xf0\x9f ",
    "é\ufffd".encode(),
    b"\x0c",
]
fragments = st.lists(st.sampled_from(PIECES), max_size=15).map(b"".join)
marks = st.sampled_from([b"", BOM_UTF8])
texts = st.text("ab \t\né", max_size=20)
sources = st.lists(st.sampled_from(["a\n", "b\n", "\n", "  c\n", "-- d\n", "e"]), max_size=30).map("".join)


def assert_spliced(before, outcome, after):
    lines = split_lines(as_shown(before))
    for splice in (splice for edit in outcome.edits for splice in edit.splices):
        lines[splice.start - 1 : splice.start - 1 + splice.removed] = split_lines(splice.text)
    assert lines == split_lines(as_shown(after))


@given(marks, fragments, fragments, fragments, texts)
def test_an_edit_changes_no_byte_outside_its_match(context, repo, mark, head, middle, tail, new):
    old = b"<" + middle + b">"
    path = repo.write("a.txt", before := mark + head + old + tail)
    outcome = patch_file.patch_file(
        context, "a.txt", as_shown(old), new.replace("\n", "") + "\n" * ("\n" in new)
    )
    after = path.read_bytes()
    context.seen.forget("a.txt")
    assert after.startswith(mark + head)
    assert after.endswith(tail)
    assert as_shown(after[len(mark + head) : len(after) - len(tail)]).rstrip("\n") == new.replace("\n", "")
    assert_spliced(before, outcome, after)


@given(fragments, fragments)
def test_what_is_quoted_and_kept_keeps_its_bytes(context, repo, head, tail):
    path = repo.write("a.txt", head + b" < " + tail)
    old = as_shown(path.read_bytes())
    patch_file.patch_file(context, "a.txt", old, old.replace("<", ">"))
    context.seen.forget("a.txt")
    assert path.read_bytes() == head + b" > " + tail


@given(marks, fragments, texts)
def test_an_overwritten_file_shows_what_was_written(context, repo, mark, body, content):
    path = repo.write("a.txt", mark + body)
    outcome = write_file.write_file(context, "a.txt", content)
    context.seen.forget("a.txt")
    assert as_shown(path.read_bytes()) == content
    assert_spliced(mark + body, outcome, path.read_bytes())


@given(sources, sources)
def test_our_own_diffs_apply(context, repo, before, after):
    assume(before != after)
    repo.write("a.txt", before)
    patch_file.patch_file(context, patch=file_edit("a.txt", before, after).diff)
    context.seen.forget("a.txt")
    assert repo.read("a.txt") == after


@given(st.randoms(use_true_random=True))
def test_runs_turn_a_long_sequence_into_another(random):
    old = [random.randrange(400) for _ in range(500)]
    new = [random.randrange(400) if random.random() < 0.1 else item for item in old if random.random() < 0.95]
    result, runs = list(old), changed_runs(old, new)
    for a, a_end, b, b_end in reversed(runs):
        result[a:a_end] = new[b:b_end]
    assert result == new
    assert sum(run.old_end - run.old_start for run in runs) < 150


DIFF_LINES = [
    "--- a/a.txt",
    "+++ b/a.txt",
    "--- /dev/null",
    "+++ /dev/null",
    '+++ "\\x"',
    "+++ \0",
    "@@",
    "@@ -1,0 +1 @@",
    "@@ -9 +1 @@",
    "-a",
    "-\tb",
    "+c",
    "+",
    "-",
    " a",
    "  b",
    "",
    "\\ No newline",
    "```",
]


@settings(max_examples=200)
@given(texts, texts, texts, st.lists(st.sampled_from(DIFF_LINES), max_size=8).map("\n".join))
def test_any_call_is_answered_or_refused(context, repo, text, old, new, patch):
    repo.write("a.txt", text)
    for arguments in ({"old": old, "new": new}, {"patch": patch}):
        with suppress(ToolError):
            outcome = patch_file.preview(context, path="a.txt", **arguments)
            assert outcome.ok == bool(outcome.edits)
