import re
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import ToolError
from agent.core.outcome import Code, split_lines
from agent.core.tokens import count_tokens
from agent.tools.read_file_lines import read_file_lines
from agent.workspace.text import as_shown

BODY = "    print('one, two, three')\n" * 30
LARGE = "".join(f"def f{n}():\n{BODY}" for n in range(20))


@given(st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xe9", b"\xef\xbb\xbf", b"\f"])), st.data())
def test_a_range_is_exact(context, repo, pieces, data):
    content = b"".join(pieces) + b"end"
    repo.write("a.txt", content)
    lines = split_lines(as_shown(content))
    start = data.draw(st.integers(1, len(lines)))
    end = data.draw(st.integers(start, len(lines) + 2))
    text = "".join(f"{line}\n" for line in lines[start - 1 : end])
    assert read_file_lines(context, "a.txt", start, end).parts == (
        Code("a.txt", start, text, f"of {len(lines)}"),
    )
    assert context.seen.changed_since("a.txt", b"") and not context.seen.changed_since("a.txt", content)


def test_a_large_file_gives_an_outline_unless_that_is_off(context, repo):
    repo.write("a.py", LARGE)
    outline = read_file_lines(context, "a.py")
    assert outline.text.endswith("f18 559-589\nf19 590-620") and outline.raw == LARGE
    context = replace(context, policy=context.policy.model_copy(update={"outline_large_files": False}))
    assert read_file_lines(context, "a.py").parts == (Code("a.py", 1, LARGE, "of 620"),)


@pytest.mark.parametrize(
    ("name", "top", "expected"),
    [
        ("a.md", "# One\n```\n# no\n```\n## Two\n", ["# One 1-4", "## Two 5-605"]),
        ("a.rst", "One\n===\n\nTwo\n---\n", ["One 1-3", "Two 4-605"]),
    ],
)
def test_prose_is_outlined_by_its_headings(context, repo, name, top, expected):
    repo.write(name, top + BODY * 20)
    assert read_file_lines(context, name).text.splitlines()[1:] == expected


@pytest.mark.parametrize("piece", ["def f{}(): ...\n", "class C{}:\n" + "    def method(self): ...\n" * 40])
def test_an_outline_stays_within_the_cap_and_says_what_is_left(context, repo, piece):
    repo.write("a.py", "".join(map(piece.format, range(900))))
    text = read_file_lines(context, "a.py").text
    assert count_tokens(text) <= context.policy.result_tokens
    assert re.search(r'\d+ more: read_file_lines\(path="a.py", start_line=\d+\)', text)


def test_following_the_cuts_returns_the_whole_file(context, repo):
    text = "".join(f"{n},{n * n},some words\n" for n in range(4000))
    repo.write("a.csv", text)
    start, read = None, ""
    while True:
        code, *rest = read_file_lines(context, "a.csv", start).parts
        read += code.text
        assert count_tokens(code.text) <= context.policy.read_tokens
        if not rest:
            break
        start = int(re.search(r"start_line=(\d+)", rest[0])[1])
    assert read == text


def test_a_minified_line_is_shown_only_when_asked_for_alone(context, repo):
    line = "var a=1;" * 900 + "\n"
    repo.write("a.js", f"// top\n{line}// end\n")
    top, note, end = read_file_lines(context, "a.js", 1, 3).parts
    assert (top.text, end.start) == ("// top\n", 3) and "start_line=2, end_line=2" in note and len(note) < 300
    assert read_file_lines(context, "a.js", 2, 2).parts[0].text == line


def test_a_range_of_a_huge_file_does_not_load_it(context, repo):
    repo.write("big.log", (b"x" * 99 + b"\n") * 300_000 + b"last\n")
    count_tokens("")
    tracemalloc.start()
    found = read_file_lines(context, "big.log", -1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.text == "big.log:300001-300001 of 300001\nlast" and peak < 8_000_000


def test_folders_and_empty_files(context, repo):
    repo.write("src/a.py", "")
    assert read_file_lines(context, "src").text == "src is a folder.\nsrc/a.py"
    assert read_file_lines(context, "src/a.py").text == "src/a.py is empty."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["core.py"], "Nearest: src/core.py"),
        (["src/croe.py"], "Nearest: src/core.py"),
        (["src/core.py/x"], "does not exist"),
        (["logo.png"], "binary"),
        (["src/core.py", 9], "only 2 lines"),
        (["src/core.py", 2, 1], "before start_line"),
    ],
)
def test_bad_reads_say_why(context, repo, arguments, message):
    repo.write("src/core.py", "a\nb\n")
    repo.write("logo.png", b"\x89PNG\0")
    with pytest.raises(ToolError, match=message):
        read_file_lines(context, *arguments)


def test_a_path_like_no_other_is_answered_with_the_top_level(context, repo):
    for name in (".hidden", "src/a.py", "src/b.py", *(f"m{n:02}.py" for n in range(13))):
        repo.write(name, "")
    with pytest.raises(ToolError, match=r"The root holds: src/, m00\.py, .*m10\.py and 3 more$"):
        read_file_lines(context, "path/to/invented.json")
