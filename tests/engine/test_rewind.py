"""Going back to an earlier message, forking, and finding sessions again."""

import json

import pytest

from tests.scripted import call

PRICES = '[models."openai/scripted"]\nprices = { input = 3.0, cache_read = 0.3, output = 15.0 }\n'


def patch(old, new):
    return call("patch_file", path="shop.py", old=old, new=new)


def go_on(farthing, script, task, *flags):
    return farthing.fix(script, "--continue", *flags, task=task, test=None)


@pytest.fixture
def wrong_turn(farthing, repo):
    """Two tasks in one session, of which the second is to be taken back."""
    farthing.configure('sandbox = "off"\n' + PRICES)
    repo.write("shop.py", "RATE = 1\n")
    repo.commit()
    read = call("read_file_lines", path="shop.py")
    first = farthing.fix([read, patch("1", "2"), "Doubled."], task="Double the rate.", test=None)
    create = call("write_file", path="queue.py", content="WRONG = True\n")
    second = go_on(farthing, [patch("2", "3"), create, "Queued."], "Use a Warteschlange.")
    return first, second


def test_a_rewind_restores_the_files_and_sends_the_earlier_prefix_again(farthing, repo, wrong_turn):
    first, second = wrong_turn
    assert "2  Use a Warteschlange.  (2 files changed since)" in farthing("rewind").out
    rows = farthing.sql("SELECT * FROM events")

    assert farthing("rewind", "2").code == 0
    assert repo.read("shop.py") == "RATE = 2\n" and not (repo.root / "queue.py").exists()
    third = go_on(farthing, [patch("2", "4"), "Done."], "Use a dict.")

    assert third.requests[0][:-1] == second.requests[0][:-1]
    assert "Warteschlange" not in third.text() and "changed" not in third.requests[0][-1]["content"]
    assert farthing.sql("SELECT * FROM events")[: len(rows)] == rows
    assert farthing.sql("SELECT turn_index FROM ledger") == [(turn,) for turn in range(1, 9)]
    assert len(json.loads(farthing("ledger", "show", "--json").out)["turns"]) == 8

    dump = repo.root.parent / "requests.jsonl"
    farthing("replay", "--policy", "default", "--dump", dump)
    replayed = [json.loads(line)["messages"] for line in dump.read_text().splitlines()]
    assert replayed == [*first.requests, *second.requests, *third.requests]


def test_a_fold_that_came_later_goes_with_the_rewind(farthing, wrong_turn):
    _, second = wrong_turn
    folded = go_on(farthing, ["Fine."], "And now?", "--set", "fold=always", "--set", "keep_steps=1")
    assert folded.events("fold") and folded.requests[0][:4] != second.requests[0][:4]

    farthing("rewind", "2")
    again = go_on(farthing, ["Fine."], "Use a dict.", "--set", "fold=priced")
    assert again.requests[0][:-1] == second.requests[0][:-1]


def test_a_rewind_leaves_the_users_work_and_can_be_taken_back(farthing, repo, wrong_turn):
    repo.write("queue.py", "mine\n")
    rewound = farthing("rewind", "1", "--json")

    assert (rewound.code, list(json.loads(rewound.out)["clashes"])) == (1, ["queue.py"])
    assert (repo.read("shop.py"), repo.read("queue.py")) == ("RATE = 1\n", "mine\n")
    farthing("undo", "--redo")
    assert (repo.read("shop.py"), repo.read("queue.py")) == ("RATE = 3\n", "mine\n")


def test_files_that_a_dropped_stretch_changed_are_named_and_can_still_go_back(farthing, repo, wrong_turn):
    farthing("rewind", "2", "--only", "conversation")
    overwrite = call("write_file", path="shop.py", content="RATE = 9\n")
    third = go_on(farthing, [overwrite, "It has changed."], "Start again.")

    assert "changed since this point in the conversation: shop.py, queue.py" in third.text(0)
    assert repo.read("shop.py") == "RATE = 3\n"
    assert farthing("rewind", "1", "--only", "files").code == 0
    assert repo.git("status", "--porcelain") == ""
    assert len(json.loads(farthing("rewind", "--json").out)["messages"]) == 2


def test_a_refused_rewind_changes_nothing(farthing, repo, wrong_turn):
    repo.git("checkout", "-qb", "other")
    repo.commit()
    refused = {"2": "Switch back first", "3": "The last is number 2", "0": "no message 0"}
    for number, cause in refused.items():
        ran = farthing("rewind", number)
        assert ran.code == 2 and cause in ran.err
    assert repo.read("shop.py") == "RATE = 3\n" and "Warteschlange" in farthing("rewind").out


def test_a_fork_shares_the_history_and_is_billed_for_its_own_requests(farthing, repo, wrong_turn):
    first, second = wrong_turn
    origin = first.result["session"]
    fork = json.loads(farthing("rewind", "2", "--fork", "--json").out)["session"]
    third = go_on(farthing, ["A dict it is."], "Use a dict.")

    assert third.result["session"] == fork and third.requests[0][:-1] == second.requests[0][:-1]
    assert dict(farthing.sql("SELECT trace_id, count(*) FROM ledger GROUP BY 1")) == {origin: 6, fork: 1}
    shown = json.loads(farthing("ledger", "show", "--json").out)
    assert (shown["forked_from"], len(shown["turns"])) == (origin, 1)
    assert sum(part["cost"] for part in shown["parts"].values()) == pytest.approx(third.result["cost"])
    for command in (["ledger", "doctor"], ["ledger", "top"], ["replay"]):
        assert farthing(*command).code == 0

    # A fork of a fork has both histories, and hears of what changed since the first was last at work.
    farthing("sessions", "fork")
    repo.write("shop.py", "RATE = 7\n")
    deeper = farthing.ask(["Seven."], "--continue").text()
    for words in ("Double the rate.", "A dict it is.", "since you saw them: shop.py"):
        assert words in deeper
    assert "Warteschlange" in farthing.ask(["Yes."], "--resume", origin).text()


def test_sessions_are_found_by_name_and_by_their_words(farthing, wrong_turn):
    origin = wrong_turn[0].result["session"]
    later = farthing.ask(["Nothing."], task="What is ÜBER here?").result["session"]

    def found(*words):
        listed = json.loads(farthing("sessions", "list", *words, "--json").out)
        return [row["session"] for row in listed["sessions"]]

    assert farthing("sessions", "name", "the rate", origin).code == 0
    assert found() == [later, origin]
    assert (found("über"), found("QUEUE.py", "doubled"), found("über", "doubled")) == ([later], [origin], [])
    assert "[the rate] Double" in farthing("ledger", "list").out
    assert farthing.ask(["Yes."], "--resume", "the rate").result["session"] == origin

    for name, cause in {"the  rate": "already", " ": "1 to 60", "\x1b[2J": "printable", origin: "id"}.items():
        refused = farthing("sessions", "fork", "--name", name)
        assert refused.code == 2 and cause in refused.err
    assert len(found()) == 2
