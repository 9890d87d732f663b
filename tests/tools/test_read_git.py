"""Git that only reads, whatever the repository's settings and the flags say."""

import pytest

from agent.core.errors import ToolError
from agent.tools.read_git import read_git
from tests.conftest import Repo
from tests.scripted import call
from tests.tool_context import tool_context

# Too plain for the redactor, so only the file's name can keep it from the model.
HIDDEN = "swordfish"
SECRET_FILES = (".env", 'we"ird é/my key.pem')


@pytest.fixture
def history(repo):
    for version in (1, 2):
        repo.write("a.py", f"x = {version}\n")
        for name in SECRET_FILES:
            repo.write(name, f"{HIDDEN} {version}\n")
        repo.write("z.py", f"z = {version}\n")
        repo.commit()
    repo.write("a.py", "x = 3\n")
    repo.write(".env", f"{HIDDEN} 3\n")
    return repo


def git_files(repo):
    return {path: path.read_bytes() for path in (repo.root / ".git").rglob("*") if path.is_file()}


def test_it_answers_as_git_does_and_shows_no_secret_file(history, context):
    for command in ("log -1 --format=%H -- a.py", "blame -s -L 1,1 HEAD~1 a.py", "status -sb", "branch -a"):
        assert read_git(context, f"git {command}").text == history.git(*command.split()).rstrip()
    expected = {
        "git diff": "+x = 3",
        "git --no-pager diff HEAD~1..HEAD -R": "+z = 1",
        "git log -p --graph": "+z = 2",
        "show HEAD^! && git show HEAD~1:a.py": "x = 1",
        "git log -L1,1:a.py": "+x = 2",
        "git log -S 'z = 2' --oneline | head -1": "Work",
        "git log -G sword --oneline": "(no output)",
        "git diff HEAD~1 -- '*' ':!a.py'": "its lines are left out",
    }
    for command, words in expected.items():
        text = read_git(context, command).text
        assert words in text and HIDDEN not in text, command


def test_what_could_write_run_or_read_elsewhere_is_refused(history, context, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("private\n")
    (history.root / "link").symlink_to(tmp_path)
    blob = history.git("rev-parse", "HEAD:.env").strip()
    history.git("tag", "of-a-blob", blob)
    refused = {
        "not among those": [
            f"diff --output={outside}",
            f"diff --outp={outside}",
            "diff --ext-diff",
            "show --textconv",
            f"diff --no-index a.py {outside}",
            f"blame --contents {outside} a.py",
            f"blame -S {outside} a.py",
            f"log -O{outside}",
            "log --show-signature",
            "diff --word-diff",
            "branch -D master",
        ],
        "outside the repository": [f"diff a.py {outside}", "blame link/outside.txt"],
        "plain path": ["diff -- a.py ../outside.txt"],
        "may hold secrets": ["show HEAD:.env", "show HEAD:./.env", "blame .env", "log -L1,1:.env"],
        "no commit and no file": [
            f"show {blob}",
            "show of-a-blob",
            "show :0:.env",
            "diff HEAD:.env HEAD:a.py",
        ],
        "other programs": ["log --format=%G?"],
        "needs a value": ["log -S '' --all"],
        "only list": ["branch new"],
        "Read-only git has": [
            "commit -am x",
            "-c core.pager=x log",
            "log > out",
            "log | sh",
            "log; touch x",
            "",
        ],
        "cannot be read": ["log 'open"],
    }
    before = git_files(history)
    for cause, commands in refused.items():
        for command in commands:
            with pytest.raises(ToolError, match=cause):
                read_git(context, f"git {command}")
    assert outside.read_text() == "private\n" and git_files(history) == before


def test_no_setting_makes_it_run_a_program_or_write(history, context, tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {ran}\n")
    program.chmod(0o755)
    inner = Repo(history.root / "inner")
    inner.write("a.py", "y = 1\n")
    inner.commit()
    history.git("add", "inner")
    for repo in (history, inner):
        repo.write(".gitattributes", "*.py diff=own filter=own\n")
        repo.write("a.py", "x = 4\n")
        keys = "diff.external diff.own.command diff.own.textconv filter.own.clean core.pager core.fsmonitor"
        for key in keys.split():
            repo.git("config", key, str(program))
    history.git("config", "blame.ignoreRevsFile", str(program))
    history.git("config", "alias.lg", f"!{program}")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    (history.root / "z.py").touch()
    before = git_files(history)

    for command in ("diff HEAD", "log -p", "show", "blame a.py", "status"):
        assert "a.py" in read_git(context, command).text or command.startswith("blame")
    with pytest.raises(ToolError):
        read_git(context, "git lg")
    assert not ran.exists() and git_files(history) == before
    history.git("diff")
    assert ran.exists()


def test_a_linked_work_tree_has_its_own_head_and_a_plain_folder_is_explained(history, tmp_path):
    linked = tmp_path / "linked"
    history.git("worktree", "add", "-qb", "side", str(linked), "HEAD~1")
    (linked / "a.py").write_text("x = 9\n")
    text = read_git(tool_context(linked), "git branch --show-current && git diff").text
    assert text.startswith("side\n") and "-x = 1\n+x = 9" in text

    (tmp_path / "plain").mkdir()
    with pytest.raises(ToolError, match="not a git repository"):
        read_git(tool_context(tmp_path / "plain"), "git log")


def test_a_question_may_use_it_unless_a_rule_forbids(farthing, history):
    script = [call("read_git", command="git diff a.py"), call("git", command="log -1"), "It became 3."]
    diff, log = farthing.ask(script, "--deny", "git log*").results
    assert "+x = 3" in diff and "forbid `git log*`" in log
