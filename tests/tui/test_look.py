"""Pictures of a recorded session. After a deliberate change, renew them with --snapshot-update."""

import asyncio
from types import SimpleNamespace

import pytest

from agent.core.accounting import Split, Usage
from agent.core.findings import ReviewFinding
from agent.core.outcome import Code, FileChange, FileEdit, Outcome
from agent.core.policy import load_policy
from agent.engine.recorder import Recorder
from agent.events import (
    Billed,
    Call,
    Candidate,
    Configured,
    FilesChanged,
    ModelProfile,
    Observation,
    Reply,
    Result,
    Reviewed,
    SessionStarted,
    ToolResult,
    UserMessage,
)
from agent.ledger.database import Database
from agent.ledger.journal import append
from agent.permissions.plan_mode import plan_notice
from agent.permissions.requests import ApprovalRequest, EditFiles, RunCommand
from agent.settings.load import load_settings
from agent.tui.app import FarthingApp
from agent.tui.questions import approve
from agent.tui.start import Start
from agent.tui.theme import save_theme
from agent.tui.widgets.commit_form import CommitForm
from tests.scripted import Provider
from tests.tui.conftest import PRICES, SHOP, User

DIFF = "@@ -1,2 +1,2 @@\n def total(prices):\n-    return sum(prices[1:])\n+    return sum(prices)\n"
ANSWER = "合计漏掉了第一项。The slice dropped **the first price**:\n\n```python\nreturn sum(prices)\n```"
READ, PATCH = Call("1", "read_file_lines", {"path": "shop.py"}), Call("2", "patch_file", {"path": "shop.py"})


def settled(prepare):
    """Reading the screen can scroll it without drawing, so the picture waits for a layout of its own."""

    async def prepare_and_settle(pilot):
        await prepare(pilot)
        for _ in range(2):
            for screen in pilot.app.screen_stack:
                screen.refresh(layout=True)
            await pilot.pause(0.05)

    return prepare_and_settle


def record(root, later=()):
    results = [
        ToolResult(READ, Outcome((Code("shop.py", 1, SHOP),))),
        ToolResult(PATCH, Outcome(("Patched.",), edits=(FileEdit("shop.py", (), DIFF),))),
    ]
    with Database() as database:
        recorder = Recorder(database, "0123456789ab", root, str, lambda _: None)
        recorder.emit(SessionStarted("0123456789ab", str(root), "chat"))
        model = ModelProfile("openai/scripted", 32768)
        recorder.emit(Configured(model, load_policy("default"), "Be brief.", (), "chat"))
        recorder.emit(UserMessage("修复 total()：结果少了一项"))
        for turn, result in enumerate([*results, None], 1):
            usage = Usage(400 * turn, 30, cached_tokens=400 * (turn - 1))
            recorder.emit(Billed(turn, model.name, usage, 0.002, Split(task=400 * turn)))
            recorder.emit(Reply(turn, "", (result.call,)) if result else Reply(turn, ANSWER, reasoning="Hm."))
            if result:
                recorder.deliver(result)
        recorder.emit(Result("done", None, Usage(2400, 90), 0.006, ("shop.py",), tests="passed", turns=3))
        for event in later:
            recorder.emit(event)
    return recorder.session


@pytest.mark.parametrize(
    ("theme", "size", "asking"),
    [
        ("textual-dark", (80, 24), True),
        ("textual-dark", (130, 36), False),
        ("textual-light", (80, 24), False),
    ],
    ids=["approval", "wide", "light"],
)
def test_look(snap_compare, repo, home, monkeypatch, theme, size, asking):
    monkeypatch.setattr("agent.tui.entries.__version__", "1.0")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (home / "config.toml").write_text('sandbox = "off"\n' + PRICES)
    save_theme(theme)
    session = record(repo.root)

    async def prepare(pilot):
        user = User(pilot, None)
        await user.sees("tests pass")
        await user.rests()
        if size[0] > 80:
            await user.sees("Most expensive results")
        if asking:
            request = ApprovalRequest(EditFiles(DIFF), PATCH, "file edits")
            user.app.asked = asyncio.create_task(approve(user.app.chat_screen, request))
            await user.sees("Esc cancels")

    with Provider(window=32768, server="vllm") as provider:
        loaded = load_settings(repo.root, {"api_base": provider.url})
        app = FarthingApp(Start(repo.root, lambda: loaded, lambda _: session))
        assert snap_compare(app, terminal_size=size, run_before=settled(prepare))


@pytest.mark.parametrize("form", [False, True], ids=["checklist", "commit"])
def test_work(snap_compare, repo, home, monkeypatch, form):
    monkeypatch.setattr("agent.tui.entries.__version__", "1.0")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (home / "config.toml").write_text('sandbox = "off"\n' + PRICES)
    errors = Outcome(
        ("A check of your edits found new errors:\nshop.py:2: 'price' is not defined",), ok=False
    )
    long_step = "Test an empty basket, a basket with a single price, and a basket with many prices"
    later = [
        plan_notice(True),
        Result(
            "done",
            None,
            answer=f"1. Mend `shop.py`\n2. {long_step}\n3. Describe it\n4. Run the tests\n5. Report",
        ),
        plan_notice(False),
        FilesChanged((FileChange("shop.py", None, None),), "edit"),
        Observation("checks", Outcome(("types in web: nothing new, 12 old problems",))),
        Observation("diagnostics", errors, errors.parts, raw_tokens=18, shown_tokens=18),
    ]
    session = record(repo.root, later)

    async def prepare(pilot):
        user = User(pilot, None)
        await user.sees("1 of 5 steps")
        await user.rests()
        if form:
            counts = {"shop.py": (1, 1), "tests/test_shop.py": (12, 0)}
            user.app.push_screen(CommitForm("Count the first price\n\nThe slice dropped it.", counts))
            await user.sees("Enter commits")

    with Provider(window=32768, server="vllm") as provider:
        loaded = load_settings(repo.root, {"api_base": provider.url})
        app = FarthingApp(Start(repo.root, lambda: loaded, lambda _: session))
        assert snap_compare(app, terminal_size=(80, 24), run_before=settled(prepare))


