"""Hooks as real commands, written as they would be for Claude Code."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.driver import FIX
from tests.scripted import call, turn

# Starts no interpreter, and fails until `FIX` is applied.
CHECK = "grep -q 'a + b' calc.py"
FINISHING = turn(FIX, call("finish", summary="Too soon."))


def prints(answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def decides(decision, **more):
    return prints({"hookSpecificOutput": {"permissionDecision": decision, **more}})


@pytest.fixture
def hooked(farthing, buggy, tmp_path):
    """Runs a fix with hooks, each given as (event, matcher, command) and then any other keys."""
    farthing.configure('sandbox = "off"\nfirst_test = false')
    log = tmp_path / "hooks.log"

    def run(script, *hooks, flags=(), permissions=None, command=farthing.fix):
        events = {}
        for event, matcher, line, *more in hooks:
            handler = {"type": "command", "command": line.replace("LOG", str(log))} | dict(*more)
            events.setdefault(event, []).append({"matcher": matcher, "hooks": [handler]})
        buggy.write(".claude/settings.json", json.dumps({"hooks": events, "permissions": permissions}))
        options = {"test": CHECK} if command == farthing.fix else {}
        ran = command(script, "--trust", *flags, **options)
        ran.heard = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
        ran.warnings = "\n".join(event["text"] for event in ran.events("warning"))
        return ran

    return run


def test_hooks_hear_a_whole_run_in_claude_codes_terms(hooked, buggy):
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop")
    script = [
        call("read_file_lines", path="calc.py", start_line=2, end_line=2),
        call("run_command", command="false"),
        call("run_command", command="touch refused"),
        FIX,
        "It adds.",
    ]
    hooks = [(event, "", "cat >> LOG") for event in (*events, "SessionEnd")]
    ran = hooked(script, *hooks, flags=["--allow", "false"])

    path = str(buggy.root / "calc.py")
    edit = {"file_path": path, "old_string": "    return a - b\n", "new_string": "    return a + b\n"}
    assert [
        (heard["hook_event_name"], heard.get("tool_name"), heard.get("tool_input")) for heard in ran.heard
    ] == [
        ("SessionStart", None, None),
        ("UserPromptSubmit", None, None),
        ("PreToolUse", "Read", {"file_path": path, "offset": 2, "limit": 1}),
        ("PostToolUse", "Read", {"file_path": path, "offset": 2, "limit": 1}),
        ("PreToolUse", "Bash", {"command": "false"}),
        ("PostToolUseFailure", "Bash", {"command": "false"}),
        ("PreToolUse", "Bash", {"command": "touch refused"}),
        ("PreToolUse", "Edit", edit),
        ("PostToolUse", "Edit", edit),
        ("Stop", None, None),
        ("SessionEnd", None, None),
    ]
    assert ran.heard[1]["prompt"] == "Make add add."
    assert ran.heard[-2]["last_assistant_message"] == "It adds."
    assert {(heard["cwd"], heard["session_id"]) for heard in ran.heard} == {
        (str(buggy.root), ran.result["session"])
    }
    assert ran.code == 0 and "hook" not in ran.text()


def test_a_blocked_call_does_not_run_and_the_ledger_counts_the_reason(hooked, farthing, buggy):
    script = [
        call("run_command", command="cd . && touch no"),
        call("run_command", command="touch yes"),
        FIX,
        "Done.",
    ]
    guard = ("PreToolUse", "Bash", "echo 'Touch nothing.' >&2; exit 2", {"if": "Bash(touch no*)"})
    ran = hooked(script, guard, flags=["--approve", "all"])

    assert not (buggy.root / "no").exists() and (buggy.root / "yes").exists()
    assert "Touch nothing." in ran.text(1) and "Touch nothing." in ran.warnings
    shown = json.loads(farthing("ledger", "show", "--json").out)
    assert 0 < shown["hooks"]["prompt_tokens"] < shown["parts"]["history"]["prompt_tokens"]
    assert "text from hooks took" in " ".join(farthing("ledger", "show").out.split())


@pytest.mark.parametrize(
    ("command", "permissions", "flags", "made"),
    [
        (decides("allow"), None, [], ["made"]),
        (decides("allow"), {"deny": ["Bash(touch:*)"]}, [], []),
        (decides("ask"), None, ["--approve", "all"], []),
        (decides("allow", updatedInput={"command": "touch other"}), None, [], ["other"]),
        (decides("allow", updatedInput={"command": "touch other"}), {"deny": ["Bash(touch other)"]}, [], []),
    ],
    ids=["allows", "deny rule wins", "asks", "rewrites", "rewritten is checked"],
)
def test_a_hook_may_decide_but_not_against_a_rule(hooked, buggy, command, permissions, flags, made):
    script = [call("run_command", command="touch made"), FIX, "Done."]
    hooked(script, ("PreToolUse", "Bash", command), permissions=permissions, flags=flags)
    assert [name for name in ("made", "other") if (buggy.root / name).exists()] == made


@pytest.mark.parametrize("ending", ["answer", "finish", "green"])
def test_a_stop_hook_holds_back_every_kind_of_ending(hooked, ending):
    first = {
        "answer": [FIX, "Too soon."],
        "finish": [FINISHING],
        "green": [FIX],
    }[ending]
    objects = prints({"decision": "block", "reason": "Say why."})
    hook = f"""tee -a LOG | grep -q '"stop_hook_active": true' || {objects}"""
    ran = hooked(
        [*first, "Because."],
        ("Stop", "", hook),
        flags=["--first-test", "--set", "stop_at_green=true"] if ending == "green" else [],
    )

    assert [heard["stop_hook_active"] for heard in ran.heard] == [False, True]
    assert "Say why." in ran.text() and not ran.events("closing_words")
    assert (ran.code, ran.result["answer"]) == (0, "Because.")


def test_a_stop_hook_that_is_never_content_ends_the_run(hooked, farthing):
    ran = hooked(["So."] * 6, ("Stop", "", "echo No. >&2; exit 2"), command=farthing.ask)
    assert (ran.result["status"], len(ran.requests)) == ("not_fixed", 6)


def test_what_a_stop_hook_breaks_is_not_accepted(hooked):
    ran = hooked([FIX, "Done."], ("Stop", "", "echo broken > calc.py"), flags=["--set", "max_handbacks=0"])
    assert ran.result["status"] == "not_fixed"


def test_a_formatters_change_is_undone_with_the_edit_and_its_log_is_left(hooked, farthing, buggy):
    before = buggy.read("calc.py")
    formatter = "echo '# tidy' >> calc.py; echo ran > hook.log; echo 'Add a docstring.' >&2; exit 2"
    ran = hooked([FINISHING, "No."], ("PostToolUse", "Edit|Write", formatter))

    assert "Add a docstring." in ran.text() and ran.result["answer"] == "No."
    assert ran.result["changed_files"] == ["calc.py"] and buggy.read("calc.py").endswith("# tidy\n")
    assert farthing("undo").code == 0
    assert (buggy.read("calc.py"), buggy.read("hook.log")) == (before, "ran\n")


def test_text_is_added_without_secrets_and_within_a_cap(hooked, farthing, buggy):
    buggy.write(".env", "API_TOKEN=very-secret-value-1\n")
    start = ("SessionStart", "startup", "cat .env; seq 20000")
    message = ("UserPromptSubmit", "", 'echo "It is Friday in $CLAUDE_PROJECT_DIR."')
    text = hooked(["So."], start, message, command=farthing.ask).text()

    assert f"It is Friday in {buggy.root}." in text and "API_TOKEN=[REDACTED" in text
    assert "lines cut" in text and len(text) < 10_000


@pytest.mark.parametrize(
    "command", ["echo Not now. >&2; exit 2", prints({"continue": False, "stopReason": "Not now."})]
)
def test_a_blocked_message_reaches_neither_model_nor_ledger(hooked, farthing, command):
    ran = hooked([], ("UserPromptSubmit", "", command), command=farthing.ask)
    assert ran.code == 2 and "Not now." in ran.result["reason"]
    assert not ran.requests and not ran.events("user")


def test_broken_hooks_are_each_named_once_and_stop_nothing(hooked, farthing):
    broken = {
        "./missing.sh": "exit code 127",
        "echo '{oops'": "JSON that is not valid",
        prints({"decision": "maybe"}): "bad value for decision",
        "yes >&2": "ran out of time",
    }
    hooks = [("PreToolUse", "Re.d", line, {"timeout": 0.2 if "yes" in line else 60}) for line in broken]
    script = [call("read_file_lines", path=name) for name in ("calc.py", "test_calc.py")]
    ran = hooked([*script, "So."], *hooks, command=farthing.ask)

    assert ran.code == 0 and "def add" in ran.text()
    assert [ran.warnings.count(cause) for cause in broken.values()] == [1] * len(broken)


def test_a_sub_agents_reads_are_guarded_too(hooked, farthing):
    script = [
        call("explore", question="What is add?"),
        call("read_file_lines", path="calc.py"),
        "Unknown.",
        "So.",
    ]
    ran = hooked(script, ("PreToolUse", "Read", "exit 2"), ("Stop", "", "cat >> LOG"), command=farthing.ask)
    assert "Blocked" in ran.text(2) and len(ran.heard) == 1


def test_git_that_only_reads_is_a_command_to_a_hook(hooked, farthing):
    guard = ("PreToolUse", "Bash", "exit 2", {"if": "Bash(git log *)"})
    ran = hooked([call("read_git", command="log -1"), "So."], guard, command=farthing.ask)
    assert "Blocked" in ran.results[0]


def test_none_of_this_is_imported_where_it_is_not_used(repo):
    code = (
        "import sys, pathlib, agent.engine, agent.settings.load as load;"
        "load.load_settings(pathlib.Path.cwd(), {});"
        "lazy = ('agent.engine.hooks', 'agent.settings.imported');"
        "print([name for name in sys.modules if name.startswith(lazy)])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=repo.root, text=True) == "[]\n"
