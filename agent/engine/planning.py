"""Plan mode. The gate enforces it and a notice tells of it, so the tool list, and the cache, stay."""

from agent.core.resources import phrases
from agent.engine.workbench import Workbench
from agent.events import Notice

_ON, _OFF = "plan_on", "plan_off"


def switch(bench: Workbench, on: bool) -> None:
    if on != bench.gate.read_only:
        bench.gate.read_only = on
        topic = _ON if on else _OFF
        bench.recorder.emit(Notice(topic, phrases("notices")[topic], lasting=True))


def restore(bench: Workbench) -> None:
    """For a resumed session. To resume it as a fix is to accept the plan."""
    topics = (event.topic for event in reversed(bench.recorder.events) if isinstance(event, Notice))
    if next((topic for topic in topics if topic in (_ON, _OFF)), _OFF) == _ON:
        bench.gate.read_only = True
        if bench.recorder.transcript.configured.kind == "fix":
            switch(bench, on=False)
