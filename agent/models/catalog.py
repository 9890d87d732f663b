"""What litellm knows of providers and models, read from its data files: importing it takes seconds."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agent.core.accounting import Prices

Entry = dict[str, Any]

_TIER = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")


@cache
def _data(name: str) -> dict[str, Any]:
    litellm = find_spec("litellm")
    assert litellm and litellm.origin
    data: dict[str, Any] = json.loads(Path(litellm.origin).with_name(f"{name}_backup.json").read_bytes())
    return data


def is_provider(word: str) -> bool:
    return word in _data("provider_endpoints_support")["providers"]


def entry_named(name: str) -> Entry:
    """Empty for an unknown name."""
    entries = _data("model_prices_and_context_window")
    entry: Entry = entries.get(name, {})
    return entries.get(entry["alias_of"], {}) if "alias_of" in entry else entry


def entry_at(provider: str, model: str) -> Entry:
    """Some providers' models are listed without a prefix. Another provider's price never stands in."""
    bare = entry_named(model)
    return entry_named(f"{provider}/{model}") or (bare if provider_of(bare) == provider else {})


def provider_of(entry: Entry) -> str:
    # Two providers are listed by route, as in vertex_ai-anthropic_models.
    return re.sub(r"(?<=^vertex_ai)-.*|(?<=^bedrock)_converse", "", entry.get("litellm_provider", ""))


def prices_of(entry: Entry) -> Prices | None:
    if ranges := entry.get("tiered_pricing"):
        entry, tiers = ranges[0], [(int(tier["range"][0]), tier) for tier in ranges[1:]]
    else:
        sizes = sorted(int(match[1]) for key in entry if (match := _TIER.fullmatch(key)))
        tiers = [(size * 1000, _above(entry, size)) for size in sizes]
    above = tuple((size, prices) for size, tier in tiers if (prices := _per_million(tier)))
    return _per_million(entry, above)


def _above(entry: Entry, size: int) -> Entry:
    suffix = f"_above_{size}k_tokens"
    return entry | {key.removesuffix(suffix): cost for key, cost in entry.items() if key.endswith(suffix)}


def _per_million(entry: Entry, tiers: tuple[tuple[int, Prices], ...] = ()) -> Prices | None:
    plain, output = entry.get("input_cost_per_token"), entry.get("output_cost_per_token")
    if plain is None or output is None:
        return None
    read = entry.get("cache_read_input_token_cost", plain)
    # A write listed at 0 means no surcharge: those tokens are still input.
    write = entry.get("cache_creation_input_token_cost") or plain
    costs: list[Any] = [plain, output, read, write]
    plain, output, read, write = (round(cost * 1e6, 9) for cost in costs)
    return Prices(plain, output, read, write, tiers)
