import json

import pytest

from tests.driver import FIX
from tests.scripted import call, turn


def read(path):
    return call("read_file_lines", path=path)


def test_the_users_and_the_roots_come_before_the_task(farthing, repo):
    (farthing.home / "CLAUDE.md").write_text("Write British English.")
    repo.write("AGENTS.md", "Use {tabs}.")
    repo.write("CLAUDE.md", "Use spaces.")
    run = farthing.ask(["Nothing."])
    text = run.text()
    assert text.index("British") < text.index("Use {tabs}.") < text.index("What is here?")
    assert "Use spaces." not in text


def test_a_file_as_people_save_it_reads_like_a_clean_one(farthing, repo):
    repo.write("AGENTS.md", "Grüße\n日本語\n")
    clean = farthing.ask(["Nothing."])
    repo.write("AGENTS.md", "\ufeffGrüße\r\n日本語\r\n")
    assert farthing.ask(["Nothing."]).requests == clean.requests
    assert "Grüße\n日本語" in clean.text()


def test_a_subfolders_is_appended_once_when_work_reaches_it(farthing, repo):
    for folder in ("wéb app", "wéb app/ui", "other", "node_modules/x"):
        repo.write(f"{folder}/AGENTS.md", f"Rule of {folder}.")
        repo.write(f"{folder}/a.py", "a = 1\n")
    both = turn(read("./wéb app/ui/a.py"), read("node_modules/x/a.py"))
    run = farthing.ask([both, read("wéb app/a.py"), "Nothing."])
    assert "Rule of" not in run.text(0)
    assert [line for line in run.requests[1][-1]["content"].splitlines() if "Rule of" in line] == [
        "Rule of wéb app.",
        "Rule of wéb app/ui.",
    ]
    assert run.requests[2][: len(run.requests[1])] == run.requests[1]
    assert "Rule of" not in run.requests[2][-1]["content"]


def test_starting_in_a_subfolder_reaches_it(farthing, repo):
    repo.write("web/CLAUDE.md", "Rule of web.")
    assert "Rule of web." in farthing.ask(["Nothing."], "-C", "web").text(0)


def test_they_survive_folds_and_the_ledger_counts_them(farthing, repo):
    repo.write("AGENTS.md", "Rule of the root. " * 100)
    repo.write("web/AGENTS.md", "Rule of web.")
    for number in range(5):
        repo.write(f"web/{number}.py", f"value_{number} = 1\n" * 150)
    script = [*(read(f"web/{number}.py") for number in range(5)), "Nothing."]
    run = farthing.ask(script, "--set", "fold=always", "--set", "state_code_tokens=0")
    last = str(run.requests[-1])
    assert len(run.events("fold")) > 1 and "value_0" not in last
    assert last.count("Rule of web.") == 1 and last.count("Rule of the root.") == 100
    first, *_, folded = (bill["split"] for bill in run.events("usage"))
    assert first["task"] > 500 and folded["task"] == first["task"]


def test_a_resumed_session_hears_only_of_changes(farthing, repo):
    repo.write("AGENTS.md", "Use tabs.")
    farthing.ask(["Nothing."])
    assert farthing.ask(["Nothing."], "--continue").text().count("Use tabs.") == 1
    repo.write("AGENTS.md", "Use spaces.")
    assert "Use spaces." in farthing.ask(["Nothing."], "--continue").requests[0][-1]["content"]


@pytest.mark.parametrize(("target", "cause"), [("../outside.md", "outside"), (".env", "secrets")])
def test_a_link_leads_no_further_than_a_tool_could(farthing, repo, target, cause):
    repo.write(target, "not for the model")
    (repo.root / "AGENTS.md").symlink_to(target)
    run = farthing.ask(["Nothing."])
    assert "not for the model" not in run.text() and cause in run.err


def test_utf16_is_named_and_the_run_goes_on(farthing, buggy):
    buggy.write("AGENTS.md", "Use tabs.".encode("utf-16"))
    run = farthing.fix([FIX, "Done."])
    assert run.code == 0 and "AGENTS.md is binary or UTF-16" in run.err


def test_an_old_encoding_is_named_and_the_rest_is_sent(farthing, repo):
    repo.write("AGENTS.md", "Use tabs.\rGrüße".encode("latin-1"))
    run = farthing.ask(["Nothing."])
    assert "Use tabs.\nGr" in run.text() and "AGENTS.md is not UTF-8" in run.err


def test_secrets_are_redacted_and_a_long_file_is_cut(farthing, repo, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "made-up-0123456789")
    repo.write("AGENTS.md", "Deploy with made-up-0123456789.\n" + "Keep it simple.\n" * 2000)
    farthing.configure('[models."openai/scripted"]\ncontext_window = 8000')
    run = farthing.ask(["Nothing."])
    assert "Deploy with [REDACTED" in run.text() and "[Cut after line" in run.text()
    assert "AGENTS.md is over 1,000 tokens" in run.err


def test_the_ledger_shows_what_they_cost(farthing, repo):
    repo.write("AGENTS.md", "Keep functions short. " * 100)
    farthing.ask([call("list_files"), "Nothing."])
    shown = json.loads(farthing("ledger", "show", "--json").out)

    assert 800 < shown["instructions"]["prompt_tokens"] < shown["parts"]["task"]["prompt_tokens"] < 1000
    assert "project instructions took" in farthing("ledger", "show").out
