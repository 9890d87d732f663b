"""The forms of an edit that quote little or nothing."""

import json
import re
from codecs import BOM_UTF8
from dataclasses import replace

import pytest

from agent.core.outcome import Code
from agent.core.policy import load_policy
from agent.core.tokens import count_tokens
from agent.tools.patch_file import patch_file, preview
from agent.tools.read_file_lines import read_file_lines
from agent.tools.registry import all_tools

CART = """\
import re
import requests

LIMIT = 3


class Cart:
    # The sum of the prices.
    @property
    def total(self):
        result = sum(self.prices)
        return result

    def clear(self):
        result = self.prices.clear()
        return result


@cache
def load(name):
    return Cart()
"""
METHOD = "    def size(self):\n        return 0\n"
FUNCTION = "def save():\n    pass\n"
LONG = "def save(cart, name):\n    return write_everything(cart.prices, name, LIMIT)\n"

# Each edit, and the replacement that it must amount to.
PYTHON = {
    "after text": ({"after": "import re", "new": "import os"}, "import re\n", "import re\nimport os\n"),
    "before text": ({"before": "t requests", "new": "import os\n"}, "import re\n", "import re\nimport os\n"),
    "after text, unindented": (
        {"after": "sum(self", "new": "x = 1"},
        "prices)\n",
        "prices)\n        x = 1\n",
    ),
    "after a method": ({"after": "Cart.total", "new": METHOD}, "    def clear", f"{METHOD}\n    def clear"),
    "after a method, unindented": (
        {"after": "total", "new": "\ndef size(self):\n    return 0\n\n"},
        "    def clear",
        f"{METHOD}\n    def clear",
    ),
    "only the first line unindented": (
        {"after": "total", "new": METHOD.lstrip()},
        "    def clear",
        f"{METHOD}\n    def clear",
    ),
    "before a comment": ({"before": "Cart.total", "new": METHOD}, "    # The", f"{METHOD}\n    # The"),
    "a method after its class": ({"after": "Cart", "new": METHOD}, "\n\n@cache", f"\n{METHOD}\n\n@cache"),
    "after a class": ({"after": "Cart", "new": FUNCTION}, "@cache", f"{FUNCTION}\n\n@cache"),
    "a function after a method": ({"after": "total", "new": FUNCTION}, "@cache", f"{FUNCTION}\n\n@cache"),
    "before a header": ({"before": "def load(", "new": FUNCTION}, "@cache", f"{FUNCTION}\n\n@cache"),
    "after a header": ({"after": "def total(", "new": METHOD}, "    def clear", f"{METHOD}\n    def clear"),
    "a decorator": ({"before": "def load(", "new": "@traced"}, "@cache\n", "@cache\n@traced\n"),
    "a first statement": ({"after": "def load(", "new": "    check()"}, "name):\n", "name):\n    check()\n"),
    "after a constant": ({"after": "LIMIT", "new": "OTHER = 4"}, "= 3\n", "= 3\nOTHER = 4\n"),
    "append": ({"new": FUNCTION}, "return Cart()\n", f"return Cart()\n\n\n{FUNCTION}"),
    "append a line": ({"new": "load(1)"}, "return Cart()\n", "return Cart()\nload(1)\n"),
    "symbol keeps what is above": (
        {"symbol": "Cart.total", "new": "def total(self):\n    return 0"},
        "result = sum(self.prices)\n        return result",
        "return 0",
    ),
    "symbol with a decorator": (
        {"symbol": "total", "new": "    @cached\n    def total(self):\n        return 0\n"},
        "@property\n    def total(self):\n        result = sum(self.prices)\n        return result",
        "@cached\n    def total(self):\n        return 0",
    ),
    "a string is not indented": (
        {"symbol": "clear", "new": 'def clear(self):\n    """A\n    b."""\n    return """\nx"""'},
        "result = self.prices.clear()\n        return result",
        '"""A\n        b."""\n        return """\nx"""',
    ),
    "delete the last": (
        {"symbol": "load", "new": ""},
        "\n\n@cache\ndef load(name):\n    return Cart()\n",
        "",
    ),
    "delete a method": (
        {"symbol": "clear", "new": ""},
        "\n    def clear(self):\n        result = self.prices.clear()\n        return result\n",
        "",
    ),
    "span": (
        {"old": "result = sum[…]return result", "new": "return 0"},
        "result = sum(self.prices)\n        return result",
        "return 0",
    ),
    "all, whole words": ({"old": "re", "new": "os", "all": True}, "import re\n", "import os\n"),
    "all": ({"old": "result", "new": "value", "replace_all": True}, "result", "value"),
    "every field filled in": (
        {"old": "", "after": "LIMIT", "new": "B = 4", "all": False},
        "3\n",
        "3\nB = 4\n",
    ),
}


