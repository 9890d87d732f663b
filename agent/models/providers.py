"""The providers that Farthing knows by name, and how they differ. litellm serves all others."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agent.settings.schema import TransportName


@dataclass(frozen=True)
class Provider:
    """One provider's addresses and habits. The defaults suit any server that speaks Chat Completions."""

    transport: TransportName = "chat"
    address: str | None = None
    """Where requests go unless the user says otherwise."""
    address_variables: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    default_model: str | None = None
    """The model that a key alone chooses. Only hosted providers, which need a key, have one."""
    header_variables: dict[str, str] = field(default_factory=dict)
    """Headers whose value comes from a variable, if it is set."""

    renamed_fields: dict[str, str] = field(default_factory=dict)
    """The provider's own names for Chat Completions fields."""
    refused_fields: tuple[str, ...] = ()
    call_id: str = r"[!-~]{1,64}"
    """The call ids that it accepts. Others, made by an earlier model of the session, are replaced."""
    reasoning_return: Literal["as_received", "required", "as_content", "never"] = "as_received"
    """How a reply's plain reasoning goes back in later Chat Completions requests."""

    efforts: tuple[str, ...] = ()
    """The levels of reasoning effort that its models take, where the catalogue does not list them."""
    default_effort: str | None = None
    """What is asked of a model that reasons unless it is told not to."""
    effort_fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Fields to send in place of `reasoning_effort`, for the levels that need their own."""

    affinity_field: str | None = None
    """A body field that sends a session's requests to the machine that holds its cache."""
    affinity_header: str | None = None
    """A header with the same purpose."""
    has_flex_tier: bool = False
    lists_prices: bool = False
    """Its model list gives prices and windows."""
    cost_field: str | None = None
    """Where in the usage it reports what a request cost."""
    cost_unit: float = 1.0
    """The value of that field's unit, in USD."""

    @property
    def is_hosted(self) -> bool:
        return self.default_model is not None


OLLAMA = "ollama_chat"

# Hosted providers are in order of preference, for a user who has several keys.
PROVIDERS = {
    "anthropic": Provider(
        transport="anthropic",
        address="https://api.anthropic.com",
        address_variables=("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
        key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        default_model="claude-sonnet-5-5",
        call_id=r"[A-Za-z0-9_-]{1,64}",
        default_effort="medium",
    ),
    "openai": Provider(
        transport="responses",
        address="https://api.openai.com/v1",
        address_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        key_variables=("OPENAI_API_KEY",),
        default_model="gpt-6.2-sol",
        header_variables={"OpenAI-Organization": "OPENAI_ORGANIZATION"},
        renamed_fields={"max_tokens": "max_completion_tokens"},
        call_id=r"[!-~]{1,40}",
        default_effort="medium",
        affinity_field="prompt_cache_key",
        has_flex_tier=True,
    ),
    "gemini": Provider(
        transport="litellm",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        default_model="gemini-3.8-flash",
        # litellm keeps Gemini's signature of a call inside the call's id.
        call_id=r"[!-~]+",
    ),
    "deepseek": Provider(
        address="https://api.deepseek.com",
        address_variables=("DEEPSEEK_API_BASE",),
        key_variables=("DEEPSEEK_API_KEY",),
        default_model="deepseek-v4-pro",
        reasoning_return="required",
        efforts=("none", "low", "high", "max"),
        effort_fields={"none": {"thinking": {"type": "disabled"}}},
    ),
    "mistral": Provider(
        address="https://api.mistral.ai/v1",
        address_variables=("MISTRAL_API_BASE",),
        key_variables=("MISTRAL_API_KEY",),
        default_model="mistral-large-latest",
        renamed_fields={"seed": "random_seed"},
        # It reports usage without being asked.
        refused_fields=("stream_options",),
        call_id=r"[A-Za-z0-9]{9}",
        reasoning_return="as_content",
        affinity_field="prompt_cache_key",
    ),
    "xai": Provider(
        address="https://api.x.ai/v1",
        address_variables=("XAI_API_BASE",),
        key_variables=("XAI_API_KEY",),
        default_model="grok-4.7",
        affinity_header="x-grok-conv-id",
        cost_field="cost_in_usd_ticks",
        cost_unit=1e-10,
    ),
    "groq": Provider(
        address="https://api.groq.com/openai/v1",
        address_variables=("GROQ_API_BASE",),
        key_variables=("GROQ_API_KEY",),
        default_model="openai/gpt-oss-120b",
        renamed_fields={"max_tokens": "max_completion_tokens"},
        reasoning_return="never",
    ),
    "openrouter": Provider(
        address="https://openrouter.ai/api/v1",
        address_variables=("OPENROUTER_API_BASE",),
        key_variables=("OPENROUTER_API_KEY", "OR_API_KEY"),
        default_model="openai/gpt-6.2-sol",
        header_variables={"HTTP-Referer": "OR_SITE_URL", "X-Title": "OR_APP_NAME"},
        efforts=("none", "minimal", "low", "medium", "high", "xhigh"),
        affinity_field="session_id",
        lists_prices=True,
        cost_field="cost",
    ),
    OLLAMA: Provider(
        transport="ollama",
        address="http://localhost:11434",
        address_variables=("OLLAMA_API_BASE",),
        key_variables=("OLLAMA_API_KEY",),
    ),
    "hosted_vllm": Provider(address_variables=("HOSTED_VLLM_BASE_URL", "HOSTED_VLLM_API_BASE")),
    "litellm_proxy": Provider(address_variables=("LITELLM_PROXY_BASE_URL", "LITELLM_PROXY_API_BASE")),
    "llamafile": Provider(
        address="http://127.0.0.1:8080/v1",
        address_variables=("LLAMAFILE_BASE_URL", "LLAMAFILE_API_BASE"),
    ),
    "lm_studio": Provider(
        address="http://127.0.0.1:1234/v1",
        address_variables=("LM_STUDIO_BASE_URL", "LM_STUDIO_API_BASE"),
    ),
}
HOSTED = {name: provider for name, provider in PROVIDERS.items() if provider.is_hosted}

# A server of the user's own, named with the `openai/` prefix only for the protocol that it speaks.
COMPATIBLE_SERVER = Provider()
# OpenAI's own models behind another address. Few gateways pass Responses on, so that is left to a setting.
# Chat Completions refuses an effort together with tools on the newer models, so none is sent unasked.
OPENAI_GATEWAY = replace(PROVIDERS["openai"], transport="chat", default_effort=None)
THROUGH_LITELLM = Provider(transport="litellm", call_id=r"[!-~]+")
