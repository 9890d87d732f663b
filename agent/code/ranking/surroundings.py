"""What new code needs around it: a test like its example's, its exports, its docs and a changelog entry."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.code.ranking.excerpts import Excerpts, lines_for
from agent.code.ranking.index import Corpus, Index
from agent.code.ranking.pieces import File, Piece
from agent.code.ranking.suspects import Suspect, task_query
from agent.code.ranking.words import terms
from agent.code.ripgrep import Pattern, files_matching
from agent.core.file_kinds import is_test_file
from agent.core.outcome import Code

_ASKS_FOR_NEW = re.compile(
    r"(?:^|[.!?:]\s+|\b(?:please|can you|could you|let's|let us|we need to|i want to|like to|now) )"
    r"(?:add|implement|support|introduce|create|provide|allow|extend|expose|teach|give)\b"
    r"|\b(?:(?:i|we)(?:'d| would) like|(?:i|we) (?:want|need)) (?:an?|support)\b"
    r"|\bwould be (?:nice|useful|handy|good)\b|\bfeature request\b"
    r"|\b(?:should|needs? to) (?:also )?(?:support|offer|gain|get a|have an?|take an?|accept an?)\b",
    re.IGNORECASE | re.MULTILINE,
)
_ONLY_A_TEST = re.compile(r"\b(?:add|create|provide|give) (?:\w+ ){0,2}tests?\b", re.IGNORECASE)
_PROSE = (".md", ".mdx", ".rst", ".adoc")
_CHANGELOG = re.compile(r"(^|/)(change(s|_?log)|history|news|release[-_]?notes|releases)(\.\w+)?$", re.I)
_FRAGMENT = re.compile(r"(^|/)(changelog\.d|changelog|changes|news|newsfragments|\.changeset)/[\w.+-]*\d")
_VERSION_HEADING = re.compile(r"^\W*(?:\w+ )?(?:v?\d+\.\d+|unreleased|in development)", re.IGNORECASE)
_ENTRY = re.compile(r"\s*[-*+] +\S")
_MOST_DOCS_READ = 40
_MOST_EXPORTS = 4
_LONGEST_HEADER = 14
_LONGEST_CHANGELOG_HEAD = 12


def asks_for_feature(task: str) -> bool:
    return bool(_ASKS_FOR_NEW.search(_ONLY_A_TEST.sub("", task)))


def surroundings(index: Index, task: str, suspects: Sequence[Suspect], cap: int) -> list[Code]:
    """The few lines beside which each addition goes. A file's first part says how long the file is."""
    example = example_among(suspects)
    if example is None:
        return []
    excerpts = Excerpts(cap)
    _add_changelog(excerpts, index)
    _add_exports(excerpts, index, example)
    _add_test(excerpts, index, task, example)
    _add_docs(excerpts, index, task, example)
    found = []
    for first, *others in excerpts.by_file():
        found += [replace(first, label=f"of {len(index.file(first.path).lines)}"), *others]
    return found


def example_among(suspects: Sequence[Suspect]) -> Piece | None:
    """Tests and docs speak of public names, so a private helper gives way to a suspect just behind it."""
    defined = [each.piece for each in suspects[:5] if each.piece.definition and not each.piece.is_value]
    public = [piece for piece in defined if not _public_name(piece).startswith("_")]
    return next(iter(public or defined), None)


def closest_test(index: Index, task: str, example: Piece) -> Piece | None:
    query = task_query(task) | dict.fromkeys(terms(example.name), 2)
    scores = index.tests.scores(query)
    module = set(terms(example.path.rpartition("/")[2].partition(".")[0]))
    mention = _mention_of(example)
    for piece in scores:
        if not piece.is_callable or piece.path.endswith("conftest.py"):
            scores[piece] *= 0.2
        if module.intersection(terms(piece.path.rpartition("/")[2])) or piece.path == example.path:
            scores[piece] *= 1.5
        if mention.search(piece.text):
            scores[piece] *= 1.5
    return max(scores, key=lambda piece: scores[piece], default=None)


def changelog_fragment(index: Index) -> str | None:
    """An existing entry, in a project that keeps each in a file of its own."""
    return max(filter(_FRAGMENT.search, index.names), default=None)


