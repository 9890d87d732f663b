import pytest

from tests.driver import FIX
from tests.scripted import call, turn

FINISH = call("finish", summary="add now adds.")


def closing_words(run):
    return [event["text"] for event in run.events() if event["type"] == "closing_words"]


def attempt(old, new):
    return turn(call("patch_file", path="calc.py", old=old, new=new), call("finish", summary=f"Now {new}."))


@pytest.mark.parametrize("calls", [(FIX, FINISH), (FINISH, FIX)], ids=["last", "first"])
def test_a_fix_and_its_summary_take_one_request(farthing, buggy, calls):
    run = farthing.fix([turn(*calls)])

    assert (run.code, run.result["turns"], run.result["tests"]) == (0, 1, "passed")
    assert run.result["answer"] == "add now adds."
    assert closing_words(run) == ["add now adds."]


def test_the_summary_of_failing_work_is_never_shown(farthing, buggy):
    run = farthing.fix([attempt("a - b", "a * b"), attempt("a * b", "a + b")])

    assert "Not done" in run.requests[1][-1]["content"]
    assert closing_words(run) == ["Now a + b."]
    assert run.code == 0


def test_new_attempts_do_not_use_up_the_handbacks(farthing, buggy):
    tries = [attempt("a - b", "a * b"), attempt("a * b", "a % b"), attempt("a % b", "a + b")]
    run = farthing.fix(tries, "--set", "max_handbacks=1")

    assert run.code == 0


def test_finishing_again_and_again_without_a_change_is_not_fixed(farthing, buggy):
    run = farthing.fix([FINISH] * 2, "--set", "max_handbacks=1")

    assert (run.code, run.result["answer"]) == (1, "")
    assert closing_words(run) == []


@pytest.mark.parametrize(
    "failing",
    [call("patch_file", path="calc.py", old="nowhere", new="x"), call("run_command", command="false")],
    ids=["edit", "command"],
)
def test_a_reply_with_a_failed_call_does_not_finish(farthing, buggy, failing):
    run = farthing.fix([turn(failing, FIX, FINISH), "Done."], "--approve", "all")

    assert "Not run" in run.results[2]
    assert run.result["answer"] == "Done."


def test_a_finished_session_can_go_on(farthing, buggy):
    farthing.fix([turn(FIX, FINISH)])
    run = farthing.fix(["Nothing more."], "--continue")

    assert run.code == 0


@pytest.mark.parametrize(
    ("flags", "mounted"),
    [
        ((), {"finish"}),
        (("--set", "finish_with_edits=false"), set()),
        (("--set", "hide_spare_tools=false"), {"finish", "explore", "list_files", "note", "run_plan"}),
        (("--tools", "read,edit"), {"list_files"}),
    ],
)
def test_which_optional_tools_are_in_the_prompt(farthing, buggy, flags, mounted):
    run = farthing.fix([FIX, "Done."], *flags)

    names = {tool["function"]["name"] for tool in run.provider.requests[0]["tools"]}
    assert names & {"finish", "explore", "list_files", "note", "run_plan"} == mounted


def test_a_spare_tool_answers_unless_the_user_left_it_out(farthing, buggy):
    script = [call("note", finding="It subtracts."), "Done."]

    assert farthing.fix(script, test="true").results == ["Noted."]
    assert "No tool 'note'" in farthing.fix(script, "--tools", "read", test="true").results[0]
