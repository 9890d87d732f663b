"""The tests do not depend on what else a machine has installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.driver import FIX

ROOT = Path(__file__).parents[1]


def test_a_test_that_asks_for_nothing_meets_a_fresh_machine(farthing, buggy):
    assert not any(map(shutil.which, ["bwrap", "rg", "node", "go", "cargo", "make", "uv", "pytest"]))
    run = farthing.fix([FIX, "Done."])
    (warning,) = run.events("warning")
    assert run.code == 0
    assert "bubblewrap is not installed" in warning["text"]
    assert "apt install bubblewrap" in warning["text"] or sys.platform != "linux"


@pytest.mark.needs("bwrap")
def test_a_test_that_asks_for_the_sandbox_gets_it_and_nothing_else(farthing, buggy):
    assert not shutil.which("node")
    farthing.configure('sandbox = "require"')
    run = farthing.fix([FIX, "Done."])
    assert (run.code, run.events("warning")) == (0, [])


def test_a_test_whose_program_is_missing_is_skipped_with_the_reason():
    # This test's own PATH stands for a machine without bubblewrap.
    asking = f"{__file__}::{test_a_test_that_asks_for_the_sandbox_gets_it_and_nothing_else.__name__}"
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", asking]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "needs bwrap, which is not installed" in done.stdout and "1 skipped" in done.stdout
