import asyncio
import re
import threading

import pytest
from textual.widgets import Log

from agent.ledger.database import Database
from agent.ledger.lookup import find_session
from agent.tui import screen
from agent.tui.widgets.foldable import Foldable
from tests.scripted import Provider, call, cut, fail, say, stall
from tests.tui.conftest import PRICES, SHOP

PATCH = call("patch_file", path="shop.py", old="prices[1:]", new="prices")
AWKWARD = "[/dim] list[int] Vec<T> [b \x1b]0;title\x07 合计"
SPELT_OUT = r"[/dim] list[int] Vec<T> [b \x1b]0;title\x07 合计"


async def test_a_task_on_the_command_line_is_answered_and_billed(chat):
    async with chat([say("It adds **prices**.", reasoning="A private thought.")], task="Explain") as user:
        await user.sees("It adds prices.")
        await user.sees("∴ Reasoning")
        assert "private thought" not in user.screen
        [usage] = user.provider.tally
        cost = f"${(usage.prompt_tokens * 3 + usage.completion_tokens * 15) / 1e6:.4f}"
        await user.until(lambda: cost in user.screen.splitlines()[-1])
        await user.sends("/quit")
        await user.until(lambda: user.app.farewell)
    assert f"{usage.total_tokens:,} tokens" in user.app.farewell and cost in user.app.farewell
    assert user.app.farewell.endswith(f"--resume {user.app.driver.chat.session.id}")


async def test_an_approved_edit_lands_and_can_be_undone_and_redone(chat, repo):
    async with chat([PATCH, "Fixed."]) as user:
        await user.sends("Fix it")
        await user.sees("+    return sum(prices)")
        assert repo.read("shop.py") == SHOP
        await user.answers("Make this edit?", "y")
        await user.sees("1 file changed")
        await user.sends("/diff")
        await user.sees("diff --git a/shop.py")
        await user.press("escape")
        await user.does("/undo")
        assert repo.read("shop.py") == SHOP
        await user.does("/undo")
        assert "sum(prices)" in repo.read("shop.py")


async def test_always_is_not_asked_again(chat, repo):
    async with chat([PATCH, call("write_file", path="new.py", content="x = 1\n"), "Done."]) as user:
        await user.sends("Fix it")
        await user.answers("Always in this session: file edits", "a")
        await user.sees("2 files changed")


async def test_a_refusal_carries_its_reason_to_the_model(chat, repo):
    async with chat([call("run_command", command="touch made"), "Understood."]) as user:
        await user.sends("Go")
        await user.answers("touch made", "n", *"use_git", "enter")
        await user.sees("Understood.")
        assert "declined this call. use_git" in user.last_request
        assert not (repo.root / "made").exists()


async def test_typing_does_not_answer_a_question_that_appears_meanwhile(chat, repo):
    typed = threading.Event()
    async with chat(lambda _: typed.wait(30) and PATCH) as user:
        await user.sends("Fix it")
        await user.press("s")
        typed.set()
        await user.sees("Tab to answer")
        await user.press("a", "y")
        assert user.composer.text == "say"
        await user.press("tab")
        await user.sees("Esc cancels")
        await user.press("escape")
        await user.sees("Interrupted.")
        assert repo.read("shop.py") == SHOP and "Make this edit?" not in user.screen


@pytest.mark.parametrize("keys", [("x", "backspace"), ("x", "enter")], ids="-".join)
async def test_a_question_does_not_take_an_empty_input_from_someone_who_is_typing(chat, monkeypatch, keys):
    monkeypatch.setattr(screen, "QUIET_SECONDS_BEFORE", 600)
    async with chat([PATCH]) as user:
        await user.sends("Fix it")
        await user.sees("Make this edit?")
        await user.press(*keys)
        await asyncio.sleep(2 * screen.QUIET_SECONDS_AFTER)
        await user.press(*"any")
        assert user.composer.text == "any" and not user.app.chat_screen.question.answer.done()


async def test_a_question_takes_an_idle_keyboard_but_not_in_its_first_moments(chat, repo, monkeypatch):
    second = call("write_file", path="new.py", content="x = 1\n")
    async with chat([PATCH, second], task="Fix it", wait=False) as user:
        await user.sees("Esc cancels")
        monkeypatch.setattr(screen, "QUIET_SECONDS_AFTER", 600)
        await user.press("y")
        await user.sees("+x = 1")
        await user.press("y")
        assert "sum(prices)" in repo.read("shop.py")
        assert user.composer.text == "y" and not user.app.chat_screen.question.answer.done()


async def test_a_message_sent_during_a_command_steers_the_next_step(chat, repo):
    waiting = call("run_command", command="echo $((6 * 7)); until [ -e go ]; do sleep 0.02; done")
    async with chat([waiting, "Noted."], approve="all") as user:
        await user.sends("Build")
        await user.sees("  42")
        await user.sends("mind @shop.py too")
        await user.sees("queued: mind @shop.py too")
        await user.sends("/export shop.py")
        await user.sees("another file")
        assert user.composer.text == "", "a command's error must leave the queue alone"
        repo.write("go", "")
        await user.sees("Noted.")
        assert "mind @shop.py too" in user.last_request and "sum(prices[1:])" in user.last_request
        assert "queued" not in user.screen


