"""The pieces of a repository that a ranking considers, and look-ups over them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from agent.code.ranking.nearby import Nearby, files_near, word_hits
from agent.code.ranking.pieces import File, Piece
from agent.code.ranking.words import terms
from agent.code.syntax.languages import language_of
from agent.core.errors import ToolError
from agent.core.file_kinds import is_test_file, is_vendored
from agent.core.outcome import Failure, Location
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

_LARGEST_FILE = 1_000_000
_SOURCE_BYTES = 1_500_000
_TEST_BYTES = 600_000
# The share of those sizes that is read of a project that exceeds them, and of a large repository.
_SHARE_IF_TOO_LONG = 0.3
_SHARE_IF_TOO_MANY = 0.06
_MOST_FRAMES = 40
# The usual constants of BM25.
_SATURATION = 1.2
_LENGTH_EFFECT = 0.6


class Corpus:
    """Some pieces, scored against weighted terms by BM25: rare terms count most."""

    def __init__(self, pieces: Sequence[Piece]):
        self.pieces = pieces
        self._holding: defaultdict[str, list[Piece]] = defaultdict(list)
        for piece in pieces:
            for term in piece.terms:
                self._holding[term].append(piece)
        self._lengths = {piece: piece.terms.total() for piece in pieces}
        self._usual_length = max(sum(self._lengths.values()) / max(len(pieces), 1), 1)

    def count(self, term: str) -> int:
        return len(self._holding.get(term, ()))

    def rarity(self, term: str) -> float:
        count = self.count(term)
        return math.log(1 + (len(self.pieces) - count + 0.5) / (count + 0.5))

    def scores(self, query: Mapping[str, float]) -> dict[Piece, float]:
        scores: defaultdict[Piece, float] = defaultdict(float)
        for term, weight in query.items():
            worth = weight * self.rarity(term)
            for piece in self._holding.get(term, ()):
                # A one-line piece would otherwise win on any single term.
                length = max(self._lengths[piece] / self._usual_length, 0.7)
                damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length)
                scores[piece] += worth * piece.terms[term] / (piece.terms[term] + damping)
        return dict(scores)


class Index:
    """A repository as one task sees it. Of a large one, only the files nearest to the task are read."""

    def __init__(self, paths: Paths, task: str, failures: Sequence[Failure] = ()):
        self.paths = paths
        self._task = task
        self._failures = failures
        self._wanted: dict[str, float] = {}
        self._files: dict[str, File] = {}

    def include(self, urgency: Mapping[str, float]) -> None:
        """Has these files read before others, such as those that a failing test executed."""
        self._wanted |= {name: value for name, value in urgency.items() if not is_vendored(name)}
        for cached in ("sources", "by_name", "_code_names"):
            vars(self).pop(cached, None)

    @property
    def names(self) -> list[str]:
        return self._nearby.names

    @property
    def is_whole(self) -> bool:
        """False in a large repository, of which `names` holds only a part."""
        return self._nearby.is_whole

    @cached_property
    def modules(self) -> set[str]:
        """The names by which the files of source are imported."""
        return {piece.file.module for piece in self.sources.pieces}

    @cached_property
    def sources(self) -> Corpus:
        names = [name for name in self._code_names if not is_test_file(name)]
        pieces = self._read(names, _SOURCE_BYTES)
        return Corpus([piece for piece in pieces if not piece.is_test])

    @cached_property
    def tests(self) -> Corpus:
        pieces = self._read(list(filter(is_test_file, self._code_names)), _TEST_BYTES)
        beside_sources = self._read([n for n in self._code_names if n.endswith(".rs")], _TEST_BYTES)
        return Corpus([piece for piece in dict.fromkeys(pieces + beside_sources) if piece.is_test])

    @cached_property
    def by_name(self) -> dict[str, list[Piece]]:
        """The pieces of source of each definition, by its bare name."""
        found = defaultdict(list)
        for piece in self.sources.pieces:
            if piece.definition:
                found[piece.definition.name].append(piece)
        return dict(found)

    def file(self, name: str) -> File:
        """Empty if it is too large or may not be read."""
        if name not in self._files:
            try:
                path = self.paths.for_reading(name)
                text = as_shown(path.read_bytes()) if path.stat().st_size <= _LARGEST_FILE else ""
            except (ToolError, OSError):
                text = ""
            self._files[name] = File(name, text)
        return self._files[name]

    def resolve(self, spelling: str) -> str | None:
        """Runners print absolute paths, paths from a sub-project, or bare file names."""
        spelling = spelling.removeprefix("file://").removeprefix(f"{self.paths.root}/").removeprefix("./")
        namesakes = self._by_last_part.get(spelling.rpartition("/")[2], [])
        if spelling in namesakes:
            return spelling
        matches = [name for name in namesakes if name.endswith("/" + spelling)]
        return matches[0] if len(matches) == 1 else None

    def frames(self, failure: Failure) -> list[Location]:
        """Those in the repository, outermost first."""
        places = failure.locations[:1] + failure.locations[1:][-_MOST_FRAMES:]
        return [Location(name, place.line) for place in places if (name := self.resolve(place.path))]

    def test_files(self, failures: Sequence[Failure]) -> set[str]:
        spellings = {failure.name.partition("::")[0] for failure in failures}
        spellings.update(place.path for failure in failures for place in failure.locations)
        return {name for name in map(self.resolve, spellings) if name and is_test_file(name)}

    def piece_at(self, place: Location) -> Piece | None:
        return next((piece for piece in self.file(place.path).pieces if place.line in piece.lines), None)

    @cached_property
    def _nearby(self) -> Nearby:
        return files_near(self.paths, self._task, self._failures)

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.names:
            found[name.rpartition("/")[2]].append(name)
        return dict(found)

    @cached_property
    def _code_names(self) -> list[str]:
        """Stubs repeat the names of the code without any of its faults."""
        names = dict.fromkeys([*self.names, *self._wanted])
        return [name for name in names if language_of(name) and not name.endswith((".pyi", ".d.ts"))]

    def _read(self, names: list[str], budget: int) -> list[Piece]:
        if not (self.is_whole and self._fit(names, budget)):
            names = self._nearest_first(names)
            budget = round(budget * (_SHARE_IF_TOO_LONG if self.is_whole else _SHARE_IF_TOO_MANY))
        pieces: list[Piece] = []
        for name in names:
            if budget <= 0:
                break
            file = self.file(name)
            budget -= len(file.text)
            pieces += file.pieces
        return pieces

    def _fit(self, names: list[str], budget: int) -> bool:
        for name in names:
            try:
                budget -= (self.paths.root / name).stat().st_size
            except OSError:
                continue
            if budget < 0:
                return False
        return True

    def _nearest_first(self, names: list[str]) -> list[str]:
        in_frames = {place.path for failure in self._failures for place in self.frames(failure)}
        task_terms = set(terms(self._task))
        hits = word_hits(self.paths, names, self._task)

        def nearness(name: str) -> tuple[bool, float, float]:
            in_name = len(task_terms.intersection(terms(name)))
            return name in in_frames, self._wanted.get(name, 0), hits[name] + 2 * in_name

        return sorted(names, key=nearness, reverse=True)
