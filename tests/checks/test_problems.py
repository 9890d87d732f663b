from pathlib import Path

import pytest

from agent.checks.problems import Problem, condense, new_problems, read_problems


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("src/a b.x:2: error: Bad type  [arg-type]\nsrc/a b.x:2: note: See\nFound 1", "Bad type [arg-type]"),
        ("src/a b.x(2,7): error TS2322: Bad type.\n  More.", "TS2322: Bad type."),
        ("\x1b[96msrc/a b.x\x1b[0m:2:7 - error TS2322: Bad type.\r\n", "TS2322: Bad type."),
        ("src/a b.x:2:1: F401 [*] `os` is unused", "F401 `os` is unused"),
        ("ROOT/web/src/a b.x\n  ROOT/web/src/a b.x:2:5 - error: Bad (rule)", "Bad (rule)"),
        ("\nROOT/web/src/a b.x\n  1:1  warning  Meh  a\n  2:7  error  Unused  b\n\n✖ 2", "Unused b"),
        ("warning: meh\n --> src/a b.x:1:1\nerror: bad\n --> src/a b.x:2:5\n  |", "bad"),
    ],
    ids=["mypy", "tsc", "tsc-pretty", "ruff", "pyright", "eslint", "rustc"],
)
def test_errors_are_read_with_paths_from_the_root(repo, output, message):
    repo.write("web/src/a b.x", "\ufeffone\r\n  two\r\n")

    problems = read_problems(output.replace("ROOT", str(repo.root)), repo.root, Path("web"))

    assert problems == [Problem("web/src/a b.x", 2, message, "two")]


def test_a_problem_stays_old_when_it_moves_and_a_second_like_it_is_new():
    before = [Problem("a", 5, "Bad", "x"), Problem("a", 9, "As on line 3", "y"), Problem("b", 1, "Odd", "z")]
    added = Problem("a", 5, "Bad", "new")
    moved = [Problem("a", 6, "Bad", "x"), Problem("a", 10, "As on line 4", "Y"), Problem("c", 1, "Odd", "z")]

    assert new_problems([added, *moved], before) == [added]


def test_each_message_is_given_once_and_what_is_cut_is_counted():
    problems = [Problem("a.py", line, "Undefined x") for line in range(1, 8)]
    problems += [Problem("b.py", line, f"Undefined name_{line}") for line in range(100)]

    lines = condense(problems, 60).split("\n")

    assert lines[0] == "a.py:1,2,3,4,5 and 2 more places: Undefined x"
    assert lines[-1] == f"and {100 - len(lines[1:-1])} more" and len(lines) < 8
