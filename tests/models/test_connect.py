import subprocess
import sys

import pytest

from agent.core.accounting import Prices
from agent.core.errors import ProviderError, UsageError
from agent.models.connect import connect, describe
from agent.models.routes import find_route, key_variables
from agent.models.selection import DEFAULT_MODELS, Choice, choose_model, found_keys
from agent.settings.schema import Settings
from tests.models.helpers import ANTHROPIC, ignore, model_at, prompt
from tests.scripted import Provider

SERVER = Settings(api_base="http://127.0.0.1:8080/v1")


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)


def test_with_nothing_configured_the_next_steps_are_given():
    with pytest.raises(UsageError, match=r"(?s)ANTHROPIC_API_KEY.*--api-base.*--model local"):
        choose_model(Settings())


@pytest.mark.parametrize("provider", DEFAULT_MODELS)
def test_a_key_chooses_a_priced_model(provider, monkeypatch):
    variable = key_variables(provider)[-1]
    monkeypatch.setenv(variable, "made-up")
    choice = choose_model(Settings())
    assert found_keys() == {variable: choice.name} and variable in choice.note
    profile = describe(choice.name, Settings())
    assert profile.prices.input and profile.context_window


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "claude-sonnet-4-6"}, "set ANTHROPIC_API_KEY"),
        ({"model": "openai/anything"}, "set OPENAI_API_KEY"),
        ({"model": "nonsense"}, "Unknown model 'nonsense'"),
        ({"model": "openai/"}, "Unknown model"),
        ({"model": "x", "api_base": "localhost:8080"}, "not an address"),
        ({"api_base": "http://localhost:port"}, "not an address"),
    ],
)
def test_a_model_that_cannot_work_is_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        choose_model(Settings(**settings))


@pytest.mark.parametrize("name", ["local", "ollama/qwen3", "bedrock/anything"])
def test_some_models_need_no_key(name):
    assert choose_model(Settings(model=name)) == Choice(name)


@pytest.mark.parametrize("served", ["smollm3", "Qwen/Qwen3-32B", "openai/gpt-oss-20b", "local"])
async def test_a_servers_only_model_is_chosen_and_gets_no_hosted_key(served, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hosted-key")
    with Provider(["Hi."], models=[served]) as provider:
        model = await model_at(provider, choose_model(Settings(api_base=provider.url)).name)
        await model.complete(prompt(), ignore)
    assert provider.requests[0]["model"] == served
    assert "hosted-key" not in str(provider.headers)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"models": ["a", "b"]}, UsageError, "Choose one with --model: a, b"),
        ({"models": []}, UsageError, "lists no models"),
        ({"key": "secret"}, ProviderError, "set FARTHING_API_KEY"),
    ],
)
def test_a_server_that_leaves_the_choice_open(options, kind, words):
    with Provider(**options) as provider, pytest.raises(kind, match=words):
        choose_model(Settings(api_base=provider.url))


@pytest.mark.parametrize(
    ("name", "address", "key"),
    [
        ("openai/m", "https://gateway.example/v1", "hosted"),
        ("openai/m", "http://localhost:4000", "hosted"),
        ("openai/m", "http://gpu.example:8000/v1", None),
        ("gpt-5.4", "https://gateway.example/v1", None),
    ],
)
def test_which_key_a_server_gets(name, address, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hosted")
    assert find_route(name, Settings(api_base=address)).key == key
    monkeypatch.setenv("FARTHING_API_KEY", "own")
    assert find_route(name, Settings(api_base=address)).key == "own"


async def test_a_token_goes_as_a_bearer_unless_the_server_has_its_own_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "hosted")
    with Provider(["Hi."] * 2) as provider:
        await (await model_at(provider, ANTHROPIC)).complete(prompt(), ignore)
        monkeypatch.setenv("FARTHING_API_KEY", "own")
        await (await model_at(provider, ANTHROPIC)).complete(prompt(), ignore)
    first, second = provider.headers
    assert first["authorization"] == "Bearer hosted"
    assert second["x-api-key"] == "own" and "hosted" not in str(second)


def test_a_badly_pasted_key_is_named(monkeypatch):
    monkeypatch.setenv("FARTHING_API_KEY", "\u201ckey\u201d")
    with pytest.raises(UsageError, match="FARTHING_API_KEY holds a character"):
        choose_model(SERVER)


async def test_the_providers_usual_address_variable_is_obeyed(monkeypatch):
    with Provider(["Hi."], 4000, server="vllm") as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        model = await connect("openai/scripted", Settings(), ignore)
        assert (await model.complete(prompt(), ignore)).text == "Hi."
    assert model.profile.context_window == 4000


@pytest.mark.parametrize(
    ("server", "window"), [("llama.cpp", 8192), ("vllm", 8192), ("ollama", 8192), (None, None)]
)
async def test_the_window_is_asked_of_the_server_unless_it_is_set(server, window):
    with Provider(window=8192, server=server) as provider:
        asked = await model_at(provider)
        configured = await model_at(provider, models={"scripted": {"context_window": 2000}})
    assert (asked.profile.context_window, configured.profile.context_window) == (window, 2000)
    assert asked.profile.tool_calls == "native"


def test_prices_have_tiers():
    prices = describe("gpt-5.6", Settings()).prices
    assert prices.at(272_001).input == 2 * prices.at(272_000).input
    assert prices.at(272_001).cache_read == 2 * prices.cache_read
    ranged = describe("dashscope/qwen-flash", Settings()).prices
    assert ranged.at(300_000).input > ranged.input > 0


@pytest.mark.parametrize("name", ["anthropic/claude-unheard-of", "openai/claude-sonnet-4-6", "gpt-5.4-tuned"])
def test_only_an_exact_name_has_a_price(name):
    profile = describe(name, SERVER)
    assert (profile.prices, profile.context_window) == (None, None)


def test_a_gateway_keeps_a_models_price_and_marks_follow_the_route():
    names = ["claude-sonnet-4-6", "litellm_proxy/claude-sonnet-4-6", "anthropic/claude-sonnet-4-6"]
    profiles = [describe(name, SERVER) for name in names]
    assert {profile.prices for profile in profiles} == {Prices(3, 15, 0.3, 3.75)}
    assert [profile.cache_marks for profile in profiles] == [False, True, True]
    assert not describe(DEFAULT_MODELS["gemini"], Settings()).cache_marks


def test_settings_override_what_is_listed():
    own = {
        "tool_calls": "text",
        "vision": False,
        "top_p": 0.9,
        "prices": {"input": 1, "output": 2, "cache_read": 0},
    }
    profile = describe("gpt-5.4", Settings(models={"openai/gpt-5.4": own}))
    assert (profile.tool_calls, profile.vision, profile.sampling) == ("text", False, {"top_p": 0.9})
    assert profile.prices == Prices(1, 2, 0, 1)


def test_choosing_and_describing_do_not_import_litellm():
    program = (
        "import sys; from agent.models import connect, selection; selection.found_keys();"
        "connect.describe('gpt-5.4', selection.Settings()); connect.warm_up('local');"
        "sys.exit('litellm' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
