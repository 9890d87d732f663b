import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.outcome import Location, Tally
from agent.core.tokens import count_tokens
from agent.testing.logs import lines
from agent.testing.logs.compact import compact, compact_command, compact_file
from tests.testing.logs.samples import EXPECTED, log

NOISE = "".join(f"step {n} of the build is done\n" for n in range(2000))


def pytest_log(*failures):
    sections = "".join(
        f"____ test_it[{n}] ____\n\n>   check()\nE   {message}\n\n{place}: Error\n"
        for n, (place, message) in enumerate(failures)
    )
    verdicts = "".join(f"FAILED t.py::test_it[{n}]\n" for n in range(len(failures)))
    ending = f"=== short test summary info ===\n{verdicts}{len(failures)} failed in 1s\n"
    return f"=== FAILURES ===\n{sections}{ending}"


@pytest.mark.parametrize("name", EXPECTED)
def test_names_every_failure_and_knows_whether_the_suite_ended(name):
    report = compact(log(name), 560)
    assert [text for text in EXPECTED[name]["must_keep"] if text not in report.text] == []
    assert report.complete == EXPECTED[name]["complete"]
    if failed := EXPECTED[name]["failed"]:
        assert sorted(failure.name for failure in report.failures) == sorted(failed)


@pytest.mark.parametrize(
    ("name", "outer", "inner"),
    [
        ("pytest_default", ("tests/test_pricing.py", 19), ("shop/pricing.py", 10)),
        ("pytest_recursion", ("tests/test_tree.py", 9), ("shop/tree.py", 9)),
        ("jest_default_suite_error", ("test/cart.test.js", 17), ("src/cart.js", 10)),
        ("vitest_default_color", ("test/cart.test.js", 18), ("src/cart.js", 10)),
        ("junit_console", ("PricingTest.java", 14), ("Pricing.java", 9)),
    ],
)
def test_locations_run_from_the_test_to_the_fault(name, outer, inner):
    ends = [(failure.locations[0], failure.locations[-1]) for failure in compact(log(name), 600).failures]
    assert (Location(*outer), Location(*inner)) in ends


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("jest_default_suite_error", "test/pdf.test.js"),
        ("jest_each_syntax_error", "./b.spec.js"),
        ("vitest_each_syntax_error", "b.spec.js"),
        ("node_test_tap", "/srv/ci/project/test/b.test.js"),
    ],
)
def test_only_a_file_that_did_not_load_stands_in_for_tests(name, file):
    assert [failure.name for failure in compact(log(name), 600).failures if failure.stands_in] == [file]


@pytest.mark.parametrize("name", ["playwright_list", "mocha_spec", "ava", "bun", "deno", "tape"])
def test_a_runner_without_a_reader_loses_its_passing_lines(name):
    assert "keeps line" not in compact(log(name), 560).text


@pytest.mark.parametrize(
    "output",
    [
        "Steps:\n1) Open app.py:3 and look.\n2) Run it.\n",
        "  ✘  1 a.spec.js:3:1 › flaky (2ms)\n  1) a.spec.js:3:1 › flaky\n Error: x\n at a.js:1:2\n1 flaky\n",
    ],
)
def test_a_list_and_a_test_that_passes_at_its_second_try_are_no_failures(output):
    report = compact(output, 600)
    assert not report.counted_failures and "FAILED" not in report.text


