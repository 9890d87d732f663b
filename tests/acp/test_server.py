"""Drives `agent acp` with the SDK's own client."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from tests.driver import FIX, UNITTEST, model_flags
from tests.scripted import Provider, call, fail, say, stall


class Editor:
    def __init__(self, *choices):
        self.choices, self.updates, self.questions = list(choices), [], []
        self.asked = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.append(tool_call)
        self.asked.set()
        if not self.choices:
            await asyncio.Future()
        kind = self.choices.pop(0)
        chosen = next(option.option_id for option in options if option.kind == kind)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=chosen))

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def said(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    def diffs(self):
        contents = (part for update in self.of("tool_call_update") for part in update.content or ())
        return [(part.path, part.old_text, part.new_text) for part in contents if part.type == "diff"]


@asynccontextmanager
async def serving(editor, provider):
    command = [sys.executable, "-m", "agent", "acp", "--test", UNITTEST, *model_flags(provider)]
    async with acp.spawn_agent_process(editor, *command, env=os.environ) as (server, _):
        assert (await server.initialize(acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        yield server
    assert not provider.refusals


def text(words):
    return schema.TextContentBlock(text=words)


async def test_a_session_streams_asks_shows_diffs_and_loads_again(buggy):
    buggy.write(".agents/skills/tidy/SKILL.md", "Tidy up.")
    buggy.write("my notes.txt", "Adding is hard.\n")
    create = call("write_file", path="né w.txt", content="new\n")
    script = [
        call("run_command", command="touch no"),
        FIX,
        create,
        say("It adds now.", reasoning="Hm."),
        "Yes.",
    ]
    editor, cwd = Editor("reject_once", "allow_always", "allow_once"), str(buggy.root)
    prompt = [
        text("Fix add."),
        schema.ResourceContentBlock(name="notes", uri=(buggy.root / "my notes.txt").as_uri()),
        schema.EmbeddedResourceContentBlock(
            resource=schema.TextResourceContents(uri="untitled:1", text="An unsaved buffer.")
        ),
    ]
    with Provider(script) as provider:
        async with serving(editor, provider) as server:
            session = (await server.new_session(cwd=cwd, mcp_servers=[])).session_id
            assert (await server.prompt(session, prompt)).stop_reason == "end_turn"
            assert editor.said().endswith("It adds now.") and editor.said().count("adds") == 1
            assert editor.said("agent_thought_chunk") == "Hm."
            assert editor.of("available_commands_update")[0].available_commands[0].name == "tidy"
            assert [question.kind for question in editor.questions] == ["execute", "edit", "execute"]
            assert "a + b" in editor.questions[1].content[0].new_text and not (buggy.root / "no").exists()
            diffs = [
                (
                    f"{cwd}/calc.py",
                    "def add(a, b):\n    return a - b\n",
                    "def add(a, b):\n    return a + b\n",
                ),
                (f"{cwd}/né w.txt", None, "new\n"),
            ]
            assert editor.diffs() == diffs
            check = editor.of("tool_call")[-1]
            assert (check.tool_call_id, check.status) == (editor.questions[2].tool_call_id, "completed")

            await server.close_session(session)
            editor.updates.clear()
            await server.load_session(cwd=cwd, session_id=session, mcp_servers=[])
            assert editor.said("user_message_chunk").startswith("Fix add.") and editor.diffs() == diffs
            assert "It adds now." in editor.said()
            await server.prompt(session, [text("Sure?")])
    first, *_, earlier, last = (body["messages"] for body in provider.requests)
    assert "Adding is hard." in first[1]["content"] and "An unsaved buffer." in first[1]["content"]
    assert last[: len(earlier)] == earlier


async def test_cancelling_and_errors_leave_the_session_usable(buggy):
    editor, cwd = Editor(), str(buggy.root)
    offered = [schema.McpServerStdio(name="docs", command="docs-server", args=[], env=[])]
    with Provider([FIX, stall(), fail(401), "Hello."]) as provider:
        async with serving(editor, provider) as server:
            with pytest.raises(acp.RequestError, match="absolute path"):
                await server.new_session(cwd="here", mcp_servers=[])
            with pytest.raises(acp.RequestError, match="No session"):
                await server.load_session(cwd=cwd, session_id="nothing", mcp_servers=[])
            session = (await server.new_session(cwd=cwd, mcp_servers=offered)).session_id

            waiting = asyncio.create_task(server.prompt(session, [text("Fix add.")]))
            await asyncio.wait_for(editor.asked.wait(), 100)
            with pytest.raises(acp.RequestError, match="still at work"):
                await server.prompt(session, [text("And more.")])
            await server.cancel(session)
            assert (await waiting).stop_reason == "cancelled" and "a - b" in buggy.read("calc.py")
            assert editor.of("tool_call_update")[-1].status == "failed"

            streaming = asyncio.create_task(server.prompt(session, [text("Talk.")]))
            while len(provider.requests) < 2 and not streaming.done():
                await asyncio.sleep(0.02)
            await server.cancel(session)
            assert (await streaming).stop_reason == "cancelled"

            with pytest.raises(acp.RequestError, match="wants credentials"):
                await server.prompt(session, [text("Again.")])
            assert (await server.prompt(session, [text("Greet.")])).stop_reason == "end_turn"
    assert editor.said().endswith("Hello.") and "docs" in provider.requests[0]["messages"][0]["content"]
