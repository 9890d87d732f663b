"""Every key of config.toml and of a policy file is still read."""

import json
import tomllib

import pytest

from tests.scripted import Provider

SETTINGS = """
model = "openai/mine"
explore_model = "openai/cheap"
request_timeout = 30.5
retries = 2
policy = "conservative"
policy_by_directory = { docs = "aggressive" }
set = { keep_steps = 3 }
tools = ["read", "edit", "test", "shell", "plan", "note", "explore", "mcp"]
max_tokens = 100000
max_cost = 1.5
max_cost_per_day = 10.5
test = "make check"
test_timeout = 90.5
first_test = false
require_tests = true
known_failures = true
format = "make format"
lint = "make lint"
approve = "edits"
allow = ["make *"]
deny = ["make deploy"]
protect = ["vendor/**"]
allow_secret_files = [".env.test"]
pass_env = ["DATABASE_URL"]
sandbox = "off"
sandbox_network = true
sandbox_writable = ["build"]
commit = true
"""
TABLES = """
[models."openai/mine"]
context_window = 32768
max_output_tokens = 4096
temperature = 0.2
top_p = 0.9
seed = 1
reasoning_effort = "low"
tool_calls = "text"
vision = true
prices = { input = 1.0, cache_read = 0.1, cache_write = 1.25, output = 5.0 }

[mcp.program]
command = "docs-server"
args = ["--quiet"]
env = { LEVEL = "1" }
timeout = 5

[mcp.address]
url = "https://docs.invalid/mcp"
headers = { Accept-Language = "en" }
"""
POLICY = """
name = "mine"
description = "Every key."
slim_system_prompt = false
slim_tool_definition = false
tools = ["read"]
parallel_tool_calls = false
open_with_failure = false
opening_code_tokens = 1000
compact_tool_result = false
outline_large_files = false
large_file_tokens = 1001
result_tokens = 1002
search_tokens = 1003
read_tokens = 1004
batch_tokens = 1005
deduplicate_lines = false
context_summary = false
fold = "periodic"
fold_patience = 2.5
fold_every = 7
keep_steps = 3
context_slim_threshold = 50000
state_code_tokens = 1006
state_code_steps = 9
model_summary = true
max_total_tokens = 900000
max_prompt_tokens_per_turn = 800000
max_completion_tokens_per_turn = 1007
max_tool_calls = 11
max_cost = 1.5
max_cost_per_day = 10.5
loop_guard = false
max_handbacks = 1
protect_failing_tests = true
stop_at_green = true
max_restarts = 2
fallback = "baseline"
fallback_after_failed_calls = 4
fallback_after_rereads = 5
"""
PRICES = '[models."openai/scripted"]\nprices = { input = 1, output = 5 }\n'


def settings_in_force(farthing, *flags):
    ran = farthing("doctor", "--json", *flags)
    assert ran.out, ran.err
    return {key: setting["value"] for key, setting in json.loads(ran.out)["settings"].items()}


def test_every_setting(farthing):
    with Provider() as provider:
        config = f'api_base = "{provider.url}"' + SETTINGS
        farthing.configure(config)
        assert settings_in_force(farthing).items() >= tomllib.loads(config).items()


def test_every_key_of_a_model_and_of_a_server(farthing):
    # This tool starts no server and calls no model, but a key that is not known would stop it.
    farthing.configure(TABLES)
    assert farthing("tool", "list_files").code == 0
    farthing.configure(TABLES + "no_such_key = 1")
    assert farthing("tool", "list_files").code == 2


def test_the_layers_keep_their_order(farthing, repo, monkeypatch):
    farthing.configure("retries = 1\nrequest_timeout = 1\ntest_timeout = 1\nmax_tokens = 1")
    repo.write(".farthing/config.toml", "request_timeout = 2\ntest_timeout = 2\nmax_tokens = 2")
    monkeypatch.setenv("FARTHING_TEST_TIMEOUT", "3")
    monkeypatch.setenv("FARTHING_MAX_TOKENS", "3")
    settings = settings_in_force(farthing, "--trust", "--max-tokens", "4")
    expected = {"retries": 1, "request_timeout": 2, "test_timeout": 3, "max_tokens": 4}
    assert settings.items() >= expected.items()


def test_every_policy_key(farthing, repo):
    farthing.configure(PRICES)
    policy = repo.write("policy.toml", 'extends = "conservative"' + POLICY)
    (configured,) = farthing.ask(["Nothing."], "--policy", policy).events("configured")
    assert configured["policy"].items() >= tomllib.loads(POLICY).items()


@pytest.mark.parametrize(
    "name", ["aggressive", "baseline", "conservative", "default", "small", "state", "window"]
)
def test_a_shipped_policy(farthing, name):
    (configured,) = farthing.ask(["Nothing."], "--policy", name).events("configured")
    assert configured["policy"]["name"] == name
