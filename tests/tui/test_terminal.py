import os
import pty
import select
import signal
import subprocess
import sys
import termios

import pytest

from tests.scripted import Provider

COMMAND = "!echo $$ > pid; echo $((6 * 7))x; exec sleep 600"


def read_until(terminal, text):
    written = b""
    while text.encode() not in written:
        assert select.select([terminal], [], [], 60)[0], written
        written += os.read(terminal, 1 << 16)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 0), (signal.SIGHUP, 129)])
def test_a_signal_or_a_closed_terminal_ends_the_program_and_its_command(repo, number, code):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    with Provider() as provider:
        arguments = ["-m", "agent", "-C", repo.root, "--api-base", provider.url, COMMAND]
        program = subprocess.Popen([sys.executable, *arguments], stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        try:
            with os.fdopen(ours, "rb"):
                read_until(ours, "42x")
                program.send_signal(number)
                if number == signal.SIGTERM:
                    read_until(ours, "\x1b[?1049l")
                    program.wait(60)
            assert program.wait(60) == code
        finally:
            program.kill()
    with pytest.raises(ProcessLookupError):
        os.kill(int(repo.read("pid")), 0)
