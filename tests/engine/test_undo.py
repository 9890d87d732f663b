"""Undo and redo at their limits: branches, huge files, bulk output and a full store."""

import json
import shutil

import pytest

from agent.workspace.snapshots import MAX_FILE_BYTES
from tests.driver import FIX
from tests.scripted import call


def run_commands(farthing, *commands, flags=()):
    script = [*(call("run_command", command=command) for command in commands), "Done."]
    return farthing.fix(script, "--approve", "all", *flags, test="true")


def files(repo):
    paths = (path for path in repo.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(repo.root)): path.stat().st_size for path in paths}


def test_redo_brings_back_what_undo_took_and_never_undoes(farthing, buggy):
    farthing.fix([FIX, call("write_file", path="new.py", content="x = 1\n"), "Done."])
    assert "Nothing to redo" in farthing("undo", "--redo").err
    farthing("undo")
    assert not (buggy.root / "new.py").exists()

    for _ in range(2):
        assert farthing("undo", "--redo").code == 0
        assert "a + b" in buggy.read("calc.py") and buggy.read("new.py") == "x = 1\n"


def test_redo_leaves_what_was_saved_since_the_undo(farthing, buggy):
    farthing.fix([FIX, "Done."])
    farthing("undo")
    buggy.write("calc.py", "mine\n")
    assert (farthing("undo", "--redo").code, buggy.read("calc.py")) == (1, "mine\n")


@pytest.mark.parametrize("later", ["question", "question in the same session", "fix that changes nothing"])
def test_undo_passes_over_what_changed_no_file(farthing, buggy, later):
    fixed = farthing.fix([FIX, "Done."])
    if later.startswith("fix"):
        run_commands(farthing, "ls")
    else:
        farthing.ask(["It adds."], *(["--continue"] if "same" in later else []))

    undone = json.loads(farthing("undo", "--json").out)
    assert (undone["session"], undone["restored"]) == (fixed.result["session"], ["calc.py"])
    assert "a - b" in buggy.read("calc.py")


@pytest.mark.parametrize("who", ["command", "user"])
def test_undo_refuses_on_another_branch(farthing, repo, who):
    repo.write("a.txt", "first\n")
    repo.commit()
    repo.git("branch", "-M", "first")
    repo.git("checkout", "-qb", "second")
    repo.write("a.txt", "second\n")
    repo.commit()
    repo.git("checkout", "-q", "first")
    run_commands(farthing, "echo x > new.txt", *(["git checkout -q second"] if who == "command" else []))
    repo.git("checkout", "-q", "second")

    refused = farthing("undo")
    assert refused.code == 2 and "began on branch first" in refused.err and "branch second" in refused.err
    assert (repo.read("a.txt"), repo.read("new.txt")) == ("second\n", "x\n")
    repo.git("checkout", "-q", "first")
    assert (farthing("undo").code, repo.git("status", "--porcelain")) == (0, "")


def test_a_new_branch_at_the_same_commit_is_no_obstacle(farthing, buggy):
    farthing.fix([FIX, "Done."])
    buggy.git("checkout", "-qb", "review")
    assert (farthing("undo").code, buggy.git("status", "--porcelain")) == (0, "")


def test_a_moved_folder_goes_back_whole_and_is_not_half_committed(farthing, repo):
    repo.write(".gitignore", "*.log\n")
    repo.write("old/small.py", "x = 1\n")
    repo.write("old/big.bin", bytes(MAX_FILE_BYTES + 1_000_000))
    repo.write("old/server.pem", "secret\n")
    repo.write("old/run.log", "ignored\n")
    repo.write("old/__pycache__/small.pyc", "junk")
    repo.git("add", ".gitignore", "old/small.py", "old/big.bin", "old/server.pem")
    repo.git("commit", "-qm", "Start")
    before = files(repo)
    run = run_commands(farthing, "git mv old middle", "git mv middle new", flags=["--commit"])
    after = files(repo)

    assert run.code == 2 and "old/big.bin, old/server.pem" in run.result["reason"]
    assert repo.git("rev-list", "--count", "HEAD") == "1\n"
    assert (farthing("undo").code, files(repo)) == (0, before)
    assert not (repo.root / "new").exists()
    assert (farthing("undo", "--redo").code, files(repo)) == (0, after)


def test_a_secret_file_that_was_renamed_goes_back_and_one_that_was_removed_is_named(farthing, repo):
    repo.write("a.pem", "first\n")
    repo.write("b.pem", "second\n")
    run = run_commands(farthing, "mv a.pem a.txt; rm b.pem")
    undone = farthing("undo")

    assert files(repo) == {"a.pem": 6}
    assert "b.pem" in run.err and "no snapshot holds them: b.pem" in undone.err


def test_an_edit_beside_more_output_than_a_snapshot_takes_can_be_undone(farthing, repo):
    repo.write("a.txt", "old\n")
    holes = "for n in $(seq 230); do dd if=/dev/null of=out/$n.bin bs=1 seek=9500000 2>/dev/null; done"
    run = run_commands(farthing, f"echo new > a.txt; echo new > b.txt; mkdir out; {holes}")
    undone = json.loads(farthing("undo", "--json").out)

    assert run.code == 0 and "not undone or committed: out/" in run.err
    assert repo.read("a.txt") == "old\n"
    assert set(undone["left_out"]) == files(repo).keys() - {"a.txt"} != set()
    shutil.rmtree(repo.root / "out")


def stored_bytes(home):
    return sum(path.stat().st_size for path in home.glob("snapshots/*/git/objects/*/*"))


def test_the_store_keeps_to_its_limit_and_the_oldest_goes_first(farthing, repo, home):
    farthing.configure("undo_store_mb = 1")
    size = 200_000
    original = repo.write("data.bin", b"original").read_bytes()
    repo.commit()
    rewrites = [f"head -c {size} /dev/urandom > data.bin # {number}" for number in range(8)]
    run = run_commands(farthing, *rewrites, flags=["--commit"])

    assert run.code == 0 and repo.git("status", "--porcelain") == ""
    assert stored_bytes(home) <= 1_000_000 + size
    blobs = [event["changes"][0]["after"].split()[1] for event in run.events("files_changed")]
    kept = [bool(list(home.glob(f"snapshots/*/git/objects/{blob[:2]}/{blob[2:]}"))) for blob in blobs]
    assert kept == sorted(kept) and not kept[0] and kept[-2]
    assert farthing("undo").code == 0
    assert (repo.root / "data.bin").read_bytes() == original
