import pytest

from agent.core.policy import Policy
from agent.engine.recorder import Recorder
from agent.engine.resuming import pin, with_pinned
from agent.events import Configured, ModelProfile, Notice
from agent.ledger.database import Database
from agent.ledger.journal import read_events
from agent.settings.schema import Settings
from tests.driver import FIX, PYTEST, UNITTEST, model_flags
from tests.scripted import Provider, call, fail, say

GIVE_UP = ["--set", "max_handbacks=0"]


def test_a_bare_resume_keeps_the_address_the_test_and_the_guards(farthing, repo):
    repo.write("keep.txt", "mine")
    farthing.configure('model = "openai/other"')
    with Provider(["Hm.", call("write_file", path="keep.txt", content="x"), "Done."]) as provider:
        farthing("fix", "x", "--test", "false", "--protect", "keep.txt", *GIVE_UP, *model_flags(provider))
        run = farthing("fix", "--continue", "--json")

    assert (run.code, repo.read("keep.txt")) == (1, "mine")
    assert [body["model"] for body in provider.requests] == ["scripted"] * 3


def test_a_secret_in_the_test_command_is_not_stored_and_must_be_given_again(farthing, repo):
    repo.write(".env", "TOKEN=made-up-5c1e0a77b3\n")
    run = farthing.fix(["Done."], test="TOKEN=made-up-5c1e0a77b3 true")

    assert "5c1e0a77b3" not in run.out + str(farthing.sql("SELECT data FROM events"))
    assert "--test held a secret" in farthing.fix([], "--continue", test=None).err


def test_an_edit_made_between_runs_is_not_overwritten_unread(farthing, buggy):
    farthing.fix([call("read_file_lines", path="calc.py"), fail(401)])
    buggy.write("calc.py", buggy.read("calc.py") + "# mine\n")
    run = farthing.fix(
        [call("write_file", path="calc.py", content=""), "Hm."], "--continue", *GIVE_UP, task=None
    )

    assert "Changed by someone else since you saw them: calc.py" in run.text(0)
    assert buggy.read("calc.py").endswith("# mine\n")


def test_to_resume_a_planning_session_as_a_fix_accepts_the_plan(farthing, buggy):
    session = farthing.fix([fail(401)]).events("session")[0]["session"]
    with Database() as database:
        Recorder(database, session, buggy.root, str, lambda _: None, read_events(database, session)).emit(
            Notice("plan_on", "Plan only.", lasting=True)
        )
    run = farthing.fix([FIX, "Done."], "--continue", task=None)

    assert run.code == 0 and "Planning is over" in run.text(0)


def test_what_an_unfinished_task_broke_is_no_known_failure(farthing, buggy):
    farthing.fix([FIX, "Done."])
    harm = call("patch_file", path="calc.py", old="a + b", new="a * b")
    for script in ([harm, "Done."], ["Done."]):
        assert farthing.fix(script, "--continue", "--known-failures", *GIVE_UP, test=PYTEST).code == 1


def test_a_message_too_long_for_the_window_does_not_spoil_the_session(farthing, repo):
    farthing.configure("[models.scripted]\ncontext_window = 8192")
    farthing.ask(["Nothing."])

    assert farthing.ask([], "--continue", task="word " * 9000).code == 3
    assert farthing.ask(["Still nothing."], "--continue").code == 0


def test_a_command_that_touches_only_ignored_files_still_calls_for_a_new_check(farthing, repo):
    repo.write(".gitignore", "build/\n")
    repo.write("build/ok", "")
    script = [call("run_command", command="rm -r build"), "Done."]

    assert farthing.fix(script, "--approve", "all", *GIVE_UP, test="test -e build/ok").code == 1


@pytest.mark.parametrize("reply", [say(""), say("Next I will", finish="length")])
def test_no_answer_is_not_done_even_with_green_tests(farthing, repo, reply):
    assert farthing.fix(lambda _: reply, test="true").result["status"] == "not_fixed"


def test_a_build_log_and_an_undo_outlast_folds(farthing, buggy, tmp_path):
    (tmp_path / "log").write_text("error: the moon is missing\n")
    farthing.fix([FIX, "Done."], "--policy", "state", "--log", tmp_path / "log")
    farthing("undo")
    looks = [call("search_text", pattern=word) for word in "abc"]
    run = farthing.fix([*looks, "Hm."], "--continue", *GIVE_UP, task=None, test=UNITTEST)

    assert "the moon is missing" in run.text()
    assert "The user undid" in run.text()


def test_a_command_sent_as_a_list_is_one_command_and_an_empty_list_empties_nothing(farthing, buggy):
    script = [call("run_command", command=["echo", "a; b"]), call("write_file", path="calc.py", content=[])]
    run = farthing.fix([*script, "Done."], "--approve", "all", test="true")

    assert run.results[0].endswith("a; b")
    assert run.result["changed_files"] == []


def test_a_model_chosen_with_no_address_is_never_resumed_at_the_configured_one():
    configured = Settings(model="openai/own", api_base="http://127.0.0.1:8080/v1")
    history = [pin(Settings(model="openai/hosted"), {"model", "api_base"}, str)]
    history.append(Configured(ModelProfile("openai/hosted"), Policy(), "", (), "chat"))
    for _ in range(3):
        settings, given = with_pinned(configured, (), history)
        assert (settings.model, settings.api_base) == ("openai/hosted", None)
        history.append(pin(settings, given, str))
