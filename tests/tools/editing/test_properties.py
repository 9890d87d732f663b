from codecs import BOM_UTF8
from contextlib import suppress
from textwrap import indent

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
        context, "a.txt", as_shown(old), new.replace("\n", "") + "\n" * ("\n" in new), encoding="utf-8"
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
    outcome = write_file.write_file(context, "a.txt", content, encoding="utf-8")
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


@given(marks, st.lists(fragments, min_size=2, max_size=5))
def test_replacing_every_match_changes_no_other_byte(context, repo, mark, pieces):
    path = repo.write("a.txt", before := mark + b"<x>".join(pieces))
    outcome = patch_file.patch_file(context, "a.txt", "<x>", "bc", all=True)
    context.seen.forget("a.txt")
    assert path.read_bytes() == mark + b"bc".join(pieces)
    assert_spliced(before, outcome, path.read_bytes())


@given(marks, fragments, fragments, fragments)
def test_a_span_equals_quoting_all_of_it(context, repo, mark, head, middle, tail):
    path = repo.write("a.txt", mark + head + b"<" + middle + b">" + tail)
    context.seen.record("a.txt", path.read_bytes())
    assert patch_file.patch_file(context, "a.txt", changes=[{"old": "<[…]>", "new": "x"}]).ok
    assert path.read_bytes() == mark + head + b"x" + tail


@given(marks, fragments, fragments, st.sampled_from(["after", "before"]))
def test_an_insertion_adds_its_line_and_nothing_else(context, repo, mark, head, tail, side):
    path = repo.write("a.txt", before := mark + head + b"<>" + tail)
    outcome = patch_file.patch_file(context, "a.txt", changes=[{side: "<>", "new": "NEW"}])
    context.seen.forget("a.txt")
    lines = split_lines(as_shown(before))
    lines.insert(head.count(b"\n") + (side == "after"), "NEW")
    after = path.read_bytes()
    assert split_lines(as_shown(after)) == lines
    assert before in [after.replace(line, b"") for line in (b"NEW\n", b"NEW\r\n", b"\nNEW", b"\r\nNEW")]
    assert_spliced(before, outcome, after)


@given(
    st.lists(
        st.sampled_from(["", "@wrap\n", "# Why.\n", "# Why.\n@wrap(\n    1\n)\n"]), min_size=2, max_size=4
    ),
    st.integers(0, 2),
    st.sampled_from(["", "    "]),
    st.sampled_from(["", "    ", "        "]),
    st.sampled_from(["after", "before", "symbol"]),
    st.data(),
)
def test_a_definition_takes_the_style_of_its_file(
    context, repo, prefaces, gap, depth, sent_depth, form, data
):
    def source(functions):
        return "class A:\n" * bool(depth) + indent(("\n" * gap).join(functions), depth)

    functions = [f"{preface}def f{n}():\n    return {n}\n" for n, preface in enumerate(prefaces)]
    target = data.draw(st.integers(0, len(functions) - 1))
    context.seen.record("a.py", repo.write("a.py", source(functions)).read_bytes())
    new = "def g():\n    if x:\n        return 9\n"
    edit = {form: f"f{target}", "new": indent(new, sent_depth)}
    assert patch_file.patch_file(context, "a.py", changes=[edit]).ok
    if form == "symbol":
        functions[target] = prefaces[target] + new
    else:
        functions.insert(target + (form == "after"), new)
    assert repo.read("a.py") == source(functions)


PLACES = st.sampled_from(["f", "A", "A.f", "x", "\n", " ", "def f", "f[…]1", "[…]", "1\n", "\nx", "", "é"])
FIELDS = st.dictionaries(st.sampled_from(["old", "after", "before", "symbol", "all"]), PLACES, max_size=2)
PROGRAM = st.lists(st.sampled_from(["class A:\n", "  def f():\n", "def f(): 1\n", "x = 1", "\n", "@a\n"]))


@settings(max_examples=300)
@given(
    PROGRAM.map("".join), st.lists(st.tuples(FIELDS, texts | PROGRAM.map("".join)), min_size=1, max_size=3)
)
def test_any_list_is_answered_and_its_preview_is_what_happens(context, repo, text, pairs):
    path = repo.write("a.py", text)
    context.seen.record("a.py", path.read_bytes())
    edits = [fields | {"new": new} for fields, new in pairs]
    with suppress(ToolError):
        preview = patch_file.preview(context, path="a.py", changes=edits)
        assert path.read_bytes() == text.encode()
        assert patch_file.patch_file(context, "a.py", changes=edits) == preview
        assert_spliced(text.encode(), preview, path.read_bytes())
