import pytest

from agent.core.errors import UsageError
from agent.workspace.commits import commit_changes
from tests.workspace.recorder import Recorder

LINES = "".join(f"{letter}\n" for letter in "abcdefghi")


@pytest.fixture
def agent(repo, home):
    return Recorder(repo.root, home / "snapshots")


@pytest.fixture
def edit(repo):
    """Capitalises a line of a committed file."""
    path = repo.write("a.txt", LINES)
    repo.commit()
    return lambda letter: path.write_bytes(
        path.read_bytes().replace(letter.encode(), letter.upper().encode())
    )


def commit(agent):
    return commit_changes(agent.paths, agent.snapshots, agent.changes, "Fix it")


def capitals(text):
    return "".join(filter(str.isupper, text))


def test_the_users_work_stays_where_it_was(repo, agent, edit):
    edit("a")
    repo.write("staged.txt", "mine")
    repo.git("add", ".")
    edit("c")
    with agent.step():
        edit("e")
    edit("g")
    with agent.step():
        edit("i")
    assert commit(agent) == repo.git("rev-parse", "HEAD").strip()
    assert capitals(repo.git("show", "HEAD:a.txt")) == "EI"
    assert capitals(repo.git("show", ":a.txt")) == "AEI"
    assert capitals(repo.read("a.txt")) == "ACEGI"
    assert repo.git("status", "--porcelain") == "MM a.txt\nA  staged.txt\n"


def test_new_and_removed_files_but_no_ignored_ones(repo, agent, edit):
    with agent.step(also=["a.log"]):
        (repo.root / "a.txt").unlink()
        for name in ("a.txt/b", ":(odd) é", "a.log"):
            repo.write(name, "new").chmod(0o755)
        repo.write(".gitignore", "*.log\n")
    commit(agent)
    assert repo.git("status", "--porcelain", "--ignored") == "!! a.log\n"


def test_a_first_commit(repo, agent):
    with agent.step():
        repo.write("a.txt", "new")
    commit(agent)
    assert repo.git("log", "--format=%s", "--name-only").split() == ["Fix", "it", "a.txt"]


@pytest.mark.parametrize("committed_as", ["\n", "\r\n"])
def test_line_endings_are_converted_as_git_would(repo, agent, committed_as):
    repo.write("a.txt", f"a{committed_as}")
    repo.commit()
    repo.git("config", "core.autocrlf", "true")
    repo.write("a.txt", "a\r\n")
    with agent.step():
        repo.write("a.txt", "a\r\nb\r\n")
    commit(agent)
    assert repo.git("diff", "--numstat", "HEAD~", "HEAD") == "1\t0\ta.txt\n"
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["a.txt", "untracked.txt"])
def test_changes_that_build_on_the_users_are_refused(repo, agent, edit, name):
    repo.write(name, LINES.replace("e", "user"))
    with agent.step():
        repo.write(name, LINES.replace("e", "user and agent"))
    before = repo.git("status", "--porcelain=2", "--branch")
    with pytest.raises(UsageError, match=f"Nothing was committed.*{name} cannot be separated"):
        commit(agent)
    assert repo.git("status", "--porcelain=2", "--branch") == before


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock"])
def test_a_held_lock_leaves_everything_as_it_was(repo, agent, edit, lock):
    with agent.step():
        edit("a")
    repo.write(f".git/{lock}", "")
    with pytest.raises(UsageError, match=lock):
        commit(agent)
    assert repo.git("status", "--porcelain") == " M a.txt\n"


def test_no_hook_or_filter_runs(repo, agent, edit):
    for hook in ("pre-commit", "post-commit", "reference-transaction", "post-index-change"):
        repo.write(f".git/hooks/{hook}", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    repo.git("config", "filter.own.clean", "touch ran; cat")
    repo.git("config", "core.fsmonitor", "touch ran")
    with agent.step():
        edit("a")
    commit(agent)
    with agent.step():
        repo.write(".gitattributes", "*.txt filter=own\n")
    with pytest.raises(UsageError, match="git filter own"):
        commit(agent)
    assert not (repo.root / "ran").exists()


def test_refusals(repo, agent, edit):
    with pytest.raises(UsageError, match="as it is"):
        commit(agent)
    repo.git("init", "-q", "inner")
    with agent.step():
        repo.write("inner/a.txt", "new")
    with pytest.raises(UsageError, match="repository inside"):
        commit(agent)
    repo.write(".git/MERGE_HEAD", repo.git("rev-parse", "HEAD"))
    with pytest.raises(UsageError, match="merge is under way"):
        commit(agent)
