"""A session's background jobs, by number."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from agent.core.clipping import clip
from agent.core.errors import ToolError
from agent.workspace.secrets import Redactor

if TYPE_CHECKING:
    from agent.workspace.jobs.job import Job, Launch

MOST_RUNNING = 8


class Jobs:
    """Starts and finds jobs, and ends them all when the session ends."""

    def __init__(self) -> None:
        self.all: list[Job] = []
        self.tell_user: Callable[[str], None] = lambda text: None
        self.on_change: Callable[[], None] = lambda: None
        """Called when a job has started or ended."""
        self.cleanup = ExitStack()
        """What the jobs' sandboxes rely on. They share it, so it is kept until the session ends."""

    @property
    def running(self) -> "list[Job]":
        return [job for job in self.all if job.is_running]

    def start(self, launch: "Launch", redactor: Redactor) -> "Job":
        # Imported here, as most sessions start no job and should not wait for it.
        from agent.workspace.jobs.job import Job
        from agent.workspace.jobs.output import JobOutput

        if len(self.running) >= MOST_RUNNING:
            raise ToolError(f"{MOST_RUNNING} jobs are running already. Stop one first.")
        job = Job(len(self.all) + 1, launch, JobOutput(redactor), self._note_end)
        self.all.append(job)
        self.on_change()
        return job

    def find(self, number: str) -> "Job":
        number = number.removeprefix("%")
        for job in self.all:
            if str(job.number) == number:
                return job
        running = ", ".join(str(job.number) for job in self.running)
        others = f"Running: {running}." if running else "None is running; jobs end with their session."
        raise ToolError(f"No job {number:.20}. {others}")

    async def stop(self, which: str) -> "list[Job]":
        """Stops the job with this number, or "all" that run."""
        jobs = self.running if which == "all" else [self.find(which)]
        await asyncio.gather(*(job.stop() for job in jobs))
        return jobs

    async def aclose(self) -> None:
        with self.cleanup:
            stopped = await self.stop("all")
        for job in stopped:
            self.tell_user(f"Stopped job {job.number}, which was still running: {clip(job.command, 80)}")

    def _note_end(self, job: "Job") -> None:
        self.on_change()
        if job.has_failed:
            self.tell_user(f"Job {job.number} failed with {job.status}: {clip(job.command, 80)}")