@pytest.mark.parametrize(
    ("output", "tally"),
    [
        ("1 failed, 5 passed, 2 skipped, 3 deselected, 1 xfailed in 0.1s", Tally(6, 6)),
        ("no tests ran in 0.01s", Tally(0, 0)),
        ("Ran 6 tests in 0.005s\n\nOK (skipped=1, expected failures=2)", Tally(3, 3)),
        ("test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 4 filtered out", Tally(2, 5)),
        ("Test Suites: 1 skipped, 0 of 1 total\nTests: 3 skipped, 3 total", Tally(0, 3)),
        ("TAP version 13\nok 1 - /app/a.test.js\nok 2 - adds\n# pass 2\n# fail 0\n# todo 1", Tally(1, 1)),
        ("ok  \tshop\t0.002s [no tests to run]\n?   \tshop/cmd\t[no test files]", Tally(0, 0)),
        ("ok  \tshop\t0.002s [no tests to run]\nok  \tshop/cart\t0.004s", None),
        ("=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\nok  \tshop\t0.002s", Tally(0, 1)),
        ("  7 passing (4ms)\n  2 pending", Tally(7, 2)),
        ("9 examples, 0 failures, 1 pending", Tally(8, 1)),
        ("Tests: 9, Assertions: 12, Failures: 1, Skipped: 2.", Tally(7, 2)),
        ("Found 0 errors.\n0 errors, 2 warnings\nAll good.", None),
    ],
)
def test_counts_the_tests_that_ran_and_those_that_did_not(output, tally):
    assert compact(output + "\n", 600).tally == tally


@given(st.integers(20, 120), st.floats(0, 0.99), st.sampled_from(["diff", "two lines", "one line"]))
def test_a_differing_value_survives_wherever_it_stands(size, share, form):
    items = [f"'key{n}': {n}" for n in range(size)]
    at = int(size * share)
    got, wanted = ([*items[:at], f"'key{at}': '{odd}'", *items[at + 1 :]] for odd in ("seen", "wished"))
    if form == "diff":
        details = [*items[:at], f"- {wanted[at]}", f"+ {got[at]}", *items[at + 1 :]]
    elif form == "two lines":
        details = [f"Expected: {{{', '.join(wanted)}}}", f"Actual: {{{', '.join(got)}}}"]
    else:
        details = [f"{{{', '.join(got)}}} != {{{', '.join(wanted)}}}"]
    message = "\nE   ".join(["AssertionError: they differ", *details])
    text = compact(pytest_log(("a.py:1", message), ("b.py:2", "KeyError: 3")), 250).text
    assert all(kept in text for kept in (got[at], wanted[at], "a.py:1", "b.py:2"))


def test_a_diff_is_kept_only_where_it_says_more_than_the_message():
    short = "AssertionError: assert '1.0 kg' == '1 kg'\nE   - 1 kg\nE   + 1.0 kg"
    clipped = "AssertionError: assert 'tea...3.0 kg' == 'tea...3 kg'\nE   - tea, 3 kg\nE   + tea, 3.0 kg"
    dicts = "AssertionError: {'kg': 1} != {'kg': 2}\nE   - {'kg': 1}\nE   + {'kg': 2}"
    report = compact(pytest_log(("a.py:1", short), ("b.py:1", dicts), ("c.py:1", clipped)), 600)
    assert [failure.message.splitlines()[1:] for failure in report.failures] == [
        [],
        [],
        ["- tea, 3 kg", "+ tea, 3.0 kg"],
    ]
    assert "assert '1.0 kg' == '1 kg'" in report.text


@pytest.mark.parametrize("name", ["pytest_color", "go_panic", "node_test_spec", "cargo_compile_error"])
def test_time_stamps_line_ends_and_block_size_change_nothing(name, monkeypatch):
    expected = compact(log(name), 600)
    stamped = "".join(f"2025-01-02T03:04:05.1234567Z {line}\r\n" for line in log(name).splitlines())
    assert compact_file(io.StringIO("\ufeff" + stamped), 600) == expected
    monkeypatch.setattr(lines, "BLOCK", 4096)
    assert compact(log(name), 600) == expected


@pytest.mark.parametrize("odd", [("a.py:1", "KeyError: 'odd'"), ("b.py:9", "assert 1 == 0")])
def test_a_different_failure_is_not_lost_among_like_ones(odd):
    report = compact(pytest_log(*(("a.py:1", f"assert {n} == 0") for n in range(300)), odd), 600)
    assert all(text in report.text for text in (*odd, "test_it[300]", "and 299 like it"))
    assert len(report.failures) == 301


