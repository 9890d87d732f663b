import json
import re
from itertools import pairwise

import pytest

from agent.events import Folded
from agent.settings.trust import is_trusted
from agent.tui import first_run
from tests.scripted import Provider, call
from tests.tui.conftest import SHOP

PATCH = call("patch_file", path="shop.py", old="prices[1:]", new="prices")


def folds(user):
    return [e.reason for e in user.app.driver.chat.session.events if isinstance(e, Folded)]


async def test_plan_mode_keeps_the_prefix_survives_a_resume_and_ends_on_acceptance(chat, repo):
    async with chat(["Hello.", PATCH, "I would drop the slice."], approve="all", task="Hi") as user:
        await user.sends("/plan fix the total")
        await user.answers("Accept the plan?", "n")
        await user.rests()
        assert "read-only" in user.last_request and repo.read("shop.py") == SHOP
        requests = user.provider.requests
    async with chat(["The same plan.", PATCH, "Fixed."], approve="all", continue_=True) as user:
        await user.sees("PLAN")
        await user.sends("Sure?")
        await user.answers("Accept the plan?", "y")
        await user.sees("Fixed.")
        assert "sum(prices)" in repo.read("shop.py") and "PLAN" not in user.screen
        requests = [*requests, *user.provider.requests]
    for before, after in pairwise(requests):
        assert json.dumps(after["tools"]) == json.dumps(before["tools"])
        assert after["messages"][: len(before["messages"])] == before["messages"]


async def test_switching_model_or_policy_says_what_the_cache_was_worth(chat):
    async with chat(["One.", "Two."], task="Hi") as user:
        await user.sends("/policy baseline")
        await user.sees("more than from")
        await user.sees("Esc cancels")
        await user.answers("Switch to baseline?", "n")
        await user.rests()
        assert folds(user) == []
        await user.sends("/policy baseline")
        await user.answers("Switch to baseline?", "y")
        await user.sees("openai/scripted · baseline")
        await user.sends("/model openai/other")
        await user.answers("Switch to openai/other?", "y")
        await user.does("Again")
        assert user.provider.requests[-1]["model"] == "other"
        assert folds(user) == ["reconfigured", "reconfigured"]
        await user.sees("+ unknown")


async def test_effort_changes_without_a_fold(chat):
    async with chat(["One.", "Two."], task="Hi") as user:
        await user.does("/effort lots")
        await user.sees("The levels of effort are")
        await user.sends("/effort low")
        await user.answers("Change to low?", "y")
        await user.sees("The effort is low.")
        await user.does("Again")
        assert [body.get("reasoning_effort") for body in user.provider.requests] == [None, "low"]
        assert folds(user) == []


async def test_compact_folds_and_the_gauges_show_it(chat, repo):
    script = [call("run_command", command=f"seq {n}000 {n}150") for n in range(1, 5)] + ["Done.", "Yes."]
    async with chat(script, approve="all", task="Count", size=(140, 50), set=["fold_patience=99"]) as user:
        await user.sends("/compact")
        await user.sees("The prompt shrinks from")
        foretold = int(re.search(r"reads about ([\d,]+)", user.screen)[1].replace(",", ""))
        await user.answers("Fold now?", "y")
        await user.sees("▼ Folded steps up to 3")
        await user.does("More?")
        assert "Task state in place of" in user.last_request
        billed = user.provider.tally[-1]
        assert foretold == pytest.approx(billed.prompt_tokens - billed.cached_tokens, rel=0.25)
        await user.sees("1 to 6  ▼ fold")
        await user.sees("Most expensive results")
        await user.press("ctrl+t")
        for command, sign in [
            ("/cost", "agent ledger show"),
            ("/context", "■ tools"),
            ("/state", "Task More?"),
        ]:
            await user.sends(command)
            await user.sees(sign)


async def test_a_budget_stops_a_run_and_can_be_lifted(chat):
    async with chat(["Affordable now."]) as user:
        await user.does("/budget $0.0001")
        await user.sees("0% of $0.0001")
        await user.does("Hello")
        await user.sees("would pass the budget")
        assert not user.provider.requests
        await user.does("/budget 200k")
        await user.sees("$0.0001 and 200,000 tokens")
        await user.does("/budget off")
        await user.sends("/retry")
        await user.sees("Affordable now.")