def _public_name(piece: Piece) -> str:
    """A constructor or an operator goes by the name of its class."""
    names = [name for name in piece.name.split(".") if not name.endswith("__") and name != "constructor"]
    return names[-1] if names else piece.name


def _mention_of(example: Piece) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(_public_name(example))}(?!\w)")


def _add_test(excerpts: Excerpts, index: Index, task: str, example: Piece) -> None:
    test = closest_test(index, task, example)
    if test is None:
        return
    file = test.file
    if not excerpts.add(file, lines_for(test), most=excerpts.cap // 2):
        excerpts.add(file, [*test.lines[:4], *(file.signature(test.definition) if test.definition else ())])
    imports = [piece for piece in file.pieces if piece.definition is None or piece.is_value]
    first_test = min((found.start for found in file.definitions if found.kind != "variable"), default=0)
    header = sorted(number for piece in imports for number in piece.lines if number < first_test)
    header = [number for number in header if not file.lines[number - 1].startswith(("#", "//", "/*", " *"))]
    if len(header) > _LONGEST_HEADER:
        header = _naming(file, header, _mention_of(example)) or header[-_LONGEST_HEADER // 2 :]
    if is_test_file(file.path):
        excerpts.add(file, header, most=excerpts.cap // 4)


def _add_exports(excerpts: Excerpts, index: Index, example: Piece) -> None:
    """The imports, export lists and tables that name the example, where its sibling has to be named too."""
    mention = _mention_of(example)
    places: list[tuple[File, int]] = []
    for piece in index.sources.pieces:
        is_entrance = re.search(r"(^|/)(__init__|index|lib|mod)\.\w+$", piece.path)
        if piece.is_value or (piece.definition is None and (is_entrance or piece.path == example.path)):
            places += [(piece.file, number) for number in _naming(piece.file, piece.lines, mention)]
    if len(places) <= _MOST_EXPORTS and "." not in example.name.removesuffix(".__init__"):
        for file, number in places:
            excerpts.add(file, range(number - 1, number + 2), most=excerpts.cap // 8)


def _add_docs(excerpts: Excerpts, index: Index, task: str, example: Piece) -> None:
    pages = [name for name in index.names if name.endswith(_PROSE) and not is_test_file(name)]
    pages = [name for name in pages if not _CHANGELOG.search(name) and not _FRAGMENT.search(name)]
    naming = sorted(files_matching(index.paths, Pattern.word(_public_name(example)), pages))
    mention = _mention_of(example)
    passages = []
    for file in map(index.file, naming[:_MOST_DOCS_READ]):
        for number in _naming(file, range(1, len(file.lines) + 1), mention)[:_MOST_DOCS_READ]:
            lines = range(max(number - 2, 1), min(number + 4, len(file.lines)) + 1)
            passages.append(Piece(file, None, tuple(lines)))
    scores = Corpus(passages).scores(task_query(task) | dict.fromkeys(terms(example.name), 1))
    shown: set[File] = set()
    for passage in sorted(scores, key=lambda piece: -scores[piece]):
        if len(shown) < 2 and passage.file not in shown:
            excerpts.add(passage.file, passage.lines, most=excerpts.cap // 4)
            shown.add(passage.file)


def _add_changelog(excerpts: Excerpts, index: Index) -> None:
    """From the newest version's heading to its first entry, which shows the style."""
    if changelog_fragment(index):
        return
    for name in sorted(filter(_CHANGELOG.search, index.names), key=lambda name: (name.count("/"), name)):
        file = index.file(name)
        headings = _naming(file, range(1, min(len(file.lines), 100) + 1), _VERSION_HEADING)
        if not headings:
            continue
        head = range(headings[0], min(headings[0] + _LONGEST_CHANGELOG_HEAD, len(file.lines)) + 1)
        last = next(iter(_naming(file, head[1:], _ENTRY)), head[0] + 3)
        if not excerpts.add(file, range(head[0], last + 1), most=excerpts.cap // 4):
            excerpts.add(file, head[:2])
        return


def _naming(file: File, numbers: Sequence[int], pattern: re.Pattern[str]) -> list[int]:
    return [number for number in numbers if pattern.search(file.lines[number - 1][:1000])]