async def test_escape_stops_a_reply_and_a_command_and_the_session_goes_on(chat):
    script = [stall(), call("run_command", command="echo $((6 * 7)); sleep 600"), "Still here."]
    async with chat(script, approve="all") as user:
        await user.sends("First")
        await user.sees("This reply")
        await user.sends("not sent yet")
        await user.press("escape")
        await user.rests()
        assert user.composer.text == "not sent yet"
        await user.sends("/retry")
        await user.sees("  42")
        await user.press("escape")
        await user.rests()
        await user.sends("Second")
        await user.sees("Still here.")
        assert "Interrupted before it finished" in user.last_request
        assert "not sent yet" not in user.last_request


async def test_a_provider_error_names_the_next_step_and_a_cut_reply_is_not_kept(chat):
    async with chat([fail(400, "No such [/b] thing"), cut(), "Recovered."]) as user:
        await user.sends("Hello")
        await user.sees("No such [/b] thing")
        await user.sees("/retry")
        await user.sends("/retry")
        await user.sees("Recovered.")
        assert "This reply" not in user.screen


async def test_a_call_opens_to_what_the_model_saw_and_to_its_whole_output(chat):
    async with chat([call("run_command", command="seq 70001 73000"), "Counted."], approve="all") as user:
        await user.does("Count")
        await user.sees("Counted.")
        assert "70001\n" not in user.screen
        await user.press("ctrl+o", "enter")
        sent = user.provider.requests[-1]["messages"][-1]["content"]
        assert "71500" not in sent
        await user.sees("Full output")
        drawn = user.app.chat_screen.query_one(Foldable).render().plain
        assert "\n".join(f"  {line}" for line in sent.split("\n")) in drawn
        await user.press("f")
        await user.sees("Esc closes")
        assert "71500" in user.app.screen.query_one(Log).lines


async def test_markup_and_escape_codes_stay_text_everywhere(chat, repo):
    name = "[b]red\x1b[31m.txt"
    repo.write(name, AWKWARD + "\n")
    script = [call("read_file_lines", path=name), call("write_file", path="[i]x", content=AWKWARD), AWKWARD]
    async with chat(script, size=(160, 50)) as user:
        await user.sends(f"user {AWKWARD}")
        await user.sees(f"+{SPELT_OUT}")
        await user.answers("Make this edit?", "y")
        await user.rests()
        await user.press("ctrl+o", "up", "enter")
        await user.sees("The model saw:")
        await user.sees(r"read_file_lines [b]red\x1b[31m.txt")
        await user.until(lambda: user.screen.count(SPELT_OUT) == 4)
        assert "\x1b" not in user.screen
        await user.press("f")
        await user.sees("Esc closes")
        assert SPELT_OUT in user.screen and "\x1b" not in user.screen


async def test_a_session_is_resumed_by_flag_and_from_the_picker(chat, repo):
    async with chat(["First answer."], task="The first task") as user:
        await user.sees("First answer.")
        first = user.app.driver.chat.session.id
    async with chat() as user:
        await user.press("up")
        assert user.composer.text == "The first task"
    assert user.app.farewell == ""
    with Database() as database:
        assert find_session(database, repo.root) == first, "an unused session must not become the latest"

    async with chat(["Other answer.", "Welcome back."], continue_=True) as user:
        await user.sees("First answer.")
        await user.does("/new")
        await user.does("Another task")
        await user.sees("Other answer.")
        assert "First answer." not in user.screen + user.last_request
        await user.sends("/resume")
        await user.sees("Resume a session")
        await user.press(*"first", "enter")
        await user.sees("First answer.")
        await user.does("And then?")
        assert "The first task" in user.last_request and "Another task" not in user.last_request


async def test_a_resume_under_another_model_says_what_the_cache_was_worth(chat, home):
    (home / "config.toml").write_text(PRICES.replace("openai/", ""))
    async with chat(["One."], task="Hi") as user:
        first = user.app.driver.chat.session.id
    async with chat(continue_=True, size=(240, 50)) as user:
        assert "last ran" not in user.screen
    async with chat(["Two."], model="hosted_vllm/scripted", size=(240, 50)) as user:
        await user.does(f"/resume {first}")
        await user.sees("This session last ran on openai/scripted, policy default.")
        tokens, dollars = re.search(r"about ([\d,]+) anew, \$([\d.]+) more", user.screen).groups()
        await user.does("Again")
        tokens = int(tokens.replace(",", ""))
        assert tokens == pytest.approx(user.provider.tally[0].prompt_tokens, rel=0.1)
        assert float(dollars) == pytest.approx(tokens * (3 - 0.3) / 1e6, abs=1e-4)


async def test_a_resume_keeps_its_own_flags_over_the_config_and_over_the_open_session(chat, home, repo):
    async with chat(["One."], task="Hi", test="make first") as user:
        first = user.app.driver.chat.session.id
    async with chat(["Two."], task="Hi", test="make second", protect=["shop.py"]):
        pass
    (home / "config.toml").write_text('test = "make configured"')
    async with chat(continue_=True) as user:
        await user.does("/budget 200k")
        assert (user.app.driver.chat.settings.test, user.app.driver.chat.settings.protect) == (
            "make second",
            ("shop.py",),
        )
        await user.does(f"/resume {first}")
        settings = user.app.driver.chat.settings
        assert (settings.test, settings.protect, settings.max_tokens) == ("make first", (), 200_000)


async def test_a_resume_goes_to_the_address_of_the_model_that_was_switched_to(chat):
    with Provider(["Moved.", "Still here."]) as other:
        async with chat() as user:
            await user.does(f"/model openai/other {other.url}")
            await user.does("Hi")
        async with chat(model=None, api_base=None, continue_=True, task="Again"):
            assert [body["model"] for body in other.requests] == ["other", "other"]
