"""What new code needs around it: a test like its example's, its exports, its docs and a changelog entry."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.code.ranking.excerpts import Excerpts, lines_for
from agent.code.ranking.features import public_name
from agent.code.ranking.index import Corpus, Index
from agent.code.ranking.pieces import File, Piece
from agent.code.ranking.suspects import task_query
from agent.code.ranking.words import terms
from agent.code.ripgrep import Pattern, files_matching
from agent.code.syntax.definitions import VALUES
from agent.core.file_kinds import is_test_file
from agent.core.outcome import Code

_WANTS_DOCS = re.compile(r"\b(?:docs?|document\w*|readme|manual)\b", re.IGNORECASE)
_WANTS_README = re.compile(r"\breadme\b", re.IGNORECASE)
_WANTS_PAGES = re.compile(r"\b(?:docs|documentation)\b", re.IGNORECASE)
_WANTS_CHANGELOG = re.compile(r"\b(?:change ?log|changes|history|news|release notes?)\b", re.IGNORECASE)
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc")
_CHANGELOG = re.compile(r"(^|/)(change(s|_?log)|history|news|release[-_]?notes|releases)(\.\w+)?$", re.I)
_FRAGMENT = re.compile(r"(^|/)(changelog\.d|changelog|changes|news|newsfragments|\.changeset)/[\w.+-]*\d")
_VERSION_HEADING = re.compile(r"^\W*(?:\w+ )?(?:v?\d+\.\d+|unreleased|in development)", re.IGNORECASE)
_ENTRY = re.compile(r"\s*[-*+] +\S")
_IMPORT = re.compile(r"^(?:import|from|use) |^\S.*\brequire\(")
_LAST_LINES = 3
_HEADING = re.compile(r"^#{2,6} ")
_SHORTEST_PASSAGE = 8
_LONGEST_PASSAGE = 20
_LONGEST_PAGE = 2000
_MOST_DOCS_READ = 12
_MOST_EXPORTS = 4
_LONGEST_HEADER = 14
_LONGEST_CHANGELOG_HEAD = 12


def surroundings(index: Index, task: str, example: Piece | None, cap: int) -> list[Code]:
    """The few lines beside which each addition goes. A file's first part says how long the file is."""
    excerpts = Excerpts(cap)
    if _WANTS_CHANGELOG.search(task) or _WANTS_DOCS.search(task):
        _add_changelog(excerpts, index)
    if _WANTS_DOCS.search(task):
        _add_docs(excerpts, index, task, example)
    if example:
        _add_test(excerpts, index, task, example)
        _add_exports(excerpts, index, example)
    found = []
    for first, *others in excerpts.by_file():
        found += [replace(first, label=f"of {len(index.file(first.path).lines)}"), *others]
    return found


def closest_test(index: Index, task: str, example: Piece) -> Piece | None:
    query = task_query(task) | dict.fromkeys(terms(example.name), 2)
    scores = index.tests.scores(query)
    module = set(terms(example.file.module))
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


def _mention_of(example: Piece) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(public_name(example))}(?!\w)")


