"""The slash commands."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from textual.widgets import Static

from agent.core.errors import UsageError
from agent.engine import find_skills
from agent.tui.chat import Chat
from agent.tui.commands import changing, history, jobs, looking
from agent.tui.text import ACCENT, lines, shown

# A message may well begin with a path, such as /usr/bin/env.
_COMMAND = re.compile(r"/([\w:-]+)(?:\s|$)")
_KEYS = {
    "Enter": "send; while the agent works, steer its next step",
    "Ctrl+J, \\ Enter": "new line (Ctrl+G opens your editor)",
    "Esc": "interrupt",
    "@name  !command": "attach a file, folder, symbol or image; run a command",
    "↑ ↓  PgUp PgDn": "earlier messages; scroll",
    "Ctrl+O": "browse calls: Enter opens one, f its full output",
    "Ctrl+T  Shift+Tab": "side panel; plan mode",
    "Ctrl+C": "copy a selection, clear, interrupt; twice to quit",
}


@dataclass(frozen=True)
class Command:
    """A slash command, as /help lists it and as the driver calls it."""

    name: str
    summary: str
    action: Callable[[Chat, str], Awaitable[None]]
    argument: str = ""
    at_once: bool = False
    """It changes nothing in the conversation, so it need not wait for a run to end."""

    async def call(self, chat: Chat, text: str) -> None:
        words = text.split(maxsplit=1)
        argument = words[1] if len(words) > 1 else ""
        await self.action(chat, argument)


async def _help(chat: Chat, _: str) -> None:
    usage = {name: f"/{name} {command.argument}" for name, command in _BUILT_IN.items()}
    commands = {usage.get(name, f"/{name}"): words for name, words in summaries(chat.root).items()}
    rows = [shown(f"{name:<19} ", ACCENT) + shown(words) for name, words in (commands | _KEYS).items()]
    chat.screen.conversation.add(partial(Static, lines(*rows), classes="spaced"))


async def _quit(chat: Chat, _: str) -> None:
    chat.screen.app.call_next(chat.screen.app.action_quit)


_COMMANDS = (
    Command("help", "commands and keys", _help, at_once=True),
    Command("model", "switch the model", changing.model, "[NAME [URL]]"),
    Command("effort", "how much the model reasons", changing.effort, "[LEVEL]"),
    Command("policy", "switch the policy", changing.policy, "[NAME|FILE]"),
    Command("plan", "read-only until you accept a plan", changing.plan, "[TASK]"),
    Command("cost", "the bill so far, by part", looking.cost, at_once=True),
    Command("context", "the prompt's growth, and its parts", looking.context, at_once=True),
    Command("state", "the task state that a fold keeps", looking.state, at_once=True),
    Command("compact", "fold old steps now", changing.compact),
    Command("budget", "cap each message: $0.50, 200k or off", changing.budget, "[CAP]"),
    Command("diff", "the session's changes", looking.diff, at_once=True),
    Command("jobs", "background jobs: list, read one, or stop", jobs.jobs, "[[stop] N]", at_once=True),
    Command("review", "review the uncommitted changes, or a branch", changing.review, "[BASE]"),
    Command("commit", "commit the agent's changes, with a proposed message", changing.commit, "[MESSAGE]"),
    Command("undo", "take back the changes since your last message", changing.undo),
    Command("retry", "go on after an interrupt, an error or a cap", changing.retry),
    Command("rewind", "go back to an earlier message", history.rewind, "[N]"),
    Command("fork", "go on in a copy of this session", history.fork, "[NAME]"),
    Command("name", "name this session", history.name, "[NAME]"),
    Command("resume", "open a session by its id, name or words", history.resume, "[WORDS]"),
    Command("new", "start a new session", changing.new),
    Command("export", "write the session as Markdown", looking.export, "[FILE]", at_once=True),
    Command("copy", "copy the last answer", looking.copy, at_once=True),
    Command("theme", "choose the colours", looking.theme, "[NAME]", at_once=True),
    Command("quit", "leave, with the bill and how to resume", _quit, at_once=True),
)
_BUILT_IN = {command.name: command for command in _COMMANDS}
_OTHER_NAMES = {"exit": "quit", "clear": "new"}
# Users had skills with these names before there were such commands.
_YIELD_TO_SKILLS = ("review", "rewind", "fork", "name", "jobs")


def summaries(root: Path) -> dict[str, str]:
    """The summary of each command and then of each skill, by name."""
    own = {name: command.summary for name, command in _BUILT_IN.items()}
    taken = own.keys() - _YIELD_TO_SKILLS
    return own | {skill.name: skill.description for skill in find_skills(root) if skill.name not in taken}


def _has_skill_in_its_place(name: str, root: Path) -> bool:
    return name in _YIELD_TO_SKILLS and any(skill.name == name for skill in find_skills(root))


def find(text: str, root: Path) -> Command | None:
    """None for a message. A call of a skill is one: the session expands it."""
    if not (match := _COMMAND.match(text)):
        return None
    name = match[1]
    if name in _BUILT_IN and not _has_skill_in_its_place(name, root):
        return _BUILT_IN[name]
    known = summaries(root)
    if name in known:
        return None
    if name in _OTHER_NAMES:
        return _BUILT_IN[_OTHER_NAMES[name]]
    near = get_close_matches(name, known, n=1)
    raise UsageError(f"No command /{name}. " + (f"Did you mean /{near[0]}?" if near else "See /help."))
