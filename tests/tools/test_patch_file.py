from codecs import BOM_UTF8

import pytest

from agent.core.errors import ToolError
from agent.core.outcome import Code, Splice
from agent.tools.patch_file import patch_file, preview
from agent.workspace.snapshots import MAX_FILE_BYTES

BYTES = {
    "crlf": (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc\r\n"),
    "crlf sent for lf": (b"a\nb\n", "a\r\nb", "x\r\nb", b"x\nb\n"),
    "mixed": (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nx\nc\ny\nd\n", b"a\r\nb\nx\nc\r\ny\r\nd\n"),
    "no final newline": (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
    "final newline quoted but absent": (b"a\nb", "b\n", "c\n", b"a\nc"),
    "lone carriage return": (b"a\rb\nc\x0cd\n", "c", "e", b"a\rb\ne\x0cd\n"),
    "latin-1 elsewhere": (b"caf\xe9 = 1\nx = 1\n", "x = 1", "x = 2", b"caf\xe9 = 1\nx = 2\n"),
    "latin-1 on the line": (b"\xe9\xe8 = 1 # \xff\n", "= 1", "= 22", b"\xe9\xe8 = 22 # \xff\n"),
    "latin-1 quoted": (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
    "latin-1 swapped": (b"a\xe9 b\xe8\n", "a\ufffd b\ufffd", "b\ufffd a\ufffd", b"b\xe8 a\xe9\n"),
    "latin-1 word changed": (b"caf\xe9\n", "caf\ufffd", "caf\ufffds", b"caf\xe9s\n"),
    "cut-off character": (b"\xe2\x82 a\n", "\ufffd a", "\ufffd b", b"\xe2\x82 b\n"),
    "bom": (BOM_UTF8 + b"a\nb\n", "a\n", "x\n", BOM_UTF8 + b"x\nb\n"),
    "bom quoted": (BOM_UTF8 + b"a\n", "\ufeffa", "\ufeffx", BOM_UTF8 + b"x\n"),
}
LOOSE = {
    "spaces for tabs": (
        "f {\n\tif a {\n\t\tb\n\t}\n}\n",
        "    if a {\n        b\n",
        "    if a {\n        if c {\n            b\n        }\n",
        "f {\n\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n}\n",
    ),
    "tabs for spaces": ("f\n  a\n", "\ta", "\ta\n\t\tb", "f\n  a\n    b\n"),
    "too shallow": (
        "c\n    d\n        a\n",
        "d\n    a",
        "d\n    if x\n        a",
        "c\n    d\n        if x\n            a\n",
    ),
    "too deep": ("a\n  b\n", "    a\n      b", "    a\n      c", "a\n  c\n"),
    "four for two": ("a\n  b\n", "a\n    b\n", "a\n    b\n        c\n", "a\n  b\n    c\n"),
    "part of the indent": (
        "f\n    g\n        a\n",
        "    a",
        "    a\n    b",
        "f\n    g\n        a\n        b\n",
    ),
    "trailing spaces": ("a  \nb \nc\n", "a\nb\n", "a\nx\n", "a  \nx\nc\n"),
    "first indent left off": (
        "    a \n        b\n",
        "a\n        b",
        "a\n        b\n    c",
        "    a \n        b\n    c\n",
    ),
    "blank lines left out": ("a\n\n\nb\n\nc\n", "a\nb\nc", "a\nx\nc", "a\n\n\nx\n\nc\n"),
    "only old is wrong": ("f\n\ta = 1\n", "  a = 1", "\ta = 2", "f\n\ta = 2\n"),
    "deletion with part of the indent": ("a\n    b\n    c\n", "  b\n", "", "a\n    c\n"),
    "tabs, then alignment": (
        "\ta\n\t  b\n",
        "    a\n      b",
        "    a\n      b\n          c",
        "\ta\n\t  b\n\t\t  c\n",
    ),
    "deletion": ("a\n\tb\nc\n", "    b\n", "", "a\nc\n"),
}


@pytest.mark.parametrize(("before", "old", "new", "after"), BYTES.values(), ids=BYTES)
def test_only_the_edited_bytes_change(context, repo, before, old, new, after):
    path = repo.write("my notes.txt", before)
    assert patch_file(context, "my notes.txt", old, new).ok
    assert path.read_bytes() == after


@pytest.mark.parametrize(("before", "old", "new", "after"), LOOSE.values(), ids=LOOSE)
def test_a_loose_match_lands_in_the_files_style(context, repo, before, old, new, after):
    repo.write("a.txt", before)
    assert "apart from whitespace" in patch_file(context, "a.txt", old, new).text
    assert repo.read("a.txt") == after


@pytest.mark.parametrize("new", ["if a:\n    return 0\nreturn a", "if a:\n        return 0\n    return a"])
def test_a_line_quoted_without_its_indent_is_read_the_way_that_parses(context, repo, new):
    repo.write("a.py", "def f(a):\n    return -a\n")
    patch_file(context, "a.py", "return -a", new)
    assert repo.read("a.py") == "def f(a):\n    if a:\n        return 0\n    return a\n"


def test_a_quotation_that_is_nested_differently_is_refused(context, repo):
    repo.write("a.py", "if a:\n    b()\nc()\n")
    outcome = patch_file(context, "a.py", "if a:\n  b()\n  c()", "if a:\n  b()\n  d()")
    assert not outcome.ok
    assert outcome.parts[1] == Code("a.py", 1, "if a:\n    b()\nc()\n")


def test_the_result_is_one_line_with_splices_and_a_diff(context, repo):
    repo.write("a.py", "a = 1\r\nb = 2\r\nc = 3\r\n")
    previewed = preview(context, path="./a.py", old="2", new="4\nd = 5")
    assert "b = 2" in repo.read("a.py")
    outcome = patch_file(context, "./a.py", "2", "4\nd = 5")
    assert outcome == previewed
    assert outcome.text == "Patched a.py:2-3"
    assert outcome.edits[0].splices == (Splice(2, 1, "b = 4\nd = 5\n"),)
    assert outcome.edits[0].diff.endswith("@@ -1,3 +1,4 @@\n a = 1\n-b = 2\n+b = 4\n+d = 5\n c = 3\n")


@pytest.mark.parametrize(
    ("old", "line", "after"),
    [
        ("x", 3, "x\n\ty\nz\n\ty\nq\n"),
        ("x\n\ty", 1, "z\nx\n\ty\nq\n"),
        ("  y", 4, "x\n\ty\nx\nz\nq\n"),
        ("q", 1, "x\n\ty\nx\n\ty\nz\n"),
    ],
)
def test_a_line_number_only_decides_between_matches(context, repo, old, line, after):
    repo.write("a.txt", "x\n\ty\nx\n\ty\nq\n")
    assert patch_file(context, "a.txt", old, "z", start_line=line, end_line=99).ok
    assert repo.read("a.txt") == after


def test_a_line_number_says_nothing_about_a_file_that_has_changed(context, repo):
    context.seen.record("a.txt", b"y\nx\n")
    repo.write("a.txt", "y\nx\nx\n")
    with pytest.raises(ToolError, match="more than once"):
        patch_file(context, "a.txt", "x", "z", start_line=2)


@pytest.mark.parametrize("place", ["src/a.py:5-6", "a.py#5-6", "[src/a.py:L5-L6]", "a.py:5-6: in f"])
def test_a_place_given_for_old_is_answered_with_its_lines(context, repo, place):
    repo.write("src/a.py", "".join(f"{letter}\n" for letter in "abcdefghij"))
    advice, code = patch_file(context, "src/a.py", place, "x").parts
    assert "not its place" in advice and code == Code("src/a.py", 3, "c\nd\ne\nf\ng\nh\n")
    assert "not found" in patch_file(context, "src/a.py", "src/a.py:11", "x").text


def test_a_new_syntax_error_is_reported(context, repo):
    repo.write("a.py", "a = 1\n")
    assert patch_file(context, "a.py", "a = 1", "a = (1").text.startswith(
        "Patched a.py:1\nSyntax error at line 1"
    )


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("x\ny\nx\n", {"old": "x", "new": "z"}, "at lines 1, 3"),
        ("\tx\n\t\tx\n", {"old": "  x", "new": "  z"}, "at lines 1, 2"),
        ("aaa\n", {"old": "aa", "new": "b"}, "more than once"),
        ("x x\n", {"old": "x", "new": "z", "start_line": 1}, "more than once"),
        *(("x\ny\nx\n", {"old": "x", "new": "z", "start_line": n}, "at lines 1, 3") for n in (-1, 0, 2, 4)),
        ("x\n", {"old": "x", "new": "x"}, "changes nothing"),
        ("x\n", {"old": "x"}, "Give new"),
        ("x\n", {"new": "x"}, "Give old"),
        ("x\n", {"old": "", "new": "y"}, "old is empty"),
        ("x\n", {"old": "x", "new": "y", "patch": "-x\n+z"}, "only one"),
        ("x\n", {"edits": [{"old": 1, "new": "y", "path": "a.txt"}]}, "Give old"),
        ("x\n", {"old": "x", "new": "\ud800"}, "half a character"),
        ("x\n", {"old": "x", "new": "\0"}, "NUL"),
        ("x\n", {"old": "x", "new": "[REDACTED:token]"}, "hides a secret"),
        ("[REDACTED x\n", {"old": " x", "new": "]"}, "hides a secret"),
        ("x\n", {"path": "b.txt", "old": "x", "new": "y"}, "does not exist"),
        ("x\n", {"path": "a.txt/b", "old": "", "new": "y"}, "under a file"),
        ("x\n", {"path": ".", "old": "x", "new": "y"}, "is a folder"),
        ("x\n", {"path": "../a.txt", "old": "", "new": "y"}, "outside"),
        ("x\n".encode("utf-16"), {"old": "x", "new": "y"}, "UTF-16"),
        (b"a\xe9\n", {"old": "a\ufffd", "new": "b\ufffd c\ufffd"}, "not UTF-8"),
    ],
)
def test_refusals_say_why_and_write_nothing(context, repo, content, arguments, message):
    path = repo.write("a.txt", content)
    before = path.read_bytes()
    with pytest.raises(ToolError, match=message):
        patch_file(context, **{"path": "a.txt"} | arguments)
    assert path.read_bytes() == before


def test_a_file_past_the_limit_is_refused(context, repo):
    repo.write("a.txt", b"x" * (MAX_FILE_BYTES + 1))
    with pytest.raises(ToolError, match="the limit is"):
        patch_file(context, "a.txt", "x", "y")


def test_a_mark_that_the_file_holds_may_stay(context, repo):
    repo.write("a.txt", "[REDACTED] a\n")
    assert patch_file(context, "a.txt", "[REDACTED] a", "[REDACTED] b").ok


@pytest.mark.parametrize("old", ["def step_70(x):\n    return x - 70\n", "stpe_70"])
def test_a_miss_shows_the_nearest_lines(context, repo, old):
    repo.write("a.py", "".join(f"def step_{n}(x):\n    return x + {n}\n\n" for n in range(100)))
    outcome = patch_file(context, "a.py", old, "pass")
    code = outcome.parts[1]
    assert not outcome.ok
    assert "def step_70(x):\n    return x + 70\n" in code.text
    assert code.text.splitlines() == repo.read("a.py").splitlines()[code.start - 1 : code.end]
    assert code.end - code.start < 8


def test_a_long_quotation_is_answered_with_the_line_that_differs(context, repo):
    text = "".join(f"line {n}\n" for n in range(300))
    repo.write("a.txt", text)
    assert "line 250\n" in patch_file(context, "a.txt", text.replace("250", "x"), "").parts[1].text


def test_a_minified_line_is_not_shown(context, repo):
    repo.write("a.js", "var a=1;" * 1000)
    assert len(patch_file(context, "a.js", "var a=2", "").text) < 100


def test_edits_build_on_each_other_in_any_spelling(context, repo):
    repo.write("a.txt", "a\n")
    edits = [
        {"old_string": "a", "new_string": "b"},
        {"oldText": "b", "newText": "c", "file_path": "./a.txt"},
        {"old": "", "new": "new\n", "path": "d/e.txt"},
    ]
    outcome = patch_file(context, "a.txt", old="", new="", edits=edits)
    assert outcome.text == "Patched a.txt:1\nCreated d/e.txt (1 line)"
    assert (repo.read("a.txt"), repo.read("d/e.txt")) == ("c\n", "new\n")


def test_edits_are_all_or_nothing(context, repo):
    repo.write("a.txt", "a\n")
    repo.write("b.txt", "b\n").chmod(0o444)
    first = [{"old": "a", "new": "x"}, {"path": "new/c.txt", "old": "", "new": "c"}]
    outcome = patch_file(context, "a.txt", edits=[*first, {"old": "q", "new": "y"}])
    assert outcome.text.startswith("Edit 3 of 3 failed, so none was made.")
    with pytest.raises(ToolError, match=r"b\.txt: The file is read-only\. Nothing was changed"):
        patch_file(context, "a.txt", edits=[*first, {"path": "b.txt", "old": "b", "new": "y"}])
    assert repo.read("a.txt") == "a\n"
    assert not (repo.root / "new").exists()


def test_a_file_that_changed_since_takes_only_an_exact_match(context, repo):
    context.seen.record("a.txt", b"\ta\n")
    repo.write("a.txt", "\ta\nmine\n")
    loose = patch_file(context, "a.txt", "  a", "  b")
    assert not loose.ok
    assert "had changed" in loose.text
    assert "had changed" in patch_file(context, "a.txt", "\ta", "\tb").text
    assert patch_file(context, "a.txt", "\tb", "\tc").text == "Patched a.txt:1"


def test_a_symbolic_link_stays_one(context, repo):
    repo.write("a.txt", "a\n")
    (repo.root / "link").symlink_to("a.txt")
    assert patch_file(context, "link", "a", "b").text == "Patched a.txt:1"
    assert (repo.root / "link").is_symlink()
    assert repo.read("a.txt") == "b\n"


def test_line_breaks_escaped_twice_are_put_right_only_where_no_backslash_can_be_meant(repo, context):
    repo.write("a.py", "def f():\n    return 1\n")

    assert not patch_file(context, "a.py", "f():\\n    return 1", "f():\\n    return '\\n'").ok
    assert patch_file(context, "a.py", "f():\\n    return 1", "f():\\n    return 2").ok
    assert repo.read("a.py") == "def f():\n    return 2\n"


def test_single_quotes_stand_for_the_files_double_ones_unless_one_may_be_an_apostrophe(repo, context):
    repo.write("a.py", 'name = "".join(parts)\n')

    assert not patch_file(context, "a.py", "''.join(parts)", "''.join(parts[1:])  # it's shorter").ok
    assert not patch_file(context, "a.py", "''.join(parts)", """'"'.join(parts)""").ok
    assert "kind of quotes" in patch_file(context, "a.py", "''.join(parts)", "'-'.join(parts)").text
    assert repo.read("a.py") == 'name = "-".join(parts)\n'


def test_a_scrap_that_matched_by_chance_shows_the_line_that_it_changed(repo, context):
    repo.write("a.py", "RETRIES = 3\nPAUSE = 0.5\n")

    assert patch_file(context, "a.py", "5", "7").text == "Patched a.py:2. The line is now: PAUSE = 0.7"
    assert patch_file(context, "a.py", "RETRIES = 3", "RETRIES = 4").text == "Patched a.py:1"


def test_a_miss_that_would_change_nothing_either_is_told_both_at_once(repo, context):
    repo.write("a.py", "def f():\n    return 1\n")

    text = patch_file(context, "a.py", "def f(): ...", "def f(): ...").text
    assert text.startswith("old was not found in a.py. It is also the same as new")
