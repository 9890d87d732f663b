import os
import shutil

import pytest

from agent.settings.schema import Settings
from agent.workspace.workspace import Workspace
from tests.conftest import Repo


@pytest.mark.parametrize("in_git", [True, False])
def test_every_change_to_a_file_that_is_not_ignored_shows(repo, in_git):
    repo.write(".gitignore", "*.log\n")
    for name in ("same_size.py", "gone.py", "run.sh", "untouched.py"):
        repo.write(name, "old")
    repo.commit()
    if not in_git:
        shutil.rmtree(repo.root / ".git")
    nested = Repo(repo.root / "nested")
    workspace = Workspace(repo.root, Settings())
    before = workspace.fingerprint()

    for name in ("run.log", "__pycache__/a.pyc", ".pytest_cache/last"):
        repo.write(name, "noise")
    assert workspace.fingerprint() == before

    os.utime(repo.write("same_size.py", "new"), (1, 1))
    (repo.root / "gone.py").unlink()
    (repo.root / "run.sh").chmod(0o755)
    repo.write("deep/new.py", "")
    nested.write("inner.py", "")
    changed = workspace.fingerprint().changed_since(before)
    assert changed == ["deep/new.py", "gone.py", "nested/inner.py", "run.sh", "same_size.py"]
