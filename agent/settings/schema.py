"""Every setting, with its default."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from agent.core.config_files import Schema


def _not_blank(command: str) -> str:
    if not command.strip():
        raise ValueError("it is empty, and an empty command would always pass")
    return command


def _inside_repository(folder: str) -> str:
    if folder.startswith(("/", "~")) or ".." in folder.split("/"):
        raise ValueError("it must lead down from the repository's root")
    return folder


def _is_matcher(matcher: str) -> str:
    try:
        re.compile("" if matcher == "*" else matcher)
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    return matcher


TestCommand = Annotated[str, AfterValidator(_not_blank)]
TransportName = Literal["chat", "responses", "anthropic", "ollama", "litellm"]
Effort = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
HookEvent = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "Stop",
    "SessionEnd",
]


class PriceSettings(Schema):
    """USD per million tokens. Cache prices default to the input price."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class ModelSettings(Schema):
    """What the user says about one model. It overrides what the provider or the catalogue says."""

    context_window: PositiveInt | None = None
    max_output_tokens: PositiveInt | None = None
    temperature: NonNegativeFloat | None = None
    top_p: NonNegativeFloat | None = None
    seed: int | None = None
    reasoning_effort: str | None = None
    tool_calls: Literal["native", "text"] | None = None
    vision: bool | None = None
    prices: PriceSettings | None = None
    transport: TransportName | None = None
    verbosity: Literal["low", "medium", "high"] | None = None
    extra_body: dict[str, JsonValue] = {}
    extra_headers: dict[str, str] = {}


class McpServer(Schema):
    """An MCP server: either a command to start, or an address."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    timeout: PositiveFloat = 60


class CheckSettings(Schema):
    """A named check: its command, where that runs, and the changed files that call for it."""

    run: str
    folder: Annotated[str, AfterValidator(_inside_repository)] = "."
    files: tuple[str, ...] = ("*",)


class Hook(Schema):
    """A command of the user's, and when it runs."""

    event: HookEvent
    command: Annotated[str, AfterValidator(_not_blank)]
    matcher: Annotated[str, AfterValidator(_is_matcher)] = ""
    only_if: str = ""
    timeout: PositiveFloat | None = None
    background: bool = False


class Settings(Schema):
    """The keys of config.toml, which variables and flags can set too."""

    # The model
    model: str | None = None
    api_base: str | None = None
    explore_model: str | None = None
    escalate_to: str | None = None
    escalate_api_base: str | None = None
    escalate_after_tokens: PositiveInt = 30_000
    transport: TransportName | None = None
    effort: Effort | None = None
    flex: bool = False
    long_cache: bool | None = None
    request_timeout: PositiveFloat = 600
    retries: NonNegativeInt = 6
    models: dict[str, ModelSettings] = {}

    # The economy
    policy: str | None = None
    policy_by_directory: dict[str, str] = {}
    set: dict[str, Any] = {}
    tools: tuple[str, ...] | None = None
    max_tokens: PositiveInt | None = None
    max_cost: PositiveFloat | None = None
    max_cost_per_day: PositiveFloat | None = None

    # Checks
    test: TestCommand | None = None
    test_timeout: PositiveFloat = 600
    first_test: bool = True
    require_tests: bool = False
    known_failures: bool = False
    format: str | None = None
    lint: str | None = None
    checks: dict[str, CheckSettings | str] = {}
    detect_checks: bool = True
    diagnostics: bool = True
    diagnostics_timeout: PositiveFloat = 10
    language_servers: dict[str, str] = {}

    # Guards
    approve: Literal["ask", "edits", "all"] | None = None
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    allow_edits: tuple[str, ...] = ()
    ask_edits: tuple[str, ...] = ()
    allow_network: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    allow_private_hosts: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    allow_secret_files: tuple[str, ...] = ()
    allow_imports: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    sandbox: Literal["auto", "require", "off"] = "auto"
    sandbox_network: bool = False
    sandbox_writable: tuple[str, ...] = ()
    commit: bool = False
    command_changes: Literal["watch", "uncertain", "ours"] = "watch"
    undo_store_mb: PositiveInt = 100

    notify: Literal["auto", "bell", "off"] = "auto"
    mcp: dict[str, McpServer] = {}
    hooks: tuple[Hook, ...] = ()
    import_setup: bool = True
