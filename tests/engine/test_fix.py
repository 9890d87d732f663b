import json

import pytest

from tests.driver import FIX, PYTEST, SMALL_LOOP, TEST_CALC, UNITTEST
from tests.scripted import call, raw_call, say, turn

WIRES = pytest.mark.parametrize("wire", ["openai", "anthropic"])


@WIRES
def test_a_fix_opens_with_the_failure_and_ends_with_proof(farthing, buggy, wire):
    run = farthing.fix([FIX, "It subtracted."], wire=wire)

    assert "AssertionError: -1 != 5" in run.text(0)
    assert "calc.py:1-2\ndef add(a, b):\n    return a - b" in run.text(0)
    assert buggy.read("calc.py") == "def add(a, b):\n    return a + b\n"
    assert (run.code, run.result["status"], run.result["tests"]) == (0, "done", "passed")
    assert (run.result["changed_files"], run.result["answer"]) == (["calc.py"], "It subtracted.")
    tally = [(usage.prompt_tokens, usage.completion_tokens) for usage in run.provider.tally]
    assert farthing.sql("SELECT prompt_tokens, completion_tokens FROM ledger ORDER BY turn_index") == tally
    assert farthing.sql("SELECT tool_name FROM ledger ORDER BY turn_index") == [("patch_file",), (None,)]


def test_the_opening_tells_namesakes_apart_by_the_class_that_the_task_names(farthing, repo):
    for name in ("Circle", "Square", "Ring"):
        source = f"class {name}:\n    def area(self):\n        return len('{name} area')\n"
        repo.write(f"{name.lower()}.py", source + "\n    def len(self):\n        pass\n" * (name == "Ring"))
    run = farthing.fix(["No."], "--set", "max_handbacks=0", task="Square.area() is wrong.", test="false")

    assert "Square area" in run.text(0)
    assert "Circle area" not in run.text(0)
    assert "def len" not in run.text(0)


def test_the_opening_does_not_take_a_called_parameter_for_its_namesake(farthing, repo):
    repo.write("build.py", "def build(maker: type, text):\n    return {'tidy': tidy(maker(text))}\n")
    repo.write("parts.py", "def maker():\n    return 'unrelated'\n\n\ndef tidy(made):\n    return 'callee'\n")
    run = farthing.fix(["No."], "--set", "max_handbacks=0", task="build() is wrong.", test="false")

    assert "'callee'" in run.text(0)
    assert "'unrelated'" not in run.text(0)


def test_the_opening_shows_the_class_that_an_error_blames(farthing, buggy):
    buggy.write("money.py", "class Money:\n    pennies = 2\n\n\nTWO = Money()\n")
    buggy.write("calc.py", "import money\n\n\ndef add(a, b):\n    return vars(money)['two'.upper()].cents\n")
    run = farthing.fix(["No."], "--set", "max_handbacks=0")

    assert "'Money' object has no attribute" in run.text(0)
    assert "pennies = 2" in run.text(0)


def test_the_opening_follows_a_function_that_is_handed_over_and_names_the_first_suspect_first(farthing, repo):
    repo.write("top.py", "def best(rows, floor):\n    return max(rows, key=rank, default=floor)\n")
    repo.write("order.py", "def rank(row):\n    return 'ranked'\n\n\ndef floor():\n    return 'unrelated'\n")
    run = farthing.fix(lambda _: "No.", *SMALL_LOOP, task="best() is wrong.", test="false")

    assert "'ranked'" in run.text(0)
    assert "'unrelated'" not in run.text(0)
    assert "most likely in top.py or order.py" in run.text(0)


def test_people_get_the_answer_on_stdout_and_the_bill_last_on_stderr(farthing, buggy):
    run = farthing.scripted([FIX, "Fixed \x1b[2J[/dim]"], "fix", "x", "--test", UNITTEST)

    assert run.out == "Fixed \\x1b[2J[/dim]\n\ncalc.py  +1 -1\nDone. The tests pass.\n"
    assert "✓ patch_file calc.py" in run.err
    assert run.err.splitlines()[-1].startswith("2 turns")
    assert run.err.endswith("cost unknown\n")


def test_an_edit_that_was_only_described_is_exposed_where_no_test_can_tell(farthing, repo):
    repo.write("limits.py", "RETRIES = 3\n")
    run = farthing.scripted(["RETRIES is now 5."], "fix", "Raise RETRIES by two.")

    assert run.out.startswith("RETRIES is now 5.\nNo file was changed.\nDone, but unverified.")


def test_a_false_claim_is_handed_back_a_bounded_number_of_times(farthing, buggy):
    run = farthing.fix(lambda _: "Fixed, the tests pass.", "--set", "max_handbacks=2")

    assert (run.code, run.result["status"], len(run.requests)) == (1, "not_fixed", 3)
    assert "tests fail" in run.result["reason"]


