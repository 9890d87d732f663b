"""The steps of long work, for people. They come from what the model writes anyway, and cost no token.

The sources are an accepted plan's numbered steps, the next steps of a note, and a reply's task list.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.core.clipping import clip
from agent.events import ChecklistItem, Event, FilesChanged, Notice, Reply, Result, ToolResult

_NUMBERED = re.compile(r"^(?:#+ |\*\*)?(?:Step )?(\d{1,2})[.):] +(.+)", re.MULTILINE)
_LIST_MARK = re.compile(r"^\s*(?:[-*]|\d{1,2}[.)]) +")
_TASK = re.compile(r"^\s*(?:[-*]|\d{1,2}[.)]) \[([ xX])\] +(.+)", re.MULTILINE)
_FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
_EMPHASIS = re.compile(r"\*\*|`")
_LEAST_STEPS = 2
_MOST_STEPS = 30
_LONGEST_STEP = 160


class Checklist:
    """Follows a conversation's events. It is empty while no work with known steps is under way."""

    def __init__(self) -> None:
        self.items: tuple[ChecklistItem, ...] = ()
        self._is_planning = False
        self._plan = ""
        self._details: list[str] = []
        """All that a plan says of each step. Empty where the model keeps the list itself."""

    def apply(self, event: Event) -> None:
        match event:
            case Notice(topic="plan_on"):
                self._is_planning = True
                self._plan = ""
            case Notice(topic="plan_off"):
                self._is_planning = False
                self._take_plan()
            case Result() if self._is_planning:
                self._plan = event.answer or self._plan
            case Result(status="done" | "unverified"):
                self.items = ()
                self._details = []
            case Reply(calls=(_, *_)):
                self._take_task_list(event.text)
            case ToolResult() if event.outcome.note and event.outcome.note.next_steps:
                self._take_next_steps(event.outcome.note.next_steps)
            case FilesChanged(cause="edit" | "command"):
                for change in event.changes:
                    self._tick(change.path)

    def _take_plan(self) -> None:
        steps = _numbered_steps(self._plan)
        if len(steps) >= _LEAST_STEPS:
            self.items = tuple(_item(step.partition("\n")[0]) for step in steps)
            self._details = steps

    def _take_task_list(self, text: str) -> None:
        tasks = _TASK.findall(_FENCED.sub("", text))[:_MOST_STEPS]
        if len(tasks) >= _LEAST_STEPS:
            self.items = tuple(_item(words, done=mark != " ") for mark, words in tasks)
            self._details = []

    def _take_next_steps(self, text: str) -> None:
        """A note replaces the earlier list, so what stood before its first step has been done."""
        lines = text.splitlines() if "\n" in text else re.split(r";\s+|\s+(?=\d[.)] )", text)
        coming = [_item(_LIST_MARK.sub("", line)) for line in lines if line.strip()][:_MOST_STEPS]
        earlier = [item.text for item in self.items]
        passed = earlier.index(coming[0].text) if coming and coming[0].text in earlier else 0
        items = (*(replace(item, done=True) for item in self.items[:passed]), *coming)
        self.items = items if len(items) >= _LEAST_STEPS else ()
        self._details = []

    def _tick(self, path: str) -> None:
        """Nobody reports on a plan, so a change counts for the first open step that names its file."""
        name = re.compile(rf"(?<![\w.-]){re.escape(path.rpartition('/')[2])}(?![\w-])")
        for place, details in enumerate(self._details):
            if not self.items[place].done and name.search(details):
                ticked = replace(self.items[place], done=True)
                self.items = (*self.items[:place], ticked, *self.items[place + 1 :])
                return


def _numbered_steps(plan: str) -> list[str]:
    """Each step of the longest list, with the lines under it. A plan may list findings or risks too."""
    text = _FENCED.sub("", plan)
    marks = list(_NUMBERED.finditer(text))
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    lists: list[list[str]] = [[]]
    for mark, end in zip(marks, ends, strict=False):
        if mark[1] == "1":
            lists.append([])
        lists[-1].append(text[mark.start(2) : end])
    return max(reversed(lists), key=len)[:_MOST_STEPS]


def _item(words: str, done: bool = False) -> ChecklistItem:
    return ChecklistItem(clip(_EMPHASIS.sub("", words), _LONGEST_STEP), done)


def current_step(items: Sequence[ChecklistItem]) -> int | None:
    """The place of the step after the last one that is done. None if that was the last of all."""
    place = max((place + 1 for place, item in enumerate(items) if item.done), default=0)
    return place if place < len(items) else None
