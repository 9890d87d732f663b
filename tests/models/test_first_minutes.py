"""`agent login`, `agent models` and `agent doctor --live`."""

import io
import json
import stat

import keyring
import pytest
from keyring.backends import fail as no_keyring

from agent.models import selection
from tests.models.helpers import ANTHROPIC, OLLAMA, OPENAI, RESPONSES, run_as
from tests.scripted import Provider, call, fail, say, turn

KEY = "made-up-key-0123456789"
BOTH = turn(call("lookup", word="apple"), call("lookup", word="pear"), reasoning="Two words.")


class KeyringInMemory(keyring.backend.KeyringBackend):
    priority = 0

    def __init__(self):
        super().__init__()
        self.keys = {}

    def get_password(self, service, name):
        return self.keys.get(name)

    def set_password(self, service, name, key):
        self.keys[name] = key

    def delete_password(self, service, name):
        del self.keys[name]


@pytest.fixture(autouse=True)
def nothing_of_the_developers(monkeypatch):
    monkeypatch.setattr(selection, "USUAL_SERVERS", ())
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    keyring.set_keyring(no_keyring.Keyring())


@pytest.fixture
def login(farthing, monkeypatch):
    def run(typed, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        return farthing("login", *arguments)

    return run


def test_a_stored_key_chooses_the_model_and_stays_private(farthing, buggy, login, home, monkeypatch):
    assert "only you can read" in login(f"\ufeff{KEY}\r\n", "anthropic").out
    assert stat.S_IMODE((home / "credentials.json").stat().st_mode) == 0o600
    buggy.write("notes.txt", f"It is {KEY}\n")
    with Provider([call("read_file_lines", path="notes.txt"), "Done."], key=KEY) as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.anthropic_url)
        run = farthing("ask", "Look.", "--json")
    assert run.code == 0 and "`agent login` stored" in run.err
    assert KEY not in run.out + json.dumps(provider.requests)
    assert "Forgot" in login("", "anthropic", "--remove").out
    assert farthing("ask", "Look.").code == 2


def test_a_servers_key_is_kept_in_the_keyring_and_goes_to_no_other(farthing, buggy, login, home):
    keyring.set_keyring(ring := KeyringInMemory())
    with Provider(["Done."], key=KEY) as provider:
        assert "the system keyring" in login(KEY, "--api-base", provider.url).out
        assert farthing("ask", "Look.", "--api-base", provider.url).code == 0
        assert "authorization" not in run_as(farthing, OPENAI, ["Done."]).provider.headers[0]
        assert KEY not in (home / "credentials.json").read_text()
        login("", "--api-base", provider.url, "--remove")
    assert ring.keys == {}


@pytest.mark.parametrize(
    ("typed", "arguments", "words"),
    [
        ("\n", ["openai"], "No key was given"),
        ("two words", ["openai"], "not a key"),
        ("", [KEY], "Name a provider"),
        (KEY, [], "Name a provider"),
        (KEY, ["--api-base", "nowhere"], "is not an address"),
    ],
)
def test_a_mistake_stores_nothing(login, home, typed, arguments, words):
    run = login(typed, *arguments)
    assert run.code == 2 and words in run.err and KEY not in run.err
    assert not (home / "credentials.json").exists()


def test_a_damaged_file_of_keys_is_named_and_kept(login, home):
    (home / "credentials.json").write_text("{")
    assert "is damaged" in login(KEY, "openai").err
    assert (home / "credentials.json").read_text() == "{"


def test_models_lists_providers_and_servers_with_prices_and_windows(farthing, monkeypatch):
    assert "agent login" in farthing("models").err
    with (
        Provider(models=["gpt-5.4", "text-embedding-3-small"]) as hosted,
        Provider(models=["[b]own"], window=8192, server="llama.cpp") as own,
        Provider(key="another") as refusing,
    ):
        monkeypatch.setenv("OPENAI_BASE_URL", hosted.url)
        monkeypatch.setenv("GROQ_API_BASE", refusing.url)
        monkeypatch.setattr(selection, "USUAL_SERVERS", (own.url,))
        run = farthing("models", "--json")
        table = farthing("models", "OWN").out
    gpt, served = json.loads(run.out)
    assert (gpt["name"], gpt["api_base"], gpt["prices"]["input"]) == ("openai/gpt-5.4", None, 2.5)
    assert (served["api_base"], served["context_window"], served["prices"]) == (own.url, 8192, None)
    assert "wants credentials" in run.err
    assert "[b]own" in table and "8,192" in table and "gpt" not in table


def live(farthing, script, name=OPENAI, **options):
    run = run_as(farthing, name, script, "doctor", "--live", **options)
    checks = json.loads(run.out)["checks"]
    start = [check["name"] for check in checks].index("ledger") + 1
    return run, {check["name"]: (check["state"], check["detail"]) for check in checks[start:]}


@pytest.mark.parametrize("name", [OPENAI, RESPONSES, ANTHROPIC])
def test_a_sound_endpoint_passes_for_what_was_announced(farthing, name):
    farthing.configure(f'[models."{OPENAI}"]\nprices = {{ input = 1, output = 5 }}')
    run, checks = live(farthing, [BOTH, "4711 and 4712."], name)
    assert list(checks) == ["tool call", "parallel calls", "second turn", "cache", "usage"]
    assert (run.code, {state for state, _ in checks.values()}) == (0, {"ok"})
    assert "reasoning were accepted" in checks["second turn"][1]
    likely, worst = (float(part[:6]) for part in run.err.split("$")[1:])
    assert float(checks["usage"][1].split("$")[1][:6]) <= likely < min(worst, 0.01)


@pytest.mark.parametrize(
    ("script", "options", "check", "state", "advice"),
    [
        ([fail(404, "No such model.")], {}, "request", "failed", "No such model."),
        (["I cannot."], {}, "tool call", "failed", 'tool_calls = "text"'),
        ([say("", reasoning="Hm", finish="length")], {}, "tool call", "failed", "--effort"),
        (['{"name": "lookup", "arguments": {"word": "a"}}', "Hi."], {}, "tool call", "warning", "--jinja"),
        ([call("lookup", word="apple"), "Hi."], {}, "parallel calls", "warning", "parallel_tool_calls"),
        ([BOTH, fail(400, "Bad history.")], {}, "second turn", "failed", "transport"),
        ([BOTH, "Hi."], {"cache_fields": False}, "cache", "warning", "--enable-prompt-tokens-details"),
        ([BOTH, "Hi."], {"report_usage": False}, "usage", "warning", "estimates"),
    ],
)
def test_each_failure_says_what_to_set(farthing, script, options, check, state, advice):
    run, checks = live(farthing, script, **options)
    assert checks[check][0] == state and advice in checks[check][1]
    assert run.code == (2 if state == "failed" else 0)


def test_only_live_sends_anything(farthing):
    assert run_as(farthing, OLLAMA, [], "doctor").provider.requests == []
