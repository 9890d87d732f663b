"""Stack traces, which look the same under every runner of a language."""

import re

from agent.core.outcome import Location
from agent.testing.logs.trace import Trace

PYTHON_FRAME = re.compile(r'[ |]*File "([^"]+)", line (\d{1,9})')
PYTHON_CHAIN = ("During handling of the above exception", "The above exception was the direct cause")
PYTHON_GROUP = "  + Exception Group Traceback (most recent call last):"
_GROUP_MARGIN = re.compile(r" {2,}\|(?: |$)")
_GROUP_RULE = re.compile(r" +\+(?:-\+)?-{16}")
_MEMBER_NUMBER = re.compile(r"- (?!1 )\d+ -")
_JS_PLACE = re.compile(r"(?:^|[ (])((?:file://|node:)?[^\s():]+):(\d{1,9}):\d+\)?(?: \{)?$")
_JS_SPACED_PLACE = re.compile(r"\(((?:file://)?[^():]+):(\d{1,9}):\d+\)")
_PLACE = re.compile(r"(?<![\w./-])([\w./-]+\.[A-Za-z]{1,7})(?::|\(|[:,] ?line )(\d{1,9})\b")
_FRAME_START = re.compile(
    r"at:? |from |File \"|\(in |[\u203a\u276f] |#\d+ "
    r"|(?:\(.{1,40}\) )?\S+:\d+(?::\d+)?(?::in .*|: \S+/\d|: \(test\))?$"
)


def find_place(line: str) -> Location | None:
    found = PYTHON_FRAME.match(line) or _PLACE.search(line)
    return Location(found[1], int(found[2])) if found else None


def is_frame(text: str) -> bool:
    """Whether a line that names a place is part of a stack trace, in any language, and not a message."""
    return bool(_FRAME_START.match(text))


def read_python(trace: Trace, line: str) -> None:
    if line == PYTHON_GROUP or (trace.in_group and _GROUP_RULE.match(line)):
        # Each member of a group is an error of its own, such as one fixture's among several.
        if trace.in_group and _MEMBER_NUMBER.search(line):
            trace.next_in_group()
        trace.in_group = True
        return
    if trace.in_group and (margin := _GROUP_MARGIN.match(line)):
        line = line[margin.end() :]
    if frame := PYTHON_FRAME.match(line):
        trace.frame(line, frame[1], frame[2])
    elif line.startswith(PYTHON_CHAIN):
        trace.chain()
    elif line.startswith(("Traceback (most", "? ")) or not line.strip(" ^~"):
        return
    elif trace.last not in ("frame", "source"):
        trace.message(line)
    elif not line.startswith(" "):
        trace.error(line)
    elif trace.last == "frame":
        trace.source(line, of_last_frame=True)


def read_js_frame(trace: Trace, line: str) -> None:
    if place := _JS_SPACED_PLACE.search(line) or _JS_PLACE.search(line):
        trace.frame(line.removesuffix(" {"), place[1], place[2])
