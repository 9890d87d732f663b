import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.core.errors import UsageError
from agent.core.outcome import FileChange
from agent.workspace.snapshots import MAX_FILE_BYTES, net_changes
from tests.conftest import Repo
from tests.workspace.recorder import Recorder

ROOMY = 10**9


@pytest.fixture
def store(home):
    return home / "snapshots"


@pytest.fixture
def agent(repo, store):
    return Recorder(repo.root, store)


def picture(root):
    return {
        path: (path.readlink() if path.is_symlink() else path.read_bytes(), path.lstat().st_mode)
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


@pytest.mark.parametrize("kind", ["no commits", "committed", "no repository"])
def test_undo_and_redo_restore_every_byte_and_leave_git_alone(repo, agent, store, kind):
    odd = [
        "a b",
        "-x",
        ":(top)*",
        'q"\\',
        "line\nbreak",
        "日本",
        *[os.fsdecode(b"\xe9")] * (sys.platform == "linux"),
    ]
    for name in (*odd, "gone/deep/a", "run.sh", "file", "folder/a", "link"):
        repo.write(name, b"$Id$\r\n\xe9\n\0")
    repo.write(".gitattributes", "* text eol=lf ident\n")
    if kind == "committed":
        repo.git("config", "core.safecrlf", "false")
        repo.commit()
    elif kind == "no repository":
        shutil.rmtree(repo.root / ".git")
    before = picture(repo.root)
    with agent.step():
        for name in (*odd, "new/deep/a"):
            repo.write(name, "changed\r\n")
        script = "rm -r gone file folder link; mkdir file; echo >file/a; echo >folder; ln -s run.sh link"
        subprocess.run(f"{script}; chmod +x run.sh", shell=True, cwd=repo.root, check=True)
    after = picture(repo.root)
    undone = agent.undo()
    assert (undone.clashes, picture(repo.root)) == ({}, before)
    assert not (repo.root / "new").exists()
    assert agent.undo().applied == ()
    assert (agent.snapshots.restore(undone.applied).clashes, picture(repo.root)) == ({}, after)
    assert store.stat().st_mode & 0o777 == 0o700


def test_a_later_edit_is_a_clash_and_the_index_stays(repo, agent):
    repo.write("a.py", "staged\n")
    repo.git("add", "a.py")
    with agent.step():
        repo.write("a.py", "agent\n")
        repo.write("b.py", "agent\n")
    repo.write("a.py", "user\n")
    expected = picture(repo.write("notes.txt", "mine\n").parent)
    assert list(agent.undo().clashes) == ["a.py"]
    del expected[repo.root / "b.py"]
    assert picture(repo.root) == expected


def test_an_edit_between_two_of_the_agents_is_kept(repo, agent):
    with agent.step():
        repo.write("a.py", "first\n")
    repo.write("a.py", "first\nuser\n")
    with agent.step():
        repo.write("a.py", "first\nuser\nsecond\n")
    assert "between" in agent.undo().clashes["a.py"]
    assert repo.read("a.py") == "first\nuser\n"


def test_a_missing_snapshot_deletes_nothing(repo, agent, store):
    repo.write("a.py", "old\n")
    before = agent.snapshots.take()
    with agent.step():
        repo.write("a.py", "new\n")
        repo.write("b.py", "created\n")
    shutil.rmtree(store)
    assert agent.undo().clashes == dict.fromkeys(["a.py", "b.py"], "its snapshot is missing")
    assert (repo.read("a.py"), repo.read("b.py")) == ("new\n", "created\n")
    with pytest.raises(UsageError):
        agent.snapshots.since(before)


def test_nothing_is_written_through_a_link(repo, agent, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "b").write_text("new\n")
    for name in ("folder/a", "b"):
        repo.write(name, "old\n")
    with agent.step():
        shutil.rmtree(repo.root / "folder")
        repo.write("b", "new\n").with_name("c").touch()
    (repo.root / "folder").symlink_to(outside)
    (repo.root / "b").unlink()
    (repo.root / "b").symlink_to(outside / "b")
    assert set(agent.undo().clashes) == {"folder/a", "b"}
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("b", "new\n")]


