"""Times the real program in a pseudo-terminal: first paint beside litellm's import, and a key press in an
empty session beside one in a resumed session of 500 steps."""

import asyncio
import os
import pty
import select
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import psutil

from agent.engine.start import Launch, open_session
from agent.ledger.database import Database
from agent.settings.schema import Settings
from tests.scripted import Provider, call, turn

MESSAGES = 50
STEPS_EACH = 10
STARTS = 5
KEYS = 100
ANSWER = "Found it in `values.py`:\n\n- one\n- two\n\n```python\ndef value():\n    return 1\n```\n"
IMPORT_LITELLM = """
import os, time
os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True")
started = time.perf_counter()
import litellm
print(time.perf_counter() - started)
"""


class Terminal:
    def __init__(self, descriptor: int, process: psutil.Process, started: float):
        self._descriptor = descriptor
        self._process = process
        self.started = started

    def wait_for(self, text: str) -> float:
        """The moment at which the text is written to the screen."""
        written = b""
        while text.encode() not in written:
            if not select.select([self._descriptor], [], [], 120)[0]:
                raise TimeoutError(f"{text!r} never appeared.")
            written += os.read(self._descriptor, 1 << 16)
        return time.perf_counter()

    def settle(self) -> None:
        """Until the imports in the background are over."""
        used = -1.0
        while (now := self._process.cpu_times().user) - used > 0.02:
            used = now
            self.drain(0.5)

    def drain(self, seconds: float) -> None:
        while select.select([self._descriptor], [], [], seconds)[0]:
            os.read(self._descriptor, 1 << 16)

    def type_at_once(self, key: str) -> float:
        """The moment at which the key is on the screen."""
        os.write(self._descriptor, key.encode())
        return self.wait_for(key)

    def cpu_seconds(self) -> float:
        used = self._process.cpu_times()
        return float(used.user + used.system)

    def press(self, number: int) -> float:
        key = chr(0x4E00 + number)
        self.drain(0.03)
        started = time.perf_counter()
        return self.type_at_once(key) - started


@contextmanager
def program(*flags: str) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (45, 150))
    started = time.perf_counter()
    command = [sys.executable, "-m", "agent", *flags]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        yield Terminal(ours, psutil.Process(process.pid), started)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def script() -> Iterator[object]:
    lines = count(1, 20)
    for _ in range(MESSAGES):
        for _, line in zip(range(STEPS_EACH - 1), lines, strict=False):
            read = call("read_file_lines", path="values.py", start_line=line, end_line=line + 19)
            yield turn(read, text=f"Reading on from **line {line}**.")
        yield ANSWER


async def record(root: Path, settings: Settings) -> str:
    (root / "values.py").write_text("".join(f"value_{n} = {n}\n" for n in range(10_000)))
    with Database() as database:
        async with open_session(Launch("chat", root, settings), database, lambda _: None) as session:
            for number in range(MESSAGES):
                result = await session.run(f"Look through part {number}.")
                assert result.status == "done", result.reason
            assert session.transcript.state.step == MESSAGES * STEPS_EACH
            return session.id


def first_paint(flags: list[str]) -> None:
    paints = []
    imports = []
    for _ in range(STARTS):
        with program(*flags) as terminal:
            paints.append(terminal.wait_for("@ files") - terminal.started)
        imports.append(float(subprocess.check_output([sys.executable, "-c", IMPORT_LITELLM])))
    paint = median(paints)
    litellm = median(imports)
    print(f"first paint {paint:.2f} s, litellm's import {litellm:.2f} s: {paint / litellm:.2f} (target 0.25)")


def first_key(flags: list[str]) -> None:
    """A key that is pressed as soon as there is a screen, while the engine is still loading behind it."""
    times = []
    cpu_times = []
    for _ in range(STARTS):
        with program(*flags) as terminal:
            terminal.wait_for("@ files")
            times.append(terminal.type_at_once("\u4e00") - terminal.started)
            cpu_times.append(terminal.cpu_seconds())
    print(f"first key shown {median(times):.2f} s after the start (target 1), CPU {median(cpu_times):.2f} s")


def key_press(flags: list[str], session: str) -> None:
    with program(*flags, "--resume", session) as long:
        print(f"500 steps drawn {long.wait_for('Found it') - long.started:.1f} s after the start")
        with program(*flags) as empty:
            empty.wait_for("ctx ")
            empty.settle()
            long.settle()
            # In turns, so that other work on the machine slows both alike.
            pairs = [(empty.press(number), long.press(number)) for number in range(KEYS)]
    medians = []
    for name, times in zip(("empty", "500 steps"), zip(*pairs, strict=True), strict=True):
        medians.append(median(times))
        slow = quantiles(times, n=20)[-1]
        print(f"key press, {name}: median {medians[-1] * 1000:.1f} ms, 95th percentile {slow * 1000:.1f} ms")
    print(f"ratio of medians {medians[1] / medians[0]:.2f} (target 2)")


def main() -> None:
    with TemporaryDirectory() as home, TemporaryDirectory() as folder, Provider(script()) as provider:
        os.environ["FARTHING_HOME"] = home
        root = Path(folder).resolve()
        session = asyncio.run(record(root, Settings(model="openai/scripted", api_base=provider.url)))
        flags = ["-C", str(root), "--model", "openai/scripted", "--api-base", provider.url]
        first_paint(flags)
        first_key(flags)
        key_press(flags, session)


if __name__ == "__main__":
    main()
