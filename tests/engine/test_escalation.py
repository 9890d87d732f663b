from tests.driver import FIX, SMALL_LOOP
from tests.scripted import call

WRONG = call("patch_file", path="calc.py", old="a - b", new="a * b")
CASCADE = ("--escalate-to", "openai/strong", "--set", "opening_coverage_seconds=0")
PRICES = """
[models."openai/scripted"]
prices = { input = 0, output = 0 }
[models."openai/strong"]
prices = { input = 100, output = 100 }
"""


def models(run):
    return [body["model"] for body in run.provider.requests]


def test_the_stronger_model_gets_a_clean_tree_an_account_and_a_line_in_the_ledger(farthing, buggy):
    farthing.configure(PRICES)
    flags = (*SMALL_LOOP, "--set", "max_tool_calls=1")
    run = farthing.fix([WRONG, WRONG, FIX, "Done."], *CASCADE, *flags)
    assert (run.code, run.result["turns"]) == (0, 4)
    assert models(run) == ["scripted", "scripted", "strong", "strong"]
    assert run.events("configured")[-1]["policy"]["name"] == "default"
    assert [message["role"] for message in run.requests[2]] == ["system", "user"]
    assert "+    return a * b" in run.text(2)
    shown = " ".join(farthing("ledger", "show").out.split())
    assert "openai/scripted 2 requests" in shown
    assert f"cost ${run.result['cost']:.4f}" in shown.partition("openai/strong 2 requests")[2]


def test_the_first_model_has_a_budget_of_its_own(farthing, buggy):
    farthing.configure("escalate_after_tokens = 10")
    run = farthing.fix([FIX, "Done."], *CASCADE)
    assert (run.code, models(run)) == (0, ["strong", "strong"])


def test_a_cap_on_the_whole_run_ends_it_with_no_escalation(farthing, buggy):
    run = farthing.fix([], *CASCADE, "--max-tokens", "100")
    assert (run.code, len(run.events("configured"))) == (3, 1)
