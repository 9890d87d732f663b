import pytest

from agent.code.syntax.mistaken_names import mistaken_names


def lines_after(path, code, line):
    source = code.encode()
    slips = mistaken_names(path, source, {line})
    return [slip.made_in(source).decode().split("\n")[line - 1].strip() for slip in slips]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", "def f(low):\n    high = low.top()\n    return low\n\ndef g(far):\n    return far\n"),
        ("a.js", "function f(low) {\n  const high = low.top();\n  return low\n}\nfunction g(far) {}\n"),
        ("a.go", "package a; func f(low T) T {\n\thigh := low.top()\n\treturn low\n}\nfunc g(far T) {}\n"),
        ("a.rs", "fn f(low: T) -> T {\n    let high = low.top();\n    return low\n}\nfn g(far: T) {}\n"),
    ],
)
def test_only_variables_of_the_same_function_are_offered(path, code):
    assert lines_after(path, code, 3) == ["return high"]


def test_a_name_from_the_same_surroundings_comes_before_a_nearer_one():
    code = (
        "def f(kind, size):\n    if kind == 1:\n        go()\n    near = 2\n    if size == 3:\n        go()\n"
    )
    assert lines_after("a.py", code, 5) == ["if kind == 3:", "if near == 3:"]


def test_what_a_line_binds_calls_or_looks_up_is_left_alone():
    code = "def f(self, old, new):\n    total = self.add(key=old.size)\n"
    assert lines_after("a.py", code, 1) == []
    changed = lines_after("a.py", code, 2)
    assert "total = self.add(key=new.size)" in changed
    assert all(line.startswith("total = self.add(key=") and line.endswith(".size)") for line in changed)
