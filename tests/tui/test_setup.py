"""A repository's set-up for Claude Code, in a conversation."""

import json

from tests.scripted import call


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
