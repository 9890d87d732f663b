"""One agent's run of one job, and the files that record it."""

from pathlib import Path

from agent.bench.tasks import shipped_tasks
from agent.core.config_files import Schema
from benchmarks.closed_loop.arms import Arm, Attempt
from benchmarks.closed_loop.counter import Bill
from benchmarks.closed_loop.grading import grade, patch_of
from benchmarks.closed_loop.jobs import JOBS, Job, Kind
from benchmarks.closed_loop.provider import CountingProvider, Model
from benchmarks.closed_loop.workspace import fresh_workspace, starting_tree


class Run(Schema):
    """The contents of a result.json."""

    label: str
    job: str
    kind: Kind
    set_aside: bool
    problems: list[str]
    endings: list[str]
    """How each message ended by the agent's account, which has no part in the grade."""
    requests: int
    prompt_tokens: int
    completion_tokens: int
    bill: Bill

    @property
    def passed(self) -> bool:
        return not self.problems


def run_folder(output: Path, label: str, job: str, repeat: int) -> Path:
    return output / label / f"{job}.{repeat}"


def run_job(job: Job, arm: Arm, model: Model, output: Path, label: str, repeat: int = 1) -> Run:
    folder = run_folder(output, label, job.name, repeat)
    folder.mkdir(parents=True, exist_ok=True)
    tree = starting_tree(job)
    model.begin_job()
    with (
        fresh_workspace(job, tree) as workspace,
        CountingProvider(model, folder / "transcript.jsonl") as provider,
        (folder / "agent.log").open("wb") as log,
    ):
        endings = arm.work(Attempt(job, workspace, provider, log, [JOBS, shipped_tasks(), output.resolve()]))
        patch = patch_of(tree, workspace.root)
    if not provider.exchanges:
        raise SystemExit(f"No request was answered on {job.name} ({endings[0]}). See {folder / 'agent.log'}.")
    (folder / "changes.patch").write_bytes(patch)
    answers = [provider.said(number) for number in range(len(job.messages))]
    usages = [exchange.usage for exchange in provider.exchanges]
    run = Run(
        label=label,
        job=job.name,
        kind=job.kind,
        set_aside=job.set_aside,
        problems=grade(job, tree, patch, answers),
        endings=endings,
        requests=len(usages),
        prompt_tokens=sum(usage.prompt_tokens for usage in usages),
        completion_tokens=sum(usage.completion_tokens for usage in usages),
        bill=Bill.of(usages),
    )
    (folder / "result.json").write_text(run.model_dump_json(indent=1))
    return run


def load_runs(output: Path) -> list[Run]:
    return [Run.model_validate_json(file.read_text()) for file in sorted(output.glob("*/*/result.json"))]
