"""Turns the reasoning effort that the user asks for into a level that the model has."""

from agent.models.catalog import Entry
from agent.models.providers import Provider

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
# Asks for no level at all, so that the provider's own default applies.
PROVIDERS_OWN = "default"
_USUAL_LEVELS = ("low", "medium", "high")


def levels_of(entry: Entry, provider: Provider) -> tuple[str, ...]:
    """A model that the catalogue lacks is given the benefit of the doubt."""
    if not entry:
        return provider.efforts or LEVELS
    if not entry.get("supports_reasoning"):
        return ()
    if listed := entry.get("reasoning_effort_levels") or provider.efforts:
        return tuple(level for level in LEVELS if level in listed)
    levels = [
        level for level in LEVELS if entry.get(f"supports_{level}_reasoning_effort", level in _USUAL_LEVELS)
    ]
    # The catalogue marks the Claude models that cannot stop thinking, not those that can.
    if entry.get("litellm_provider") == "anthropic" and not entry.get("thinking_always_on"):
        levels.insert(0, "none")
    return tuple(levels)


def reasons_by_default(entry: Entry) -> bool:
    if entry.get("litellm_provider") == "anthropic":
        return bool(entry.get("thinking_always_on") or entry.get("thinking_on_by_default"))
    return bool(entry.get("supports_reasoning")) and entry.get("default_reasoning_effort") != "none"


def choose_effort(wanted: str | None, entry: Entry, provider: Provider) -> str | None:
    """The level to send, or None to send none."""
    levels = levels_of(entry, provider)
    if wanted is None:
        # Reasoning is never switched on unasked: that would raise the bill.
        if reasons_by_default(entry) and provider.default_effort in levels:
            return provider.default_effort
        return None
    if wanted == PROVIDERS_OWN or not levels:
        return None
    if wanted in levels or wanted not in LEVELS:
        # A word of the provider's own, from the model's settings, is passed on as it is.
        return wanted
    return _nearest(wanted, levels)


def _nearest(wanted: str, levels: tuple[str, ...]) -> str:
    """Of two that are equally near, the higher. Whoever asks for some reasoning never gets none."""
    candidates = [level for level in reversed(levels) if level != "none"] or list(levels)
    return min(candidates, key=lambda level: abs(LEVELS.index(level) - LEVELS.index(wanted)))
