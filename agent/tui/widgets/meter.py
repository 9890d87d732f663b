"""The line that is always in view: the model, the window and the bill."""

from dataclasses import dataclass

from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget

from agent.tui.text import ACCENT, BAD, MUTED, WARNING, short, shown

_LEAST_NAME = 6
_SEPARATOR = shown(" · ", MUTED)


@dataclass(frozen=True)
class Reading:
    """The figures that the meter shows."""

    model: str
    policy: str
    planning: bool
    prompt_tokens: int
    window: int | None
    tokens: str
    cache_share: float | None
    cost: str
    budget: str = ""
    budget_share: float = 0.0


class Meter(Widget):
    """Draws a reading on one line, and shortens it to fit."""

    DEFAULT_CSS = "Meter { height: 1; padding: 0 1; text-wrap: nowrap; }"
    reading: reactive[Reading | None] = reactive(None)
    running_jobs = reactive(0)

    def render(self) -> Content:
        if (reading := self.reading) is None:
            return shown("no model yet", MUTED)
        mode = shown("PLAN ", f"bold {ACCENT}") if reading.planning else Content()
        if self.running_jobs:
            mode += shown(f"{self.running_jobs} job{'s' * (self.running_jobs > 1)}", ACCENT) + _SEPARATOR
        policy = _SEPARATOR + shown(reading.policy, MUTED)
        # Words give way before figures do, then the model's name, then the policy's.
        for roomy in (True, False):
            figures = _figures(reading, roomy)
            room = self.size.width - mode.cell_length - policy.cell_length - figures.cell_length - 2
            model = shown(reading.model if roomy else reading.model.rpartition("/")[2])
            if model.cell_length <= room:
                break
        if room < min(model.cell_length, _LEAST_NAME):
            room = room + policy.cell_length
            policy = Content()
        names = mode + model.truncate(max(room, 4), ellipsis=True) + policy
        return names.pad_right(max(self.size.width - names.cell_length - figures.cell_length, 1)) + figures


def _figures(reading: Reading, roomy: bool) -> Content:
    context = shown(f"ctx {short(reading.prompt_tokens)}")
    if reading.window:
        share = reading.prompt_tokens / reading.window
        whole = f" of {short(reading.window)}" if roomy else ""
        context = shown(f"ctx {share:.0%}{whole}", _urgency(share))
    cached = "cache ?" if reading.cache_share is None else f"cache {reading.cache_share:.0%}"
    parts = [context, shown(f"{reading.tokens} {'tokens' if roomy else 'tok'}"), shown(cached)]
    parts.append(shown(reading.cost, "bold"))
    if reading.budget:
        parts.append(shown(reading.budget, _urgency(reading.budget_share)))
    return (_SEPARATOR if roomy or not reading.budget else Content("  ")).join(parts)


def _urgency(share: float) -> str:
    if share >= 0.9:
        return BAD
    return WARNING if share >= 0.7 else ""
