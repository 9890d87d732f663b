import pytest

from agent.code.syntax.errors import new_syntax_error


@pytest.mark.parametrize(
    ("name", "before", "after", "line"),
    [
        ("a.py", "if a:\n    b\n", "if a:\n    b\n  c\n", 3),
        ("a.py", "x = = 1\n\ndef f():\n    pass\n", "x = = 1\n\ndef f(:\n    pass\n", 3),
        ("a.json", "", '{\n"a": }', 2),
        ("a.toml", "a = 1\n", 'a = 1\nb = "', 2),
        ("a.go", "package a\nfunc f() {}\n", "package a\nfunc f( {}\n", 2),
    ],
)
def test_a_new_error_is_named_with_its_line(name, before, after, line):
    assert f"line {line}" in new_syntax_error(name, before, after)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.py", "x = = 1\n", "y = 2\nx = = 1\n"),
        ("a.py", "", "x = '\\d'\n"),
        ("a.py", "", "type Id = int\n"),
        ("a.c", "int f( {\n", "int x;\nint f( {\n"),
        ("a.json", "// settings\n{}", '// settings\n{"a": 1}'),
        ("a.txt", "", "(("),
    ],
)
def test_old_errors_and_sound_code_pass(name, before, after):
    assert new_syntax_error(name, before, after) is None
