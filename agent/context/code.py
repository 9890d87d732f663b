"""The source lines that the model can see, kept current through edits."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from agent.core.outcome import Code, Splice, split_lines
from agent.core.tokens import count_tokens

# Shorter lines, such as a lone brace, say nothing about where they came from.
_TELLING_LENGTH = 12


@dataclass(slots=True)
class Line:
    """One line of source that the model can see, and how it came to see it."""

    text: str
    tokens: int
    home: int
    """The step whose messages hold it. A layer of state counts as the last step that it replaced."""
    used: int
    """The last step that read or wrote it."""
    read_size: int
    """The number of lines in the narrowest read that asked for it."""
    written: bool = False
    """The model wrote it, and has seen it only inside its own call."""
    edited: bool = False


class CodeInView:
    """The lines of each file that the next request shows, by their current numbers."""

    def __init__(self) -> None:
        self.files: dict[str, dict[int, Line]] = {}
        self._dropped: set[int] = set()

    def visible(self, code: Code) -> list[bool]:
        """For each line of `code`, whether the request already shows it."""
        known = self._aligned(code)
        return [
            (line := known.get(number)) is not None and line.text == text and not line.written
            for number, text in _numbered(code)
        ]

    def files_holding(self, text: str) -> list[str]:
        if len(text.strip()) < _TELLING_LENGTH:
            return []
        views = {path: [known[n].text for n in sorted(known)] for path, known in self.files.items()}
        return [path for path, lines in views.items() if text.strip() in "\n".join(lines)]

    def was_dropped(self, code: Code) -> bool:
        """Whether this is mostly text that a fold took away."""
        unseen = [
            text
            for text, seen in zip(split_lines(code.text), self.visible(code), strict=True)
            if not seen and len(text) >= _TELLING_LENGTH
        ]
        dropped = sum(hash((code.path, text)) in self._dropped for text in unseen)
        return dropped * 2 > sum(len(text) >= _TELLING_LENGTH for text in split_lines(code.text))

    def read(self, asked: Iterable[Code], shown: Iterable[Code], step: int) -> None:
        """Records a read. Lines that were asked for and not shown keep the home that they have."""
        asked = list(asked)
        for code in asked:
            self.files[code.path] = self._aligned(code)
        for code in shown:
            known = self.files.setdefault(code.path, {})
            for number, text in _numbered(code):
                line = known.get(number)
                if line and line.text == text:
                    line.home = step
                    line.written = False
                else:
                    known[number] = Line(text, count_tokens(text + "\n"), step, step, read_size=10**9)
        for code in asked:
            known = self.files[code.path]
            size = code.end - code.start + 1
            for number, text in _numbered(code):
                if (line := known.get(number)) and line.text == text:
                    line.used = step
                    line.read_size = min(line.read_size, size)

    def edit(self, path: str, splice: Splice, step: int) -> None:
        texts = split_lines(splice.text)
        after = splice.start + splice.removed
        known = {
            number if number < splice.start else number + len(texts) - splice.removed: line
            for number, line in self.files.get(path, {}).items()
            if not splice.start <= number < after
        }
        for number, text in enumerate(texts, splice.start):
            tokens = count_tokens(text + "\n")
            known[number] = Line(text, tokens, step, step, len(texts), written=True, edited=True)
        self.files[path] = known

    def forget(self, path: str) -> None:
        """The file changed in a way that we did not see, so what we hold may be stale."""
        self.files.pop(path, None)

    def fold(self, dropped: Callable[[int], bool], kept: Iterable[Code], home: int) -> None:
        """Lines whose home is dropped leave the view, unless the new state shows them."""
        for code in kept:
            known = self.files.get(code.path, {})
            for number, _ in _numbered(code):
                if (line := known.get(number)) and dropped(line.home):
                    line.home = -1
                    line.written = False
        for path, known in list(self.files.items()):
            for number, line in list(known.items()):
                if line.home == -1:
                    line.home = home
                elif dropped(line.home):
                    self._dropped.add(hash((path, known.pop(number).text)))
            if not known:
                del self.files[path]

    def _aligned(self, code: Code) -> dict[int, Line]:
        """The file's known lines, renumbered if `code` shows that they have moved."""
        known = self.files.get(code.path, {})
        places: dict[str, int | None] = {}
        for number, line in known.items():
            places[line.text] = None if line.text in places else number
        moves = [
            (was, number - was)
            for number, text in _numbered(code)
            if len(text) >= _TELLING_LENGTH and (was := places.get(text)) is not None
        ]
        if not moves:
            return known
        shift, votes = Counter(shift for _, shift in moves).most_common(1)[0]
        if shift == 0 or votes < 3 or votes * 4 < code.end - code.start:
            return known
        first = min(code.start - shift, *(was for was, moved in moves if moved == shift))
        stay = {number: line for number, line in known.items() if number < first}
        return stay | {number + shift: line for number, line in known.items() if number >= first}


def _numbered(code: Code) -> Iterator[tuple[int, str]]:
    return enumerate(split_lines(code.text), code.start)
