"""Folding, resuming and replaying, through the real command."""

import json

import pytest

from tests.driver import FIX
from tests.scripted import call, overflow, say, turn

TASK = "Rename nothing; keep   these\twords exactly."
WIRES = pytest.mark.parametrize("wire", ["openai", "anthropic"])


@pytest.fixture
def modules(buggy):
    for n in range(30):
        buggy.write(f"m{n}.py", "".join(f"value_{n}_{i} = compute({i}, {n})\n" for i in range(60)))
    return buggy


def read(n, **options):
    return turn(call("read_file_lines", path=f"m{n}.py"), **options)


def folds(run):
    return [event for event in run.events("fold") if event["state"]]


@WIRES
def test_a_long_session_fits_a_small_window_with_the_task_verbatim(farthing, modules, wire):
    farthing.configure(
        "[models.scripted]\ncontext_window = 8192\n[models.claude-sonnet-4-6]\ncontext_window = 8192"
    )
    steps = [
        turn(*read(n).calls, call("list_files", path=f"m{n}.py"), reasoning=f"Thought {n}") for n in range(24)
    ]
    run = farthing.fix([*steps, FIX, "Done."], task=TASK, wire=wire, window=8192)

    assert run.code == 0
    assert len(folds(run)) >= 2
    assert all(TASK in run.text(n) for n in range(len(run.requests)))


def test_the_state_holds_current_code_the_failure_and_notes(farthing, modules):
    edit = call("patch_file", path="m0.py", old="compute(7, 0)", new="edited(7)")
    note = call("note", finding="The sign is wrong.", next_steps="Mend calc.py.")
    run = farthing.fix([read(0), edit, note, call("list_files"), FIX, "Done."], "--policy", "state")

    state = run.requests[4][3]["content"]
    assert "m0.py:1-60\n" in state
    assert "value_0_7 = edited(7)" in state
    assert "compute(7, 0)" not in json.dumps(run.requests[4])
    for fact in ("The sign is wrong.", "Mend calc.py.", 'test_calc.py", line 8', "Changed: m0.py"):
        assert fact in state
    assert [message["role"] for message in run.requests[4]][4:] == ["assistant", "tool"]


def test_code_changed_by_a_command_leaves_the_state(farthing, modules):
    script = [read(0), call("run_command", command="echo gone > m0.py"), call("list_files"), "Done."]
    run = farthing.fix(script, "--policy", "state", "--approve", "all", test="true")

    assert "value_0_7" not in run.text()


def test_lines_are_elided_only_while_they_are_in_the_request(farthing, modules):
    script = [read(0), read(0), call("list_files"), call("list_files", path="*.py"), read(0), "Done."]
    run = farthing.ask(script, "--policy", "state", "--set", "state_code_tokens=0", "--set", "keep_steps=1")

    assert "shown above" in run.results[1]
    assert "value_0_7" in run.text(2)
    assert "value_0_7" not in run.text(4)
    assert "value_0_7" in run.results[4]


def test_a_dropped_result_can_be_fetched_after_a_resume(farthing, modules):
    farthing.ask([call("search_text", pattern="value_3_41"), read(1), read(2), "Done."], "--policy", "state")
    run = farthing.ask([call("read_output", handle="step-1"), "Done."], "--continue")

    assert "compute(41, 3)" in run.results[0]


def test_a_later_task_survives_folds_and_the_earlier_is_marked_done(farthing, modules):
    farthing.fix([FIX, "It adds now."], "--policy", "state")
    run = farthing.fix([*map(read, range(4)), "Done."], "--continue", task=TASK)

    assert len(folds(run)) >= 3
    assert TASK in run.text()
    assert 'Finished: "Make add add."' in run.text()


def test_an_overflow_causes_a_deeper_fold_and_a_retry(farthing, modules):
    run = farthing.ask([*map(read, range(5)), overflow(), "Done."])

    assert (run.code, [fold["reason"] for fold in folds(run)]) == (0, ["overflow"])
    assert len(run.text()) < len(run.text(-2))


def test_folds_that_free_nothing_end_in_an_error(farthing, modules):
    assert "context_window" in farthing.ask(lambda _: overflow()).result["reason"]

    farthing.configure("[models.scripted]\ncontext_window = 8192")
    run = farthing.ask([], task="word " * 9000)
    assert (run.code, run.requests) == (3, [])


@pytest.mark.parametrize("policy", ["default", "baseline"])
def test_huge_results_fit_a_small_window(farthing, repo, policy):
    repo.write("big.txt", "".join(f"line number {n}\n" for n in range(12_000)))
    reads = (
        call("read_file_lines", path="big.txt", start_line=n, end_line=n + 3000) for n in (1, 4000, 8000)
    )
    script = [turn(*reads, call("run_command", command="cat big.txt")), "Done."]
    run = farthing.fix(script, "--policy", policy, "--approve", "all", test=None, window=8192, server="vllm")

    assert run.code == 0
    assert all("read_file_lines(" in text or "read_output(" in text for text in run.results)


