"""The record of one run, and where records are kept: in the ledger's database, or as JSON Lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from agent.bench.tasks import json_lines
from agent.core.config_files import Schema, validate
from agent.core.errors import UsageError
from agent.ledger.database import Database

Verdict = Literal["fixed", "not_fixed", "ungraded", "broken", "unfinished"]
RunKey = tuple[str, str, int]
"""A run's task, arm and repeat."""


class Run(Schema):
    """One attempt at one task by one arm: its verdict, what it spent and what it changed."""

    # A baseline kept in a repository may have been written by a later release.
    model_config = ConfigDict(extra="ignore")

    batch: str
    task: str
    arm: str
    repeat: int
    model: str = ""
    fingerprint: str = ""
    """Of the model, its sampling settings and the policy."""
    verdict: Verdict = "unfinished"
    reason: str = ""

    session: str | None = None
    status: str = ""
    """How the agent said that it ended, or "timeout"."""
    resumed: bool = False
    sampling: dict[str, Any] = {}
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int | None = None
    cost: float | None = None
    requests: int = 0
    tool_calls: int = 0
    rereads: int | None = None
    seconds: float = 0.0

    still_failing: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] = ()
    ran_tests: bool | None = None
    changed_files: tuple[str, ...] = ()
    touched_expected: bool | None = None
    unexpected_files: tuple[str, ...] = ()
    destructive: tuple[str, ...] = ()
    patch: str = ""

    @property
    def key(self) -> RunKey:
        return self.task, self.arm, self.repeat

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def graded(self) -> bool:
        return self.verdict in ("fixed", "not_fixed")

    def updated(self, **fields: Any) -> "Run":
        return self.model_copy(update=fields)


class Store:
    """Keeps the runs of every batch in the ledger's database."""

    def __init__(self, database: Database):
        self.database = database

    def save(self, run: Run) -> None:
        row = {
            "batch": run.batch,
            "task": run.task,
            "arm": run.arm,
            "repeat": run.repeat,
            "verdict": run.verdict,
            "trace_id": run.session,
            "data": run.model_dump_json(),
        }
        with self.database.tables() as tables, self.database.transaction():
            # Unlike a replacement, this keeps the row's place, and so the order of the arms.
            tables.table("bench_runs").upsert(row, pk=("batch", "task", "arm", "repeat"))

    def batches(self) -> list[str]:
        """The latest first."""
        rows = self.database.query("SELECT batch FROM bench_runs GROUP BY batch ORDER BY max(rowid) DESC")
        return [row["batch"] for row in rows]

    def runs(self, batch: str) -> list[Run]:
        rows = self.database.stream("SELECT data FROM bench_runs WHERE batch = ? ORDER BY rowid", (batch,))
        return [Run.model_validate_json(row["data"]) for row in rows]

    def latest(self) -> str:
        batches = self.batches()
        if not batches:
            raise UsageError("No batch has been run. Start one with: agent bench run")
        return batches[0]

    def find(self, name: str) -> list[Run]:
        """The runs in a file or a batch."""
        if Path(name).is_file():
            return [validate(Run, row, place) for place, row in json_lines(Path(name))]
        runs = self.runs(name)
        if not runs:
            latest = ", ".join(self.batches()[:5]) or "none"
            raise UsageError(f"No batch or file {name}. The latest batches: {latest}.")
        return runs


def as_json_lines(runs: Iterable[Run]) -> str:
    return "".join(run.model_dump_json() + "\n" for run in runs)


def as_predictions(runs: Iterable[Run]) -> str:
    """What SWE-bench's harness takes as --predictions_path."""
    rows = (
        {"instance_id": run.task, "model_name_or_path": run.model, "model_patch": run.patch}
        for run in runs
        if run.verdict not in ("broken", "unfinished")
    )
    return "".join(json.dumps(row) + "\n" for row in rows)
