"""In a large repository, snapshots start from the files that git already holds."""

import shutil

import pytest

from agent.workspace.snapshots import borrowing
from tests.workspace.recorder import Recorder

ORIGINALS = {
    "clean.py": b"clean\n",
    "converted.txt": b"one\r\ntwo\r\n",
    "edited.py": b"EDIT\n",
    "assumed.py": b"EDIT\n",
    "staged.py": b"EDIT\n",
    "untracked.py": b"mine\n",
}


@pytest.fixture
def agent(repo, home, monkeypatch):
    monkeypatch.setattr(borrowing, "FEWEST_FILES", 1)
    repo.write(".gitattributes", "*.txt text eol=crlf\n")
    for name in ("edited.py", "assumed.py", "staged.py", "untouched.py", "server.pem"):
        repo.write(name, "base\n")
    for name in ("clean.py", "converted.txt"):
        repo.write(name, ORIGINALS[name])
    repo.commit()
    repo.git("update-index", "--assume-unchanged", "assumed.py")
    for name in ("edited.py", "assumed.py", "staged.py", "untracked.py"):
        repo.write(name, ORIGINALS[name])
    repo.git("add", "staged.py")
    return Recorder(repo.root, home / "snapshots")


@pytest.mark.parametrize("split_index", [False, True])
def test_undo_gives_the_bytes_that_were_on_disk_even_once_git_is_gone(repo, agent, split_index):
    if split_index:
        repo.git("update-index", "--split-index")
    untouched = "100644 " + repo.git("rev-parse", "HEAD:untouched.py").strip()
    with agent.step():
        for name in (*ORIGINALS, "server.pem"):
            repo.write(name, "agent\n")
    assert agent.names == sorted(ORIGINALS)
    assert agent.snapshots.holds_state(untouched) == split_index

    shutil.rmtree(repo.root / ".git")
    assert agent.undo().clashes == {}
    assert {name: (repo.root / name).read_bytes() for name in ORIGINALS} == ORIGINALS


def test_a_later_run_does_not_rely_on_objects_that_have_gone(repo, agent, home):
    agent.snapshots.take()
    shutil.rmtree(repo.root / ".git")
    later = Recorder(repo.root, home / "snapshots")
    with later.step():
        repo.write("clean.py", "agent\n")
    assert (later.undo().clashes, repo.read("clean.py")) == ({}, "clean\n")