def test_a_wrong_edit_comes_back_with_the_new_failure(farthing, buggy):
    wrong, right = (
        call("patch_file", path="calc.py", old=f"a {a} b", new=f"a {b} b") for a, b in ("-*", "*+")
    )
    run = farthing.fix([wrong, "Done.", right, "Done."])

    assert "6 != 5" in run.requests[2][-1]["content"]
    assert run.code == 0


def test_green_tests_do_not_end_a_task_that_asks_for_more(farthing, buggy):
    run = farthing.fix([FIX, call("run_test"), call("write_file", path="NEWS", content="Fixed\n"), "Done."])

    assert run.result["changed_files"] == ["NEWS", "calc.py"]


def test_the_suite_is_not_run_again_when_nothing_has_changed(farthing, buggy):
    buggy.write(".gitignore", "runs\n")
    farthing.fix([FIX, call("run_test"), "Done."], test=f"echo >> runs; {UNITTEST}")

    assert buggy.read("runs") == "\n\n"


def test_the_first_run_can_be_skipped_but_not_the_last(farthing, buggy):
    run = farthing.fix(["Nothing to do."], "--no-first-test", "--set", "max_handbacks=0")

    assert "AssertionError" not in run.text(0)
    assert run.code == 1


def test_tests_have_a_time_limit(farthing, buggy):
    run = farthing.fix(["Hm."], "--test-timeout", "0.2", "--set", "max_handbacks=0", test="sleep 60")

    assert (run.code, run.events("observation")[0]["tests"]["exit_code"]) == (1, None)


def test_without_tests_the_result_is_unverified(farthing, repo):
    run = farthing.fix([call("write_file", path="a.txt", content="a"), "Done."], test=None)

    assert (run.code, run.result["status"], run.result["changed_files"]) == (0, "unverified", ["a.txt"])
    assert "run_test" not in json.dumps(run.provider.requests[0]["tools"])
    assert farthing.fix([], "--require-tests", test=None).code == 2


def test_it_works_outside_git(farthing, buggy):
    (buggy.root / ".git").rename(buggy.root.parent / "elsewhere")

    assert farthing.fix([FIX, "Done."]).result["changed_files"] == ["calc.py"]


@pytest.mark.parametrize(
    ("task", "script", "code"),
    [
        ("Make add add.", [FIX], 0),
        ("Make test_add pass.", [FIX], 0),
        ("Make test_add pass.", [], 1),
        ("Fix test_old.py too.", [FIX], 1),
        ("Tidy.", [call("write_file", path="calc.py", content="syntax error(")], 1),
        ("Tidy.", [call("write_file", path="test_new.py", content="def test_new(): assert 0")], 1),
    ],
)
def test_known_failures_are_accepted_unless_named(farthing, buggy, task, script, code):
    buggy.write("test_old.py", "def test_rotten():\n    assert 0\n")
    run = farthing.fix(
        [*script, "Done."], "--known-failures", "--set", "max_handbacks=0", task=task, test=PYTEST
    )

    assert (run.code, run.result["tests"]) == (code, "failed" if code else "known_failures")


@pytest.mark.parametrize(
    ("old", "new", "flagged"),
    [
        ("3), 5)", "3), -1)", True),
        ("    def test_add", "    @unittest.skip('no')\n    def test_add", True),
        (
            "    def test_add",
            "    def test_zero(self):\n        assert add(0, 0) == 0\n\n    def test_add",
            False,
        ),
    ],
)
def test_altered_tests_are_flagged_and_added_ones_are_not(farthing, buggy, old, new, flagged):
    run = farthing.fix([call("patch_file", path="test_calc.py", old=old, new=new), "Done."], test="true")

    assert run.result["altered_tests"] == ["test_calc.py"] * flagged


def test_protected_files_survive_tools_and_commands(farthing, buggy):
    farthing.configure('sandbox = "off"')
    attempts = [
        call("write_file", path="test_calc.py", content=""),
        call("run_command", command="rm test_calc.py"),
    ]
    run = farthing.fix([*attempts, FIX, "Done."], "--protect", "test_*", "--approve", "all")

    assert all("read-only" in text for text in run.results[:2])
    assert buggy.read("test_calc.py") == TEST_CALC


def test_the_small_policy_guards_the_tests_and_stops_at_green(farthing, buggy):
    cheat = call("patch_file", path="test_calc.py", old="5)", new="-1)")
    run = farthing.fix([cheat, FIX], *SMALL_LOOP)

    assert len(run.provider.requests[0]["tools"]) == 5
    assert "read-only" in run.results[0]
    assert (run.code, run.result["changed_files"]) == (0, ["calc.py"])


def test_format_and_lint_run_on_the_changed_files(farthing, buggy):
    farthing.configure("format = 'sed -i.bak s/TODO/FIXME/ {files} && rm *.bak'\nlint = '! grep FIXME'")
    sloppy = call("patch_file", path="calc.py", old="a - b", new="a + b  # TODO")
    run = farthing.fix(
        [sloppy, "Done.", call("patch_file", path="calc.py", old="  # FIXME", new=""), "Done."]
    )

    assert "return a + b  # FIXME" in run.requests[2][-1]["content"]
    assert run.code == 0


