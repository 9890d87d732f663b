"""Trace files: other agents' runs, as JSON or gzipped JSON."""

import gzip
import zlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from agent.core.errors import UsageError

MAX_TRACE_BYTES = 256 * 2**20


class TraceCall(BaseModel):
    """One call of the recorded agent, with the result that it was shown."""

    name: str
    arguments: dict[str, Any] = {}
    kind: str = "other"
    path: str | None = None
    recorded: str
    text: str | None = None
    start_line: int | None = None
    failed: bool | None = None
    replaces: list[str] | None = None
    """For scoring only."""


class TraceStep(BaseModel):
    """One reply of the recorded agent."""

    text: str | None = None
    calls: list[TraceCall] = []


class Trace(BaseModel):
    """One whole run. docs/economy.md gives the format."""

    id: str
    group: str = "traces"
    system: str | None = None
    task: str
    steps: list[TraceStep]


def trace_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if file.name.endswith((".json", ".json.gz")))
    if not files:
        raise UsageError(f"{path} holds no .json or .json.gz trace.")
    return files


def read_trace(path: Path) -> Trace:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            data = file.read(MAX_TRACE_BYTES + 1)
        if len(data) > MAX_TRACE_BYTES:
            raise UsageError(f"{path} is over {MAX_TRACE_BYTES // 2**20} MB, the limit for a trace.")
        return Trace.model_validate_json(data.decode("utf-8-sig"))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{path} is not a trace: {where}{where and ': '}{problem['msg']}") from None
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
