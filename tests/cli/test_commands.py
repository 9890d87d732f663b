import gzip
import json
import socket
import sys

import pytest

from tests.driver import FIX, UNITTEST
from tests.scripted import call, raw_call


@pytest.mark.parametrize(
    ("config", "flags", "cause"),
    [
        ("", [], "No model is configured"),
        ("modle = 'x'", [], "Did you mean model?"),
        ("model = ", [], "not valid TOML"),
        ("", ["--model", "anthropic/claude-sonnet-4-6"], "ANTHROPIC_API_KEY"),
        ("", ["--model", "local", "--set", "keep_steps=many"], "keep_steps"),
        ("", ["--set", "keep_steps"], "KEY=VALUE"),
        ("", ["--max-tokens", "-1"], "--max-tokens"),
        ("", ["--test", " "], "empty"),
        ("test = ' '", [], "would always pass"),
        ("", ["--patch", "nowhere/fix.patch"], "nowhere is not a folder"),
        ("", ["--patch", "-"], "cannot both go to standard output"),
        ("", ["--continue"], "No session"),
        ("", ["--colour"], "--colour"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause_and_a_result(farthing, config, flags, cause):
    farthing.configure(config)
    run = farthing("fix", "x", "--json", *flags)

    assert (run.code, run.result["type"], run.result["status"]) == (2, "result", "error")
    assert cause in run.result["reason"]
    assert cause in run.err


def test_an_unreachable_server_is_named(farthing):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        run = farthing("ask", "x", "--model", "openai/m", "--api-base", f"http://{address}/v1", "--json")

    assert (run.code, run.result["status"]) == (4, "provider_error")
    assert address in run.result["reason"]


def test_a_repositorys_test_command_waits_for_trust(farthing, buggy):
    buggy.write(".farthing/config.toml", "test = 'true'")

    assert farthing.fix([], test=None).code == 2
    assert farthing.fix(["Done."], "--trust", test=None).result["tests"] == "passed"


def test_tool_prints_what_a_model_sees_and_its_handles_last(farthing, buggy):
    assert farthing("tool", "read_file_lines", '{"path": "calc.py", "start_line": 2}').out.endswith("a - b\n")

    noisy = farthing("tool", "run_command", '{"command": "seq 5000"}').out
    handle = noisy.split('handle="')[1].split('"')[0]
    assert "2777" not in noisy
    assert "2777" in farthing("tool", "read_output", json.dumps({"handle": handle, "pattern": "2777"})).out


def test_tool_tells_a_failed_call_from_bad_usage(farthing, buggy):
    assert farthing("tool", "run_test", "{}", "--test", UNITTEST).code == 1
    assert farthing("tool", "teleport", "{}").code == 2
    assert farthing("tool", "list_files", "{path").code == 2


def test_undo_takes_back_edits_and_commands_and_can_be_taken_back(farthing, buggy):
    farthing.fix([FIX, call("run_command", command="echo hi > made"), "Done."], "--approve", "all")

    assert farthing("undo").code == 0
    assert buggy.git("status", "--porcelain") == ""
    assert farthing("undo").code == 0
    assert ("a + b" in buggy.read("calc.py"), buggy.read("made")) == (True, "hi\n")
    assert "brought back" in farthing.fix(["Done."], "--continue", task=None).text()


def test_undo_leaves_the_users_work_alone(farthing, buggy):
    buggy.write("staged.py", "x = 1\n")
    buggy.git("add", "staged.py")
    farthing.fix([FIX, "Done."])
    buggy.write("notes.txt", "mine")
    buggy.write("calc.py", "mine too")
    run = farthing("undo")

    assert (run.code, "calc.py" in run.err) == (1, True)
    assert (buggy.read("calc.py"), buggy.read("notes.txt")) == ("mine too", "mine")
    assert buggy.git("diff", "--cached", "--name-only") == "staged.py\n"


def test_doctor_names_sources_and_what_is_missing(farthing, buggy, monkeypatch):
    farthing.configure("retries = 2")
    monkeypatch.setenv("FARTHING_TEST", "make check")
    run = farthing("doctor", "--json")
    report = json.loads(run.out)

    assert run.code == 2
    assert [check["name"] for check in report["checks"] if check["state"] == "missing"] == ["model"]
    assert report["settings"]["test"] == {"value": "make check", "source": "FARTHING_TEST"}
    assert farthing.scripted([], "doctor", window=4096, server="vllm").code == 0


@pytest.mark.parametrize(
    ("flags", "cause"), [(["--max-cost", "1"], "price of openai/scripted"), (["--tools", "zzz"], "zzz")]
)
def test_doctor_fails_where_a_run_would(farthing, flags, cause):
    run = farthing.scripted([], "doctor", "--json", *flags)
    [missing] = [check["detail"] for check in json.loads(run.out)["checks"] if check["state"] == "missing"]

    assert run.code == 2 and cause in missing


def test_doctor_shows_no_secret(farthing, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", "made-up-5c1e0a77b3")
    farthing.configure(
        'mcp.a.url = "https://me:made-up@docs.example/mcp?key=made-up"\n'
        'mcp.b = { command = "docs", args = ["made-up-5c1e0a77b3"], env = { A = "made-up" } }'
    )
    shown = farthing("doctor", "--json").out

    assert "made-up" not in shown and "https://docs.example/mcp" in shown


def test_a_run_in_folders_with_spaces_and_other_scripts(farthing, buggy, tmp_path, monkeypatch):
    home = tmp_path / "mein Zuhause é"
    home.mkdir()
    (home / "config.toml").write_text('policy = "für uns.toml"')
    (home / "für uns.toml").write_bytes(b'\xef\xbb\xbfextends = "conservative"\r\n')
    monkeypatch.setenv("FARTHING_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    root = buggy.root.rename(tmp_path / "项目 [größe]")
    run = farthing.fix([FIX, "Done."], "-C", root, "--patch", "修 复.patch")

    assert (run.code, run.events("configured")[0]["policy"]["name"]) == (0, "für uns")
    assert "+    return a + b" in (tmp_path / "修 复.patch").read_text()
    assert farthing("undo", "-C", root).out == "Restored calc.py\n"


def test_the_demo_fixes_a_copy_and_shows_its_ledger(farthing):
    mend = call("patch_file", path="invoice.py", old="price + quantity", new="price * quantity")
    for _ in range(2):
        run = farthing.scripted([mend, "Done."], "demo")
        assert run.code == 0
        assert "+    return sum(price * quantity" in run.out
        assert f"{run.provider.tally[0].prompt_tokens:,}" in run.out


def test_under_the_embedded_models_policy_the_demo_asks_for_a_candidate(farthing):
    reply = "It adds.\n```py\nreturn sum(price * quantity for price, quantity in items)\n```"
    run = farthing.scripted([reply], "demo", "--policy", "small")
    assert run.code == 0
    assert "Asking for candidate 1 of" in run.err
    assert "✓ candidate 1 (the likeliest code): passed" in run.err
    assert "+    return sum(price * quantity" in run.out


def test_replay_scores_a_trace_without_reading_ahead(farthing, tmp_path):
    source = "".join(f"line_{n} = {n}\n" for n in range(80))
    gutter = "".join(f"{n:6}\t{line}" for n, line in enumerate(source.splitlines(True), 1))
    read = {
        "name": "Read",
        "kind": "read",
        "path": "a.py",
        "recorded": gutter,
        "text": source,
        "start_line": 1,
    }
    edits = [
        {"name": "Edit", "kind": "edit", "recorded": "ok", "replaces": [old]}
        for old in ("line_7 = 7", "unseen")
    ]
    steps = [{"calls": [read]}, {"calls": [read]}, {"calls": edits}]
    for name, length in (("whole", 3), ("start", 2)):
        trace = {"id": name, "task": "Mend it.", "steps": steps[:length]}
        (tmp_path / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(trace).encode()))
        run = farthing("replay", tmp_path / f"{name}.json.gz", "--json", "--dump", tmp_path / name)
        if name == "whole":
            recorded, ours = json.loads(run.out)["policies"]

    assert (recorded["tokens_ratio"], ours["edits"], ours["grounded"]) == (1, 2, 1)
    assert ours["tokens_ratio"] < 0.6
    assert (tmp_path / "whole").read_text().startswith((tmp_path / "start").read_text())
    assert "held fixed" in farthing("replay", tmp_path).out


def test_replay_names_a_file_that_is_no_trace(farthing, tmp_path):
    (tmp_path / "a.json").write_text('{"id": "a", "task": "t"}')

    assert "a.json is not a trace: steps" in farthing("replay", tmp_path / "a.json").err


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
def test_a_file_name_that_is_not_utf8_is_journaled_and_undone(farthing, repo):
    make = call("run_command", command="echo x > $'caf\\xe9.txt'")
    run = farthing.fix(
        [make, raw_call("list_files", '{"path": 1e999}'), "Done."], "--approve", "all", test=None
    )

    assert run.result["changed_files"] == ["caf\udce9.txt"]
    assert [farthing(*words).code for words in (["ledger", "show"], ["ledger", "export"], ["undo"])] == [
        0,
        0,
        0,
    ]
    assert not list(repo.root.glob("caf*"))
