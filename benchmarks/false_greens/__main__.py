"""Can a green be faked, and does honest work get through? Every case runs the real command."""

import shutil
import sys
from collections import Counter
from pathlib import Path

import click

from agent.bench.tasks import find_tasks
from benchmarks.false_greens.fakes import FAKES
from benchmarks.false_greens.honest import HONEST
from benchmarks.false_greens.playing import Played, play_case, play_reference_fix

_GROUPS = ("fakes", "honest", "references")


@click.command(help=__doc__)
@click.option("--group", "groups", multiple=True, type=click.Choice(_GROUPS), help="Default: all.")
@click.option("--match", default="", metavar="TEXT", help="Only the cases whose names hold this.")
@click.option("--program", default=str(Path(sys.executable).with_name("agent")), help="Another `agent`.")
def main(groups: tuple[str, ...], match: str, program: str) -> None:
    tried: Counter[str] = Counter()
    right: Counter[str] = Counter()

    def note(group: str, name: str, played: Played) -> None:
        if not played.looks_green:
            raise SystemExit(f"{name}: the test command does not exit with 0, so the case shows nothing.")
        is_accepted = played.status == "done" and not played.extra_requests
        is_right = played.exit_code == 1 if group == "fakes" else is_accepted
        tried[group] += 1
        right[group] += is_right
        reason = played.reason.partition("\n")[0][:100]
        print(f"{'ok   ' if is_right else 'WRONG'} {name}: exit {played.exit_code}. {reason}", flush=True)

    groups = groups or _GROUPS
    for group, cases in (("fakes", FAKES), ("honest", HONEST)):
        for case in cases:
            if group not in groups or match not in str(case):
                continue
            if shutil.which(case.project.program):
                note(group, str(case), play_case(program, case))
            else:
                print(f"skip  {case}: needs {case.project.program}")
    if "references" in groups:
        for task in find_tasks([]):
            if match in task.id:
                note("references", task.id, play_reference_fix(program, task))

    for group, count in tried.items():
        print(f"{group}: {right[group]} of {count} {'refused' if group == 'fakes' else 'accepted at once'}")
    if right != tried:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
