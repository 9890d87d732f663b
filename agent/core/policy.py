"""A policy: what the model is shown and what a run may spend. Each mechanism has its own switch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from agent.core.config_files import Schema, read_toml, validate
from agent.core.errors import UsageError
from agent.core.resources import data_folder

_TAKEN_ON_FALLBACK = """
    name description fallback compact_tool_result outline_large_files large_file_tokens result_tokens
    read_tokens batch_tokens deduplicate_lines context_summary fold fold_patience fold_every keep_steps
    state_code_tokens context_slim_threshold model_summary state_code_steps search_tokens
    abridged_tokens listed_matches
""".split()  # noqa: SIM905


class Policy(Schema):
    """Every switch, size and budget. docs/policies.md says what each means."""

    name: str = "default"
    description: str = ""

    # The fixed prefix
    slim_system_prompt: bool = True
    slim_tool_definition: bool = True
    tools: tuple[str, ...] | None = None
    parallel_tool_calls: bool = True
    edit_lists: bool = True
    hide_spare_tools: bool = True

    # Fewer requests
    finish_with_edits: bool = True
    independent_edits: bool = True

    # The first message of a fix
    open_with_failure: bool = True
    opening_code_tokens: NonNegativeInt = 1500
    opening_coverage_seconds: NonNegativeInt = 15
    opening_similar_tests: bool = True
    opening_runs_example: bool = True
    opening_skips_unrelated: bool = True
    opening_places: NonNegativeInt = 3
    opening_feature_tokens: NonNegativeInt = 1200
    opening_file_tokens: NonNegativeInt = 2500
    open_from_words: bool = True
    open_later_messages: bool = True

    # Propose and test
    candidates: NonNegativeInt = 0
    candidate_seconds: PositiveFloat = 900
    candidate_code_tokens: PositiveInt = 500
    candidates_at_once: PositiveInt = 1
    mechanical_seconds: NonNegativeFloat = 0

    # Results
    compact_tool_result: bool = True
    outline_large_files: bool = True
    large_file_tokens: PositiveInt = 2000
    abridged_tokens: NonNegativeInt = 3500
    listed_matches: NonNegativeInt = 60
    show_viewed_text: bool = True
    result_tokens: PositiveInt = 600
    search_tokens: PositiveInt = 400
    read_tokens: PositiveInt = 12_000
    batch_tokens: PositiveInt = 24_000
    deduplicate_lines: bool = True

    # History
    context_summary: bool = True
    fold: Literal["priced", "always", "periodic"] = "priced"
    fold_patience: PositiveFloat = 1.5
    fold_between_messages: bool = True
    fold_every: PositiveInt = 5
    keep_steps: PositiveInt = 2
    context_slim_threshold: PositiveInt | None = None
    state_code_tokens: NonNegativeInt = 40_000
    state_code_steps: PositiveInt = 36
    state_answer_tokens: NonNegativeInt = 8000
    model_summary: bool = False

    # Budgets
    max_total_tokens: PositiveInt | None = None
    max_prompt_tokens_per_turn: PositiveInt | None = None
    max_completion_tokens_per_turn: PositiveInt = 16_000
    max_tool_calls: PositiveInt | None = 500
    max_cost: PositiveFloat | None = None
    max_cost_per_day: PositiveFloat | None = None

    # Guards
    loop_guard: bool = True
    max_handbacks: NonNegativeInt = 3
    protect_failing_tests: bool = False
    stop_at_green: bool = False
    max_restarts: NonNegativeInt = 0
    fallback: str | None = None
    fallback_after_failed_calls: PositiveInt = 6
    fallback_after_rereads: PositiveInt = 6
    escalation_policy: str | None = None

    @field_validator("fallback", "escalation_policy")
    @classmethod
    def _shipped(cls, name: str | None) -> str | None:
        if name not in (None, *shipped_policies()):
            raise ValueError(f"it must be none or one of {', '.join(shipped_policies())}")
        return name

    def with_settings(self, overrides: Mapping[str, Any]) -> "Policy":
        return validate(Policy, self.model_dump() | _without_none(overrides), "--set")

    def loosened_to(self, generous: "Policy") -> "Policy":
        """With another policy's treatment of results and history. The prefix, budgets and guards stay."""
        pairs = {key: (getattr(self, key), getattr(generous, key)) for key in _TAKEN_ON_FALLBACK}
        sizes = {key: max(pair) for key, pair in pairs.items() if all(type(v) in (int, float) for v in pair)}
        return self.model_copy(update={key: theirs for key, (_, theirs) in pairs.items()} | sizes)

    def scaled_to(self, window: int | None) -> "Policy":
        """With every cap and reserve small enough that a few steps fit in the window."""
        room = min(filter(None, (window, self.max_prompt_tokens_per_turn)), default=None)
        if room is None:
            return self
        ceilings = {
            "opening_code_tokens": room // 6,
            "opening_file_tokens": room // 6,
            "opening_feature_tokens": room // 12,
            "large_file_tokens": room // 5,
            "abridged_tokens": room // 5,
            "result_tokens": room // 8 if self.compact_tool_result else room // 4,
            "search_tokens": room // 8,
            "read_tokens": room // 4,
            "batch_tokens": room // 3,
            "state_code_tokens": room // 4,
            "state_answer_tokens": room // 4,
        }
        if window:
            ceilings["max_completion_tokens_per_turn"] = window // 4
        return self.model_copy(
            update={key: min(getattr(self, key), max(ceiling, 1)) for key, ceiling in ceilings.items()}
        )


def shipped_policies() -> list[str]:
    return sorted(path.stem for path in data_folder("policies").glob("*.toml"))


def load_policy(name: str, overrides: Mapping[str, Any] | None = None, base: Path = Path()) -> Policy:
    """A shipped policy by name, or a file (relative to `base`), with single settings overridden."""
    values = _read(_locate(name, base), seen=())
    return Policy(**_without_none(values)).with_settings(overrides or {})


def _locate(name: str, base: Path) -> Path:
    if name in shipped_policies():
        return data_folder("policies") / f"{name}.toml"
    path = (base / name).resolve()
    if not path.is_file():
        raise UsageError(f"No policy {name}. Use a TOML file or one of: {', '.join(shipped_policies())}.")
    return path


def _read(path: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    if path in seen:
        raise UsageError("Policies extend one another in a circle: " + " -> ".join(map(str, (*seen, path))))
    values = read_toml(path)
    parent = values.pop("extends", None if path == _locate("default", path) else "default")
    validate(Policy, _without_none(values), path)
    inherited = {} if parent is None else _read(_locate(str(parent), path.parent), (*seen, path))
    return {**inherited, "name": path.stem, "description": "", **values}


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no null, so the word "none" lifts an inherited limit."""
    return {key: None if value == "none" else value for key, value in values.items()}
