"""Candidates that cost no tokens: each takes back one possible slip on a suspicious line."""

from collections.abc import Iterator, Sequence
from functools import cache

from agent.code.ranking.pieces import File
from agent.code.syntax.slips import Slip, possible_slips
from agent.engine.workflows.proposing.leads import Leads
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.splicing import Texts

# What is left of a slip's likelihood for each likelier one at the same spot.
_PER_RANK = 0.7


def mechanical_candidates(places: Sequence[Place], leads: Leads) -> Iterator[tuple[str, Texts]]:
    """Each with its line in words, the likeliest first."""
    likelihoods: dict[tuple[File, Slip], float] = {}
    slips_in = cache(lambda file: list(possible_slips(file.path, _source(file))))
    for place in places:
        weights = leads.weights_of_lines(place)
        for slip in slips_in(place.file):
            if slip.line in weights:
                likelihood = place.score * weights[slip.line] * _PER_RANK**slip.rank
                likelihoods.setdefault((place.file, slip), likelihood)
    for file, slip in sorted(likelihoods, key=likelihoods.__getitem__, reverse=True):
        text = slip.made_in(_source(file)).decode(errors="surrogatepass")
        yield f"{file.path}:{slip.line}", {file.path: text}


def _source(file: File) -> bytes:
    return file.text.encode(errors="surrogatepass")
