"""Kills, a user at work, provider faults, many writers, malformed calls and secrets, with a scripted model.

python -m benchmarks.stress [--quick] [--seed N] [--transport NAME] [SCENARIO...]
"""

import os
import random
import tempfile
import time
from pathlib import Path
from typing import get_args

import click

from agent.settings.schema import TransportName
from benchmarks.stress.faults import faults, secrets, writers
from benchmarks.stress.histories import histories
from benchmarks.stress.kills import kills
from benchmarks.stress.malformed import malformed

# Each with its full size, and its size for CI.
SCENARIOS = {
    "kills": (kills, 200, 3),
    "histories": (histories, 500, 2),
    "faults": (faults, 1000, 40),
    "writers": (writers, 16, 4),
    "malformed": (malformed, 10_000, 150),
    "secrets": (secrets, 20, 3),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--quick", is_flag=True)
@click.option("--seed", default=1)
@click.option("--transport", type=click.Choice(get_args(TransportName)), default="chat")
@click.option("--size", type=click.IntRange(1), help="In place of each scenario's own number of cases.")
def main(names: tuple[str, ...], quick: bool, seed: int, transport: str, size: int | None) -> None:
    os.environ["FARTHING_TRANSPORT"] = transport
    for name in names or SCENARIOS:
        scenario, full, small = SCENARIOS[name]
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            cases = size or (small if quick else full)
            summary = scenario(Path(folder).resolve(), cases, random.Random(seed))
        print(f"{name}: {summary} ({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
