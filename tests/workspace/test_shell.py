import asyncio
import fcntl
import json
import os
import socket
import subprocess
import sys
import time
import tracemalloc

import pytest

from agent.core.errors import ToolError, UsageError
from agent.settings.schema import Settings
from agent.workspace.capture import KEPT_BYTES
from agent.workspace.paths import Paths
from agent.workspace.shell import Shell

sandboxed = pytest.mark.needs("bwrap")
either_way = pytest.mark.parametrize("sandbox", ["off", pytest.param("require", marks=sandboxed)])
# The lock lasts as long as the process, which a process id from inside the sandbox could not show.
HOLD_LOCK = f"""{sys.executable} -Sc 'import fcntl, time
fcntl.flock(lock := open("lock", "w"), fcntl.LOCK_EX); open("ready", "w"); time.sleep(60)'"""


async def run(root, command, timeout=30, **settings):
    chosen = Settings(**settings)
    return await Shell(Paths(root, chosen.protect), chosen).run(command, timeout)


async def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


def lock_is_free(repo):
    with (repo.root / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@either_way
async def test_both_streams_in_order_and_the_exit_code(repo, sandbox):
    done = await run(repo.root, r"echo a; echo b >&2; printf '\xff'; exit 3", sandbox=sandbox)
    assert (done.exit_code, done.output, done.hint) == (3, "a\nb\n\ufffd", "")
    assert (await run(repo.root, "kill -9 $$", sandbox=sandbox)).exit_code == 137


@either_way
async def test_a_background_child_is_neither_awaited_nor_left(repo, sandbox):
    done = await run(
        repo.root, f"{HOLD_LOCK} & until [ -e ready ]; do sleep .02; done; echo up", sandbox=sandbox
    )
    assert (done.exit_code, done.output) == (0, "up\n")
    await eventually(lambda: lock_is_free(repo))


@either_way
async def test_the_time_limit_keeps_the_output_so_far(repo, sandbox):
    done = await run(repo.root, "echo started; sleep 600 | cat", timeout=1, sandbox=sandbox)
    assert (done.exit_code, done.output) == (None, "started\n")


@either_way
async def test_cancelling_ends_the_whole_group(repo, sandbox):
    task = asyncio.create_task(run(repo.root, f"{HOLD_LOCK} | cat", sandbox=sandbox))
    await eventually((repo.root / "ready").exists)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await eventually(lambda: lock_is_free(repo))


@either_way
async def test_children_do_not_outlive_a_killed_agent(repo, sandbox):
    script = (
        "import asyncio, pathlib, sys; from agent.workspace.shell import *;"
        "asyncio.run(Shell(Paths(pathlib.Path()), Settings(sandbox=sys.argv[1])).run(sys.argv[2], 60))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, sandbox, f"{HOLD_LOCK} | cat"], cwd=repo.root
    ) as agent:
        await eventually((repo.root / "ready").exists)
        agent.kill()
    await eventually(lambda: lock_is_free(repo))


@either_way
@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("cat", 0),
        ("git commit --allow-empty", 1),
        ("read x </dev/tty", 1),
        (f"{sys.executable} -Sc 'input()'", 1),
    ],
)
async def test_nothing_waits_for_a_person(repo, monkeypatch, sandbox, command, code):
    monkeypatch.setenv("GIT_EDITOR", "sleep 600;")
    assert (await run(repo.root, command, sandbox=sandbox)).exit_code == code


async def test_endless_output_takes_bounded_memory(repo):
    tracemalloc.start()
    done = await run(repo.root, "echo first; yes 0123456789 | head -c 220000000; echo last")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert done.output.startswith("first\n") and done.output.endswith("\nlast\n")
    assert "0123456789\n[The middle of 220,000,011 bytes of output was not kept.]\n0123456789" in done.output
    assert peak < 6 * KEPT_BYTES


async def test_children_inherit_no_secrets(repo, monkeypatch):
    kept = {
        "TOKENIZERS_PARALLELISM": "1",
        "MAX_TOKENS": "9",
        "KEYBOARD": "us",
        "TEST_DB_PASSWORD": "plum-otter",
    }
    dropped = {"OPENAI_API_KEY": "x", "PGPASSWORD": "x", "GH_TOKEN": "x", "ODD": "ghp_" + "a1" * 20}
    for name, value in (kept | dropped).items():
        monkeypatch.setenv(name, value)
    output = (await run(repo.root, "env", pass_env=["TEST_*"])).output
    names = {line.partition("=")[0] for line in output.splitlines()}
    assert names.issuperset(kept) and names.isdisjoint(dropped)
    assert "plum-otter" not in output


async def test_a_secret_file_that_appears_later_is_redacted_too(repo):
    shell, shown = Shell(Paths(repo.root), Settings()), []
    await shell.run("true", 30)
    repo.write(".env", "API_KEY=plum-otter\n")
    done = await shell.run("cat .env", 30, shown.append)
    assert [done.output] == shown == ["API_KEY=[REDACTED:secret]\n"]


async def test_only_the_projects_environment_joins_the_path(repo):
    assert (await run(repo.root, 'printf %s "$PATH"')).output == os.environ["PATH"]
    repo.write(".venv/bin/python", "#!/bin/sh\necho ours").chmod(0o755)
    assert (await run(repo.root, "python")).output == "ours\n"


