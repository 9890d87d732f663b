"""Where the tokens go, drawn as text: for the side panel, and for /context, /cost and /state."""

from dataclasses import asdict

from textual.content import Content

from agent.context.state import TaskState
from agent.core.clipping import clip
from agent.ledger.reports import figures
from agent.ledger.reports.document import FOLD_MARK, PART_COLOURS, Curve
from agent.ledger.spend import Spend, apportion
from agent.tui.bill import Bill, spend_line
from agent.tui.entries import label
from agent.tui.text import ACCENT, BAD, MUTED, lines, short, shown

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_PLOT_ROWS = 6
_AXIS_WIDTH = 7
_WIDEST_STEP = 3
_NOTHING = shown("Nothing yet.", MUTED)


def panel(bill: Bill, width: int) -> Content:
    sections = [
        context(bill, width),
        most_expensive(bill, width, count=4),
        state(bill.transcript.state, length=2 * width, count=3),
    ]
    return Content("\n\n").join(sections)


def context(bill: Bill, width: int) -> Content:
    return lines(_plot(bill, width), Content(), _split(bill, width))


def cost(bill: Bill, width: int) -> Content:
    whole = bill.spend
    parts = dict(bill.attribution.parts)
    if whole.tokens > bill.attribution.spend.tokens:
        parts["sub-agents"] = Spend.total([whole, -bill.attribution.spend])
    rows = [
        _row(shown(part), f"{figures.amount(spend)} {figures.share(spend, whole):>4}", width)
        for part, spend in parts.items()
        if spend.tokens
    ]
    return lines(
        _heading("This session"),
        shown(spend_line(whole)),
        *rows,
        Content(),
        most_expensive(bill, width, count=5),
        shown(f"In full: agent ledger show {bill.session.id}", MUTED),
    )


def most_expensive(bill: Bill, width: int, count: int) -> Content:
    priced = bill.attribution.spend.measure == "cost"
    rows = []
    for result in bill.attribution.most_expensive(count):
        figure = figures.cost(result.spend) if priced else f"{short(result.spend.tokens)} tok"
        rows.append(_row(shown(label(result.event)), figure, width))
    return lines(_heading("Most expensive results", "with resends"), *rows or [_NOTHING])


def state(task: TaskState, length: int, count: int) -> Content:
    """The newest `count` of each list, and `length` characters of each text."""
    fields = [
        ("Task", task.open_request or "".join(entry.text for entry in task.requests[-1:]), ""),
        *(("Step", str(step), "") for step in task.steps[1:][-count:]),
        ("Read", ", ".join(reversed(task.files_read)), ""),
        ("Changed", ", ".join(reversed(task.files_changed)), ""),
        *(("Note", note.text, "") for note in task.notes[-count:]),
        ("Next", task.next_steps.text if task.next_steps else "", ""),
        ("Failing", task.failure.text if task.failure else "", BAD),
    ]
    rows = [
        shown(f"{name} ", MUTED) + shown(clip(text, length), style) for name, text, style in fields if text
    ]
    return lines(_heading("Task state"), *rows or [_NOTHING])


def _plot(bill: Bill, width: int) -> Content:
    heading = _heading("Prompt tokens per request")
    requests = bill.attribution.steps
    if not requests:
        return lines(heading, _NOTHING)
    room = width - _AXIS_WIDTH
    sizes = {"prompt": [request.billed.usage.prompt_tokens for request in requests]}
    folded = [bool(request.folds) for request in requests]
    curve = Curve("", list(range(len(requests))), sizes, folded).thinned(room)
    heights = curve.heights
    peak = max([1, *heights])
    step = min(room // len(curve.turns), _WIDEST_STEP)
    bar_width = max(step - 1, 1)
    rows = []
    for row in reversed(range(_PLOT_ROWS)):
        blocks = [_block(height / peak, row) for height in heights]
        scale = short(peak) if row == _PLOT_ROWS - 1 else ""
        bars = "".join((block * bar_width).ljust(step) for block in blocks)
        rows.append(Content.assemble((f"{scale:>{_AXIS_WIDTH - 1}}│", MUTED), (bars, "$text-primary")))
    marks = ((FOLD_MARK.ljust(step, "─"), ACCENT) if fold else ("─" * step, MUTED) for fold in curve.folded)
    legend = f"{'':{_AXIS_WIDTH}}1 to {len(requests):,}" + (f"  {FOLD_MARK} fold" if any(folded) else "")
    axis = Content.assemble((f"{0:>{_AXIS_WIDTH - 1}}└", MUTED), *marks)
    return lines(heading, *rows, axis, shown(legend, MUTED))


def _block(share_of_peak: float, row: int) -> str:
    """The part of a bar that falls in this row of the plot, counted from the bottom."""
    eighths = round((share_of_peak * _PLOT_ROWS - row) * 8)
    return _EIGHTHS[min(max(eighths, 0), 8)]


def _split(bill: Bill, width: int) -> Content:
    ours = asdict(bill.transcript.request().split)
    total = bill.prompt_tokens
    parts = dict(zip(ours, apportion(total, list(ours.values())), strict=True))
    cells = zip(parts, apportion(width, list(parts.values())), strict=True)
    rows = [
        _row(shown("■ ", PART_COLOURS[part]) + part, f"{short(tokens)} {tokens / total:>4.0%}", width)
        for part, tokens in parts.items()
        if tokens
    ]
    bar = Content.assemble(*(("▆" * count, PART_COLOURS[part]) for part, count in cells))
    return lines(_heading("Next request", f"about {short(total)} tokens"), bar, *rows)


def _heading(title: str, remark: str = "") -> Content:
    return shown(title, "bold") + shown(remark and f"  {remark}", MUTED)


def _row(name: Content, figure: str, width: int) -> Content:
    return name.truncate(max(width - len(figure) - 1, 1), ellipsis=True, pad=True) + f" {figure}"