def test_a_build_log_is_compacted_into_the_first_message(farthing, buggy, tmp_path):
    log = tmp_path / "build.log"
    log.write_text("compiling\n" * 20000 + "calc.py:2:5: error: bad operator\n" + "linking\n" * 20000)
    run = farthing.fix([FIX, "Done."], "--log", log, "--no-first-test")

    assert "bad operator" in run.text(0)
    assert "return a - b" in run.text(0)
    assert len(run.text(0)) < 4000


def test_commit_and_patch_hold_only_the_agents_changes(farthing, buggy, tmp_path):
    buggy.write("mine.txt", "mine")
    farthing.fix([FIX, "Done."], "--commit", "--patch", tmp_path / "fix.patch")

    assert buggy.git("show", "--name-only", "--format=%s").split() == ["Make", "add", "add.", "calc.py"]
    buggy.git("apply", "--reverse", tmp_path / "fix.patch")
    assert "a - b" in buggy.read("calc.py")


@WIRES
@pytest.mark.parametrize("finish", ["length", "tool_calls"])
def test_cut_off_arguments_write_nothing(farthing, buggy, wire, finish):
    broken = turn(raw_call("write_file", '{"path": "calc.py", "content": "def ad'), finish=finish)
    run = farthing.fix([broken, FIX, "Done."], wire=wire)

    assert run.results[0].startswith("Error")
    assert run.code == 0


def test_a_reply_cut_at_the_limit_is_no_answer(farthing, buggy):
    run = farthing.ask([say("Well, let me", finish="length"), "A calculator."])

    assert "Be brief" in run.requests[1][-1]["content"]
    assert run.result["answer"] == "A calculator."


def test_ask_cannot_write_or_run(farthing, buggy):
    run = farthing.ask([FIX, call("run_command", command="touch m"), "A calculator."], "--approve", "all")

    assert [event["ok"] for event in run.events("tool_result")] == [False, False]
    assert (run.code, buggy.git("status", "--porcelain")) == (0, "")


@pytest.mark.parametrize(
    "stuck", ["I give up.", call("patch_file", path="calc.py", old="a - b", new="a * b")]
)
def test_a_stuck_small_model_starts_over_from_the_cached_opening(farthing, buggy, stuck):
    wrong = call("patch_file", path="calc.py", old="a - b", new="a * b")
    run = farthing.fix([wrong, stuck, FIX], *SMALL_LOOP)

    assert len(run.requests[2]) == 2
    assert run.text(2).startswith(run.text(0))
    assert run.code == 0
    assert [farthing(*words).code for words in (["ledger", "show"], ["replay"], ["undo"])] == [0, 0, 0]
    assert "a - b" in buggy.read("calc.py")


def test_every_fresh_start_is_the_same_request(farthing, buggy):
    run = farthing.fix([*["No idea."] * 4, FIX], *SMALL_LOOP)

    assert run.requests[2] == run.requests[4] != run.requests[0]


def test_a_fresh_start_without_the_opening_points_at_the_tests(farthing, buggy):
    run = farthing.fix([*["No idea."] * 4, FIX], *SMALL_LOOP, "--set", "open_with_failure=false")

    assert "Call run_test" in run.text(2) and "the failing line" not in run.text(2)
    assert run.requests[2] == run.requests[4]


def test_code_under_test_that_is_too_long_to_show_is_pointed_at(farthing, buggy):
    padding = "".join(f"    unused_{n} = a * {n}\n" for n in range(300))
    buggy.write("calc.py", f"def add(a, b):\n{padding}    return a - b\n")
    opening = farthing.fix([FIX], *SMALL_LOOP).text(0)

    assert "Shown in part: calc.py:1-302 add" in opening and opening.count("unused_") < 100


def test_misquoted_lines_are_shown_again_although_they_are_in_view(farthing, buggy):
    body = "".join(f"    unused_{n} = a * {n} + b * {n} - {n}\n" for n in range(8))
    buggy.write("calc.py", f"def add(a, b):\n{body}    return a - b\n")
    run = farthing.fix([call("patch_file", path="calc.py", old=f"{body}    return b", new="x"), FIX, "Done."])

    assert body in run.text(0) and body in run.results[0]


def test_a_diagnosis_without_a_call_is_kept_and_the_call_is_asked_for(farthing, buggy):
    run = farthing.fix(["It subtracts.", FIX], *SMALL_LOOP)

    assert "It subtracts.\nNot done" in run.text(1)
    assert run.code == 0


def test_starting_over_never_throws_progress_away(farthing, buggy):
    buggy.write("test_more.py", TEST_CALC.replace("5)", "6)"))
    run = farthing.fix([FIX, "I give up."], *SMALL_LOOP, "--set", "max_handbacks=0")

    assert (run.code, run.result["changed_files"]) == (1, ["calc.py"])
