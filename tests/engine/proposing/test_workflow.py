"""The scripted replies stand in for a model. They say nothing of what one can do."""

import pytest

from agent.engine.workflows.proposing import rehearsal
from tests.driver import FIX, TEST_CALC, UNITTEST

SEARCH = ("--set", "candidates=6", "--set", "opening_coverage_seconds=0")


def propose(body, head="def add(a, b):"):
    return f"It subtracts.\n```python\n{head}\n    {body}\n```"


def verdicts(run):
    return [event["verdict"] for event in run.events("candidate")]


def test_only_the_winner_touches_the_tree_and_every_candidate_is_booked(farthing, buggy, monkeypatch):
    monkeypatch.setattr(rehearsal, "_MARGIN_SECONDS", 0.5)
    buggy.write("calc.py", b"\xef\xbb\xbfdef add(a, b):\r\n    return a - b\r\n")
    misses = ["No idea.", propose("return 5"), propose("return a + c"), propose("return a + c")]
    run = farthing.fix([*misses, propose("while True: pass"), propose("return a + b")], *SEARCH)

    assert verdicts(run) == ["no_code", "refused", "failed", "repeated", "failed", "passed"]
    assert (run.code, run.result["answer"], run.result["tests"]) == (0, "It subtracts.", "passed")
    assert (buggy.root / "calc.py").read_bytes() == b"\xef\xbb\xbfdef add(a, b):\r\n    return a + b\r\n"
    assert len(run.events("files_changed")) == 1
    assert not any("tools" in body for body in run.provider.requests)
    assert "-1 != 5" in run.text(0)
    assert run.text(1).startswith(run.text(0).rpartition("\n")[0])
    assert "NameError" in run.text(3)
    assert "NameError" not in run.text(4)

    billed = sum(usage.total_tokens for usage in run.provider.tally)
    assert farthing.sql("SELECT count(*), sum(total_tokens) FROM ledger") == [(6, billed)]
    assert "(candidate)" in farthing("ledger", "show").out
    for command in (["ledger", "doctor"], ["ledger", "report"], ["replay", run.result["session"]], ["undo"]):
        assert farthing(*command).code == 0
    assert "a - b" in buggy.read("calc.py")


def test_a_candidate_that_hangs_its_test_is_not_given_the_whole_suite_too(farthing, buggy, monkeypatch):
    monkeypatch.setattr(rehearsal, "_MARGIN_SECONDS", 0.5)
    monkeypatch.setattr(rehearsal, "_WORTH_FILTERING_SECONDS", 0)
    exit_codes = []
    read_run = rehearsal.read_run

    def noting(command, exit_code, *rest):
        exit_codes.append(exit_code)
        return read_run(command, exit_code, *rest)

    monkeypatch.setattr(rehearsal, "read_run", noting)
    run = farthing.fix([propose("while True: pass"), propose("return a + b")], *SEARCH)
    assert (verdicts(run), exit_codes.count(None)) == (["failed", "passed"], 1)


def test_a_slip_is_mended_with_no_request_and_only_the_winner_is_shown(farthing, buggy):
    buggy.write("calc.py", "def add(a, b):\n    return a + b if a < 0 else a - b  # é\n")
    buggy.write("test_calc.py", TEST_CALC + "        self.assertEqual(add(-2, 3), 1)\n")
    run = farthing.scripted(
        [], "fix", "Mend add.", "--test", UNITTEST, *SEARCH, "--set", "mechanical_seconds=60"
    )
    assert (run.code, run.provider.requests) == (0, [])
    assert buggy.read("calc.py") == "def add(a, b):\n    return a + b if a < 0 else a + b  # é\n"
    (shown,) = [line for line in run.err.splitlines() if "mechanical candidate " in line]
    assert shown.startswith("✓ mechanical candidate 4 (calc.py:2): passed")
    assert "No model read it." in run.out


def test_a_mistaken_name_is_mended_with_no_request(farthing, buggy):
    buggy.write("calc.py", "def add(a, b):\n    total = sum([a, b])\n    return totl\n")
    run = farthing.fix([], *SEARCH, "--set", "mechanical_seconds=60")
    assert (run.code, verdicts(run)) == (0, ["passed"])
    assert buggy.read("calc.py").endswith("return total\n")


def test_the_model_is_asked_when_no_mechanical_candidate_passes(farthing, buggy):
    buggy.write("calc.py", "def add(a, b):\n    return max(a, b)\n")
    run = farthing.fix([propose("return a + b")], *SEARCH, "--set", "mechanical_seconds=60")
    tried = [(event["mechanical"], event["verdict"]) for event in run.events("candidate")]
    assert tried == [(True, "failed"), (False, "passed")]


