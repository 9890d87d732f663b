"""Files as people really have them, edited through the command."""

import json
from codecs import BOM_UTF16_BE
from unicodedata import normalize

import pytest

FUNCTIONS = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(30))
OUTPUT = {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo"}, "metadata": {}}


@pytest.fixture
def tool(farthing, buggy):
    def run(name, *flags, **arguments):
        return farthing("tool", name, json.dumps(arguments), *flags)

    return run


def notebook(*sources, **layout):
    cells = [
        {"cell_type": "code", "execution_count": 1, "id": f"c{n}", "metadata": {}, "outputs": [OUTPUT]}
        | {"source": source.splitlines(keepends=True)}
        for n, source in enumerate(sources)
    ]
    fields = {
        "cells": cells,
        "metadata": {"kernelspec": {"name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(fields, **{"indent": 1, "ensure_ascii": False} | layout) + "\n"


@pytest.mark.parametrize("form", ["write", "replace", "list"])
def test_a_placeholder_does_not_replace_code(tool, buggy, form):
    buggy.write("a.py", FUNCTIONS)
    lazy = "def f0():\n    return -1\n\n# ... rest of the code unchanged ...\n"
    if form == "write":
        ran = tool("write_file", path="a.py", content=lazy)
    elif form == "replace":
        ran = tool("patch_file", path="a.py", old=FUNCTIONS, new=lazy)
    else:
        ran = tool("patch_file", path="a.py", changes=[{"old": "def f0[…]return 29", "new": lazy}])
    assert ran.code == 1
    assert "would replace real lines" in ran.out
    assert buggy.read("a.py") == FUNCTIONS


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"indent": None}, {"indent": "\t"}])
def test_a_notebook_is_read_and_edited_by_cell(tool, buggy, layout):
    buggy.write("a.ipynb", notebook("import os", 'a = "é"\nb = 2\nprint(a)', **layout))
    shown = tool("read_file_lines", path="a.ipynb").out
    assert shown.endswith('# %% [cell 1: code]\nimport os\n# %% [cell 2: code]\na = "é"\nb = 2\nprint(a)\n')
    assert tool("patch_file", path="a.ipynb", old='a = "é"\nb = 2', new='a = "\\n"\nb = 3').code == 0
    assert buggy.read("a.ipynb") == notebook("import os", 'a = "\\n"\nb = 3\nprint(a)', **layout)


def test_cells_are_added_and_removed_and_the_others_keep_their_outputs(tool, buggy):
    buggy.write("a.ipynb", notebook("a = 1", "b = 2", "c = 3"))
    edits = [
        {"after": "a = 1", "new": "# %% [cell 2: code]\nx = (\n# %% [cell: markdown]\nWhy."},
        {"old": "# %% [cell 3: code]\nc = 3\n", "new": ""},
    ]
    ran = tool("patch_file", path="a.ipynb", changes=edits)
    assert "The cells have new numbers.\nCell 2: Syntax error" in ran.out
    cells = json.loads(buggy.read("a.ipynb"))["cells"]
    assert [(cell["source"], cell.get("outputs")) for cell in cells] == [
        (["a = 1"], [OUTPUT]),
        (["x = ("], []),
        (["Why."], None),
        (["b = 2"], [OUTPUT]),
    ]
    assert len({cell["id"] for cell in cells}) == 4


def test_a_notebook_can_still_be_changed_as_json(tool, buggy):
    buggy.write("a.ipynb", notebook("a = 1"))
    assert tool("patch_file", path="a.ipynb", old='"python3"', new='"other"').code == 0
    assert buggy.read("a.ipynb") == notebook("a = 1").replace("python3", "other")
    assert "Syntax error" in tool("patch_file", path="a.ipynb", old='"nbformat": 4,', new='"nbformat": 4').out
    assert tool("write_file", path="a.ipynb", content=notebook("b")).code == 0
    assert buggy.read("a.ipynb") == notebook("b")


def test_a_notebook_is_created_from_cells(tool, buggy):
    assert tool("write_file", path="a.ipynb", content="x = 1\n").code == 1
    assert tool("write_file", path="a.ipynb", content="# %% [cell: code]\nx = 1\n").code == 0
    assert json.loads(buggy.read("a.ipynb"))["cells"][0]["source"] == ["x = 1"]


@pytest.mark.parametrize(
    ("name", "text", "harmless", "breaking"),
    [
        ("a.json", '{"a": 1}', "2", "2,"),
        ("tsconfig.json", '{\n// Why.\n"u": "http://x", "a": 1,\n}', "2", "2 3"),
        ("a.jsonl", '{"b": 0}\n{"a": 1}\n', "2", "2,"),
        ("pom.xml", "\ufeff<a>\r\n<b>1</b></a>\r\n", "é &amp; 2", "2</b>"),
        ("a.csv", "a,b\r\n1,x\r\n", '"2, 3"', '"2'),
        ("Cargo.lock", "a = 1\n", "2", "[2"),
        ("a.toml", "a = 1\n", "2", "[2"),
        ("a.yml", "b: !Ref x\n---\na: 1\n", "${{ x.y }}", "2\n c: 3"),
    ],
)
def test_broken_syntax_is_reported(tool, buggy, name, text, harmless, breaking):
    for new in (harmless, breaking):
        buggy.write(name, text)
        assert ("Syntax error" in tool("patch_file", path=name, old="1", new=new).out) == (new == breaking)


def test_encodings_are_never_mixed(tool, buggy):
    before = "café = 1\r\nx = 1\r\n".encode("cp1252")
    path = buggy.write("a.txt", before)
    for refusal in (
        tool("patch_file", path="a.txt", old="x = 1", new="x = 'thé'"),
        tool("patch_file", path="a.txt", old="café", new="tea"),
        tool("patch_file", path="a.txt", changes=[{"new": "thé"}]),
        tool("write_file", path="a.txt", content="thé\n"),
    ):
        assert refusal.code == 1
        assert "encoding argument" in refusal.out
    assert "has no '→'" in tool("patch_file", path="a.txt", old="x", new="→", encoding="cp1252").out
    assert "not a known encoding" in tool("read_file_lines", path="a.txt", encoding="base64").out
    assert "not valid ascii" in tool("read_file_lines", path="a.txt", encoding="ascii").out
    assert path.read_bytes() == before


def test_a_declared_encoding_counts_before_the_first_accent(tool, buggy):
    buggy.write("a.py", "# -*- coding: latin-1 -*-\nx = 1\n")
    assert "encoding argument" in tool("patch_file", path="a.py", old="x = 1", new="x = 'é'").out


@pytest.mark.parametrize(
    ("named", "codec", "mark", "word"),
    [
        ("cp1252", "cp1252", b"", "café"),
        ("sjis", "sjis", b"", "表示"),
        ("utf-16", "utf-16-be", BOM_UTF16_BE, "é"),
    ],
)
def test_a_named_encoding_reads_and_edits(tool, buggy, named, codec, mark, word):
    path = buggy.write("a.txt", mark + f"{word}\r\nx\r\n".encode(codec))
    assert tool("read_file_lines", path="a.txt", encoding=named).out.endswith(f"\n{word}\nx\n")
    assert tool("patch_file", path="a.txt", old="x", new=f"y\n{word}", encoding=named).code == 0
    assert path.read_bytes() == mark + f"{word}\r\ny\r\n{word}\r\n".encode(codec)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("Say “it\u2019s red” now.\n", '"it\'s red"', '"it\'s blue"', "Say “it\u2019s blue” now.\n"),
        ("Wait… a\u00a0b \u2013 c\n", "a b - c", "a b - d", "Wait… a\u00a0b \u2013 d\n"),
        ("a… “b”\n", 'a... "b"', 'a... "b" \u2014 “c”', "a… “b” \u2014 “c”\n"),
        ('say("a")\n', "say(“a”)", "say(“b”)", 'say("b")\n'),
        ("e\u0301 cafe\u0301 one\n", "café one", "café two", "e\u0301 cafe\u0301 two\n"),
        ("\t“a”\n\tb\n", '  "a"\n  b', '  "a"\n  c', "\t“a”\n\tc\n"),
        ('“a” "a"\n', '"a"', '"b"', '“a” "b"\n'),
        ("“a”\n„a“\n", '"a"', '"b"', "“a”\n„a“\n"),
    ],
)
def test_lookalike_characters_match_once_and_keep_their_bytes(tool, buggy, before, old, new, after):
    path = buggy.write("a.md", before.encode())
    assert tool("patch_file", path="a.md", old=old, new=new).code == (before == after)
    assert path.read_bytes() == after.encode()


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_both_spellings_of_an_accent_name_one_file(tool, buggy, stored, typed):
    path = buggy.write(normalize(stored, "été/résumé.md"), "one\n")
    name = normalize(typed, "été/résumé.md")
    assert tool("read_file_lines", path=name).out.endswith("one\n")
    assert tool("patch_file", path=name, old="one", new="two").code == 0
    assert tool("write_file", path=name, content="three\n").code == 0
    assert tool("write_file", path=normalize(typed, "été/new.md"), content="").code == 0
    assert "read-only" in tool("write_file", "--protect", name, path=normalize(stored, name), content="").out
    assert path.read_bytes() == b"three\n"
    assert len(list(path.parent.iterdir())) == len(list(buggy.root.rglob("*.md"))) == 2
