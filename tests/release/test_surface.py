"""Commands, exit codes, JSON, the ledger's views, the Python API and the action."""

import json

import pytest

import agent
from tests.driver import FIX, UNITTEST
from tests.release import story, surface
from tests.release.surface import lost
from tests.scripted import Provider, call, fail

SOLVED_TASK = """
problem = "Fix it."
source = { folder = "project" }
test = "true"
test_files = ["empty.py"]
"""


def test_commands_and_flags(farthing):
    assert not lost("commands", surface.commands(farthing))


def test_json_events(farthing, repo):
    farthing.configure(story.PRICES)
    story.write_project(repo)
    events = story.ask(farthing).events() + story.fix(farthing).events()
    assert not lost("events", surface.event_fields(events))


def test_the_json_of_a_benchmark_run(farthing, repo, tmp_path, monkeypatch):
    # A task whose tests pass already gives a whole record at once, without an agent being started.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    repo.write("project/empty.py", "")
    task = repo.write("task.toml", SOLVED_TASK)
    run = json.loads(farthing.scripted([], "bench", "run", task, "--json").out)
    assert run["verdict"] == "broken"
    assert not lost("bench run", run.keys())


def test_the_json_of_the_doctor(farthing):
    assert not lost("doctor", story.doctor_fields(farthing))


def test_the_views_of_a_new_ledger(farthing):
    farthing("ledger", "list")
    assert not lost("views", surface.views(farthing))


def test_the_names_of_the_python_api():
    assert not lost("python", surface.python_api())


def test_the_inputs_and_outputs_of_the_action():
    assert not lost("action", surface.action())


@pytest.mark.parametrize(
    ("code", "status", "script", "flags"),
    [
        (0, "done", [FIX, "Done."], []),
        (1, "not_fixed", ["I give up."], ["--set", "max_handbacks=0"]),
        (2, "error", [], ["--policy", "no-such-policy"]),
        (3, "budget", [], ["--max-tokens", "10"]),
        (3, "loop", lambda _: call("read_file_lines", path="calc.py"), []),
        (4, "provider_error", [fail(401)], []),
    ],
)
def test_exit_codes(farthing, buggy, code, status, script, flags):
    ran = farthing.fix(script, *flags)
    assert ran.code == code
    assert ran.result.items() >= {"type": "result", "status": status, "exit_code": code}.items()
    assert ran.result.keys() >= {"session", "usage", "cost", "changed_files"}


async def test_a_run_from_python(buggy):
    events = []
    with Provider([FIX, "Done.", "It adds."]) as provider:
        model = {"model": "openai/scripted", "api_base": provider.url}
        fixed = await agent.run("Make add add.", buggy.root, test=UNITTEST, on_event=events.append, **model)
        asked = await agent.run("And now?", directory=buggy.root, read_only=True, trust=True, **model)

    assert isinstance(fixed, agent.Result)
    assert (fixed.status, fixed.exit_code, fixed.changed_files) == ("done", 0, ("calc.py",))
    assert fixed.usage.total_tokens == sum(usage.total_tokens for usage in provider.tally[:2])
    assert events[-1] == fixed
    (edit,) = [event for event in events if isinstance(event, agent.events.ToolResult)]
    assert edit.call.name == "patch_file" and edit.outcome.ok
    assert asked.answer == "It adds."
    with pytest.raises(agent.FarthingError):
        await agent.run("Again.", buggy.root, resume="no-such-session", **model)
