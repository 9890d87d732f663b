"""Writes a report as GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agent.core.display import plain
from agent.ledger.reports.document import FOLD_MARK, Curve, Facts, Remark, Section, Table

# Markup, and what GitHub turns into links, mentions, references and emoji even when it is escaped.
_ACTIVE = re.compile(r"[\\`*\[\]<>&@]|\b_|_\b|#\w|://|www\.|:\w+:|\bGH-\d", re.IGNORECASE)
_CODE_SPAN = re.compile(r"`([^`\s][^`]*)`")
_LEVELS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 72


def as_markdown(sections: Iterable[Section]) -> str:
    return "\n\n".join(block for section in sections for block in _blocks(section)) + "\n"


def _blocks(section: Section) -> Iterator[str]:
    if not isinstance(section, Remark):
        yield f"### {_text(section.title)}"
    match section:
        case Remark():
            yield _text(section.text)
        case Facts():
            yield "\n".join(f"- **{name}:** {_text(value)}" for name, value in section.pairs)
        case Table():
            rule = ["---" if at in section.text else "--:" for at in range(len(section.columns))]
            yield "\n".join(map(_row, [section.columns, rule, *section.rows]))
            if section.note:
                yield _text(section.note)
        case Curve():
            yield _curve(section)


def _curve(whole: Curve) -> str:
    curve = whole.thinned(_MOST_BARS)
    peak = max(*whole.heights, 1)
    bars = "".join(_LEVELS[height * (len(_LEVELS) - 1) // peak] for height in curve.heights)
    lines = [f"{bars}  peak {peak:,}"]
    if any(curve.folded):
        marks = "".join(FOLD_MARK if folded else " " for folded in curve.folded)
        lines.append(f"{marks.rstrip()} fold")
    return "\n".join(["```text", *lines, "```"])


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_text(cell).replace("|", r"\|") for cell in cells) + " |"


def prose(text: str) -> str:
    """A model's sentence on one line. Its code spans stay code, and nothing else in it is interpreted."""
    pieces = []
    for place, piece in enumerate(_CODE_SPAN.split(plain(text))):
        words = " ".join(piece.split())
        if place % 2:
            pieces.append(f"`{words}`")
        elif words and not _ACTIVE.search(words):
            pieces.append(_text(words).join(_margins(piece)))
        else:
            # The spaces keep one span's backticks apart from the next one's.
            pieces.append(f" {_text(words)} " if words else " ")
    return "".join(pieces).strip()


def _margins(text: str) -> tuple[str, str]:
    return " " if text[0].isspace() else "", " " if text[-1].isspace() else ""


def _text(text: str) -> str:
    """Only inside a code span is nothing at all interpreted."""
    line = " ".join(plain(text).split())
    if not _ACTIVE.search(line):
        return line.replace("~", r"\~").replace("$", r"\$")
    longest_backticks = max((len(run) for run in re.findall("`+", line)), default=0)
    fence = "`" * (longest_backticks + 1)
    return f"{fence} {line} {fence}"
