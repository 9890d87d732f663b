"""The checks behind `agent doctor`."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from agent.checks.choosing import describe_checks
from agent.checks.language_servers.installed import describe_servers
from agent.code.ripgrep import executable
from agent.core.errors import FarthingError, UsageError
from agent.core.policy import Policy
from agent.engine.budget import Budget
from agent.engine.inputs.policies import choose_policy, named_policy
from agent.events import ModelProfile
from agent.ledger.database import Database
from agent.models.connect import connect, describe
from agent.models.probe import Probe
from agent.models.profiles import entry_of, transport_of
from agent.models.routes import find_route, is_local
from agent.models.selection import choose_model
from agent.settings.load import Loaded
from agent.settings.locations import config_folder
from agent.settings.schema import Settings
from agent.testing.detect import detect_test_command
from agent.tools.registry import select
from agent.workspace.paths import find_root
from agent.workspace.secret_values import secrets_in_variables
from agent.workspace.secrets import Redactor
from agent.workspace.workspace import Workspace

State = Literal["ok", "warning", "missing", "failed"]
Verdict = tuple[State, str]


@dataclass(frozen=True)
class Check:
    """One line of the report."""

    name: str
    state: State
    detail: str


def check_up(directory: Path, loaded: Loaded) -> list[Check]:
    root = find_root(directory)
    user_file = config_folder() / "config.toml"
    policy = partial(choose_policy, named_policy(loaded.settings, root, directory), loaded.settings)
    probes: dict[str, Callable[[], Verdict]] = {
        "repository": lambda: _repository(root),
        "config": lambda: ("ok", f"{user_file}{'' if user_file.exists() else ' (not there; optional)'}"),
        "model": lambda: _model(loaded, policy),
        "policy": lambda: _policy(loaded, policy(loaded.settings.model or "")),
        "tests": lambda: _tests(loaded, root),
        "checks": lambda: ("ok", describe_checks(root, loaded.settings)),
        "diagnostics": lambda: ("ok", describe_servers(loaded.settings)),
        "sandbox": lambda: _sandbox(loaded, root),
        "ripgrep": lambda: ("ok", str(executable())),
        "ledger": _ledger,
    }
    checks = [Check("settings", "warning", warning) for warning in loaded.warnings]
    for name, probe in probes.items():
        try:
            checks.append(Check(name, *probe()))
        except FarthingError as error:
            checks.append(Check(name, "missing", str(error)))
    return checks


def check_live(settings: Settings, say: Callable[[str], None]) -> list[Check]:
    """Says what it will spend, and then tries the model."""

    async def try_model() -> list[Check]:
        name = choose_model(settings).name
        entry = {} if is_local(name) else entry_of(name, find_route(name, settings))
        probe = Probe(await connect(name, settings, say), entry)
        say(probe.announcement())
        return [Check(result.name, result.state, result.detail) for result in await probe.run()]

    return asyncio.run(try_model())


def shown_settings(loaded: Loaded) -> dict[str, dict[str, Any]]:
    """Each setting with its source. People paste this into bug reports, so secrets are taken out."""
    hidden = {"mcp": {"__all__": {"env", "headers"}}}
    values = loaded.settings.model_dump(mode="json", exclude=hidden)
    values["models"] = {
        name: model.model_dump(mode="json", exclude_defaults=True, exclude={"extra_headers"})
        for name, model in loaded.settings.models.items()
    }
    redact = Redactor(secrets_in_variables(os.environ)).redact

    def cleaned(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: cleaned(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item, key) for item in value]
        if value and key in ("api_base", "url") and isinstance(value, str):
            value = re.sub(r"//[^/]*@", "//", value).partition("?")[0]
        return redact(value) if isinstance(value, str) else value

    return {key: {"value": cleaned(v, key), "source": loaded.sources[key]} for key, v in values.items()}


def _repository(root: Path) -> Verdict:
    if not shutil.which("git"):
        raise UsageError("git is not installed. It is needed to track and undo changes.")
    return ("ok", str(root)) if (root / ".git").exists() else ("warning", f"{root} is not a git repository")


def _model(loaded: Loaded, policy: Callable[[str], Policy]) -> Verdict:
    name = choose_model(loaded.settings).name
    facts = [name]
    warnings: Sequence[str] = ()
    if not is_local(name):
        model = asyncio.run(connect(name, loaded.settings, lambda _: None))
        profile = model.profile
        warnings = model.warnings
        facts.append(f"{transport_of(name, loaded.settings)} transport")
    elif find_spec("mistralrs"):
        profile = describe(name, loaded.settings)
    else:
        raise UsageError("The embedded model needs the local extra. In the checkout: pip install '.[local]'")
    _check_cap(loaded, profile, policy)

    facts.append(f"{profile.tool_calls} tool calls")
    if effort := profile.sampling.get("reasoning_effort"):
        facts.append(f"effort {effort}")
    if profile.context_window:
        facts.append(f"window {profile.context_window:,} tokens")
    else:
        facts.append("window unknown (set context_window)")
    if profile.prices:
        facts.append(f"price ${profile.prices.input:g} in, ${profile.prices.output:g} out per million")
    else:
        facts.append("price unknown (set prices)")
    state: State = "ok" if profile.context_window and not warnings else "warning"
    return state, "; ".join([*facts, *warnings])


def _check_cap(loaded: Loaded, profile: ModelProfile, policy: Callable[[str], Policy]) -> None:
    try:
        chosen = policy(profile.name)
    except UsageError:
        return  # The policy's own check reports it.
    Budget(chosen, loaded.settings, lambda: 0).check_priced(profile)


def _policy(loaded: Loaded, policy: Policy) -> Verdict:
    select(loaded.settings.tools or policy.tools or ())
    return "ok", f"{policy.name}: {policy.description}".removesuffix(": ")


def _tests(loaded: Loaded, root: Path) -> Verdict:
    loaded.require_trusted_test()
    if command := loaded.settings.test or detect_test_command(root):
        return "ok", command + ("" if loaded.settings.test else " (detected)")
    state: State = "missing" if loaded.settings.require_tests else "warning"
    return state, "No test command was found, so fixes are unverified. Give one with --test."


def _sandbox(loaded: Loaded, root: Path) -> Verdict:
    shell = Workspace(root, loaded.settings).shell
    shell.check()
    if loaded.settings.sandbox == "off" or shell.unconfined_reason:
        return "warning", f"Commands run unconfined: {shell.unconfined_reason or 'the sandbox is off'}."
    return "ok", "bubblewrap"


def _ledger() -> Verdict:
    with Database() as database:
        return "ok", str(database.path)
