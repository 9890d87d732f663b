"""An arm is one model under one policy: what a batch runs, and what a comparison sets side by side."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

from agent.core.errors import UsageError
from agent.core.policy import Policy
from agent.engine import choose_policy, stronger_policy, stronger_settings
from agent.models.connect import describe
from agent.models.selection import choose_model
from agent.settings.schema import ModelSettings, Settings

MECHANISMS = (
    "slim_system_prompt",
    "slim_tool_definition",
    "parallel_tool_calls",
    "open_with_failure",
    "compact_tool_result",
    "outline_large_files",
    "deduplicate_lines",
    "context_summary",
    "edit_lists",
    "finish_with_edits",
    "hide_spare_tools",
)


@dataclass(frozen=True)
class Arm:
    """One model under one policy, with the name that reports give it."""

    name: str
    model: str
    api_base: str | None
    policy: Policy
    sampling: ModelSettings
    stronger: "Arm | None" = None
    """What takes over when this model fails."""
    first_model_tokens: int = 0
    """What this model may spend before that."""

    @property
    def fingerprint(self) -> str:
        cascade = (self.stronger.fingerprint, self.first_model_tokens) if self.stronger else ()
        return digest(self.model, self.policy.model_dump_json(), self.sampling.model_dump_json(), *cascade)

    @property
    def models(self) -> dict[str, ModelSettings]:
        return {self.model: self.sampling} | (self.stronger.models if self.stronger else {})


def digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:12]


def make_arms(settings: Settings, models: Sequence[str], policies: Sequence[str], ablate: bool) -> list[Arm]:
    """Every model under every policy. Where none is named, the settings decide."""
    model_names = [choose_model(settings.model_copy(update={"model": name})).name for name in models]
    if not model_names:
        model_names = [choose_model(settings).name]
    policy_names: list[str | None] = list(_without_repeats(policies))
    if not policy_names:
        policy_names = [settings.policy]

    arms = []
    for model in _without_repeats(model_names):
        sampling = settings.models.get(model, ModelSettings())
        for policy_name in policy_names:
            whole = choose_policy(policy_name, settings, model)
            for policy in _ablations(whole) if ablate else [whole]:
                name = f"{model} {policy.name}" if len(model_names) > 1 else policy.name
                arms.append(Arm(name, model, settings.api_base, policy, sampling))
    if len({arm.name for arm in arms}) < len(arms):
        raise UsageError("Two of the policies have the same name. Rename one of the files.")
    return arms


def with_cascades(arms: Sequence[Arm], settings: Settings) -> list[Arm]:
    """The arms, the stronger model alone, and each arm with that model behind it."""
    model = settings.escalate_to or ""
    if any(arm.model == model for arm in arms):
        raise UsageError(f"{model} is run alone too, so give it only as --escalate-to, and not as --model.")
    sampling = settings.models.get(model, ModelSettings())
    alone = {}
    cascades = []
    for arm in arms:
        policy = stronger_policy(arm.policy)
        api_base = stronger_settings(settings, arm.model).api_base
        stronger = Arm(f"{model} {policy.name}", model, api_base, policy, sampling)
        alone[stronger.name] = stronger
        name = f"{arm.name} then {model}"
        tokens = settings.escalate_after_tokens
        cascades.append(replace(arm, name=name, stronger=stronger, first_model_tokens=tokens))
    return [*arms, *alone.values(), *cascades]


def _without_repeats(names: Sequence[str]) -> list[str]:
    return sorted(set(names), key=names.index)


def require_prices(arms: Sequence[Arm], settings: Settings) -> None:
    for model in _without_repeats([arm.model for arm in arms]):
        if describe(model, settings).prices is None:
            raise UsageError(f'--max-cost needs the price of {model}. Give prices under [models."{model}"].')


def _ablations(policy: Policy) -> list[Policy]:
    """The policy, and a copy of it without each mechanism that it uses."""
    # A fallback would switch the mechanism on again in mid-run.
    policy = policy.model_copy(update={"fallback": None})
    variants = [policy]
    for mechanism in MECHANISMS:
        if getattr(policy, mechanism):
            changes = {mechanism: False, "name": f"{policy.name} no {mechanism}"}
            variants.append(policy.model_copy(update=changes))
    return variants


def assignments(values: Mapping[str, Any]) -> list[str]:
    """As lines of TOML, which `--set` takes too."""
    return [f"{key}={_toml(value)}" for key, value in values.items()]


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps("none" if value is None else value, ensure_ascii=False)
