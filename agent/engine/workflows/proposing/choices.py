"""Has the model pick the wrong statement from those that are under suspicion."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from agent.core.resources import phrases
from agent.engine.workflows.proposing.leads import Leads
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.statements import statement_at

_LONGEST_STATEMENT = 6
# What is left of a statement's weight after it was corrected in vain.
_PER_MISS = 0.7
_LEAST_SHARE_OFFERED = 0.3
_COMMENTS = ("# ", "//", "/*", "* ", "*/")

Statement = tuple[str, ...]
"""Its lines, without their indentation."""


@dataclass(frozen=True)
class _Choice:
    """A statement, and how likely it is to be wrong."""

    statement: Statement
    weight: float


class Choices:
    """A model keeps returning to one statement, so after some misses that one is withheld for a while."""

    def __init__(self, leads: Leads, redact: Callable[[str], str]):
        self._leads = leads
        self._redact = redact
        self._misses: Counter[Statement] = Counter()

    def grammar(self, places: Sequence[Place]) -> str:
        """For a reply that quotes one statement and corrects it. Empty if none can be offered."""
        choices = [choice for place in places for choice in self._within(place)]
        if not choices:
            return ""
        least = _LEAST_SHARE_OFFERED * max(choice.weight for choice in choices)
        offered = dict.fromkeys(choice.statement for choice in choices if choice.weight >= least)
        rules = (" ".join(f"indent {_literal(line)}" for line in statement) for statement in offered)
        return f"{phrases('proposing')['correction_grammar']}wrong ::= {' | '.join(rules)}\n"

    def note_miss(self, quoted: str) -> None:
        self._misses[tuple(line.strip() for line in quoted.split("\n") if line.strip())] += 1

    def _within(self, place: Place) -> Iterator[_Choice]:
        docstring = place.file.docstring(place.definition) if place.definition else range(0)
        for number, weight in self._leads.weights_of_lines(place).items():
            numbers = statement_at(place.file, number)
            if len(numbers) > _LONGEST_STATEMENT:
                numbers = range(number, number + 1)
            statement = tuple(filter(None, (place.file.lines[each - 1].strip() for each in numbers)))
            if number not in docstring and self._may_offer(statement):
                yield _Choice(statement, place.score * weight * _PER_MISS ** self._misses[statement])

    def _may_offer(self, statement: Statement) -> bool:
        """A grammar goes to the server like a prompt, so it must hold no secret either."""
        text = "\n".join(statement)
        is_code = any(map(str.isalnum, text)) and not text.startswith(_COMMENTS)
        is_quotable = all(line.replace("\t", " ").isprintable() for line in statement) and "```" not in text
        return is_code and is_quotable and self._redact(text) == text


def _literal(line: str) -> str:
    """GBNF escapes quotes, backslashes, tabs and line ends as JSON does."""
    return json.dumps(f"{line}\n", ensure_ascii=False)
