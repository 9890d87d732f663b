"""Proxies, and what the program leaves in the environment."""

import socket
import subprocess
import sys

import pytest

from agent.core.errors import ProviderError
from agent.models.connect import connect
from agent.settings.schema import Settings
from tests.models.helpers import OPENAI, ignore, model_at, prompt
from tests.scripted import Provider


@pytest.fixture
def dead_proxy(monkeypatch):
    """The host and port of a proxy that refuses every connection."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
@pytest.mark.parametrize("transport", ["chat", "litellm"])
async def test_loopback_is_reached_directly(dead_proxy, monkeypatch, variable, scheme, transport):
    monkeypatch.setenv(variable, f"{scheme}://{dead_proxy}")
    with Provider(["Hi."]) as provider:
        model = await model_at(provider, transport=transport)
        assert (await model.complete(prompt(), ignore)).text == "Hi."


@pytest.mark.parametrize("scheme", ["http", "socks5", "gopher"])
async def test_a_proxys_failure_is_named_as_the_proxys(dead_proxy, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:made-up-word@{dead_proxy}")
    with pytest.raises(ProviderError, match=f"the proxy {scheme}://{dead_proxy} failed") as raised:
        await connect(OPENAI, Settings(api_base="http://models.invalid/v1"), ignore)
    assert "made-up-word" not in str(raised.value)


LEFT_BEHIND = """
import asyncio, os, pathlib, sys
from agent.core.tokens import count_tokens
from agent.models.connect import warm_up
from agent.workspace.environment import child_environment

before = child_environment(pathlib.Path())
count_tokens("Some text.")
warm_up("gemini/any")
print(sorted(child_environment(pathlib.Path()).items() ^ before.items()))
"""


def test_what_is_set_for_libraries_does_not_reach_the_users_commands(monkeypatch):
    monkeypatch.setenv("LITELLM_MODE", "DEV")
    monkeypatch.delenv("LITELLM_LOCAL_MODEL_COST_MAP", raising=False)
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR", raising=False)
    assert subprocess.check_output([sys.executable, "-c", LEFT_BEHIND], text=True) == "[]\n"
