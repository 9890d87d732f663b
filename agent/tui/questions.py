"""What the user is asked, and in which words."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from agent.core.errors import UsageError
from agent.engine import Rewrite
from agent.permissions.requests import Answer, ApprovalRequest, ReadPage, RunCheck, RunCommand, RunTests
from agent.settings.load import Loaded, load_settings
from agent.settings.locations import REPOSITORY_CONFIG
from agent.settings.trust import grant, grant_setup
from agent.tui.screen import ChatScreen
from agent.tui.text import coloured, lines, shown

_RUN_TITLES: dict[type, str] = {
    RunTests: "Run the tests?",
    RunCheck: "Run this check?",
    ReadPage: "Read this page?",
}


async def approve(screen: ChatScreen, request: ApprovalRequest) -> Answer:
    if request.effect == "write":
        title = "Make this edit?"
        body = coloured(request.detail.removesuffix("\n").split("\n"))
    else:
        title = _RUN_TITLES.get(type(request.action), "Run this?")
        if isinstance(request.action, RunCommand) and request.action.manner:
            title = f"Run this {request.action.manner}?"
        body = shown(request.detail)
    choices = {"y": "Yes, once", "a": f"Always in this session: {request.scope:.200}", "n": "No, and say why"}
    key, reason = await screen.ask(title, body, choices, explained="n")
    return Answer(key != "n", always=key == "a", reason=reason)


async def ask_trust(screen: ChatScreen, root: Path, loaded: Loaded) -> None:
    files = loaded.untrusted
    body = [shown("These settings run code, name a server or loosen a guard:")]
    for name, values in files.items():
        if len(files) > 1:
            body.append(shown(name))
        body += [shown(f"  {line}", "bold") for line in _setting_lines(values)]
    until = "they change" if loaded.setup.withheld else "the file changes"
    choices = {"n": "No, ignore them for now", "y": f"Yes, until {until}"}
    title = f"Trust {next(iter(files))}?" if len(files) == 1 else "Trust this repository's set-up?"
    key, _ = await screen.ask(title, lines(*body), choices)
    if key != "y":
        return
    if loaded.setup.digest:
        grant_setup(root, loaded.setup.digest)
    if loaded.withheld:
        now = load_settings(root, {}).withheld
        if any(loaded.withheld.get(name, value) != value for name, value in now.items()):
            raise UsageError(f"{REPOSITORY_CONFIG} changed while you read it, so it is not trusted.")
        grant(root)


def _setting_lines(values: dict[str, Any]) -> Iterator[str]:
    for key, value in to_jsonable_python(values).items():
        if key == "hooks":
            yield from (f"{hook['event']} hook: {hook['command']}" for hook in value)
        else:
            yield f"{key} = {json.dumps(value, ensure_ascii=False)}"


async def accept_plan(screen: ChatScreen) -> bool:
    key, _ = await screen.ask("Accept the plan?", None, {"y": "Yes, carry it out", "n": "No, keep planning"})
    return key == "y"


async def accept_rewrite(screen: ChatScreen, action: str, rewrite: Rewrite) -> bool:
    """Asks only if there is a cache to lose."""
    if not rewrite.uncached:
        return True
    key, _ = await screen.ask(f"{action}?", shown(str(rewrite)), {"y": "Yes", "n": "No"})
    return key == "y"