@pytest.mark.parametrize("saved", ["plain", "windows", "unended"])
@pytest.mark.parametrize("case", PYTHON)
def test_each_form_lands_where_it_should(context, repo, case, saved):
    def on_disk(text):
        if saved == "windows":
            return BOM_UTF8 + text.replace("\n", "\r\n").encode()
        return (text.removesuffix("\n") if saved == "unended" else text).encode()

    edit, old, new = PYTHON[case]
    path = repo.write("cart.py", on_disk(CART))
    outcome = patch_file(context, "cart.py", changes=[edit])
    assert outcome.ok, outcome.text
    assert path.read_bytes() == on_disk(CART.replace(old, new))


@pytest.mark.parametrize(
    ("name", "before", "edit", "after"),
    [
        (
            "a.go",
            "package a\n\n// F is f.\nfunc (s *S) F() {\n\tx()\n}\n",
            {"symbol": "S.F", "new": "func (s *S) F() {\n\ty()\n}"},
            "package a\n\n// F is f.\nfunc (s *S) F() {\n\ty()\n}\n",
        ),
        (
            "a.js",
            "class A {\n\tf() {\n\t\tx()\n\t}\n}\n",
            {"after": "A.f", "new": "g() {\n  y()\n}"},
            "class A {\n\tf() {\n\t\tx()\n\t}\n\n\tg() {\n\t\ty()\n\t}\n}\n",
        ),
        (
            "a.js",
            "function f() {\n  if (a) {\n    b()\n  }\n}\nfunction g() {\n}\n",
            {"old": "function f[…]\n}", "new": "const f = 1"},
            "const f = 1\nfunction g() {\n}\n",
        ),
        (
            "a.rs",
            "/// Old.\n#[inline]\nfn f() {}\n",
            {"symbol": "f", "new": "/// New.\nfn f() { g() }"},
            "/// New.\nfn f() { g() }\n",
        ),
        (
            "A.java",
            "class A {\n  @Override\n  int f() { return 1; }\n}\n",
            {"symbol": "A.f", "new": "int f() { return 2; }"},
            "class A {\n  @Override\n  int f() { return 2; }\n}\n",
        ),
        ("a.md", "# Log\n\n- a\n", {"after": "# Log\n\n", "new": "- b"}, "# Log\n\n- b\n- a\n"),
        ("a.md", "a […] b\nb\n", {"old": "a […] b", "new": "c […]"}, "c […]\nb\n"),
    ],
)
def test_other_languages(context, repo, name, before, edit, after):
    repo.write(name, before)
    assert patch_file(context, name, changes=[edit]).ok
    assert repo.read(name) == after


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"after": "return result"}, "after occurs more than once in cart.py, at lines 12, 16"),
        ({"before": "no such text"}, "before was not found"),
        ({"symbol": "Cart.totals"}, "It has Cart.total"),
        ({"old": "result =[…]return"}, "more than once"),
        ({"old": "class Cart[…]return result"}, "could end at line 12 or 16"),
        ({"old": "def load[…]import"}, "not found after its start"),
        ({"old": "def load[…]"}, "first words"),
        ({"old": "def load[…]Cart()", "new": "def read[…]Cart()"}, "written out whole"),
        ({"old": "LIMIT", "after": "LIMIT"}, "one place"),
        ({"anchor": "LIMIT"}, "Unknown field 'anchor'"),
        ({"old": 1}, "Give old"),
        ({"after": 12}, "must be text"),
        ({"symbol": "load", "all": True}, "all goes with old"),
    ],
)
def test_a_doubtful_edit_is_refused(context, repo, edit, reason):
    repo.write("cart.py", CART)
    outcome = patch_file(context, "cart.py", changes=[{"new": "x = 1"} | edit])
    assert not outcome.ok
    assert reason in outcome.text
    assert repo.read("cart.py") == CART


