"""Background jobs, through the real command."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

from agent.core.tokens import count_tokens
from tests.driver import FIX, UNITTEST, model_flags
from tests.meanwhile import needs_watcher, wait_until
from tests.scripted import Provider, call, stall

PYTHON = f"{shlex.quote(sys.executable)} -S -u"
SERVER = """import os, socket
server = socket.create_server(("127.0.0.1", 0))
open("port", "w").write(str(server.getsockname()[1]))
print("ready")
while True:
    connection, _ = server.accept()
    word = connection.recv(99).decode()
    print("heard", word)
    if word == "crash":
        os._exit(3)
    connection.sendall(b"pong")
"""
CLIENT = """import socket, sys
connection = socket.create_connection(("127.0.0.1", int(open("port").read())))
connection.sendall(sys.argv[1].encode())
print(connection.recv(99).decode())
"""
ALL = ("--approve", "all", "--no-first-test")
SANDBOXED = pytest.param("require", marks=pytest.mark.needs("bwrap", "nsenter"))


@pytest.fixture
def project(buggy, monkeypatch):
    monkeypatch.setenv("FARTHING_SANDBOX", "off")
    monkeypatch.setattr("agent.workspace.jobs.job._QUIET_SECONDS", 30)
    buggy.write("server.py", SERVER)
    buggy.write("client.py", CLIENT)
    buggy.write(".gitignore", "port\n")
    buggy.commit()
    return buggy


def shell(command, **options):
    return call("run_command", command=command, **options)


def start(command, timeout=0.01):
    return shell(command, background=True, timeout=timeout)


def send(word):
    return shell(f"{PYTHON} client.py {word}")


def work(farthing, calls, *flags):
    """With no tests to run, and an edit at the end so that the task counts as done."""
    return farthing.fix([*calls, FIX, "Done."], *flags, test=None)


def is_alive(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


SERVE = start(f"{PYTHON} server.py &", timeout=30)


@pytest.mark.parametrize("sandbox", ["off", SANDBOXED])
def test_commands_and_tests_reach_a_server_whose_output_is_read_once(farthing, project, monkeypatch, sandbox):
    monkeypatch.setenv("FARTHING_SANDBOX", sandbox)
    script = [SERVE, send("one"), shell("jobs"), FIX, "Done."]

    run = farthing.fix(script, *ALL, test=f"{PYTHON} client.py test && {UNITTEST}")

    started, reached, listed, _ = run.results
    assert started.startswith("job 1: running")
    assert sys.platform != "linux" or f"on port {project.read('port')}" in started
    assert "pong" in reached and "heard one" in reached
    assert "server.py): running" in listed and "heard" not in listed
    assert (run.code, run.result["type"], run.result["changed_files"]) == (0, "result", ["calc.py"])
    assert "Stopped job 1, which was still running" in run.err
    assert farthing.sql("select count(*) from ledger where tool_name = 'run_command'") == [(3,)]


@pytest.mark.parametrize("sandbox", ["off", SANDBOXED])
def test_a_dead_server_is_reported_to_the_model_and_the_user(farthing, project, monkeypatch, sandbox):
    monkeypatch.setenv("FARTHING_SANDBOX", sandbox)

    run = work(farthing, [SERVE, send("crash"), shell("wait %1"), shell("kill %7")], *ALL)

    assert run.results[2].startswith("job 1: exit 3") and "No job 7. None is running" in run.results[3]
    assert "Job 1 failed with exit 3" in run.err


def test_failing_tests_come_with_what_the_server_said(farthing, project):
    test = f"{PYTHON} client.py test && {UNITTEST}"

    run = farthing.fix([SERVE, call("run_test"), FIX, "Done."], *ALL, test=test)

    assert "[job 1: running" in run.results[1] and "heard test" in run.results[1]


def test_a_job_that_is_stopped_is_no_success_whatever_it_returns(farthing, project):
    polite = start("trap 'echo bye; exit 0' TERM; touch port; while true; do sleep 0.01; done")
    ready = shell("until test -e port; do sleep 0.01; done")

    run = work(farthing, [polite, ready, shell("kill %1"), shell("wait %1")], *ALL)

    assert run.results[2].startswith("job 1: stopped before it finished") and "bye" in run.results[2]
    assert not run.events("tool_result")[3]["ok"]


def test_a_flood_is_condensed_and_secrets_stay_out(farthing, project):
    project.write(".env", "API_TOKEN=hunter2hunter2\n")
    flood = start("cat .env; seq 50000; exit 1", timeout=30)

    run = work(farthing, [flood], *ALL)

    assert run.results[0].startswith("job 1: exit 1") and "read_output(" in run.results[0]
    assert count_tokens(run.results[0]) <= 600 and "hunter2" not in run.out


def test_starting_needs_approval_and_reading_or_stopping_does_not(farthing, project):
    script = [start("sleep 61"), start("sleep 60"), shell("kill -0 %1"), shell("kill %1")]

    run = work(farthing, script, "--allow", "sleep 60")

    refused, started, probed, stopped, _ = run.results
    assert "Denied" in refused and "Denied" in probed
    assert started.startswith("job 1: running") and stopped.startswith("job 1: stopped")


@needs_watcher
@pytest.mark.parametrize("changes", ["watch", "ours"])
def test_what_a_job_writes_is_never_committed_or_undone(farthing, project, monkeypatch, changes):
    monkeypatch.setenv("FARTHING_COMMAND_CHANGES", changes)
    job = start("until test -e port; do sleep 0.01; done; echo late > late.txt")
    meanwhile = shell("touch port; until test -s late.txt; do sleep 0.01; done")
    script = [start("echo early > early.txt", timeout=30), job, meanwhile, FIX, "Done."]

    run = farthing.fix(script, *ALL, "--commit")

    assert run.result["changed_files"] == project.git("show", "--name-only", "--format=").split()
    assert run.result["changed_files"] == ["calc.py"]
    assert "early.txt" in run.err and "late.txt" in run.err
    farthing("undo")
    assert "a - b" in project.read("calc.py")
    assert (project.read("early.txt"), project.read("late.txt")) == ("early\n", "late\n")


@pytest.mark.parametrize(
    ("sandbox", "answer"),
    [("off", "cannot be kept"), pytest.param("require", "Read-only file system", marks=SANDBOXED.marks)],
)
def test_a_job_cannot_change_a_protected_file(farthing, project, monkeypatch, sandbox, answer):
    monkeypatch.setenv("FARTHING_SANDBOX", sandbox)
    script = [start("echo > test_calc.py", timeout=30)]

    run = work(farthing, script, *ALL, "--protect", "test_*.py")

    assert answer in run.results[0] and project.git("status", "--short") == " M calc.py\n"
    assert not (project.root / ".farthing").exists()


@pytest.mark.needs("setsid", "ps")
def test_not_even_a_daemon_outlives_an_agent_that_is_killed(project, tmp_path):
    record = tmp_path / "process"
    daemon = start(f"(setsid sh -c 'echo $$ > {record}; exec sleep 100' &); sleep 100")
    with Provider([daemon, stall()]) as provider:
        command = [sys.executable, "-m", "agent", "fix", "Serve.", *ALL, *model_flags(provider)]
        with subprocess.Popen(command, cwd=project.root, stderr=subprocess.DEVNULL) as agent:
            wait_until(lambda: record.exists() and record.read_text().endswith("\n"))
            process = int(record.read_text())
            assert is_alive(process)
            os.kill(agent.pid, signal.SIGKILL)

    wait_until(lambda: not is_alive(process), seconds=20)