def _add_test(excerpts: Excerpts, index: Index, task: str, example: Piece) -> None:
    test = closest_test(index, task, example)
    if test is None:
        return
    file = test.file
    if not excerpts.add(file, lines_for(test), most=excerpts.cap // 4):
        excerpts.add(file, [*test.lines[:4], *(file.signature(test.definition) if test.definition else ())])
    if is_test_file(file.path):
        excerpts.add(file, _imports(file, example), most=excerpts.cap // 4)
    # The end shows whether a test can be appended, or a class or a closing bracket is in the way.
    filled = [number for number, line in enumerate(file.lines, 1) if line.strip()]
    excerpts.add(file, filled[-_LAST_LINES:], most=excerpts.cap // 8)


def _imports(file: File, example: Piece) -> list[int]:
    """All of them if they are few, and otherwise the statement that brings in the example."""
    first_test = min((found.start for found in file.definitions if found.kind not in VALUES), default=0)
    starts = _naming(file, range(1, first_test), _IMPORT)
    statements = [range(start, file.statement_end(start) + 1) for start in starts]
    if sum(map(len, statements)) > _LONGEST_HEADER:
        mention = _mention_of(example)
        statements = [lines for lines in statements if _naming(file, lines, mention)] or statements[-1:]
    return [number for lines in statements for number in lines]


def _add_exports(excerpts: Excerpts, index: Index, example: Piece) -> None:
    """The imports, export lists and tables that name the example, where its sibling has to be named too."""
    mention = _mention_of(example)
    places: list[tuple[File, int]] = []
    for piece in index.sources.pieces:
        is_entrance = re.search(r"(^|/)(__init__|index|lib|mod)\.\w+$", piece.path)
        is_table = piece.is_value and "." not in piece.name and piece.name != public_name(example)
        if is_table or (piece.definition is None and (is_entrance or piece.path == example.path)):
            places += [(piece.file, number) for number in _naming(piece.file, piece.lines, mention)]
    if len(places) <= _MOST_EXPORTS and "." not in example.name.removesuffix(".__init__"):
        for file, number in places:
            excerpts.add(file, range(number - 1, number + 2), most=excerpts.cap // 8)


def _add_docs(excerpts: Excerpts, index: Index, task: str, example: Piece | None) -> None:
    """The best passage of two pages, or the best two of a page that the task names, such as the README."""
    pages = [name for name in index.names if name.lower().endswith(_PROSE) and not is_test_file(name)]
    pages = [name for name in pages if not _CHANGELOG.search(name) and not _FRAGMENT.search(name)]
    pages.sort(key=lambda name: name.count("/"))
    readme = [name for name in pages if name.lower().startswith("readme.")][:1]
    query = task_query(_WANTS_DOCS.sub("", task))
    naming: set[str] = set()
    if example:
        query |= dict.fromkeys(terms(public_name(example)), 2)
        naming = files_matching(index.paths, Pattern.word(public_name(example)), pages)
    candidates = dict.fromkeys([*readme, *(name for name in pages if name in naming)][:_MOST_DOCS_READ])
    scores = Corpus([passage for name in candidates for passage in _passages(index.file(name))]).scores(query)
    for passage in scores:
        if example and _mention_of(example).search(passage.text):
            scores[passage] *= 2
    best = sorted(scores, key=lambda passage: -scores[passage])
    chosen = best[:1] + [passage for passage in best if passage.file != best[0].file][:1]
    if _WANTS_README.search(task):
        in_readme = [passage for passage in best if passage.path in readme]
        elsewhere = [passage for passage in best if passage.path not in readme]
        chosen = in_readme[:1] + (elsewhere if _WANTS_PAGES.search(task) and elsewhere else in_readme[1:])[:1]
    for passage in chosen:
        if scores[passage] < scores[chosen[0]] / 2:
            continue
        lines = [*_heading_over(passage), *passage.lines]
        if not excerpts.add(passage.file, lines, most=excerpts.cap // 4):
            excerpts.add(passage.file, lines[:_LAST_LINES], most=excerpts.cap // 4)


def _passages(file: File) -> list[Piece]:
    """Runs of whole paragraphs. A heading starts a new one, and a block of code is not cut."""
    runs: list[list[int]] = [[]]
    in_code = False
    for number, line in enumerate(file.lines[:_LONGEST_PAGE], 1):
        is_break = not line.strip() and len(runs[-1]) >= _SHORTEST_PASSAGE
        if (not in_code and (is_break or line.startswith("#"))) or len(runs[-1]) >= _LONGEST_PASSAGE:
            runs.append([])
        in_code ^= line.lstrip().startswith("```")
        if line.strip():
            runs[-1].append(number)
    return [Piece(file, None, tuple(run)) for run in runs if run]


def _heading_over(passage: Piece) -> list[int]:
    return _naming(passage.file, range(1, passage.lines[0] + 1), _HEADING)[-1:]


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