@pytest.mark.parametrize("screen", ["review", "rewind_list", "rewind_choice"])
def test_reviews_and_rewinds(snap_compare, repo, home, monkeypatch, screen):
    monkeypatch.setattr("agent.tui.entries.__version__", "1.0")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (home / "config.toml").write_text('sandbox = "off"\n' + PRICES)
    session = record(repo.root)
    findings = (
        ReviewFinding(
            "shop.py", 2, "high", "An empty cart now raises TypeError, as pay() passes None for it."
        ),
        ReviewFinding(
            "till.py",
            41,
            "low",
            "The receipt rounds each price [again], so it can differ from the total by a penny.",
        ),
    )
    with Database() as database:
        for event in (
            FilesChanged((FileChange("shop.py", None, "100644 0"),), "edit"),
            UserMessage("Now round every price to pence, in the till as well as in the shop"),
            Reviewed(
                "the uncommitted changes", findings, ("shop.py", "till.py"), {"uv.lock": "a lock file"}, 1
            ),
        ):
            append(database, session, event)

    async def prepare(pilot):
        user = User(pilot, None)
        await user.sees("2 findings")
        await user.rests()
        if screen == "rewind_list":
            await user.sends("/rewind")
            await user.sees("1 file changed since")
            pilot.app.screen.query_one("Input").cursor_blink = False
            # Reading the screen may have drawn it without the conversation that shows through.
            pilot.app.screen.refresh()
        elif screen == "rewind_choice":
            await user.sends("/rewind 1")
            await user.answers("before message 1?")
            await user.sees("Esc cancels")

    with Provider(window=32768, server="vllm") as provider:
        loaded = load_settings(repo.root, {"api_base": provider.url})
        app = FarthingApp(Start(repo.root, lambda: loaded, lambda _: session))
        assert snap_compare(app, terminal_size=(80, 24), run_before=settled(prepare))


def test_jobs_and_the_network(snap_compare, repo, home, monkeypatch):
    monkeypatch.setattr("agent.tui.entries.__version__", "1.0")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (home / "config.toml").write_text('sandbox = "off"\n' + PRICES)
    session = record(repo.root)
    states = [
        ("npm run dev -- --port 3000", "running on port 3000 in the sandbox", True, False),
        ("python -m shop.worker", "exit 1", False, True),
        ("tsc --watch", "stopped before it finished", False, False),
    ]

    async def prepare(pilot):
        user = User(pilot, None)
        await user.sees("tests pass")
        await user.rests()
        jobs = user.app.driver.chat.session.jobs
        for number, (command, status, is_running, has_failed) in enumerate(states, 1):
            about = {"command": command, "status": status, "is_running": is_running, "has_failed": has_failed}
            jobs.all.append(SimpleNamespace(number=number, **about))
        jobs.on_change()
        await user.does("/jobs")
        await user.sees("/jobs stop all")
        jobs.all.clear()
        install = RunCommand("pip install flask", network=True)
        request = ApprovalRequest(install, None, "this command, with the network")
        user.app.asked = asyncio.create_task(approve(user.app.chat_screen, request))
        await user.answers("Run this with the network?")

    with Provider(window=32768, server="vllm") as provider:
        loaded = load_settings(repo.root, {"api_base": provider.url})
        app = FarthingApp(Start(repo.root, lambda: loaded, lambda _: session))
        assert snap_compare(app, terminal_size=(80, 24), run_before=settled(prepare))


def test_candidates(snap_compare, repo, home, monkeypatch):
    monkeypatch.setattr("agent.tui.entries.__version__", "1.0")
    monkeypatch.delenv("NO_COLOR", raising=False)
    (home / "config.toml").write_text('sandbox = "off"\n' + PRICES)
    later = [
        Candidate(1, "failed", "shop.py:2", "1 failed", "", DIFF, mechanical=True),
        Candidate(1, "refused", "the likeliest code", "It changes a test.", "The test is wrong.", ""),
        Candidate(2, "failed", "shop.py:1-2 total", "1 failed, [bold]2 passed", "It rounds.", DIFF),
        Candidate(3, "passed", "shop.py:1-2 total", "3 passed", "The slice drops a price.", DIFF),
    ]
    session = record(repo.root, later)

    async def prepare(pilot):
        user = User(pilot, None)
        await user.sees("candidate 3")
        await user.rests()

    with Provider(window=32768, server="vllm") as provider:
        loaded = load_settings(repo.root, {"api_base": provider.url})
        app = FarthingApp(Start(repo.root, lambda: loaded, lambda _: session))
        assert snap_compare(app, terminal_size=(80, 24), run_before=settled(prepare))
