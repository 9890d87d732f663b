import os
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from agent.workspace.evidence.watch import why_unwatchable
from tests.driver import TEST_CALC, Driver
from tests.programs import needed_programs, plain_path  # noqa: F401 - fixtures for every test
from tests.tool_context import tool_context

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keeps the developer's own settings, keys and ledger out of every test."""
    for name in list(os.environ):
        if name.startswith("FARTHING_") or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")):
            monkeypatch.delenv(name)
    # Options that were meant for this run of pytest must not reach the ones that tests start.
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("FARTHING_HOME", str(folder))
    if why_unwatchable():
        # Nobody else writes to a test's repository, unless the test is about just that.
        monkeypatch.setenv("FARTHING_COMMAND_CHANGES", "ours")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    return folder


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-q")

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path.resolve() / "repo")


@pytest.fixture
def context(repo):
    """What a tool is given, under the default policy."""
    return tool_context(repo.root)


@pytest.fixture
def farthing(repo, capfd, monkeypatch):
    """Runs the real command in `repo`, in this process. See tests/driver.py."""
    monkeypatch.chdir(repo.root)
    return Driver(repo, capfd)


@pytest.fixture
def buggy(repo):
    """A project whose one test fails until `FIX` is applied."""
    repo.write("calc.py", "def add(a, b):\n    return a - b\n")
    repo.write("test_calc.py", TEST_CALC)
    repo.commit()
    return repo