def test_a_name_with_two_meanings_is_refused(context, repo):
    repo.write("a.py", "class A:\n    def f(self): ...\nclass B:\n    def f(self): ...\nx = 1; y = 2\n")
    edits = [{"symbol": "f", "new": ""}, {"after": "f", "new": "z = 1"}, {"symbol": "x", "new": "x = 3"}]
    text = patch_file(context, "a.py", changes=edits).text
    assert "Edits 1, 2 failed: f is defined more than once: A.f at line 2, B.f at line 4" in text
    assert "Edit 3 failed: x shares a line with y" in text


def test_good_edits_land_and_a_failed_one_is_mended_without_its_text(context, repo):
    repo.write("cart.py", CART)
    edits = [{"after": "return result", "new": LONG}, {"before": "import re\n", "new": "import os"}]
    outcome = patch_file(context, "cart.py", changes=edits)
    assert not outcome.ok
    assert repo.read("cart.py") == "import os\n" + CART
    assert outcome.text.startswith("Patched cart.py:1\nEdit 1 failed: after occurs more than once")
    for code in (part for part in outcome.parts if isinstance(part, Code)):
        assert code.text.splitlines() == repo.read("cart.py").splitlines()[code.start - 1 : code.end]

    reference = re.search(r'new="(.+?)"', outcome.text)[1]
    assert patch_file(context, "cart.py", changes=[{"after": "load", "new": reference}]).ok
    assert repo.read("cart.py").endswith(f"Cart()\n\n\n{LONG}")
    assert "no longer kept" in patch_file(context, "cart.py", changes=[{"new": "kept:00000"}]).text


def test_without_the_switch_a_list_is_all_or_nothing(context, repo):
    repo.write("a.txt", "a\n")
    context = replace(context, policy=load_policy("default", {"independent_edits": False}))
    assert not patch_file(context, "a.txt", changes=[{"old": "a", "new": "b"}, {"old": "q", "new": "r"}]).ok
    assert repo.read("a.txt") == "a\n"


@pytest.mark.parametrize("edit", [{"symbol": "load"}, {"old": "def load[…]Cart()"}])
@pytest.mark.parametrize(
    "history", ["read", "read, then patched", "changed by a command", "shown with the task"]
)
def test_unquoted_lines_are_not_replaced_in_a_changed_file(context, repo, edit, history):
    repo.write("cart.py", CART)
    if history == "shown with the task":
        context.in_view.read([Code("cart.py", 1, CART)], [Code("cart.py", 1, CART)], step=0)
    else:
        read_file_lines(context, "cart.py")
    repo.write("cart.py", CART.replace("    return Cart()", "    mine()\n    return Cart()"))
    if history == "read, then patched":
        patch_file(context, "cart.py", "LIMIT = 3", "LIMIT = 4")
    if history == "changed by a command":
        context.seen.forget("cart.py")

    edits = [{"new": "def load(): ..."} | edit]
    assert not preview(context, path="cart.py", changes=[{"new": "x = 1"}, *edits]).ok
    refusal = patch_file(context, "cart.py", changes=edits)
    assert "has changed" in refusal.text
    assert "mine()" in refusal.text
    assert "mine()" in repo.read("cart.py")
    context.in_view.read(refusal.parts[1:], refusal.parts[1:], step=1)
    assert patch_file(context, "cart.py", changes=edits).ok