def test_a_partial_fix_is_built_on_and_needless_changes_are_left_out(farthing, buggy):
    source = "def add(a, b):\n    total = a - b\n    a = 0\n    return total\n\n\ndef neg(a):\n    return a\n"
    buggy.write("calc.py", source)
    second = "\n    def test_neg(self):\n        self.assertEqual(neg(4), -4)\n"
    buggy.write("test_calc.py", TEST_CALC.replace("import add", "import add, neg") + second)
    wordy = propose("total = a + b\n    a = 0\n    return (total)")
    run = farthing.fix([wordy, propose("return -a", "def neg(a):")], *SEARCH, task="Mend add and neg.")
    assert verdicts(run) == ["improved", "passed"]
    assert buggy.read("calc.py") == source.replace("a - b", "a + b").replace("return a\n", "return -a\n")


def test_the_tests_import_the_copy_under_an_editable_install(farthing, buggy, tmp_path):
    (buggy.root / "calc.py").unlink()
    buggy.write("src/calc/__init__.py", "def add(a, b):\n    return a - b\n")
    site = tmp_path / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(f"import sys\nsys.path.append({str(buggy.root / 'src')!r})\n")
    test = f"PYTHONPATH=$PYTHONPATH:{site} {UNITTEST.replace(' -S', '')}"
    run = farthing.fix([propose("return a + b")], *SEARCH, test=test)
    assert (run.code, verdicts(run)) == (0, ["passed"])


def test_the_loop_takes_over_when_the_candidates_are_spent(farthing, buggy):
    run = farthing.fix([propose("return a * b"), FIX, "Done."], *SEARCH, "--set", "candidates=1")
    assert (run.code, verdicts(run)) == (0, ["failed"])
    assert "a * b" not in run.text(1)


def test_several_candidates_are_asked_for_at_once(farthing, buggy):
    def answer(body):
        return propose("return a + b" if "The bug is in" in str(body["messages"]) else "return a * b")

    run = farthing.fix(answer, *SEARCH, "--set", "candidates_at_once=2")
    steps = [event.get("text", event["type"]) for event in run.events()]
    assert steps.index("Asking for candidate 2 of 6, in calc.py:1-2 add") < steps.index("usage")
    assert (run.code, run.result["changed_files"]) == (0, ["calc.py"])


@pytest.mark.parametrize("flags", [("--approve", "ask"), ("--protect", "calc.py"), ("--no-first-test",)])
def test_there_is_no_search_without_leave_to_edit_or_a_failing_test(farthing, buggy, flags):
    run = farthing.fix(["I cannot."], *SEARCH, "--set", "max_handbacks=0", *flags)
    assert (run.code, verdicts(run)) == (1, [])
    assert "tools" in run.provider.requests[0]


@pytest.mark.parametrize(("server", "expected"), [("llama.cpp", [True, True, False]), ("vllm", [False] * 3)])
def test_llama_cpp_gets_a_grammar_until_a_reply_under_it_is_empty(farthing, buggy, server, expected):
    script = [propose("return a * b"), " ", propose("return a + b")]
    run = farthing.fix(script, *SEARCH, server=server, window=8192)
    assert ["grammar" in body for body in run.provider.requests] == expected
    assert run.code == 0


def correct(wrong, right):
    return f"Cause: A slip.\nWrong line:\n```py\n{wrong}\n```\nCorrected code:\n```py\n{right}\n```"


TWO_CHECKS = TEST_CALC + "        self.assertEqual(add(-2, -3), -5)\n"


def test_a_change_that_gets_the_test_further_is_shown_as_the_code_to_mend(farthing, buggy):
    buggy.write("test_calc.py", TWO_CHECKS)
    script = [propose("return abs(a + b)"), correct("return abs(a + b)", "return a + b")]
    run = farthing.fix(script, *SEARCH)
    assert (run.code, verdicts(run)) == (0, ["failed", "passed"])
    assert "add(-2, -3), -5" in run.text(0)
    assert "return abs(a + b)" in run.text(1)
    assert "a - b" not in run.text(1)
    assert buggy.read("calc.py") == "def add(a, b):\n    return a + b\n"


def test_a_detour_that_leads_nowhere_is_left(farthing, buggy):
    buggy.write("test_calc.py", TWO_CHECKS)
    script = [propose("return abs(a + b)"), *["No idea."] * 6, propose("return a + b")]
    run = farthing.fix(script, *SEARCH, "--set", "candidates=8")
    assert ["a - b" in run.text(at) for at in range(8)] == [True, *[False] * 6, True]
    assert run.code == 0


def test_mechanical_candidates_go_on_after_some_of_the_models(farthing, buggy):
    buggy.write("calc.py", "def add(a, b):\n    return a * b if a < 0 else a - b\n")
    flags = ("--set", "candidates=8", "--set", "mechanical_seconds=0.001", "--set", "max_handbacks=0")
    run = farthing.fix(["No idea."] * 9, *SEARCH, *flags)
    assert [event["mechanical"] for event in run.events("candidate")] == [True, *[False] * 8, True]