def test_failures_that_do_not_fit_are_counted():
    report = compact(pytest_log(*((f"a.py:{n}", "boom") for n in range(200))), 300)
    assert report.text.endswith(f"[{200 - report.text.count('FAILED')} more not listed]")


def test_a_run_with_more_failures_than_are_kept_is_not_complete(monkeypatch):
    monkeypatch.setattr("agent.testing.logs.readers.base.MAX_PROBLEMS", 2)
    report = compact(log("go_failure_default"), 600)
    assert len(report.failures) == 2 and not report.complete


def test_a_crash_after_a_failure_is_shown():
    report = compact("--- FAIL: TestA (0.00s)\n    a_test.go:3: no\n" + NOISE + "Killed\n", 600)
    assert "a_test.go:3: no" in report.text and report.text.endswith("Killed")
    assert not report.complete


def test_a_later_step_is_not_hidden_by_a_green_suite():
    report = compact(log("pytest_pass_warnings") + "a.py:3: error: Missing return  [return]\n", 600)
    assert "a.py:3: error: Missing return" in report.text
    assert not report.complete


def test_cargo_without_capture():
    lines = ["running 1 test", 'test c ... Error: "bad"', "FAILED", "", "failures:", "    c", ""]
    report = compact("\n".join([*lines, "test result: FAILED. 0 passed; 1 failed"]), 600)
    assert [(failure.name, failure.message) for failure in report.failures] == [("c", 'Error: "bad"')]


def test_surefire():
    report = compact(
        "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s"
        " <<< FAILURE! -- in a.T\n"
        "[ERROR] a.T.adds -- Time elapsed: 0.01 s <<< FAILURE!\n"
        "org.opentest4j.AssertionFailedError: expected: <1> but was: <2>\n"
        "\tat org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:528)\n"
        "\tat a.T.adds(T.java:4)\n\n[INFO] Results:\n[ERROR]   T.adds:4 expected: <1> but was: <2>\n"
        "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE\n",
        600,
    )
    assert [(failure.name, failure.locations) for failure in report.failures] == [
        ("a.T.adds", (Location("T.java", 4),))
    ]
    assert report.complete


def test_the_fallback_keeps_an_error_in_the_middle_and_the_last_ten_lines():
    crash = 'Traceback (most recent call last):\n  File "job.py", line 7, in run\n    load()\nKeyError: 3\n'
    report = compact(NOISE + crash + NOISE, 600)
    assert crash in report.text
    assert report.text.endswith("\n".join(NOISE.splitlines()[-10:]))
    assert report.failures[0].locations == (Location("job.py", 7),)
    assert not report.complete


def test_the_last_error_survives_any_number_of_earlier_ones():
    errors = "".join(f"error: bad {'x' * (n % 90)}\n" for n in range(900))
    assert "fatal: disk full" in compact(errors + "fatal: disk full\n" + NOISE, 600).text


def test_command_output_that_fits_is_unharmed():
    output = "  a.c:1: error: x\r\n\n\ttabs  \n"
    assert compact_command(output, 600) == output


REAL_LINES = sorted({line for name in EXPECTED for line in log(name).splitlines()[-45:]})


@given(st.lists(st.sampled_from(REAL_LINES) | st.text(), max_size=80), st.integers(0, 700))
def test_any_output_stays_under_any_cap(some_lines, cap):
    assert count_tokens(compact("\n".join(some_lines), cap).text) <= cap


@given(st.sampled_from(sorted(EXPECTED)), st.floats(0, 1), st.integers(0, 700))
def test_a_log_cut_anywhere_stays_under_the_cap(name, share, cap):
    output = log(name)
    assert count_tokens(compact(output[: int(len(output) * share)], cap).text) <= cap