@pytest.mark.parametrize("path", ["src", "src/**/*.py", "*.py"])
def test_a_rename_across_files(context, repo, path):
    repo.write("src/a.py", "load(load, loader)\n")
    repo.write("src/deep/b.py", b"load()\r\n")
    repo.write("notes.md", "load\n")
    outcome = patch_file(context, path, "load", "read", all=True)
    assert outcome.text == "Patched src/a.py (2 replaced)\nPatched src/deep/b.py (1 replaced)"
    assert repo.read("src/a.py") == "read(read, loader)\n"
    assert (repo.root / "src/deep/b.py").read_bytes() == b"read()\r\n"
    assert repo.read("notes.md") == "load\n"


def test_a_rename_that_reaches_a_protected_file_changes_none(context, repo):
    repo.write("a.py", "load()\n")
    repo.write("b.py", "load()\n")
    context.paths.protect_files(["b.py"])
    assert "b.py is read-only" in patch_file(context, ".", "load", "read", all=True).text
    assert repo.read("a.py") == "load()\n"


def test_appending_creates_a_file_but_never_from_a_glob(context, repo):
    assert patch_file(context, "new/a.md", changes=[{"new": "a"}, {"new": "b"}]).ok
    assert repo.read("new/a.md") == "a\nb\n"
    assert not patch_file(context, "*.md", changes=[{"new": "a"}]).ok


def test_the_schemas_are_short_and_the_small_policy_shows_the_plain_form():
    tools = [all_tools()[name] for name in ("patch_file", "write_file")]
    schemas = [tool.schema(load_policy("default")) for tool in tools]
    assert count_tokens(json.dumps(schemas, separators=(",", ":"), ensure_ascii=False)) <= 210
    assert list(schemas[0]["parameters"]["properties"]) == ["path", "changes"]
    assert list(tools[0].schema(load_policy("small"))["parameters"]["properties"]) == ["path", "old", "new"]


def test_lines_that_were_left_out_of_a_read_are_not_lost(context, repo):
    source = 'def f():\n    """One.\n\n    Two.\n    """\n    check()\n    return 1\n'
    repo.write("a.py", source)
    edits = [{"symbol": "f", "new": "def f():\n    return 2"}]

    def show(*code):
        context.in_view.read(code, code, step=1)

    show(Code("a.py", 1, 'def f():\n    """One.\n'), Code("a.py", 7, "    return 1\n"))
    refusal = patch_file(context, "a.py", changes=edits)
    assert refusal.parts[1:] == (Code("a.py", 6, "    check()\n"),)
    assert repo.read("a.py") == source

    show(refusal.parts[1])
    assert "Kept the docstring" in patch_file(context, "a.py", changes=edits).text
    assert repo.read("a.py") == source.replace("check()\n    return 1", "return 2")


def test_a_definition_with_no_clear_end_is_not_replaced(context, repo):
    source = "function f() {\n  if (a) {\n}\nfunction g() {\n}\n"
    repo.write("a.js", source)
    assert not patch_file(context, "a.js", changes=[{"symbol": "f", "new": "function f() {}"}]).ok
    assert repo.read("a.js") == source


def test_what_was_not_quoted_is_counted_and_so_is_needless_rewriting(context, repo):
    body = "".join(f"    step({n})\n" for n in range(20))
    repo.write("a.py", f"def f():\n{body}")

    def saved(new):
        return preview(context, path="a.py", changes=[{"symbol": "f", "new": new}]).unquoted_tokens

    assert 0 < saved("def f():\n    pass") < count_tokens(body)
    assert saved(f"def f():\n{body}    done()") < 0


def test_a_list_sent_as_edits_lands_whole_or_not_at_all(context, repo):
    repo.write("a.txt", "a\n")

    assert not patch_file(context, "a.txt", edits=[{"old": "a", "new": "b"}, {"old": "q", "new": "r"}]).ok
    assert repo.read("a.txt") == "a\n"


def test_an_exact_match_is_not_indented_anew_if_that_would_break_the_file(context, repo):
    repo.write("a.py", "from b import (one,\n               two)\n")
    patch_file(context, "a.py", "  two)", "  two)\nfrom c import three")

    assert repo.read("a.py") == "from b import (one,\n               two)\nfrom c import three\n"
