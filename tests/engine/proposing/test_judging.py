import pytest

from agent.core.outcome import Failure, Location, SuiteRun
from agent.engine.workflows.proposing.judging import judge


@pytest.mark.parametrize(
    ("before", "after", "is_shown"),
    [
        ("No match.\nInput: 'a'", "No match.\nInput: 'b'", True),
        ("assert 1 == 3", "assert 2 == 3", True),
        ("<Cart at 0x7f01> is empty", "<Cart at 0x7fa2> is empty", False),
        ("Missing:\n/tmp/pytest-1/a.txt", "Missing:\n/tmp/pytest-2/a.txt", False),
        ("Late at 10:15:01, after 12 ms", "Late at 10:15:09, after 8.5 ms", False),
    ],
)
def test_the_model_is_shown_only_a_failure_that_is_new(before, after, is_shown):
    target = Failure("test_cart", message=before)
    first = SuiteRun("pytest", 1, (target,))
    second = SuiteRun("pytest", 1, (Failure("test_cart", message=after),))
    assert bool(judge(second, first, {"test_cart"}, target).lesson) is is_shown


@pytest.mark.parametrize(
    ("line", "also_failing", "changed", "gets_further"),
    [
        (9, (), ["cart.rs"], True),
        (5, (), ["cart.rs"], False),
        (9, (Failure("test_other"),), ["cart.rs"], False),
        (9, (), ["crate/src/lib.rs"], False),
    ],
)
def test_a_later_line_is_progress_unless_something_broke_or_the_test_moved(
    line, also_failing, changed, gets_further
):
    target = Failure("test_cart", locations=(Location("src/lib.rs", 5),))
    now = Failure("test_cart", locations=(Location("src/lib.rs", line),))
    first = SuiteRun("cargo test", 1, (target,))
    second = SuiteRun("cargo test", 1, (now, *also_failing), complete=True)
    assert judge(second, first, {"test_cart"}, target, changed).gets_further is gets_further
