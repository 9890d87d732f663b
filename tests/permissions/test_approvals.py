import os
import shutil
from functools import partial

import pytest

from agent.core.errors import ToolError
from agent.permissions.gate import Gate
from agent.permissions.requests import Answer, EditFiles, RunCommand, RunTests, UseService
from agent.settings.schema import Settings
from agent.workspace.paths import Paths
from agent.workspace.snapshots import MAX_FILE_BYTES


@pytest.fixture
def gate(repo):
    for name in ("a.py", "pkg/m.py", "pkg/__pycache__/m.pyc", "data/x.db", "tests/test_a.py", ".env"):
        repo.write(name, "")
    repo.write(".gitignore", "*.db\n__pycache__/\n")
    (repo.root / "link").symlink_to("pkg")
    paths = Paths(repo.root, protect=["tests/*.py"])
    return lambda approver=None, **settings: Gate(paths, Settings(**settings), approver)


async def admits(gate, detail, action=RunCommand):
    try:
        await gate.admit(action(detail))
    except ToolError:
        return False
    return True


async def kinds_admitted(gate):
    return sum([await admits(gate, "make", action) for action in (EditFiles, RunTests, RunCommand)])


@pytest.mark.parametrize(("mode", "count"), [("ask", 0), (None, 2), ("edits", 2), ("all", 3)])
async def test_headless_modes(gate, mode, count):
    made = gate(approve=mode)
    assert await kinds_admitted(made) == count
    made.read_only = True
    assert await kinds_admitted(made) == 0


@pytest.mark.parametrize(
    "command",
    [
        "ls",
        "ls -l 'a b' *.py \"$HOME\" ${PWD}",
        "ls -l 2>&1 | wc -l && ls >/dev/null # done",
        "ls 'a; touch m' \"a$\" \\$x",
        "ls $(ls -d pkg)\nls \\\n  -l",
        "wc -l < a.py",
        "ls > out/list.txt",
    ],
)
async def test_every_part_is_allowed(gate, command):
    assert await admits(gate(allow=["ls *", "wc *", "> out/*"]), command)


@pytest.mark.parametrize(
    "command",
    [
        *(f"ls {joint} touch m" for joint in ("&&", "||", ";", "|", "&", "\n", "\n\\\n", "\r#;")),
        *(f"ls {sign} a.py" for sign in (">", ">>", "&>", ">|", "2>", ">&", "<>")),
        *("ls $(touch m)", 'ls "$(touch m)"', "ls `touch m`", "ls <(touch m)", "ls ${x:-$(touch m)}"),
        *("ls <<E\n`touch m`\nE", "ls\n\\touch m", "ls $((x))", "ls 'open", 'ls "$\\\n(touch m)"'),
        *("PATH=. ls", "PATH=.; ls", "ls() { touch m; }; ls", "lsof", "'ls '/x", "$X ls"),
        *("ls < .env", "ls < ../x", "ls > out/../a.py", "ls > out/$X", "cd pkg && ls > out/x"),
    ],
)
async def test_one_part_is_not_allowed(gate, command):
    assert not await admits(gate(allow=["ls *", "cd *", "> out/*"]), command)


async def test_a_rule_can_spell_out_a_whole_command(gate):
    assert await admits(gate(allow=["make > log && cat log"]), "make > log && cat log")


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "ls && git push -f", "/usr/bin/git 'push'", "git -C . push", "X=1 git  push"),
        *("env -i X=1 git push", "echo a | xargs -n1 git push", "timeout 5 nohup git push"),
        *(
            "sh -c 'ls; git push'",
            "sudo bash -lc \"sh -c 'git push'\"",
            "eval git push",
            "echo 'git push' | sh",
        ),
        *("bash <<E\ngit push\nE", "echo `git push`", "for x in a; do git push; done"),
        r"find . -exec git push {} \;",
    ],
)
async def test_deny_wins_over_everything(gate, command):
    with pytest.raises(ToolError, match="forbid `git push"):
        made = gate(approve="all", allow=["*"], deny=["git push *"])
        await made.admit(RunCommand(command))


async def test_endless_nesting_is_refused(gate):
    with pytest.raises(ToolError, match="nested too deeply"):
        await gate().admit(RunCommand("ls $(" * 5000 + "ls" + ")" * 5000))


async def test_deny_leaves_mentions_alone(gate):
    assert await admits(gate(approve="all", deny=["git push *"]), "grep 'git push' a.py; git log")


@pytest.mark.parametrize(
    "command", ["mv a.py b.py", "rm -rf pkg", "mkdir -p x/y && mv a.py 'pkg' x/y/", "rm -- a.py && ls"]
)
async def test_plain_file_commands_are_edits(gate, command):
    assert await admits(gate(allow=["ls"]), command)
    assert not await admits(gate(allow=["ls"], approve="ask"), command)


@pytest.mark.parametrize(
    "command",
    [
        *("rm -rf .", "rm -r .git", "rm ../x", "rm ~/x", "rm .env", "rm *.py", "rm $X", "rm {a,b}.py"),
        *("rm data/x.db", "rm -r data", "mv a.py a.db", "rm -r tests", "mv a.py tests", "mv tests t"),
        *("rm link/m.py", "mv a.py /tmp", "mv -t.. a.py", "mkdir .farthing", "mkdir -m777 x"),
        *("cd tests && rm test_a.py", "mv a.py x/ && mv x y", "./rm a.py", "rm a.py > b.py"),
    ],
)
async def test_other_file_commands_are_not(gate, command):
    assert not await admits(gate(allow=["cd *"]), command)


@pytest.mark.parametrize(
    "command", ["rm pkg/big.csv", "rm -r pkg", "mv a.py pkg/big.csv", "mv pkg/big.csv b"]
)
async def test_a_file_too_large_for_undo_is_not_removed_unasked(gate, repo, command):
    os.truncate(repo.write("pkg/big.csv", ""), MAX_FILE_BYTES + 1)
    assert not await admits(gate(), command)


async def test_without_git_a_folders_own_ignore_rules_count(gate, repo):
    shutil.rmtree(repo.root / ".git")
    (repo.root / ".gitignore").rename(repo.root / "data/.gitignore")
    assert [await admits(gate(), f"rm {name}") for name in ("a.py", "data/x.db")] == [True, False]


async def test_other_tools_are_matched_by_their_detail(gate):
    made = gate(allow=["docs.*"], deny=["docs.delete *"])
    service = partial(UseService, arguments="{}")
    assert [await admits(made, name, service) for name in ("docs.get", "docs.delete", "rm a.py")] == [1, 0, 0]


async def test_always_remembers_a_narrow_rule(gate):
    asked = []

    async def approver(request):
        asked.append(request.scope)
        return Answer(True, always=True)

    made = gate(approver)
    for command in (
        "git status -s",
        "git status",
        "git push",
        "rm *.db",
        "rm *.db",
        "rm x.db",
        "rm a.py",
        "mkdir x",
    ):
        assert await admits(made, command)
    assert await admits(made, "diff", EditFiles)
    assert asked == ["git status *", "git push", "rm [*].db", "rm x.db", "file edits"]


async def test_a_refusal_carries_the_reason_and_is_not_remembered(gate):
    async def approver(request):
        return Answer(False, always=True, reason="Use ninja.")

    made = gate(approver)
    for _ in range(2):
        with pytest.raises(ToolError, match=r"declined.*Use ninja"):
            await made.admit(RunCommand("make"))
