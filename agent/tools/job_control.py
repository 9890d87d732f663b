"""How a model starts, reads and stops background jobs.

It uses the shell's own words (`jobs`, `wait %1`, `kill %1`), which it knows already. So no tool has to be
described in every request, and they work with a provider that lets it call only what was described.
"""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from agent.core.clipping import clip
from agent.core.outcome import Outcome
from agent.core.tokens import fits
from agent.testing.logs.compact import compact
from agent.testing.logs.framing import pointer, room
from agent.testing.logs.lines import relative_to, without_escapes
from agent.tools.answers import counted
from agent.tools.base import ToolContext

if TYPE_CHECKING:
    from agent.workspace.jobs.job import Job

LONGEST_START_SECONDS = 15

# Only signals that end a process: `kill -0` and `kill -HUP` are not meant to.
_OPTION = r" -(?:l|2|9|15|(?:SIG)?(?:INT|KILL|TERM))"
_CONTROL = re.compile(rf"\s*(?:(jobs)(?: -l)?|(jobs|wait|kill)(?:{_OPTION})?((?: +%\d{{1,9}})+))\s*")
_LAST_AMPERSAND = re.compile(r"(?<![&\\>])&\s*$")
_SENDS_TO_BACKGROUND = re.compile(r"(?m)(?<![&\\>])&\s*$|^\s*nohup ")
_AIMS_AT_A_PROCESS = re.compile(r"\b(?:p?kill|killall|pgrep)\b|\bwait %")
_PORT_IS_TAKEN = re.compile(r"[Aa]ddress already in use|EADDRINUSE")
_CONTROLS = "Commands, each sent alone: `jobs` (new output), `wait %{number}`, `kill %{number}`."


def is_control(command: str) -> bool:
    return _CONTROL.fullmatch(command) is not None


async def start(context: ToolContext, command: str, timeout: float, network: bool) -> Outcome:
    shell = context.workspace.shell
    # The shell would end at once, and the job with it.
    job = await shell.start(_LAST_AMPERSAND.sub("", command).strip(), network)
    await job.settle(min(timeout, LONGEST_START_SECONDS))
    notes = [_CONTROLS.format(number=job.number)] if job.is_running else []
    if job.is_running and network and shell.is_sealed:
        notes.append("Only commands with network: true can reach it.")
    return await _report(context, [job], notes, names_commands=False)


async def control(context: ToolContext, command: str, timeout: float) -> Outcome:
    parsed = _CONTROL.fullmatch(command)
    assert parsed
    table = context.workspace.shell.jobs
    verb = parsed[1] or parsed[2]
    if parsed[3]:
        jobs = [table.find(number) for number in dict.fromkeys(parsed[3].split())]
    else:
        jobs = [job for job in table.all if not job.end_is_reported]
    if not jobs:
        return Outcome(("No job is running.",))
    if verb == "kill":
        await asyncio.gather(*(job.stop() for job in jobs))
    elif verb == "wait":
        await asyncio.gather(*(job.wait(timeout) for job in jobs))
    # The tests may rely on a job that has ended, or on what one has built.
    context.suite.doubt()
    outcome = await _report(context, jobs, [], names_commands=verb == "jobs")
    if verb == "wait":
        return Outcome(outcome.parts, all(job.exit_code == 0 for job in jobs), outcome.raw)
    return Outcome(outcome.parts, True, outcome.raw)


def with_news(context: ToolContext, outcome: Outcome) -> Outcome:
    """Adds what jobs have said or come to, which often saves a request."""
    jobs = [job for job in context.workspace.shell.jobs.all if not job.end_is_reported]
    lines = []
    for job in jobs:
        text = _readable(context, job.output.unread())
        if not fits(text, context.policy.result_tokens // 2 // len(jobs)):
            size = counted(text.count("\n") + 1, "new line")
            lines.append(f"[job {job.number}: {job.status}; `jobs` shows its {size}]")
        elif text or not job.is_running:
            lines += filter(None, (f"[job {job.number}: {job.status}]", text))
            _mark_reported(job)
    return replace(outcome, parts=(*outcome.parts, *lines))


def advice(context: ToolContext, command: str, output: str) -> str:
    """For a command in the foreground that seems to have been meant for a job, or to be about one."""
    if _SENDS_TO_BACKGROUND.search(command) and not re.search(r"\b(?:wait|p?kill)\b", command):
        return "What a command starts ends with it. To keep it running, pass background: true."
    running = context.workspace.shell.jobs.running
    if running and _PORT_IS_TAKEN.search(output):
        return f"A job may hold that port. {_CONTROLS.format(number=running[-1].number)}"
    if running and _AIMS_AT_A_PROCESS.search(command):
        return f"Job {running[-1].number} still runs. {_CONTROLS.format(number=running[-1].number)}"
    return ""


async def _report(context: ToolContext, jobs: "list[Job]", notes: list[str], names_commands: bool) -> Outcome:
    """Each job's state, and the output that the model has not read, condensed if it is long."""
    ok = not any(job.has_failed or job.was_stopped for job in jobs)
    sections = []
    for job in jobs:
        text = _readable(context, job.output.unread())
        name = f" ({clip(job.command, 60)})" if names_commands else ""
        hint = job.explain(text) if job.has_failed else ""
        sections.append(("\n".join(filter(None, (f"job {job.number}{name}: {job.status}", hint))), text))
        _mark_reported(job)
    whole = "\n".join(filter(None, (part for section in sections for part in section)))
    cap = context.policy.result_tokens
    if not context.policy.compact_tool_result or fits(whole, cap):
        return Outcome(("\n".join([whole, *notes]),), ok=ok)
    share = room(cap, pointer(whole), *notes, *(heading for heading, _ in sections)) // len(jobs)
    lines = []
    for heading, text in sections:
        lines += [heading, (await asyncio.to_thread(compact, text, share)).text]
    return Outcome(("\n".join(filter(None, [*lines, pointer(whole), *notes])),), ok=ok, raw=whole)


def _readable(context: ToolContext, output: str) -> str:
    return without_escapes(relative_to(context.paths.root, output)).strip("\n")


def _mark_reported(job: "Job") -> None:
    job.output.mark_read()
    job.end_is_reported = not job.is_running
