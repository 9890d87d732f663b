import asyncio
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import agent
from tests.driver import FIX, UNITTEST
from tests.scripted import Provider, stall

EXAMPLE = Path(__file__).parents[1] / "examples/fix_and_report.py"


async def test_the_example_fixes_a_bug(buggy, monkeypatch, capsys):
    with Provider([FIX, "Done."]) as provider:
        for name, value in {"MODEL": "openai/scripted", "API_BASE": provider.url, "TEST": UNITTEST}.items():
            monkeypatch.setenv(f"FARTHING_{name}", value)
        assert await runpy.run_path(EXAMPLE)["main"](str(buggy.root), "Make add add.") == 0
    called, ended = capsys.readouterr().out.splitlines()
    assert called.startswith("patch_file: ") and ended.startswith("done: calc.py")
    assert "a + b" in buggy.read("calc.py")


async def test_a_cancelled_run_raises_and_can_be_resumed(repo):
    events = []

    def interrupt(event):
        events.append(event)
        if event.type == "user":
            asyncio.current_task().cancel()

    with Provider(lambda body: "Nothing." if "Again" in str(body) else stall()) as provider:
        options = {"read_only": True, "model": "openai/scripted", "api_base": provider.url}
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(agent.run("What is here?", repo.root, on_event=interrupt, **options))
        assert events[-1].status == "interrupted"
        result = await agent.run("Again.", repo.root, resume=events[-1].session, **options)
    assert isinstance(result, agent.Result) and (result.answer, result.session) == (
        "Nothing.",
        events[-1].session,
    )


async def test_arguments_count_as_flags_do(repo, home):
    repo.write("lean.toml", "")
    events = []
    with Provider(["Done.", "Done."]) as provider:
        config = f'model = "openai/scripted"\napi_base = "{provider.url}"\ntest = "true"\n'
        (home / "config.toml").write_text(config + 'policy_by_directory."." = "baseline"')
        options = {"model": None, "policy": Path("lean.toml"), "on_event": events.append}
        first = await agent.run("One.", repo.root, test="false", set={"max_handbacks": 0}, **options)
        second = await agent.run("Two.", repo.root, resume=first.session, set={"max_handbacks": 0}, **options)
    assert (first.status, second.status) == ("not_fixed", "not_fixed"), "the session keeps its test command"
    assert {event.policy.name for event in events if event.type == "configured"} == {"lean"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"max_cots": 1}, "Did you mean max_cost"), ({"directory": "nowhere"}, "not a folder")],
)
async def test_bad_arguments_are_named(options, cause):
    with pytest.raises(agent.FarthingError, match=cause):
        await agent.run("Fix it.", **options)


def test_importing_the_package_imports_nothing_else_of_it():
    code = "import sys, agent; print([name for name in sys.modules if name.startswith('agent')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['agent']\n"
