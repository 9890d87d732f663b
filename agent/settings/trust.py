"""Which of a repository's own settings may take effect, and the record of the user's consent."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from agent.core.errors import UsageError
from agent.core.policy import load_policy, shipped_policies
from agent.settings.locations import REPOSITORY_CONFIG, state_folder
from agent.settings.schema import Settings

# A repository may always choose these values, since they only tighten a guard.
_STRICTEST = {
    "approve": "ask",
    "sandbox": "require",
    "sandbox_network": False,
    "require_tests": True,
    "known_failures": False,
    "commit": False,
}
# Policy settings that change how things are shown, and lift no budget or guard.
_PRESENTATION = {
    "slim_system_prompt",
    "slim_tool_definition",
    "parallel_tool_calls",
    "edit_lists",
    "open_with_failure",
    "opening_code_tokens",
    "opening_places",
    "opening_feature_tokens",
    "opening_file_tokens",
    "open_from_words",
    "open_later_messages",
    "compact_tool_result",
    "outline_large_files",
    "large_file_tokens",
    "result_tokens",
    "search_tokens",
    "state_code_steps",
    "deduplicate_lines",
}


def is_harmless(key: str, value: Any, own: Settings) -> bool:
    """Whether a repository may set this without being trusted, given the user's `own` settings.

    A key that is not named here needs trust, so a new setting is safe from the start.
    """
    current = getattr(own, key)
    # A policy of the user's choosing may hold budgets, which the repository's values would replace.
    chose_policy = bool(own.policy or own.policy_by_directory)
    match key:
        case "deny" | "ask" | "first_test" | "test_timeout":
            return True
        case "protect" | "hide" | "ask_edits":
            return not any(glob.startswith("!") for glob in value)
        case "max_tokens" | "max_cost" | "max_cost_per_day":
            if current:
                return bool(value <= current)
            return not (chose_policy or own.set)
        case "policy" if not chose_policy:
            return value in shipped_policies() and _keeps_guards(value)
        case "set":
            return set(value) <= _PRESENTATION
    return value in (current, _STRICTEST.get(key))


def _keeps_guards(name: str) -> bool:
    """Whether a shipped policy has the loop guard, and no looser limits than the default."""
    policy = load_policy(name)
    for key, default_limit in load_policy("default"):
        if key.startswith("max_") and default_limit:
            limit = getattr(policy, key)
            if not limit or limit > default_limit:
                return False
    return policy.loop_guard


def trust_folder() -> Path:
    return state_folder() / "trusted"


def grant(root: Path) -> None:
    """Trusts the repository's config as it is now, in this place."""
    _write(_record(root), lambda: _fingerprint(root))


def setup_digest(root: Path, values: object, scripts: Iterable[str]) -> str:
    """Stands for what an imported set-up allows and runs, so that its other keys may change freely."""
    digest = sha256(json.dumps(values, sort_keys=True).encode())
    for name in scripts:
        with suppress(OSError):
            digest.update(os.fsencode(name) + sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()


def grant_setup(root: Path, digest: str) -> None:
    """Its record is apart from the config's, so a change to one does not cost the other its trust."""
    _write(_record(root).with_suffix(".setup"), digest.encode)


def is_setup_trusted(root: Path, digest: str) -> bool:
    try:
        return _record(root).with_suffix(".setup").read_bytes() == digest.encode()
    except OSError:
        return False


def _write(record: Path, content: Callable[[], bytes]) -> None:
    try:
        for folder in (state_folder(), trust_folder()):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.write_bytes(content())
    except OSError as error:
        raise UsageError(f"Cannot record trust: {error.filename}: {error.strerror}") from None


def is_trusted(root: Path) -> bool:
    try:
        return _record(root).read_bytes() == _fingerprint(root)
    except OSError:
        return False


def _record(root: Path) -> Path:
    """One file for each repository, so that agents running at once never rewrite each other's."""
    return trust_folder() / sha256(os.fsencode(root.resolve())).hexdigest()


def _fingerprint(root: Path) -> bytes:
    digest = sha256((root / REPOSITORY_CONFIG).read_bytes()).hexdigest()
    return os.fsencode(f"{digest} {root.resolve()}\n")
