"""Lists, shows and stops the session's background jobs."""

from functools import partial

from textual.content import Content
from textual.widgets import Static

from agent.core.clipping import clip
from agent.tui.chat import Chat
from agent.tui.text import BAD, GOOD, MUTED, lines, shown, uncoloured
from agent.tui.widgets.pager import Pager

_ADVICE = "/jobs N shows a job's output. /jobs stop N and /jobs stop all end them."


async def jobs(chat: Chat, words: str) -> None:
    table = chat.session.jobs
    conversation = chat.screen.conversation
    match words.split():
        case [] if not table.all:
            conversation.say("No background job has been started in this session.")
        case []:
            rows = []
            for job in table.all:
                colour = GOOD if job.is_running else BAD if job.has_failed else MUTED
                name = shown(f"{job.number:>2} ", "bold") + shown(clip(job.command, 200))
                rows.append(name + Content("\n   ") + shown(job.status, colour))
            conversation.add(partial(Static, lines(*rows, shown(_ADVICE, MUTED)), classes="spaced"))
        case ["stop", which]:
            stopped = await table.stop(which)
            endings = [f"Job {job.number}: {job.status}." for job in stopped]
            conversation.say(" ".join(endings) or "No job is running.")
        case [number] if number != "stop":
            job = table.find(number)
            output = uncoloured(job.output.recent()) or "(no output)"
            chat.screen.app.push_screen(Pager(f"Job {job.number}: {job.status}", output, from_end=True))
        case _:
            conversation.say(_ADVICE)