def test_what_is_left_out(repo, agent, tmp_path, monkeypatch):
    repo.write(".gitignore", "*.log\nbuild/\n")
    repo.write(".git/info/exclude", "local\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(repo.write("../config/git/ignore", "*.bak\n").parents[1]))
    repo.write("build/tracked", "old")
    repo.write("logs/old.log", "old")
    repo.git("add", "-f", "build/tracked")
    kept = ["build/asked", "build/tracked", "logs/new.txt"]
    junk = ["__pycache__/a.pyc", "web/node_modules/a.js", "my-env/pyvenv.cfg", "my-env/lib/a.py"]
    with agent.step(also=["build/asked", ".env"]):
        for name in (*kept, *junk, "a.log", "build/other", "local", "a.bak", ".env"):
            repo.write(name, "new")
        repo.write("huge", b"x" * (MAX_FILE_BYTES + 1))
    assert agent.names == kept


def test_a_file_that_enters_or_leaves_view_is_neither_created_nor_deleted(repo, agent):
    repo.write(".gitignore", "data/\n*.log\n")
    for name in ("data/deep/a", "a.log", "hidden", "grows", "env/pyvenv.cfg", "env/a"):
        repo.write(name, "mine")
    repo.write("shrinks", b"x" * (MAX_FILE_BYTES + 1))
    with agent.step():
        repo.write(".gitignore", "hidden\n")
        repo.write("shrinks", "small")
        repo.write("grows", b"x" * (MAX_FILE_BYTES + 1))
        (repo.root / "env/pyvenv.cfg").unlink()
    assert agent.names == [".gitignore"]


def test_a_file_that_becomes_readable_is_not_created(repo, agent):
    closed = [repo.write("a", "mine"), repo.write("folder/a", "mine").parent]
    for mode in (0o000, 0o700):
        with agent.step():
            for path in closed:
                path.chmod(mode)
        if not mode and os.access(closed[0], os.R_OK):
            pytest.skip("This user can read everything")
    assert agent.names == []


def test_submodules_nested_repositories_and_worktrees(repo, store, tmp_path):
    library = Repo(tmp_path / "library")
    library.write(".gitignore", "*.log\n")
    library.commit()
    repo.write("a", "old")
    repo.commit()
    repo.git("worktree", "add", "-q", "../linked")
    repo.root = repo.root.with_name("linked")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "module")
    Repo(repo.root / "nested")
    agent = Recorder(repo.root, store)
    before = picture(tmp_path)
    with agent.step():
        for name in ("a", "module/a", "nested/a", "module/a.log"):
            repo.write(name, "new")
    assert agent.names == ["a", "module/a", "nested/a"]
    agent.undo()
    (repo.root / "module/a.log").unlink()
    assert picture(tmp_path) == before


def test_quick_edits_of_the_same_size_are_all_seen(repo, agent):
    for digit in "12345":
        with agent.step():
            repo.write("a", digit)
    assert agent.names == ["a"] * 5


def test_several_agents_at_once(repo, store):
    def work(name):
        agent = Recorder(repo.root, store)
        for number in range(3):
            with agent.step():
                repo.write(name, str(number))
        return agent.names.count(name)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, "abcd")) == [3] * 4


def test_what_a_crash_leaves_blocks_nothing(repo, agent, store):
    repo.write("a", "old")
    snapshot = agent.snapshots.take()
    (index,) = store.glob("*/git/index")
    index.write_bytes(b"torn")
    index.with_suffix(".lock").touch()
    assert agent.snapshots.take() == snapshot


def test_gits_variables_do_not_redirect_it(repo, agent, monkeypatch):
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.root / ".git/index"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(repo.root / ".git/objects"))
    before = picture(repo.write("a", "old").parent)
    agent.snapshots.take()
    assert picture(repo.root) == before


def test_the_diff_applies_and_lines_are_counted(repo, agent):
    repo.write("é x.txt", "a\r\nb\r\n")
    repo.write("latin", b"\xe9\n")
    repo.write("gone", "a\n")
    with agent.step():
        repo.write("é x.txt", "a\r\nc\r\nd")
        repo.write("latin", b"\xe8\n")
        repo.write("binary", b"\0\1")
        (repo.root / "gone").unlink()
    after, patch = picture(repo.root), agent.snapshots.diff(agent.changes)
    counts = agent.snapshots.line_counts(agent.changes)
    assert counts == {"é x.txt": (2, 1), "latin": (1, 1), "binary": (0, 0), "gone": (0, 1)}
    assert "+c\r\n" in patch
    agent.undo()
    subprocess.run(["git", "apply"], cwd=repo.root, input=patch.encode(), check=True)
    assert picture(repo.root) == after


def test_failures_name_their_cause(repo, agent, monkeypatch):
    with pytest.raises(UsageError, match="Cannot keep snapshots"):
        Recorder(repo.root, repo.write("a", "") / "store").snapshots.take()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="need git"):
        agent.snapshots.take()


def test_net_changes():
    steps = [("a", None, "1"), ("b", "1", "2"), ("a", "1", "2"), ("b", "2", "1")]
    assert net_changes(FileChange(*step) for step in steps) == (FileChange("a", None, "2"),)


def age(folder, days):
    for path in (*folder.rglob("*"), folder):
        os.utime(path, (time.time() - days * 86400,) * 2)


def test_old_snapshots_go_and_a_new_one_of_old_files_stays(repo, agent, store):
    first = repo.write("deep/a", "first")
    os.utime(first, (1, 1))
    oldest = agent.snapshots.take()
    os.utime(repo.write("deep/a", "second"), (2, 2))
    agent.snapshots.take()
    agent.snapshots.tidy(ROOMY, list)
    age(store, 40)
    with agent.step():
        repo.write("deep/a", "third")
    age(next(store.glob("*/pruned")), 2)
    agent.snapshots.tidy(ROOMY, list)

    assert not agent.snapshots.holds(oldest)
    assert (agent.undo().clashes, repo.read("deep/a")) == ({}, "second")


@pytest.mark.parametrize(("days", "left"), [(20, 2), (40, 1)])
def test_the_store_of_a_repository_long_unused_goes(agent, store, tmp_path, days, left):
    Recorder(Repo(tmp_path / "other").root, store).snapshots.take()
    age(store, days)
    agent.snapshots.tidy(ROOMY, list)
    assert len(list(store.iterdir())) == left
