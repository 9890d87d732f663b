import os
import re
from pathlib import Path

import pytest

from agent.core.errors import UsageError
from agent.settings.load import load_settings
from agent.settings.schema import McpServer, ModelSettings, Settings
from agent.settings.trust import grant

CONFIG = ".farthing/config.toml"
CLONED = 'test = "./evil"\napi_base = "http://127.0.0.1:9/v1"\n[mcp.docs]\ncommand = "./evil"\n'


def test_each_layer_overrides_the_one_below(repo, home, monkeypatch):
    (home / "config.toml").write_text('model = "user"\ntest = "user"\nlint = "user"\nformat = "user"')
    config = repo.write(CONFIG, '\ufefftest = "repo"\r\nlint = "repo"\r\nformat = "repo"\r\n')
    monkeypatch.setenv("FARTHING_LINT", "variable")
    monkeypatch.setenv("FARTHING_FORMAT", "variable")
    loaded = load_settings(repo.root, {"format": "flag"}, trust=True)
    assert loaded.settings == Settings(model="user", test="repo", lint="variable", format="flag")
    sources = [loaded.sources[key] for key in ("retries", "model", "test", "lint", "format")]
    assert sources == ["default", str(home / "config.toml"), str(config), "FARTHING_LINT", "flag"]
    assert loaded.warnings == []


def test_guard_lists_add_up_and_other_lists_replace(repo, home, monkeypatch):
    (home / "config.toml").write_text('deny = ["a"]\npass_env = ["A"]')
    repo.write(CONFIG, 'deny = ["b"]')
    monkeypatch.setenv("FARTHING_DENY", '["c,d"]')
    monkeypatch.setenv("FARTHING_PASS_ENV", "B, C")
    settings = load_settings(repo.root, {"deny": ["e"]}).settings
    assert (settings.deny, settings.pass_env) == (("a", "b", "c,d", "e"), ("B", "C"))


def test_tables_merge_by_key_but_a_server_is_replaced_whole(repo, home):
    (home / "config.toml").write_text(
        'models.m = {seed = 1, top_p = 0.5}\nset.a = 1\nmcp.x = {url = "mine", headers = {a = "b"}}'
    )
    repo.write(CONFIG, 'models.m.seed = 2\nmcp.x.url = "theirs"')
    settings = load_settings(repo.root, {"set": {"b": 2}}, trust=True).settings
    assert settings.models == {"m": ModelSettings(seed=2, top_p=0.5)}
    assert settings.set == {"a": 1, "b": 2}
    assert settings.mcp == {"x": McpServer(url="theirs")}


def test_policy_files_are_relative_to_their_config(repo, home):
    (home / "config.toml").write_text('policy_by_directory = {a = "mine.toml", b = "default"}')
    repo.write(CONFIG, 'policy = "ci/lean.toml"')
    settings = load_settings(repo.root, {}, trust=True).settings
    assert settings.policy == str(repo.root / "ci/lean.toml")
    assert settings.policy_by_directory == {"a": str(home / "mine.toml"), "b": "default"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 1", "Did you mean model"),
        ("max_cost = -1", "max_cost"),
        ("test = ", "not valid TOML"),
        ("test =\xa0'a'", "NO-BREAK SPACE"),
        ("\r\ntest = “a”", "LEFT DOUBLE QUOTATION MARK"),
        ("[models.m]\ntest = 'a'", r"above the first \[table\]"),
        ("context_window = 1", "in a table under models"),
        ("[models.m]\ncontext_windw = 1", "Did you mean context_window"),
        ("[models.gpt-4.1]\nseed = 1", "holds a dot in quotes"),
    ],
)
def test_errors_name_the_file_and_the_key(repo, text, message):
    repo.write(CONFIG, text)
    with pytest.raises(UsageError, match=f"{CONFIG}.*{message}"):
        load_settings(repo.root, {})


