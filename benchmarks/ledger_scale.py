"""How the ledger's commands scale with its size. Run: python -m benchmarks.ledger_scale

Both ledgers hold copies of one made-up session of 20 requests, spread over a year and ten repositories.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from agent.cli.root import run
from agent.ledger.database import Database
from agent.ledger.journal import timestamp
from tests.ledger.story import Story, read

SIZES = (10_000, 100_000)
REQUESTS = 20
COMMANDS = {"list": 15, "show": 15, "doctor": 15, "usage": 3, "export": 1, "metrics": 1}


def build(home: Path, requests: int) -> None:
    story = Story("first")
    for number in range(REQUESTS):
        story.step(read(f"module_{number}.py"))
    with Database(home / "ledger.db") as database:
        story.end().save(database)
        copies = requests // REQUESTS - 1
        with database.transaction() as connection:
            for copy in range(copies):
                when = timestamp(datetime.now(UTC) - timedelta(days=365 * (copies - copy) / copies))
                name = f"{copy:012x}"
                repository = "/repo" + "x" * (copy % 10)
                row = (name, repository, when, when)
                connection.execute("INSERT INTO sessions VALUES (?, NULL, ?, 'fix', ?, ?)", row)
                connection.execute(
                    "INSERT INTO events (session, type, time, data)"
                    " SELECT ?, type, ?, data FROM events WHERE session = 'first' ORDER BY id",
                    (name, when),
                )


def command(home: Path, name: str) -> None:
    os.environ["FARTHING_HOME"] = str(home)
    scope = ["--repository", "/repo"] if name in ("show", "doctor") else []
    with redirect_stdout(io.StringIO()):
        assert run(["ledger", name, *scope]) == 0


def cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def fastest(jobs: list[Callable[[], object]], rounds: int) -> list[float]:
    """In CPU time. The jobs take turns, so that a busy spell falls on them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for at, job in enumerate(jobs):
            started = cpu_seconds()
            job()
            best[at] = min(best[at], cpu_seconds() - started)
    return best


def python(code: str) -> None:
    environment = {**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL, env=environment)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(size)) for size in SIZES]
        for home, size in zip(homes, SIZES, strict=True):
            build(home, size)
        print(f"{'requests':10}{SIZES[0]:>12,}{SIZES[1]:>12,}   ratio")
        for name, rounds in COMMANDS.items():
            small, large = fastest([partial(command, home, name) for home in homes], rounds)
            print(f"{name:10}{small * 1000:9,.0f} ms{large * 1000:9,.0f} ms{large / small:8.2f}")
        scripts = ("from agent.cli.root import run; run(['ledger', 'list'])", "import litellm")
        listing, litellm = fastest([partial(python, code) for code in scripts], rounds=3)
        print(f"list as a new process: {listing:.2f} s, {listing / litellm:.0%} of importing litellm")


if __name__ == "__main__":
    main()
