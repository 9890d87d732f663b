"""Runs a task from Python."""

import asyncio
import os
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from agent.core.errors import UsageError
from agent.engine import Launch, check_task, open_session
from agent.events import Alert, Event, Kind, Result
from agent.ledger.database import Database
from agent.ledger.lookup import find_session
from agent.settings.load import load_settings, policy_argument
from agent.workspace.paths import find_root


async def run(
    task: str,
    directory: str | PathLike[str] = ".",
    *,
    read_only: bool = False,
    on_event: Callable[[Event], None] = lambda _: None,
    resume: str | None = None,
    trust: bool = False,
    **settings: Any,
) -> Result:
    """Does what `agent fix` does, or with `read_only` what `agent ask` does.

    `settings` are the keys of config.toml, and take the place of flags. A run that cannot start raises
    FarthingError; how any other ended is in the result. Cancel it to interrupt.
    """
    check_task(task)
    folder = Path(directory)
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    root = find_root(folder)
    given = {key: value for key, value in settings.items() if value is not None}
    if isinstance(given.get("policy"), str | PathLike):
        given["policy"] = policy_argument(os.fspath(given["policy"]), folder)
    loaded = load_settings(root, given, trust)
    kind: Kind = "ask" if read_only else "fix"
    if kind == "fix":
        loaded.require_trusted_test()

    for warning in loaded.warnings:
        on_event(Alert(warning))
    with Database() as database:
        earlier = find_session(database, root, resume) if resume else None
        launch = Launch(kind, folder, loaded.settings, earlier, loaded.given)
        async with open_session(launch, database, on_event) as session:
            result = await session.run(task)
    if result.status == "interrupted":
        # The session has put its journal in order, and the caller's timeout or task group must hear of it.
        raise asyncio.CancelledError
    return result
