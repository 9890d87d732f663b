"""Reviews, rewinds, forks and names, as an editor asks for them."""

from tests.acp.test_server import Editor, serving, text
from tests.driver import FIX
from tests.scripted import Provider, call


async def test_an_editor_reviews_forks_rewinds_and_lists(buggy):
    editor = Editor("allow_always", "allow_always")
    cwd = str(buggy.root)
    with Provider([FIX, "It adds now.", "calc.py:2: low: No test of floats.", "It subtracts."]) as provider:
        async with serving(editor, provider) as server:
            first = (await server.new_session(cwd=cwd, mcp_servers=[])).session_id
            for words in ("Fix add.", "/review", "/name adding"):
                assert (await server.prompt(first, [text(words)])).stop_reason == "end_turn"
            assert "No test of floats." in editor.said()

            fork = (await server.fork_session(session_id=first, cwd=cwd)).session_id
            for words in ("/rewind", "/rewind 1", "What does it do?"):
                await server.prompt(fork, [text(words)])
            assert "| 1 | Fix add. | 1 file changed since |" in editor.said()
            assert "a - b" in buggy.read("calc.py") and "Fix add." not in str(provider.requests[-1])

            listed = (await server.list_sessions(cwd=cwd)).sessions
            titles = [(each.session_id, each.title) for each in listed]
            assert titles == [(fork, "What does it do?"), (first, "[adding] Fix add.")]


async def test_an_editor_approves_lists_and_stops_a_job(buggy, monkeypatch):
    monkeypatch.setenv("FARTHING_SANDBOX", "off")
    editor = Editor("allow_once")
    watch = call("run_command", command="sleep 60", background=True, timeout=0.01)
    with Provider([watch, "It runs."]) as provider:
        async with serving(editor, provider) as server:
            session = (await server.new_session(cwd=str(buggy.root), mcp_servers=[])).session_id
            for words in ("Start it.", "/jobs", "/jobs 1", "/jobs stop all"):
                await server.prompt(session, [text(words)])

    assert editor.questions[0].title == "Run in the background: sleep 60"
    assert "| 1 | sleep 60 | running |" in editor.said() and "Job 1: running" in editor.said()
    assert "| 1 | sleep 60 | stopped before it finished |" in editor.said()
