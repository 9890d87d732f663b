import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from agent.workspace.atomic import write_atomically


@pytest.fixture(params=["unnamed drafts", "named drafts"])
def path(request, tmp_path, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path = tmp_path / "a.txt"
    path.write_bytes(b"old text")
    return path


@contextmanager
def room_for(size):
    """The kernel then fails a write part of the way through, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_reader_keeps_the_old_file_and_the_mode_stays(path):
    path.chmod(0o640)
    with path.open("rb") as reader:
        write_atomically(path, b"new")
        assert reader.read() == b"old text"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)
    assert list(path.parent.iterdir()) == [path]


def test_a_new_file_gets_the_usual_mode(path):
    write_atomically(path.with_name("b.txt"), b"")
    assert path.with_name("b.txt").stat().st_mode == path.stat().st_mode


@pytest.mark.parametrize("data", [b"new", b"new and longer"])
def test_hard_links_stay_linked(path, data):
    path.with_name("b.txt").hardlink_to(path)
    write_atomically(path, data)
    assert path.with_name("b.txt").read_bytes() == data


@pytest.mark.parametrize("linked", [False, True])
def test_a_write_that_runs_out_of_room_loses_nothing(path, home, linked):
    if linked:
        (home / "link").hardlink_to(path)
    for target in (path, path.parent / "new" / "b.txt"):
        with pytest.raises(OSError, match="too large"), room_for(100):
            write_atomically(target, b"x" * 1000)
    assert path.read_bytes() == b"old text"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_a_kill_leaves_the_old_file_and_nothing_else(tmp_path, moment):
    path = tmp_path / "a.txt"
    path.write_bytes(b"old")
    script = f"""
import os, pathlib
from agent.workspace.atomic import write_atomically
os.{moment} = lambda *_: os.kill(os.getpid(), 9)
write_atomically(pathlib.Path({str(path)!r}), b"new")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
