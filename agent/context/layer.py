"""Writes the task state out as the layer of text that replaces a range of steps."""

from collections.abc import Container, Iterable, Iterator
from itertools import islice, takewhile

from agent.context.state import Answer, Entry, TaskState
from agent.core.hints import hint
from agent.core.outcome import Code, Part
from agent.core.policy import Policy
from agent.core.resources import phrases
from agent.core.tokens import count_tokens, take_lines

PROSE_TOKENS = 400
"""For the list of steps. Notes get twice as much."""
_MOST_PATHS = 20


def write_layer(
    state: TaskState, after: int, through: int, code: list[Code], policy: Policy
) -> tuple[Part, ...]:
    """Covers the steps above `after`, up to `through`."""
    prose_tokens = min(PROSE_TOKENS, policy.result_tokens)
    words = phrases("state")

    def within(entries: Iterable[Entry | None]) -> list[Entry]:
        return [entry for entry in entries if entry and after < entry.step <= through]

    def paths(files: dict[str, int], leave_out: Container[str] = ()) -> str:
        recent = takewhile(lambda path: files[path] > after, reversed(files))
        return ", ".join(islice((path for path in recent if path not in leave_out), _MOST_PATHS))

    first = max(after, 0) + 1
    output_hint = hint("folded_output", last=through).text
    lines = [words["heading"].format(first=first, last=through, output_hint=output_hint)]
    lines += _lasting_lines(within(state.lasting), policy.state_answer_tokens)
    if state.summary and state.summary.step > after:
        lines.append(words["summary"].format(text=state.summary.text))

    steps = take_lines((str(state.steps[n]) for n in range(through, first - 1, -1)), prose_tokens)
    if unlisted := through - first + 1 - len(steps):
        steps.append(words["earlier_steps"].format(count=unlisted))
    lines += [words["steps"], *reversed(steps)]

    shown = {part.path for part in code} | {path for path, step in state.files_read.items() if step > through}
    if read := paths(state.files_read, leave_out=shown):
        lines.append(words["files_read"].format(paths=read))
    if changed := paths(state.files_changed):
        lines.append(words["files_changed"].format(paths=changed))
    if notes := take_lines(_newest_first(state.notes, after, through), prose_tokens * 2):
        lines += [words["notes"], *reversed(notes)]
    lines += [words["next_steps"].format(text=entry.text) for entry in within([state.next_steps])]
    lines += [words["failure"].format(step=e.step, text=e.text) for e in within([state.failure])]
    if code:
        lines.append(words["code"])
    return ("\n".join(lines), *code)


def _lasting_lines(entries: list[Entry], room: int) -> list[str]:
    """Any answer may be what a later message builds on, so all stay whole as far as there is room.

    Possible plans have the first claim on it, and then the newest.
    """
    answers = [entry for entry in entries if isinstance(entry, Answer)]
    whole: dict[Entry, str] = {}
    for answer in sorted(answers, key=lambda answer: (answer.is_report, -answer.step)):
        tokens = count_tokens(answer.whole)
        if tokens <= room:
            room -= tokens
            whole[answer] = answer.whole
    return [whole.get(entry, entry.text) for entry in entries]


def _newest_first(notes: list[Entry], after: int, through: int) -> Iterator[str]:
    recent = takewhile(lambda note: note.step > after, reversed(notes))
    return (f"- {note.text}" for note in recent if note.step <= through)
