"""A repository's set-up for Claude Code, in a conversation."""

import json

from agent.settings.load import load_settings
from agent.tui.app import FarthingApp
from agent.tui.start import Start
from tests.scripted import call
from tests.settings.test_setup import USUAL
from tests.tui.conftest import User


async def test_hooks_run_once_trusted_and_a_blocked_message_comes_back(chat, repo):
    commands = {
        "UserPromptSubmit": "! grep -q deploy || { echo 'Not on [b]Fridays.' >&2; exit 2; }",
        "Notification": "touch notified",
    }
    hooks = {event: [{"hooks": [{"type": "command", "command": line}]}] for event, line in commands.items()}
    repo.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    async with chat([call("run_command", command="date"), "It is late."], wait=False) as user:
        await user.sees("Notification hook: touch notified")
        await user.answers("Trust .claude/settings.json?", "y")
        await user.rests()
        await user.does("Please deploy")
        await user.sees("Not on [b]Fridays.")
        assert user.composer.text == "Please deploy" and not user.provider.requests

        await user.sends("What time is it?")
        await user.until((repo.root / "notified").exists)
        await user.answers("Run this?", "y")
        await user.sees("It is late.")


def test_look_of_the_question_of_trust(snap_compare, repo, monkeypatch):
    monkeypatch.setattr("agent.tui.entries.__version__", "1.0")
    monkeypatch.delenv("NO_COLOR", raising=False)
    repo.write(".claude/settings.json", json.dumps(USUAL))
    repo.write(".mcp.json", '{"mcpServers": {"docs": {"type": "http", "url": "https://docs.example/mcp"}}}')

    async def prepare(pilot):
        await User(pilot, None).sees("Esc cancels")

    app = FarthingApp(Start(repo.root, lambda: load_settings(repo.root, {}), lambda _: None))
    assert snap_compare(app, terminal_size=(80, 24), run_before=prepare)
