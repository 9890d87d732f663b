"""Our own token counts, for caps and for splitting a prompt. Bills use the provider's counts."""

from collections.abc import Iterable

from agent.core.vocabulary import encoding

# The tokenizer's time and stack grow faster than its input on long runs of one character.
_CHUNK = 20_000
# No token is longer than this, so a longer text is over its cap without being counted.
_LONGEST_TOKEN = 128


def count_tokens(text: str) -> int:
    encode = encoding().encode_ordinary
    return sum(len(encode(text[at : at + _CHUNK])) for at in range(0, len(text), _CHUNK))


def estimate_tokens(text: str) -> int:
    """Exact for ordinary sizes; scaled up from even samples for megabytes, to keep the time bounded."""
    samples = 10
    if len(text) <= samples * _CHUNK:
        return count_tokens(text)
    stride = len(text) // samples
    sampled = sum(count_tokens(text[n * stride : n * stride + _CHUNK]) for n in range(samples))
    return sampled * stride // _CHUNK


def fits(text: str, cap: int) -> bool:
    """Whether the text is at most `cap` tokens. Short and huge texts need no counting."""
    if len(text) > cap * _LONGEST_TOKEN:
        return False
    return len(text.encode(errors="replace")) <= cap or count_tokens(text) <= cap


def take_lines(lines: Iterable[str], cap: int) -> list[str]:
    """The leading lines that fit in `cap` tokens, line ends included."""
    taken = []
    for line in lines:
        cap -= estimate_tokens(line if line.endswith("\n") else line + "\n")
        if cap < 0:
            break
        taken.append(line)
    return taken
