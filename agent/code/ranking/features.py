"""Tells a request for something new from a report of a fault, and finds what the new thing will resemble."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece
from agent.code.ranking.suspects import Suspect
from agent.code.ranking.words import names_in

_ASKS_FOR_NEW = re.compile(
    r"(?:^|[.!?:]\s+|\b(?:please|can you|could you|let's|let us|we need to|i want to|like to|now|also) )"
    r"(?:add|implement|support|introduce|create|provide|allow|extend|expose|teach|give)\b"
    r"|\b(?:(?:i|we)(?:'d| would) like|(?:i|we) (?:want|need)) (?:an?|support)\b"
    r"|\bwould be (?:nice|useful|handy|good)\b|\bfeature request\b"
    r"|\b(?:should|needs? to) (?:also )?(?:support|offer|gain|get a|have an?|take an?|accept an?)\b",
    re.IGNORECASE | re.MULTILINE,
)
_ONLY_A_TEST = re.compile(r"\b(?:add|create|provide|give) (?:\w+ ){0,2}tests?\b", re.IGNORECASE)
_NEW_CLASS = re.compile(r"\b(?:an?|new|class) `?(?:\w+\.)*([A-Z][a-z]\w*)")
_HAS_PARENT = re.compile(r"\bclass \w+(?:\(\w| extends )")
_MOST_CONSIDERED = 30
_FIRST_FEW = 5
LONGEST_EXAMPLE = 80


def asks_for_feature(task: str) -> bool:
    return bool(_ASKS_FOR_NEW.search(_ONLY_A_TEST.sub("", task)))


def example_first(index: Index, task: str, suspects: Sequence[Suspect]) -> list[Suspect]:
    """A new class is written after a short one like it, and not after their base or the code that uses it."""
    spelled = {name.rpartition(".")[2] for name in names_in(task)}
    if not any(name in spelled and name not in index.by_name for name in _NEW_CLASS.findall(task)):
        return list(suspects)
    for suspect in suspects[:_MOST_CONSIDERED]:
        if _is_in_short_subclass(suspect.piece):
            others = [replace(other, score=other.score / 2) for other in suspects if other is not suspect]
            return [replace(suspect, score=suspects[0].score), *others]
    return list(suspects)


def example_among(suspects: Sequence[Suspect]) -> Piece | None:
    """Tests and docs speak of public names, so a private helper gives way to a suspect just behind it."""
    pieces = [suspect.piece for suspect in suspects[:_FIRST_FEW]]
    defined = [piece for piece in pieces if piece.definition and not piece.is_value]
    public = [piece for piece in defined if not public_name(piece).startswith("_")]
    return next(iter(public or defined), None)


def public_name(piece: Piece) -> str:
    """A constructor or an operator goes by the name of its class."""
    names = [name for name in piece.name.split(".") if not name.endswith("__") and name != "constructor"]
    return names[-1] if names else piece.name


def _is_in_short_subclass(piece: Piece) -> bool:
    owners = piece.file.owners(piece.lines[0])
    if not owners or owners[0].end - owners[0].start >= LONGEST_EXAMPLE:
        return False
    declaration = piece.file.lines[piece.file.signature(owners[0]).start - 1]
    return bool(_HAS_PARENT.search(declaration)) and "(ABC" not in declaration