def test_the_window_policy_can_ask_for_a_summary_on_the_warm_prefix(farthing, modules):
    script = [*map(read, range(11)), "All is well so far.", "Done."]
    run = farthing.ask(script, "--policy", "window", "--set", "model_summary=true")

    assert run.requests[11][: len(run.requests[10])] == run.requests[10]
    assert "Your summary: All is well so far." in run.text()
    assert sum(message["role"] == "tool" for message in run.requests[-1]) == 6
    assert farthing.sql("SELECT turn_index FROM ledger WHERE purpose = 'summary'") == [(12,)]


def test_rereading_dropped_text_falls_back_to_a_more_generous_policy(farthing, modules):
    script = [*map(read, [0, 1, 2, 3, 0, 1]), "Done."]
    tight = ["--set", "state_code_tokens=0", "--set", "fallback_after_rereads=2"]
    run = farthing.ask(script, "--policy", "state", *tight)

    changed = run.events("configured")[-1]
    assert changed["policy"]["name"] == "default"
    assert "read dropped text again" in changed["reason"]


@WIRES
def test_a_resumed_request_extends_the_last_with_its_reasoning(farthing, modules, wire):
    (modules.root / "test_calc.py").unlink()
    first = farthing.fix([read(0, reasoning="Hm."), say("Seen.", reasoning="So.")], wire=wire, test=None)
    modules.write("pytest.ini", "")
    second = farthing.fix(["Done."], "--continue", "--no-first-test", wire=wire, task="More.", test="true")

    assert second.result["session"] == first.result["session"]
    assert second.provider.requests[0]["tools"] == first.provider.requests[0]["tools"]
    assert second.text(0).startswith(first.text())
    assert "So." in json.dumps(second.requests[0])


def test_a_change_of_policy_is_a_recorded_fold(farthing, modules):
    farthing.ask([read(0), "Seen."])
    run = farthing.ask(["Done."], "--continue", "--policy", "baseline")

    assert [fold["reason"] for fold in run.events("fold")] == ["reconfigured"]


def test_a_policy_can_be_assigned_by_directory(farthing, repo):
    repo.write("legacy/deep/a.py", "")
    farthing.configure('[policy_by_directory]\nlegacy = "conservative"')

    for flags, name in [([], "default"), (["-C", "legacy/deep"], "conservative")]:
        assert farthing.ask(["."], *flags).events("configured")[0]["policy"]["name"] == name


@pytest.mark.parametrize("policy", ["default", "state", "window"])
def test_replay_under_the_same_policy_gives_the_same_requests(farthing, modules, tmp_path, policy):
    steps = [*map(read, range(14)), read(13), call("run_test"), FIX, "Done."]
    run = farthing.fix(steps, "--policy", policy, "--set", "max_prompt_tokens_per_turn=9000")
    replayed = farthing("replay", "--dump", tmp_path / "dump", "--json")

    def gist(messages):
        return [(m["role"], m.get("content") or None, m.get("tool_calls")) for m in messages]

    dumped = [json.loads(line)["messages"] for line in (tmp_path / "dump").read_text().splitlines()]
    assert folds(run)
    assert list(map(gist, dumped)) == list(map(gist, run.requests))
    assert json.loads(replayed.out)["policies"][1]["bill_ratio"] == 1


PLAN = "\n".join(
    f"{n}. Move the handling of case {n} into its own function, and cover it." for n in range(1, 9)
)


def test_an_accepted_plan_and_its_next_steps_stay_whole_through_folds(farthing, modules):
    planning = [call("note", next_steps="Start with case 1."), PLAN]
    farthing.ask(planning, "--policy", "state", task="Plan the split.")
    farthing.fix([FIX, "Step 1 is done."], "--continue", task="Do step 1.")
    run = farthing.fix([*map(read, range(4)), "Done."], "--continue", task="Do the others.")

    assert len(folds(run)) >= 3
    assert PLAN in run.text()
    assert "Start with case 1." in run.text()
    assert 'Finished: "Do step 1."' in run.text()
    assert 'Finished: "Plan' not in run.text()


def test_with_little_room_a_plan_outlasts_a_newer_report_which_can_be_fetched(farthing, modules):
    report = PLAN.replace("Move", "Moved")
    farthing.ask([PLAN], "--policy", "state", "--set", "state_answer_tokens=200", task="Plan the split.")
    farthing.fix([FIX, report], "--continue", task="Do step 1.")
    fetch = call("read_output", handle="step-3")
    run = farthing.fix([read(0), read(1), fetch, "Done."], "--continue", task="Go on.")

    assert PLAN in run.text(2)
    assert report not in run.text(2)
    assert 'read_output(handle="step-3")' in run.text(2)
    assert report in run.results[2]
