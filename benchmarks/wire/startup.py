"""How soon Farthing and pi send their first request, and how much memory they hold, in each protocol.

Starts are timed in turns, so that other work on the machine slows all alike. Memory is the most that
the process holds at any request of a whole session.
"""

import compileall
from pathlib import Path
from statistics import median

import click

import agent as package
from benchmarks.wire.__main__ import go_offline
from benchmarks.wire.agents import PROTOCOLS, Agent, Farthing, Pi
from benchmarks.wire.measure import measure, measure_start
from benchmarks.wire.session import Session


@click.command(help=__doc__)
@click.option("--protocol", "protocols", multiple=True, type=click.Choice(PROTOCOLS), help="Default: all.")
@click.option("--starts", default=7, type=click.IntRange(1), help="How many starts each median is of.")
@click.option("--no-memory", is_flag=True, help="Leave out the whole sessions, which take most of the time.")
def main(protocols: tuple[str, ...], starts: int, no_memory: bool) -> None:
    session = Session.load("click")
    go_offline([session], with_mini=False)
    # An install compiles the package, but a checkout may never have been.
    compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    print("| Protocol | Agent | Start s | Of pi's | CPU s | Of pi's | MB |\n|---|---|--:|--:|--:|--:|--:|")
    for protocol in protocols or PROTOCOLS:
        pi = Pi(protocol)
        # Like pi, the first of these sends the task alone. The others look for its code, and run the tests.
        bare = Farthing("Farthing, task alone", ("--no-first-test", "--set=open_from_words=false"), protocol)
        ranked = Farthing("Farthing, with related code", ("--no-first-test",), protocol)
        usual = Farthing("Farthing, with failing tests", (), protocol)
        medians = _median_starts(session, [pi, bare, ranked, usual], starts)
        for agent, figures in medians.items():
            cells = [protocol, agent.name]
            for figure, pis_figure in zip(figures, medians[pi], strict=True):
                cells += [f"{figure:.2f}", f"{figure / pis_figure:.2f}"]
            plays_whole_session = agent in (pi, usual) and not no_memory
            cells.append(str(measure(session, agent).megabytes) if plays_whole_session else "")
            print(f"| {' | '.join(cells)} |", flush=True)


def _median_starts(session: Session, agents: list[Agent], starts: int) -> dict[Agent, list[float]]:
    """For each agent, its seconds on the clock and on the CPU."""
    rounds = [{agent: measure_start(session, agent) for agent in agents} for _ in range(starts)]
    return {
        agent: [median(times) for times in zip(*(each[agent] for each in rounds), strict=True)]
        for agent in agents
    }


if __name__ == "__main__":
    main()
