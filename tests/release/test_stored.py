"""A ledger and a snapshot store that the release wrote still open whole."""

import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from hashlib import sha256

import pytest

from tests.release import story
from tests.release.surface import RELEASE, lost, recorded
from tests.scripted import call

STORED = recorded("stored")
ASK = STORED["ask"]["session"]
FIX = STORED["fix"]["session"]
LONG_AGO = 1_000_000_000


@pytest.fixture(autouse=True)
def stored(repo, home, tmp_path):
    """Unpacks what the release left, as if it had worked in `repo`."""
    unpacked = tmp_path / "unpacked"
    with tarfile.open(RELEASE / "stored.tar.gz") as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            # Written anew, since snapshots are dropped when their files are a month old.
            path = unpacked / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(tar.extractfile(member).read())
        for member in filter(tarfile.TarInfo.isdir, tar):
            (unpacked / member.name).mkdir(parents=True, exist_ok=True)
    shutil.copytree(unpacked / "home", home, dirs_exist_ok=True)
    for source in (unpacked / "project").iterdir():
        # Older than the session, which would otherwise take them for changed since.
        os.utime(repo.write(source.name, source.read_bytes()), (LONG_AGO, LONG_AGO))

    # The release knows a repository by its path, and names its snapshots after a hash of that.
    (store,) = (home / "snapshots").iterdir()
    store.rename(store.with_name(sha256(os.fsencode(repo.root)).hexdigest()[:16]))
    with closing(sqlite3.connect(home / "ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE sessions SET repository = ?", [str(repo.root)])
        ledger.execute("UPDATE outputs SET repository = ?", [str(repo.root)])
        ledger.execute(
            "UPDATE events SET data = json_set(data, '$.repository', ?) WHERE type = 'session'",
            [str(repo.root)],
        )


def as_json(ran):
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def test_sessions_are_listed_with_their_bills(farthing):
    listed = as_json(farthing("ledger", "list", "--json"))["sessions"]
    assert [session["session"] for session in listed] == [FIX, ASK]
    for session, result in zip(listed, (STORED["fix"], STORED["ask"]), strict=True):
        assert session["status"] == "done"
        assert session["prompt_tokens"] == result["usage"]["prompt_tokens"]
        assert session["cost"] == pytest.approx(result["cost"])


@pytest.mark.parametrize("view", STORED["views"])
def test_a_view_gives_the_same_rows(farthing, repo, view):
    assert farthing("ledger", "list").code == 0, "this runs any migrations"
    expected = [row | {"repository": str(repo.root)} for row in STORED["views"][view]]
    rows = farthing.sql(f"SELECT {', '.join(expected[0])} FROM {view} ORDER BY event_time")
    assert rows == [tuple(row.values()) for row in expected]


def test_every_report_keeps_its_fields(farthing):
    assert not lost("reports", story.report_fields(farthing, ASK, FIX))


def test_the_reports_for_people_tell_of_the_session(farthing):
    for words in (["show"], ["report", "--format", "html"], ["report", "--format", "markdown"]):
        ran = farthing("ledger", *words)
        assert ran.code == 0 and FIX in ran.out and story.TASK in ran.out


def test_a_replay_under_its_own_policy_keeps_the_fold_and_the_edit(farthing, tmp_path):
    dump = tmp_path / "requests.jsonl"
    (replayed,) = as_json(farthing("replay", FIX, "--json", "--dump", dump))["policies"][-1:]
    requests = dump.read_text().splitlines()
    assert len(requests) == STORED["fix"]["turns"]
    assert replayed["folds"] >= 1
    assert story.TASK in requests[-1] and "a + b" in requests[-1]


def test_a_resumed_session_goes_on_from_its_last_request(farthing, repo):
    script = [
        call("read_output", handle=STORED["handle"], pattern="^1500$"),
        call("patch_file", path="NOTES.md", old="adds.", new="adds two numbers."),
        "Done.",
    ]
    ran = farthing.fix(script, "--resume", FIX, "--set", "context_summary=false", task="Say more.", test=None)
    assert (ran.code, ran.result["session"], ran.result["tests"]) == (0, FIX, "passed")
    assert "1500" in ran.results[0]
    assert repo.read("NOTES.md") == "add adds two numbers.\n"
    for remembered in (story.TASK, "add subtracts.", "a + b", "Say more."):
        assert remembered in json.dumps(ran.requests[0])


def test_undo_takes_the_fix_back_and_a_second_brings_it_again(farthing, repo):
    undone = as_json(farthing("undo", "--json"))
    expected = {"session": FIX, "restored": ["NOTES.md", "calc.py"], "clashes": {}, "redo": False}
    assert undone.items() >= expected.items()
    assert repo.read("calc.py") == story.BUGGY
    assert not (repo.root / "NOTES.md").exists()

    assert farthing("undo", FIX[:6]).code == 0
    assert repo.read("calc.py") == story.FIXED
    assert repo.read("NOTES.md") == "add adds.\n"
