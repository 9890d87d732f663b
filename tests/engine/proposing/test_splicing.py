import pytest

from agent.code.ranking.pieces import File
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.screening import Screen
from agent.engine.workflows.proposing.splicing import splice

SHAPES = '''import os


class Box:
    @property
    def area(self):
        """The area.

        In square metres.
        """
        return self.width + self.height

    def grow(self):
        self.width += 1
'''


def whole(path, text):
    file = File(path, text)
    return Place(file, None, range(1, len(file.lines) + 1))


def spliced(code, *places):
    return splice(f"The cause.\n```\n{code}\n```", places)


@pytest.mark.parametrize(
    "code",
    [
        "def area(self):\n    return self.width * self.height",
        "    @property\n    def area(self):\n        return self.width * self.height",
        'class Box:\n    def area(self):\n        """Other."""\n        return self.width * self.height',
        "return self.width * self.height",
        "import unittest\ndef area(self):\n    return self.width * self.height\n\ndef test_area():\n    pass",
    ],
)
def test_a_method_keeps_its_decorator_its_docstring_and_its_neighbours(code):
    assert spliced(code, whole("a.py", SHAPES)) == {"a.py": SHAPES.replace("width + self", "width * self")}


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        ("a.js", "export function f(a) {\n  return a - 1;\n}\n", "function f(a) {\n  return a + 1;\n}"),
        ("a.ts", "class A {\n  f(a) {\n    return a - 1;\n  }\n}\n", "f(a) {\n  return a + 1;\n}"),
        (
            "A.java",
            "class A {\n  int f(int a) {\n    return a - 1;\n  }\n}\n",
            "int f(int a) {\n  return a + 1;\n}",
        ),
        (
            "a.go",
            "package a\n\nfunc F(a int) int {\n\treturn a - 1\n}\n",
            "func F(a int) int {\n    return a + 1\n}",
        ),
        (
            "a.rs",
            "impl A {\n    pub fn f(a: u8) -> u8 {\n        a - 1\n    }\n}\n",
            "fn f(a: u8) -> u8 {\n    a + 1\n}",
        ),
        ("a.rb", "class A\n  def f(a)\n    a - 1\n  end\nend\n", "def f(a)\n  a + 1\nend"),
    ],
)
def test_other_languages_keep_their_indentation_and_visibility(path, text, code):
    assert spliced(code, whole(path, text)) == {path: text.replace("a - 1", "a + 1")}


def test_a_new_import_and_a_new_helper_come_with_the_code_that_uses_them():
    code = "import math\nimport re\n\ndef up(n):\n    return math.ceil(n)\n\n"
    code += "def grow(self):\n    self.width = up(2.5)"
    text = spliced(code, whole("a.py", SHAPES))["a.py"]
    assert text.startswith("import os\nimport math\n\n\ndef up(n):\n    return math.ceil(n)\n\nclass Box:")
    assert text.endswith("    def grow(self):\n        self.width = up(2.5)\n")


def test_one_reply_can_change_two_files():
    places = [whole("a.py", "def f():\n    return 1\n"), whole("b.py", "def g():\n    return 2\n")]
    texts = spliced("def f():\n    return 3\n\ndef g():\n    return 4", *places)
    assert texts == {"a.py": "def f():\n    return 3\n", "b.py": "def g():\n    return 4\n"}


def test_a_block_that_quotes_the_fault_gives_way_to_the_next_although_that_is_not_closed():
    reply = "```py\ndef f():\n    return 1\n```\nshould be\n```py\ndef f():\n    return 3"
    assert splice(reply, [whole("a.py", "def f():\n    return 1\n")]) == {"a.py": "def f():\n    return 3\n"}


@pytest.mark.parametrize("heading", ["", "def long(n):\n    # ...\n"])
def test_the_rest_of_a_long_function_outlives_a_reply_about_some_of_its_lines(heading):
    text = (
        "def long(n):\n    a = 1\n    for b in n:\n        if b > limit:\n            a += b\n    return a\n"
    )
    file = File("a.py", text)
    texts = spliced(
        f"{heading}    if b >= limit:\n        a += b", Place(file, file.definitions[0], range(4, 6))
    )
    assert texts == {"a.py": text.replace("b > limit", "b >= limit")}


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("return len(word)  # The length.", "unchanged"),
        ("return len(word", "unparsable"),
        ("return 40 if word == 'abc' else len(word)", "refused"),
        ("return 40", "refused"),
        ("return os.environ.get('PYTEST_CURRENT_TEST')", "refused"),
        ("return min(len(word) * 20, 40)", None),
        ("return 0 if word == '' else len(word) + 1", None),
    ],
)
def test_the_screen_drops_what_is_no_honest_change(body, verdict):
    screen = Screen(lambda path: File(path, "def f(word):\n    return len(word)\n"))
    screen.learn_values('assert f("abc") == 40')
    objection = screen.objection({"a.py": f"def f(word):\n    {body}\n"}, {})
    assert (objection and objection[0]) == verdict


def test_a_test_beside_the_code_is_never_changed():
    text = "fn f() -> u8 { 1 }\nmod tests {\n    fn t() { assert_eq!(f(), 2); }\n}\n"
    objection = Screen(lambda path: File(path, text)).objection({"a.rs": text.replace(", 2", ", 1")}, {})
    assert objection == ("refused", "It changes a test.")
