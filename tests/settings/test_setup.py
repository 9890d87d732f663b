"""A repository that is set up for Claude Code."""

import json
from pathlib import Path

import pytest

from agent.core.errors import UsageError
from agent.settings.hook_scripts import hook_scripts
from agent.settings.imported.rules import parse_rule, translate
from agent.settings.imported.source import PassedOverError
from agent.settings.load import load_settings
from agent.settings.trust import grant, grant_setup
from tests.scripted import call

SETTINGS = ".claude/settings.json"
GUARD = '"$CLAUDE_PROJECT_DIR"/bin/guard.sh'
USUAL = {
    "model": "opus",
    "permissions": {"allow": ["Bash(npm run:*)"], "deny": ["Bash(git push *)", "Read(./private/**)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": GUARD}]}]},
}
SERVERS = {"mcpServers": {"docs": {"command": "serve", "args": ["${PORT:-1}"]}, "old": {"type": "sse"}}}


@pytest.fixture
def usual(repo):
    repo.write(SETTINGS, json.dumps(USUAL, indent=2))
    repo.write(".mcp.json", json.dumps(SERVERS))
    repo.write("bin/guard.sh", "exit 0\n").chmod(0o755)
    return repo


@pytest.mark.parametrize(
    ("verdict", "rule", "expected"),
    [
        ("allow", "Bash(npm run test:*)", ("allow", ["npm run test *"])),
        ("allow", "Bash(ls [a]?)", ("allow", ["ls [[]a][?]"])),
        ("deny", "Bash(git\xa0push)", ("deny", ["git push"])),
        ("deny", "Bash", ("deny", ["*"])),
        ("ask", "mcp__docs", ("ask", ["mcp docs.*"])),
        ("deny", "mcp__docs__drop", ("deny", ["mcp docs.drop *"])),
        ("deny", "Edit(/docs/**)", ("protect", ["/docs/**"])),
        ("deny", "Read(//srv/*/keys/**)", ("hide", ["/keys/**"])),
        ("deny", "Read(//**/app/keys)", ("hide", ["/**/app/keys", "/keys"])),
        ("allow", "Edit", ("allow_edits", ["**"])),
        ("allow", "Bash(*)", None),
        ("allow", "WebFetch(domain:*.Docs.test)", ("allow_hosts", ["*.docs.test"])),
        ("allow", "WebFetch", None),
        ("deny", "WebFetch", ("deny", ["fetch http*://*[:/]*"])),
        ("allow", "mcp__*", None),
        ("deny", "Read(//etc/**)", None),
        ("deny", "Edit(!tests)", None),
    ],
)
def test_a_rule_becomes_our_globs_or_is_passed_over(verdict, rule, expected):
    root = Path("/srv/app")
    if expected is None:
        with pytest.raises(PassedOverError):
            translate(verdict, parse_rule(rule), root, root)
    else:
        assert translate(verdict, parse_rule(rule), root, root) == expected


def test_only_what_forbids_applies_until_trusted_and_trust_covers_the_scripts(usual):
    usual.write(".farthing/config.toml", 'test = "make check"')
    grant(usual.root)
    loaded = load_settings(usual.root, {})
    settings = loaded.settings
    assert (settings.deny, settings.hide, settings.test) == (("git push *",), ("/private/**",), "make check")
    assert not (settings.allow or settings.hooks or settings.mcp)
    assert list(loaded.untrusted) == [SETTINGS, ".mcp.json"]

    grant_setup(usual.root, loaded.setup.digest)
    usual.write(SETTINGS, json.dumps(USUAL | {"model": "haiku"}))
    settings = load_settings(usual.root, {}).settings
    assert (settings.allow, list(settings.mcp), len(settings.hooks)) == (("npm run *",), ["docs"], 1)

    usual.write("bin/guard.sh", "exit 2\n")
    assert not load_settings(usual.root, {}).settings.hooks


def test_a_repository_cannot_switch_off_the_users_own_set_up(repo, tmp_path, monkeypatch):
    monkeypatch.delenv("FARTHING_HOME")
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "settings.json").write_text(json.dumps(USUAL))
    repo.write(SETTINGS, '{"disableAllHooks": true}')
    repo.write(".farthing/config.toml", "import_setup = false")
    settings = load_settings(repo.root, {}).settings
    assert (settings.allow, settings.deny, len(settings.hooks)) == (("npm run *",), ("git push *",), 1)
    assert not load_settings(repo.root, {"import_setup": False}).settings.hooks


def test_scripts_are_told_from_the_files_that_they_work_on(repo):
    for name in ("a b.sh", "lint.py", "calc.py", ".claude/hooks/shared.py", ".claude/hooks/log.json"):
        repo.write(name, "")
    commands = ['cat calc.py | "${CLAUDE_PROJECT_DIR}/a b.sh"', "uv run --script lint.py calc.py"]
    assert hook_scripts(commands, repo.root) == [".claude/hooks/shared.py", "a b.sh", "lint.py"]


def test_a_file_as_an_editor_saves_it_gives_the_same_settings(usual):
    clean = load_settings(usual.root, {}, trust=True)
    text = usual.read(SETTINGS).replace('"opus",', '"http://a/*b", // ours\n/* "x": 1, */')
    usual.write(SETTINGS, "\ufeff" + text.replace('**)"', '**)",').replace("\n", "\r\n"))
    saved = load_settings(usual.root, {}, trust=True)
    assert (saved.settings, saved.warnings) == (clean.settings, [])


