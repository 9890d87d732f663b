"""What litellm knows of providers and models, read from its data files: importing it takes seconds."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

_MODELS_FILE = "model_prices_and_context_window_backup.json"
_PROVIDERS_FILE = "provider_endpoints_support_backup.json"
# In the models file, each entry starts and ends on a line with this indentation.
_ENTRY_LINE = b"\n    "


def _read(name: str) -> bytes:
    litellm = find_spec("litellm")
    assert litellm and litellm.origin
    return Path(litellm.origin).with_name(name).read_bytes()


@cache
def _provider_names() -> frozenset[str]:
    return frozenset(json.loads(_read(_PROVIDERS_FILE))["providers"])


def is_provider(word: str) -> bool:
    return word in _provider_names()


@cache
def all_entries() -> dict[str, Entry]:
    entries: dict[str, Entry] = json.loads(_read(_MODELS_FILE))
    return entries


@cache
def _listed_entry(name: str) -> Entry:
    """Parses just the one entry, which takes a tenth of the time and none of the memory of all 7,000."""
    data = _read(_MODELS_FILE)
    if not data.startswith(b"{" + _ENTRY_LINE + b'"'):
        return all_entries().get(name, {})
    key = _ENTRY_LINE + json.dumps(name).encode() + b": "
    found = data.find(key + b"{\n")
    if found < 0:
        return {}
    end = data.index(_ENTRY_LINE + b"}", found)
    entry: Entry = json.loads(data[found + len(key) : end] + b"}")
    return entry


def entry_named(name: str) -> Entry:
    """Empty for an unknown name."""
    entry = _listed_entry(name)
    if "alias_of" in entry:
        return _listed_entry(entry["alias_of"])
    return entry


def entry_at(provider: str, model: str) -> Entry:
    """Some providers' models are listed without a prefix. Another provider's price never stands in."""
    prefixed = entry_named(f"{provider}/{model}")
    if prefixed:
        return prefixed
    bare = entry_named(model)
    return bare if provider_of(bare) == provider else {}


def provider_of(entry: Entry) -> str:
    # Two providers are listed by route, as in vertex_ai-anthropic_models.
    return re.sub(r"(?<=^vertex_ai)-.*|(?<=^bedrock)_converse", "", entry.get("litellm_provider", ""))
