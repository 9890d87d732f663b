"""The slash commands that an editor can send as a prompt."""

from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass

from acp import schema

from agent.core.clipping import clip
from agent.core.errors import UsageError
from agent.engine import Reach, Session
from agent.events import Result
from agent.ledger.reports.document import Remark, Table
from agent.ledger.reports.markdown import as_markdown
from agent.ledger.reports.review import review_markdown
from agent.testing.logs.lines import without_escapes

_REACH: dict[str, Reach] = {"": "both", "files": "files", "conversation": "conversation"}
_JOB_LINES = 100
_JOBS_ADVICE = "Send /jobs NUMBER for its output, or /jobs stop NUMBER, or /jobs stop all."


@dataclass(frozen=True)
class Command:
    """A command takes the words after its name. It answers in Markdown, or with a review's result."""

    description: str
    hint: str
    action: Callable[[Session, str], Awaitable[str | Result]]


async def _review(session: Session, base: str) -> str | Result:
    reviewed, result = await session.review(base or None)
    # A review that took place has reached the editor as an event.
    return result if reviewed.parts else review_markdown(reviewed)


async def _rewind(session: Session, words: str) -> str:
    if not words:
        rows = [(str(point.number), clip(point.text, 80), point.remark) for point in session.rewind_points()]
        advice = "Send /rewind NUMBER. Add files or conversation to take back only that."
        return as_markdown([Table("Your messages", ("No.", "Message", "Files"), rows, (1, 2), advice)])
    number, _, only = words.partition(" ")
    reach = _REACH.get(only.strip())
    if reach is None:
        raise UsageError("After the number, give files, conversation or nothing.")
    point = session.rewind_point(number)
    restored = session.rewind(point.number, reach)
    # An editor has no way to end plan mode.
    session.controls.set_planning(False)
    lines = [f"Restored {change.path}" for change in restored.applied]
    lines += [f"Moved {move.source} to {move.destination}" for move in restored.moves]
    lines += [f"Left {path} alone: {why}" for path, why in restored.clashes.items()]
    lines += [f"Not taken back, as no snapshot holds it: {path}" for path in restored.left_out]
    if reach != "files":
        lines.append(f"The model no longer sees message {point.number}, or anything that came after it.")
    return as_markdown(map(Remark, lines or ["None of the agent's changes since then is in place."]))


async def _name(session: Session, name: str) -> str:
    session.rename(name)
    return as_markdown([Remark(f"Named {session.summary().name}.")])


async def _jobs(session: Session, words: str) -> str:
    match words.split():
        case []:
            jobs = session.jobs.all
        case ["stop", which]:
            jobs = await session.jobs.stop(which)
        case [number] if number != "stop":
            job = session.jobs.find(number)
            last_lines = without_escapes(job.output.recent()).splitlines()[-_JOB_LINES:]
            # Indented, they are a block of code that nothing in them can end.
            output = "".join(f"\n    {line:.500}" for line in last_lines)
            return f"Job {job.number}: {job.status}\n{output}"
        case _:
            raise UsageError(_JOBS_ADVICE)
    if not jobs:
        return "No job is running."
    rows = [(str(job.number), clip(job.command, 80), job.status) for job in jobs]
    return as_markdown([Table("Background jobs", ("No.", "Command", "State"), rows, (1, 2), _JOBS_ADVICE)])


COMMANDS = {
    "review": Command("Review the uncommitted changes, or a branch", "base branch", _review),
    "rewind": Command("Go back to an earlier message", "number [files|conversation]", _rewind),
    "name": Command("Name this session", "name", _name),
    "jobs": Command("List, read or stop background jobs", "[stop] number", _jobs),
}


def offered_commands(skills: Container[str]) -> list[schema.AvailableCommand]:
    return [
        schema.AvailableCommand.model_validate(
            {"name": name, "description": command.description, "input": {"hint": command.hint}}
        )
        for name, command in COMMANDS.items()
        if name not in skills
    ]


def find_command(text: str, skills: Container[str]) -> tuple[Command, str] | None:
    """The command that a prompt calls, and the words after its name. A skill of that name comes first."""
    name, _, words = " ".join(text.split()).partition(" ")
    command = COMMANDS.get(name[1:]) if name.startswith("/") and name[1:] not in skills else None
    return (command, words) if command else None
