"""Candidates that cost no tokens: each takes back one possible slip on a suspicious line."""

import heapq
import re
from collections.abc import Iterator, Sequence
from functools import cache

from agent.code.ranking.pieces import File
from agent.code.syntax.mistaken_names import mistaken_names
from agent.code.syntax.slips import Slip, possible_slips
from agent.engine.workflows.proposing.leads import Leads
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.splicing import Texts

# What is left of a slip's likelihood for each likelier one at the same spot.
_PER_RANK = 0.7
_PLACES_FOR_NAMES = 5
_MOST_NAMES = 20

_Likelihoods = dict[tuple[File, Slip], float]


def mechanical_candidates(places: Sequence[Place], leads: Leads) -> Iterator[tuple[str, Texts]]:
    """Each with its line in words, the likeliest first."""
    likelihoods = _slips(places, leads) | _names(places[:_PLACES_FOR_NAMES], leads)
    for file, slip in sorted(likelihoods, key=likelihoods.__getitem__, reverse=True):
        text = slip.made_in(_source(file)).decode(errors="surrogatepass")
        yield f"{file.path}:{slip.line}", {file.path: text}


def _slips(places: Sequence[Place], leads: Leads) -> _Likelihoods:
    likelihoods: _Likelihoods = {}
    slips_in = cache(lambda file: list(possible_slips(file.path, _source(file))))
    for place in places:
        weights = leads.weights_of_lines(place)
        for slip in slips_in(place.file):
            if slip.line in weights:
                likelihoods.setdefault((place.file, slip), _likelihood(slip, place, weights))
    return likelihoods


def _names(places: Sequence[Place], leads: Leads) -> _Likelihoods:
    """Only a name that the error mentions is exchanged. With any other, a pass is too often luck."""
    likelihoods: _Likelihoods = {}
    in_error = set(re.findall(rb"\w+", leads.case.failure.message.encode(errors="replace")))
    for place in places:
        source = _source(place.file)
        weights = leads.weights_of_lines(place)
        for slip in mistaken_names(place.path, source, weights):
            if source[slip.start : slip.end] in in_error:
                likelihoods.setdefault((place.file, slip), _likelihood(slip, place, weights))
    return dict(heapq.nlargest(_MOST_NAMES, likelihoods.items(), key=lambda item: item[1]))


def _likelihood(slip: Slip, place: Place, weights: dict[int, float]) -> float:
    return place.score * weights[slip.line] * _PER_RANK**slip.rank


def _source(file: File) -> bytes:
    return file.text.encode(errors="surrogatepass")
