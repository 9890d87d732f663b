"""What a session needs when it is taken up again: the flags that it ran with, and what changed meanwhile."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from agent.core.errors import UsageError
from agent.engine.recorder import Recorder
from agent.engine.runtime import Runtime
from agent.engine.unanswered import close_unanswered
from agent.events import Configured, Event, Outdated, Pinned
from agent.ledger.lookup import last_event_time
from agent.settings.schema import Settings
from agent.workspace.secrets import REDACTION_MARK

# Forgetting one of these would pass the wrong tests, lift a guard, lose the cache,
# or send the history elsewhere.
_PINNED = ("model", "api_base", "effort", "test", "require_tests", "protect", "deny")
_FACTS = ("tool_result", "observation", "files_changed", "outdated")


def with_pinned(
    settings: Settings, given: Collection[str], history: Sequence[Event]
) -> tuple[Settings, set[str]]:
    """The settings with what earlier runs were given and this one was not, and all the keys now given."""
    values: dict[str, Any] = {}
    model = None
    for event in history:
        if isinstance(event, Pinned):
            values = dict(event.settings)
        elif isinstance(event, Configured):
            model = event.model.name

    # An address belongs to the model that it was given with.
    switched_since = values.get("model", model) != model
    switches_now = "model" in given and settings.model != model
    if switched_since or switches_now:
        values.pop("api_base", None)
    if "model" in values or "api_base" in values or not settings.model:
        values["model"] = model
    for key in ("protect", "deny"):
        if key in values:
            values[key] = tuple(dict.fromkeys([*values[key], *getattr(settings, key)]))
    # A flag that is given again wins, except for the lists, which have just been joined.
    values = {key: value for key, value in values.items() if key not in given or isinstance(value, tuple)}
    for key, value in values.items():
        if isinstance(value, str) and REDACTION_MARK.search(value):
            flag = key.replace("_", "-")
            raise UsageError(f"This session's --{flag} held a secret, which was not stored. Give it again.")
    kept = (key for key in values if values[key] or key == "api_base")
    return settings.model_copy(update=values), {*given, *kept}


def pin(settings: Settings, given: Collection[str], redact: Callable[[str], str]) -> Pinned:
    values: dict[str, Any] = settings.model_dump(mode="json", include={*_PINNED} & {*given})
    # No address is a choice too: that of the model's own provider.
    values = {key: value for key, value in values.items() if value is not None or key == "api_base"}
    if values.get("api_base"):
        values["api_base"] = re.sub(r"//[^/]*@", "//[REDACTED]@", values["api_base"])
    return Pinned({key: redact(value) if isinstance(value, str) else value for key, value in values.items()})


def recover(runtime: Runtime) -> None:
    """Ties up what a crash left open."""
    runtime.tracker.recover()
    notice_outside_changes(runtime)
    close_unanswered(runtime.recorder)


def notice_outside_changes(runtime: Runtime) -> None:
    """Files that changed while the session was idle must not be overwritten unread, or shown as current."""
    record_outside_changes(runtime.recorder, runtime.workspace.root)
    for name in runtime.recorder.transcript.state.outdated:
        runtime.seen.record(name, b"")


def record_outside_changes(recorder: Recorder, root: Path) -> None:
    state = recorder.transcript.state
    since = last_event_time(recorder.database, recorder.session, _FACTS)
    if since is None:
        return

    def has_changed(name: str) -> bool:
        try:
            return (root / name).stat().st_mtime > since.timestamp()
        except OSError:
            return name in state.code.files

    if names := tuple(filter(has_changed, state.files_read | state.files_changed)):
        recorder.emit(Outdated(names))
        recorder.notify("outdated", paths=", ".join(names[:20]))
