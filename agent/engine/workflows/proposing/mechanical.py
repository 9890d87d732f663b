"""Candidates that cost no tokens: each takes back one possible slip on a suspicious line."""

from collections.abc import Iterator, Sequence
from functools import cache

from agent.code.ranking.pieces import File
from agent.code.ranking.suspects import Evidence, suspicion_of_lines
from agent.code.syntax.slips import Slip, possible_slips
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.splicing import Texts

# What is left of a slip's likelihood for each likelier one at the same spot.
_PER_RANK = 0.85


def mechanical_candidates(places: Sequence[Place], evidence: Evidence) -> Iterator[tuple[str, Texts]]:
    """Each with its line in words, the likeliest first."""
    suspicion = suspicion_of_lines(evidence)
    likelihoods: dict[tuple[File, Slip], float] = {}
    slips_in = cache(lambda file: list(possible_slips(file.path, _source(file))))
    for place in places:
        weights = _weights_of_lines(place, suspicion.get(place.path, {}))
        for slip in slips_in(place.file):
            if slip.line in weights:
                likelihood = place.score * weights[slip.line] * _PER_RANK**slip.rank
                likelihoods.setdefault((place.file, slip), likelihood)
    for file, slip in sorted(likelihoods, key=likelihoods.__getitem__, reverse=True):
        text = slip.made_in(_source(file)).decode(errors="surrogatepass")
        yield f"{file.path}:{slip.line}", {file.path: text}


def _source(file: File) -> bytes:
    return file.text.encode(errors="surrogatepass")


def _weights_of_lines(place: Place, suspicion: dict[int, float]) -> dict[int, float]:
    """Lines that no failing test ran are left out, if any of the others is known to have run."""
    executed = {line: suspicion[line] for line in place.lines if line in suspicion}
    if not executed:
        return dict.fromkeys(place.lines, 1)
    highest = max(executed.values())
    weights = {line: value / highest for line, value in executed.items()}
    # Default values are in the signature, which runs on import.
    signature = place.file.signature(place.definition) if place.definition else ()
    return dict.fromkeys(signature, min(weights.values())) | weights
