"""Reads a reply that quotes some wrong lines and then corrects them."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice

from agent.code.ranking.pieces import File
from agent.code.syntax.definitions import CALLABLES
from agent.code.syntax.errors import new_syntax_error
from agent.engine.workflows.proposing.fragments import likest_lines
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.splicing import Texts, code_blocks, is_import, put_fragment, splice

_MOST_NAMESAKES = 2


def readings(reply: str, places: Sequence[Place]) -> list[Texts]:
    """What a reply may mean, the likeliest first. A test run is cheaper than another request."""
    found = [*_anchored(code_blocks(reply), places), splice(reply, places)]
    return [texts for at, texts in enumerate(found) if texts and texts not in found[:at]] or [{}]


def _anchored(blocks: list[str], places: Sequence[Place]) -> Iterator[Texts]:
    if len(blocks) != 2:
        return
    quoted = _bare(blocks[0].split("\n"))
    written = blocks[1].split("\n")
    imports = [line for line in written if is_import(line) and line.strip() not in quoted]
    fragment = [line for line in written if line not in imports]
    while fragment and not fragment[0].strip():
        del fragment[0]
    if not fragment:
        return
    for file, wrong in islice(dict.fromkeys(_stretches(quoted, places)), _MOST_NAMESAKES):
        if _defines_other_code(file, fragment, blocks[0]):
            continue
        old = _with_repeated_neighbours(file, wrong, _bare(fragment))
        texts = put_fragment(file, old, fragment, imports)
        if any(new_syntax_error(path, file.text, text) for path, text in texts.items()):
            # What looked like a repeated neighbour may be a closing bracket of the correction's own.
            texts = put_fragment(file, wrong, fragment, imports)
        yield texts
        if not likest_lines(file, old, fragment):
            # The model has written what is missing there, and left out the line that it quoted.
            yield put_fragment(file, range(wrong.start, wrong.start), fragment, imports)


def _defines_other_code(file: File, fragment: list[str], quoted: str) -> bool:
    """Such a function belongs in the place of its namesake, whatever was quoted before it."""
    written = File(file.path, textwrap.dedent("\n".join(fragment)) + "\n")
    names = {each.name for each in written.definitions if each.kind in CALLABLES}
    first_line = quoted.partition("\n")[0]
    return any(each.name in names and each.name not in first_line for each in file.definitions)


def _stretches(quoted: list[str], places: Sequence[Place]) -> Iterator[tuple[File, range]]:
    for place in places:
        numbers = _filled(place.file, place.lines)
        lines = [place.file.lines[number - 1].strip() for number in numbers]
        for at in range(len(lines)):
            if lines[at : at + len(quoted)] == quoted:
                yield place.file, range(numbers[at], numbers[at + len(quoted) - 1] + 1)


def _with_repeated_neighbours(file: File, wrong: range, fragment: list[str]) -> range:
    """A model often writes out the lines around its correction, which must not end up there twice."""
    reach = 2 * len(fragment)
    above = _filled(file, range(max(wrong.start - reach, 1), wrong.start))
    below = _filled(file, range(wrong.stop, min(wrong.stop + reach, len(file.lines) + 1)))
    start = wrong.start
    stop = wrong.stop
    for count in range(1, len(fragment)):
        if _bare([file.lines[number - 1] for number in above[-count:]]) == fragment[:count]:
            start = above[-count]
        if _bare([file.lines[number - 1] for number in below[:count]]) == fragment[-count:]:
            stop = below[count - 1] + 1
    return range(start, stop)


def _filled(file: File, numbers: range) -> list[int]:
    return [number for number in numbers if file.lines[number - 1].strip()]


def _bare(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]