async def test_a_quick_edit_of_the_same_size_is_seen(repo):
    for value in "12":
        os.utime(repo.write("m.py", f"print({value})"), (1, 1))
        assert (await run(repo.root, f"{sys.executable} -Sc 'import m'")).output == f"{value}\n"


@pytest.mark.parametrize("command", ["echo \0", "echo \ud800", "echo " + "x" * 200_000], ids=range(3))
async def test_commands_that_no_system_takes(repo, command):
    with pytest.raises(ToolError):
        await run(repo.root, command)


def test_without_bubblewrap(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo.root))
    shells = {mode: Shell(Paths(repo.root), Settings(sandbox=mode)) for mode in ("auto", "off", "require")}
    assert shells["auto"].unconfined_reason.startswith("bubblewrap is not installed")
    assert shells["off"].unconfined_reason is None
    with pytest.raises(UsageError, match="not installed"):
        shells["require"].check()


@sandboxed
class TestSandbox:
    @pytest.mark.parametrize(
        "command",
        [
            "echo x > .git/hooks/pre-commit",
            "git config core.pager x",
            "mv .git moved",
            "mkdir -p .farthing && echo x > .farthing/config.toml",
            "echo x > src/keep.py",
            "mv src moved",
            "rm -r tests",
            'echo x > "$FARTHING_HOME/config.toml"',
            'mv "$PWD" "$PWD-moved"',
        ],
    )
    async def test_guarded_files_stay_as_they_are(self, repo, command):
        files = [repo.write(name, "kept") for name in ("src/keep.py", "tests/test_a.py")]
        done = await run(repo.root, command, protect=["keep.py", "tests/**"])
        assert done.exit_code and "sandbox_writable" in done.hint
        assert [file.read_text() for file in files] == ["kept", "kept"]
        assert not (repo.root / ".farthing").exists()

    async def test_the_sandbox_leaves_git_nothing_to_clean(self, repo):
        done = await run(repo.root, "git clean -fd && git status --short")
        assert (done.exit_code, done.output) == (0, "")

    async def test_git_cannot_be_pointed_at_another_config(self, repo):
        await run(repo.root, "echo ../elsewhere > .git/commondir")
        assert not (repo.root / ".git/commondir").exists()

    async def test_other_folders_are_writable_only_when_listed(self, repo, tmp_path, monkeypatch):
        monkeypatch.setattr("agent.workspace.sandbox.bubblewrap.scratch_places", list)
        assert "sandbox_writable" in (await run(repo.root, "touch ../made")).hint
        await run(repo.root, "touch ../made", sandbox_writable=[str(tmp_path)])
        assert (tmp_path / "made").exists()

    async def test_credentials_are_hidden_but_fixtures_are_not(self, repo, home, monkeypatch):
        repo.write("fixtures/id_rsa", "fixture\n")
        repo.commit()
        monkeypatch.setenv("HOME", str(repo.root / "me"))
        for name in ("me/.ssh/config", "me/.npmrc", "id_rsa", home / "ledger.db"):
            repo.write(name, "private\n")
        command = 'cat ~/.ssh/config ~/.npmrc id_rsa "$FARTHING_HOME/ledger.db" fixtures/id_rsa'
        done = await run(repo.root, command)
        assert "private" not in done.output and done.output.endswith("fixture\n")
        assert "hides" in done.hint
        assert (await run(repo.root, "cat ~/.npmrc", sandbox_writable=["~/.npmrc"])).output == "private\n"

    async def test_the_hosts_network_takes_a_setting(self, repo):
        with socket.create_server(("127.0.0.1", 0)) as server:
            command = f"true </dev/tcp/127.0.0.1/{server.getsockname()[1]}"
            assert "sandbox_network" in (await run(repo.root, command)).hint
            assert (await run(repo.root, command, sandbox_network=True)).exit_code == 0

    async def test_a_linked_worktree_can_commit_but_not_configure(self, repo, tmp_path, monkeypatch):
        monkeypatch.setattr("agent.workspace.sandbox.bubblewrap.scratch_places", list)
        repo.write("a", "")
        repo.commit()
        repo.git("worktree", "add", "-qb", "side", linked := tmp_path / "linked tree")
        assert (await run(linked, "touch b && git add b && git commit -qm b")).exit_code == 0
        for command in ("git config a.b c", "echo x > .git", "touch ../repo/.git/hooks/x"):
            assert (await run(linked, command)).exit_code

    async def test_pytest_with_loopback(self, repo):
        repo.write(
            "test_a.py",
            "import socket\ndef test_a(tmp_path):\n    server = socket.create_server(('127.0.0.1', 0))\n"
            "    socket.create_connection(server.getsockname())\n",
        )
        done = await run(repo.root, f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q", 120)
        assert "1 passed" in done.output

    @pytest.mark.needs("npm")
    async def test_npm(self, repo):
        repo.write("package.json", json.dumps({"scripts": {"test": "node -p 6*7"}}))
        done = await run(repo.root, "npm test", 120)
        assert done.exit_code == 0 and "42" in done.output

    @pytest.mark.needs("cargo")
    async def test_cargo(self, repo):
        repo.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"')
        repo.write("src/lib.rs", "#[test] fn a() {}")
        assert "1 passed" in (await run(repo.root, "cargo test --lib", 120)).output
