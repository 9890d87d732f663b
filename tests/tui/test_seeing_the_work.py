"""The checklist, committing, and being called back."""

from unittest.mock import Mock

import pytest

from agent.tui.attention import notification
from tests.scripted import call, stall
from tests.tui.conftest import SHOP

FIX = call("patch_file", path="shop.py", old="prices[1:]", new="prices")


async def test_an_accepted_plan_shows_its_progress_and_only_a_user_who_is_away_is_called(chat):
    async with chat(["1. Mend shop.py\n2. Add a test", FIX, stall()], approve="edits") as user:
        user.app.bell = Mock()
        await user.sends("/plan Mend the total")
        await user.answers("Accept the plan?", "y")

        await user.sees("1 of 2 steps")

        assert "✓ Mend shop.py" in user.screen and "▸ Add a test" in user.screen
        assert not user.app.bell.called


@pytest.mark.parametrize(("notify", "rings"), [("auto", 2), ("off", 0)])
async def test_a_question_and_the_end_call_a_user_who_is_away(chat, monkeypatch, notify, rings):
    monkeypatch.setattr("agent.tui.attention._AWAY_SECONDS", 0)
    monkeypatch.setenv("FARTHING_NOTIFY", notify)
    async with chat([FIX, "Done."]) as user:
        user.app.bell = Mock()
        await user.sends("Mend the total")
        await user.answers("Make this edit?", "y")
        await user.rests()

        assert user.app.bell.call_count == rings


async def test_commit_proposes_a_message_and_takes_only_what_is_the_agents_and_new(chat, repo):
    notes = call("write_file", path="notes.md", content="Mended.\n")
    async with chat([notes, "Noted.", FIX, "The first price counts."], approve="edits") as user:
        await user.does("Write some notes")
        repo.commit()
        await user.does("fix the total")
        repo.write("mine.txt", "mine")

        await user.sends("/commit")
        await user.sees("changes to 1 file")
        await user.press("A", "enter")
        await user.sees("Committed")
        await user.does("/commit Again")

        await user.sees("no change in this session that is not committed")
    assert repo.git("log", "-1", "--format=%B").strip() == "AFix the total\n\nThe first price counts."
    assert repo.git("status", "--short") == "?? mine.txt\n" and repo.read("shop.py") != SHOP


def test_a_notification_holds_only_text_and_only_for_a_terminal_that_knows_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TERM_PROGRAM", "tmux")
    assert notification("Done") == ""

    monkeypatch.setenv("TERM_PROGRAM", "iTerm.app")
    assert notification("a;\x07\nb") == "\x1b]9;Farthing: a,\\x07 b\x1b\\"
