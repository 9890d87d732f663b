"""Kills, provider faults, many writers, malformed calls and secrets, against a scripted provider.

python -m benchmarks.stress [--quick] [--seed N] [SCENARIO...]
"""

import random
import tempfile
import time
from pathlib import Path

import click

from benchmarks.stress.faults import faults, secrets, writers
from benchmarks.stress.kills import kills
from benchmarks.stress.malformed import malformed

# Each with its full size, and its size for CI.
SCENARIOS = {
    "kills": (kills, 200, 3),
    "faults": (faults, 1000, 40),
    "writers": (writers, 16, 4),
    "malformed": (malformed, 10_000, 150),
    "secrets": (secrets, 20, 3),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--quick", is_flag=True)
@click.option("--seed", default=1)
def main(names: tuple[str, ...], quick: bool, seed: int) -> None:
    for name in names or SCENARIOS:
        scenario, full, small = SCENARIOS[name]
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            summary = scenario(Path(folder).resolve(), small if quick else full, random.Random(seed))
        print(f"{name}: {summary} ({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