async def test_mistakes_are_explained_and_the_app_lives_on(chat):
    async with chat() as user:
        for text, explanation in {
            "/hlep": "Did you mean /help?",
            "/budget 5": "Give dollars or tokens",
            "/policy nope": "No policy",
            "/model anthropic/x ftp://here": "is not an address",
            "/resume zzz": "No session zzz",
            "/undo": "Nothing to undo",
            "/retry": "no unfinished task",
            "/export shop.py": "another file",
            "/theme nope": "No theme nope",
            "!": "command is empty",
        }.items():
            await user.does(text)
            await user.sees(explanation)
        assert "bug in Farthing" not in user.screen and not user.provider.requests


async def test_a_shell_command_is_shown_sent_with_the_next_message_and_exported(chat, repo):
    async with chat(["I see ```it```."]) as user:
        await user.does("!echo $((6 * 7))")
        await user.sees("  42")
        assert not user.provider.requests
        await user.does("/usr/bin/env printed what?")
        assert "The user ran: echo $((6 * 7))" in user.last_request and "42" in user.last_request
        await user.sends("/export notes 1.md")
        await user.sees("Wrote notes 1.md")
    assert "printed what?" in repo.read("notes 1.md") and "I see ```it```." in repo.read("notes 1.md")


@pytest.mark.parametrize("key", ["y", "n"])
async def test_trust_is_asked_before_the_settings_apply_and_only_once(chat, repo, key):
    repo.write(".farthing/config.toml", 'test = "make [b]check"\n')
    async with chat(wait=False) as user:
        await user.sees('test = "make [b]check"')
        await user.answers("Trust .farthing/config.toml?", "m", "y")
        assert user.composer.text == "my" and not is_trusted(repo.root)
        await user.press("tab")
        await user.answers("Esc cancels", key)
        await user.rests()
        await user.does("/new")
        assert (
            (user.app.driver.chat.settings.test == "make [b]check") == is_trusted(repo.root) == (key == "y")
        )
    if key == "y":
        async with chat() as user:
            assert user.app.driver.chat.settings.test == "make [b]check"


async def test_the_first_run_offers_keys_and_servers_and_remembers_the_choice(chat, home, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "made-up")
    with Provider(["Found you."], models=["tiny"]) as server:
        monkeypatch.setattr(first_run, "USUAL_SERVERS", (server.url,))
        async with chat(model=None, api_base=None, task="Hello", wait=False) as user:
            await user.sees("GROQ_API_KEY is set")
            await user.sees("The embedded model")
            await user.press(*"tiny", "enter")
            await user.sees("Found you.")
    assert (
        (home / "config.toml").read_text().startswith(f'model = "tiny"\napi_base = "{server.url}"\nsandbox')
    )


async def test_a_config_that_cannot_take_the_choice_is_left_as_it_is(chat, home, monkeypatch):
    (home / "config.toml").write_text('model = ""\n')
    with Provider(["Found you."], models=["tiny"]) as server:
        monkeypatch.setattr(first_run, "USUAL_SERVERS", (server.url,))
        async with chat(model=None, api_base=None, task="Hello", wait=False) as user:
            await user.sees("The embedded model")
            await user.press(*"tiny", "enter")
            await user.sees("Found you.")
            await user.sees("The choice is not saved")
    assert (home / "config.toml").read_text() == 'model = ""\n'


async def test_without_a_model_the_task_is_kept_and_an_address_can_be_typed(chat):
    async with chat(["At last."], model="anthropic/claude-sonnet-4-6", api_base=None, task="Hello") as user:
        await user.sees("needs a key")
        assert user.composer.text == "Hello"
        await user.sends("/model")
        await user.sees("A server's address")
        await user.press(*"address", "enter")
        await user.sees("The server's address")
        user.app.focused.value = user.provider.url
        await user.press("enter")
        await user.sees("scripted · default")
        await user.sends("Hello")
        await user.sees("At last.")


async def test_a_skill_is_a_command(chat, repo):
    repo.write(
        ".agents/skills/review/SKILL.md", "---\ndescription: Look for bugs\n---\nRead $ARGUMENTS twice.\n"
    )
    async with chat(["Reviewed."]) as user:
        await user.press(*"/rev")
        await user.sees("Look for bugs")
        await user.does("/policy conservative")
        await user.does("/review shop.py")
        assert "Read shop.py twice." in user.last_request
        assert "Look for bugs" in user.provider.requests[0]["messages"][0]["content"]
