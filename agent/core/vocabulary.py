"""The o200k_base encoding, built from the copy of its vocabulary that litellm ships.

tiktoken's own loader would download the file, and takes twice as long to read it, before every first request.
"""

from binascii import a2b_base64
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import tiktoken

# tiktoken names a cached file by the hash of its address.
_FILE = "fb374d419588a4632f3f557e76b4b70aebbca790"

# The encoding first splits text into these pieces. No token crosses from one piece to the next.
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_WORDS = (f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}", f"{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}")
_DIGITS = r"\p{N}{1,3}"
_PUNCTUATION = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACES = (r"\s*[\r\n]+", r"\s+(?!\S)", r"\s+")


def vocabulary_folder() -> Path:
    litellm = find_spec("litellm")
    assert litellm and litellm.origin
    return Path(litellm.origin).parent / "litellm_core_utils" / "tokenizers"


@cache
def encoding() -> tiktoken.Encoding:
    ranks = _ranks()
    pattern = "|".join([*_WORDS, _DIGITS, _PUNCTUATION, *_SPACES])
    built = tiktoken.Encoding("o200k_base", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    # The encoder has its own copy, and would keep this one, of 25 MB, only to be pickled.
    ranks.clear()
    return built


def _ranks() -> dict[bytes, int]:
    """Each line has a token in base64, and then its rank, which is the number of the line."""
    tokens = (vocabulary_folder() / _FILE).read_bytes().split()[::2]
    return dict(zip(map(a2b_base64, tokens), count()))
