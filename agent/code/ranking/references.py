"""Which definitions a piece of code or a report refers to. Names are matched; types are not worked out."""

import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece, without_strings
from agent.code.ranking.words import names_in, plain_words

_USE = re.compile(r"(?:(\w+)?(\.|::|->))?\b([^\W\d]\w*)(\s*=(?!=))?")
_PARAMETER = re.compile(r"[(,]\s*\**(\w+)")
_LOCAL = re.compile(r"^\s+(?:(?:let|const|var|mut|for) )*([a-z_]\w*)(?: :?= |: | in |, )", re.MULTILINE)
_BUILT_IN = frozenset(dir(builtins))
# A call of such a name is usually on a string, list or dictionary, whatever else defines it.
_BUILT_IN_METHODS = frozenset([*dir(str), *dir(list), *dir(dict), *dir(set), "push", "length", "map", "len"])
_CONSTRUCTORS = ("__init__", "__new__", "__call__", "__post_init__", "constructor", "new")
_ITSELF = ("self", "cls", "this", "Self")
_MOST_NAMESAKES = 8
_UNMARKED = 0.5


def named_by(index: Index, prose: str) -> dict[Piece, float]:
    """The definitions that a text names, each with how sure that is, up to 1."""
    names = names_in(prose)
    # In `validate.Length`, the first word is a module, whatever else is called so.
    mentioned = {part for name in names for part in name.split(".")[:-1] if part not in index.modules}
    mentioned.update(name.rpartition(".")[2] for name in names)
    found: dict[Piece, float] = {}
    for word in sorted(plain_words(prose) - set(".".join(names).split("."))):
        functions = [piece for piece in index.by_name.get(word, []) if not (_owner(piece) or piece.is_value)]
        keep_best(found, _shared_out(index, functions), _UNMARKED)
    for name in sorted(mentioned):
        pieces = index.by_name.get(name, [])
        owned = [piece for piece in pieces if _owner(piece) in mentioned]
        # A variable's name is too often an argument's or an attribute's as well.
        pieces = owned or [p for p in pieces if not p.is_value or name.isupper() or not _owner(p)]
        keep_best(found, _shared_out(index, pieces))
    return found


def used_by(index: Index, piece: Piece, lines: Collection[int] | None = None) -> dict[Piece, float]:
    """The definitions that a piece uses, on these lines or on any, each with how sure that is."""
    local = _local_names(piece)
    numbers = [number for number in piece.lines if lines is None or number in lines]
    code = "\n".join(without_strings(piece.file.lines[number - 1]) for number in numbers)
    found: dict[Piece, float] = {}
    for receiver, dot, name, assigned in dict.fromkeys(_USE.findall(code)):
        if name not in index.by_name or (not dot and (name in local or assigned)):
            continue
        candidates = [each for each in index.by_name[name] if each.definition != piece.definition]
        if dot:
            candidates = _members(candidates, piece, receiver, name)
        else:
            candidates = _in_scope(candidates, piece, name)
        keep_best(found, _shared_out(index, candidates))
    return found


def keep_best(scores: dict[Piece, float], more: Mapping[Piece, float], factor: float = 1) -> None:
    for piece, score in more.items():
        scores[piece] = max(scores.get(piece, 0), score * factor)


def _owner(piece: Piece) -> str:
    return piece.name.rpartition(".")[0].rpartition(".")[2]


def _local_names(piece: Piece) -> set[str]:
    if piece.definition is None or not piece.is_callable:
        return set()
    signature = piece.file.signature(piece.definition)
    declared = piece.file.code(signature.start, signature.stop - 1).text
    body = piece.file.code(signature.stop, piece.definition.end).text
    return {*_PARAMETER.findall(declared), *_LOCAL.findall(body)}


def _members(candidates: list[Piece], user: Piece, receiver: str, name: str) -> list[Piece]:
    if receiver in _ITSELF:
        own = [each for each in candidates if each.path == user.path and _owner(each) == _owner(user)]
        return own or [each for each in candidates if _owner(each)]
    likeness = receiver.lower().replace("_", "")
    named = [each for each in candidates if likeness and likeness in _homes(each)]
    return named or ([] if name in _BUILT_IN_METHODS else candidates)


def _homes(piece: Piece) -> list[str]:
    """What may stand before the dot: its class, or for a free definition its module or package."""
    homes = [_owner(piece)] if _owner(piece) else piece.path.rpartition(".")[0].split("/")
    return [home.lower().replace("_", "") for home in homes]


def _in_scope(candidates: list[Piece], user: Piece, name: str) -> list[Piece]:
    if user.path.endswith((".py", ".js", ".ts", ".go", ".rs")):
        # These languages reach a member only through a dot, except from the body that defines it.
        candidates = [each for each in candidates if user.name.startswith(each.name.rpartition(".")[0])]
    nearby = [each for each in candidates if each.path == user.path]
    return nearby or ([] if name in _BUILT_IN else candidates)


def _shared_out(index: Index, pieces: Iterable[Piece]) -> dict[Piece, float]:
    """Namesakes share one mention. A class stands for its constructor too."""
    by_definition = defaultdict(list)
    for piece in pieces:
        by_definition[piece.path, piece.name].append(piece)
    if len(by_definition) > _MOST_NAMESAKES:
        return {}
    found = {}
    for (path, name), parts in by_definition.items():
        for constructor in _CONSTRUCTORS:
            namesakes = index.by_name.get(constructor, ())
            parts += [each for each in namesakes if (each.path, each.name) == (path, f"{name}.{constructor}")]
        for part in parts:
            found[part] = len(by_definition) ** -0.5
    return found
