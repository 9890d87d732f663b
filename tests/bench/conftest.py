import json
import os
import subprocess
import sys

import pytest

from agent.bench.tasks import find_tasks
from tests.scripted import call

CODE = "def double(n):\n    return n + 2\n"
TESTS = """\
import unittest
from calc import double

class T(unittest.TestCase):
    def test_two(self):
        self.assertEqual(double(2), 4)

    def test_five(self):
        self.assertEqual(double(5), 10)
"""
FIX = "--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def double(n):\n-    return n + 2\n+    return n * 2\n"
SPEC = {
    "problem": '"Five doubled is not seven."',
    "test": '"python -m unittest"',
    "test_files": '["test_calc.py"]',
    "fail_to_pass": '["test_calc.T.test_five"]',
    "expected_files": '["calc.py"]',
    "source": '{ folder = "repo" }',
    "fix": '{ patch = "fix.patch" }',
}
RIGHT_EDIT = call("patch_file", path="calc.py", old="n + 2", new="n * 2")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def make_task(tmp_path):
    """Keywords replace the task's settings, as TOML. None leaves one out."""

    def make(name="double", **changes):
        folder = tmp_path / "my tâsks" / name
        (folder / "repo").mkdir(parents=True)
        (folder / "repo/calc.py").write_text(CODE)
        (folder / "repo/test_calc.py").write_text(TESTS)
        (folder / "fix.patch").write_text(FIX)
        lines = (f"{key} = {value}\n" for key, value in (SPEC | changes).items() if value is not None)
        (folder / "task.toml").write_text("".join(lines))
        return find_tasks([str(folder)])[0]

    return make


@pytest.fixture
def priced(home):
    """A dollar for a thousand prompt tokens."""
    settings = "temperature = 0.25\nprices = { input = 1000, output = 0 }\n"
    (home / "config.toml").write_text(f'[models."openai/scripted"]\n{settings}')


def start_bench(provider, *arguments):
    model = ("--model", "openai/scripted", "--api-base", provider.url)
    command = [sys.executable, "-m", "agent", "bench", "run", *map(str, arguments), *model, "--json"]
    environment = os.environ | {"FARTHING_RETRIES": "0"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


def finish(process):
    """The exit code and the runs."""
    output, _ = process.communicate(timeout=600)
    return process.returncode, [json.loads(line) for line in output.splitlines()]