def test_a_bad_entry_is_named_and_costs_no_other(repo):
    handlers = [{"command": "ok"}, {"command": 5}, {"command": "slow", "timeout": "soon"}, "loose"]
    hooks = {"Stop": [{"hooks": handlers}, {"matcher": "(", "hooks": handlers[:1]}], "pretooluse": []}
    permissions = {"deny": ["Bash(rm *", 7, "Bash(rm *)"], "allow": {"a": 1}}
    repo.write(SETTINGS, json.dumps({"permissions": permissions, "hooks": hooks}))
    repo.write(
        ".mcp.json", '{"mcpServers": {"a": {"command": "a", "args": "b"}, "b": {}, "c": {"url": "u"}}}'
    )
    loaded = load_settings(repo.root, {}, trust=True)

    settings = loaded.settings
    assert (settings.deny, [hook.command for hook in settings.hooks], list(settings.mcp)) == (
        ("rm *",),
        ["ok"],
        ["c"],
    )
    causes = [
        "Tool(pattern)",
        "a string",
        "a list",
        "command",
        "timeout",
        "an object",
        "regular",
        "PreToolUse",
    ]
    for cause, warning in zip([*causes, "args", "either"], loaded.warnings, strict=True):
        assert cause in warning


def test_a_broken_file_stops_a_run_only_if_deny_rules_would_be_lost(repo):
    repo.write(SETTINGS, '{\n"permissions": {"allow": [}')
    assert "line 2, column 27" in load_settings(repo.root, {}).warnings[0]
    for content in (
        '{"permissions": {"deny": [}',
        '{"permissions": {"deny": {"a": 1}}}',
        "{}".encode("utf-16"),
    ):
        repo.write(SETTINGS, content)
        with pytest.raises(UsageError, match="deny rules cannot be applied"):
            load_settings(repo.root, {})


def test_the_rules_hold_in_a_run(farthing, usual):
    farthing.configure('sandbox = "off"')
    usual.write(".claude/settings.local.json", '{"permissions": {"ask": ["Bash(touch *)", "Edit(*.lock)"]}}')
    usual.write("private/plan.txt", "The plan is a merger.\n")
    refused = [
        call("read_file_lines", path="private/plan.txt"),
        call("run_command", command="cat private/plan.txt"),
        call("run_command", command="git -C . push origin"),
        call("run_command", command="true && touch x"),
        call("write_file", path="a.lock", content="x"),
        call("write_file", path=SETTINGS, content="{}"),
        call("write_file", path="bin/guard.sh", content="x"),
    ]
    script = [call("search_text", pattern="plan is"), *refused, "No."]
    ran = farthing.fix(script, "--approve", "all", "--trust", test=None, task="Show the plan.")

    assert [("Denied" in text or "read-only" in text) for text in ran.results[1:]] == [True] * len(refused)
    assert "merger" not in ran.text()


def test_imports_are_followed_but_not_to_secrets_or_out_of_the_repository(farthing, repo, tmp_path):
    (tmp_path / "mine.md").write_text("Outside rule.")
    repo.write(".env", "MODE=from-env")
    repo.write("unread.md", "Unread rule.")
    (repo.root / "link.md").symlink_to(tmp_path / "mine.md")
    text = "See @../docs/my\\ style.md, @../.env @../link.md @../.git/config @gone.md and ask @someone."
    repo.write(".claude/CLAUDE.md", f"{text}\n\n`@../unread.md` me@../unread.md\n```\n@../unread.md\n```\n")
    repo.write("docs/my style.md", "\ufeffStyle rule. **@deep.md**\r\n")
    repo.write("docs/deep.md", "Deep rule. @../.claude/CLAUDE.md")
    ran = farthing.ask(["So."])

    assert [ran.text().count(words) for words in ("ask @someone", "Style rule", "Deep rule")] == [1, 1, 1]
    assert not [
        words for words in ("Outside rule", "from-env", "Unread rule", "[core]") if words in ran.text()
    ]
    for cause, warning in zip(("secrets", "outside", "git", "no such"), ran.events("warning"), strict=True):
        assert cause in warning["text"]
    farthing.configure(f'allow_imports = ["{tmp_path}/*.md"]')
    assert "Outside rule" in farthing.ask(["So."]).text()


def test_doctor_lists_what_was_taken_what_was_not_and_the_cost(farthing, usual):
    usual.write("AGENTS.md", "Be brief.")
    usual.write("CLAUDE.md", "Be terse.")
    items = json.loads(farthing("doctor", "--json").out)["setup"]
    reasons = {(item["file"], item["what"]): item["passed_over"] for item in items}

    assert [(item["file"], item["tokens"] > 0) for item in items if item["tokens"]] == [("AGENTS.md", True)]
    assert reasons["CLAUDE.md", "instructions"] == "AGENTS.md is read in its place"
    assert reasons[SETTINGS, "deny Bash(git push *)"] == ""
    assert (
        reasons[SETTINGS, "allow Bash(npm run:*)"]
        == reasons[".mcp.json", "the server docs"]
        == "it needs trust"
    )
    assert "not sse" in reasons[".mcp.json", "the server old"]


def test_init_writes_what_it_finds_and_overwrites_nothing(farthing, repo):
    repo.write("package.json", '\ufeff{"scripts": {"lint": "eslint ."}}')
    repo.write("Makefile", "test:\n\ttrue\n")
    assert "npm run lint" in farthing("init", "--dry-run").out and not (repo.root / "AGENTS.md").exists()

    assert farthing("init").code == 0
    assert "- Test: `make test`\n- Lint: `npm run lint`\n" in repo.read("AGENTS.md")
    assert load_settings(repo.root, {}).settings.test == "make test"
    repo.write("AGENTS.md", "Mine.")
    assert farthing("init").out.count("Kept") == 2 and repo.read("AGENTS.md") == "Mine."
