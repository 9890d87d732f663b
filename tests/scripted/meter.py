"""Token counts and prefix caches.

Tokens are o200k_base: the tool list as compact JSON, and for each message its text, each call's name and
arguments, and 4. Caches have no minimum size and never expire.
"""

from collections import defaultdict
from functools import lru_cache
from os.path import commonprefix

from agent.core.accounting import Usage
from agent.core.tokens import count_tokens

# How many positions before a mark Anthropic searches for a stored prefix.
LOOK_BACK = 20

_count = lru_cache(maxsize=4096)(count_tokens)


def sizes(conversation):
    return [_size(message) for message in conversation.messages]


def _size(message):
    framing = 0 if message.role == "tools" else 4
    return sum(map(_count, message.texts)) + message.hidden_tokens + framing


def measure(conversation, turn, cache):
    read, written = cache.serve(conversation)
    reasoning = _count(turn.reasoning) + sum(_count(call.thought) for call in turn.calls) + turn.hidden_tokens
    calls = sum(_count(call.name) + _count(call.arguments) for call in turn.calls)
    completion = _count(turn.text) + calls + reasoning
    return Usage(sum(sizes(conversation)), completion, read, written, reasoning or None)


class AutomaticCache:
    """Serves the longest prefix shared with any earlier request, even into the middle of a message."""

    def __init__(self):
        self._followers = defaultdict(dict)

    def serve(self, conversation):
        messages = conversation.messages
        prefixes = conversation.prefixes
        read = 0
        for at, size in enumerate(sizes(conversation)):
            known = self._followers[prefixes[at]]
            if prefixes[at + 1] not in known:
                texts = [other.text for other in known.values() if other.role == messages[at].role]
                shared = [commonprefix([text, messages[at].text]) for text in texts]  # noqa: RUF071 - not paths
                read += count_tokens(max(shared, key=len, default=""))
                break
            read += size
        for at, message in enumerate(messages):
            self._followers[prefixes[at]][prefixes[at + 1]] = message
        return read, None


class MarkedCache:
    """Stores a prefix only where a request marks its end."""

    def __init__(self):
        self._stored = set()

    def serve(self, conversation):
        prefixes = conversation.prefixes
        tokens = sizes(conversation)
        ends = [at + 1 for at, message in enumerate(conversation.messages) if message.marked]
        searched = (at for end in ends for at in range(max(end - LOOK_BACK, 0), end + 1))
        hit = max((at for at in searched if prefixes[at] in self._stored), default=0)
        self._stored.update(prefixes[end] for end in ends)
        return sum(tokens[:hit]), sum(tokens[hit : max(ends, default=0)])