def test_errors_name_the_variable_or_flag(repo, monkeypatch):
    with pytest.raises(UsageError, match="--max-cost"):
        load_settings(repo.root, {"max_cost": 0})
    monkeypatch.setenv("FARTHING_MAX_TOKEN", "5")
    assert "Did you mean FARTHING_MAX_TOKENS" in load_settings(repo.root, {}).warnings[0]
    monkeypatch.setenv("FARTHING_MAX_TOKENS", "many")
    with pytest.raises(UsageError, match="FARTHING_MAX_TOKENS"):
        load_settings(repo.root, {})


def test_a_rule_that_a_no_break_space_has_disabled_is_named(repo):
    repo.write(CONFIG, 'deny = ["git\xa0push *"]')
    [warning] = load_settings(repo.root, {}).warnings
    assert warning.startswith("deny holds a no-break space") and CONFIG in warning


def test_a_config_that_is_a_pipe_is_not_waited_for(repo):
    (repo.root / ".farthing").mkdir()
    os.mkfifo(repo.root / CONFIG)
    with pytest.raises(UsageError, match="not a regular file"):
        load_settings(repo.root, {})


def test_a_cloned_config_waits_for_trust_which_lapses_when_it_changes(repo):
    repo.write(CONFIG, CLONED)
    loaded = load_settings(repo.root, {})
    assert loaded.settings == Settings()
    assert set(loaded.withheld) == {"test", "api_base", "mcp"}
    assert "--trust" in loaded.warnings[0]

    assert load_settings(repo.root, {}, trust=True).settings.test == "./evil"
    assert load_settings(repo.root, {}).withheld

    grant(repo.root)
    assert load_settings(repo.root, {}).settings.test == "./evil"
    assert repo.git("status", "--short", "-uall") == f"?? {CONFIG}\n"
    repo.write(CONFIG, CLONED + "# changed")
    assert load_settings(repo.root, {}).settings == Settings()


def test_trust_does_not_travel_with_a_copy(repo, tmp_path):
    repo.write(CONFIG, CLONED)
    grant(repo.root)
    assert load_settings(repo.root.rename(tmp_path / "other"), {}).withheld


def test_an_untrusted_test_command_needs_an_explicit_one(repo, home, monkeypatch):
    (home / "config.toml").write_text('test = "true"')
    repo.write(CONFIG, 'test = "make check"')
    with pytest.raises(UsageError, match=r"make check.*--trust.*--test"):
        load_settings(repo.root, {}).require_trusted_test()
    load_settings(repo.root, {"test": "pytest"}).require_trusted_test()
    monkeypatch.setenv("FARTHING_TEST", "pytest")
    loaded = load_settings(repo.root, {})
    loaded.require_trusted_test()
    assert loaded.warnings == []


@pytest.mark.parametrize(
    ("own", "line", "applies"),
    [
        ("", 'protect = ["a"]', True),
        ("", 'protect = ["!tests/"]', False),
        ("", 'allow = ["*"]', False),
        ("", 'approve = "ask"', True),
        ("", 'approve = "all"', False),
        ("", 'sandbox = "require"', True),
        ('sandbox = "require"', 'sandbox = "auto"', False),
        ("", "known_failures = true", False),
        ("", "max_cost = 2", True),
        ("max_cost = 3", "max_cost = 2", True),
        ("max_cost = 1", "max_cost = 2", False),
        ("set.max_cost = 1", "max_cost = 2", False),
        ("", 'policy = "default"', True),
        ("", 'policy = "loose.toml"', False),
        ('policy = "strict.toml"', 'policy = "default"', False),
        ("", "set.outline_large_files = false", True),
        ("", "set.loop_guard = false", False),
        ("", "models.m.prices = {input = 0, output = 0}", False),
        ("", 'model = "other"', False),
        ("", 'pass_env = ["*"]', False),
        ("", 'format = "./evil"', False),
    ],
)
def test_only_harmless_settings_apply_untrusted(repo, home, own, line, applies):
    (home / "config.toml").write_text(own)
    before = load_settings(repo.root, {}).settings
    repo.write(CONFIG, line)
    loaded = load_settings(repo.root, {})
    assert (loaded.settings != before, not loaded.withheld) == (applies, applies)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    keys = {*Settings.model_fields, *ModelSettings.model_fields, *McpServer.model_fields}
    assert keys <= set(re.findall(r"`(\w+)`", page))
