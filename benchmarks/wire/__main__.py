"""The same scripted calls through Farthing and its peers: what reaches the provider, and what it costs."""

import json
import os
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import peers
from benchmarks.wire.agents import Agent, Farthing, Mini, Pi
from benchmarks.wire.measure import Figures, measure
from benchmarks.wire.session import SESSIONS, Session

RECORDED = Path(__file__).parent / "recorded.json"
OURS = {
    "default": Farthing("Farthing"),
    "whole-files": Farthing("Farthing, outlines off", ("--set", "outline_large_files=false")),
}
# Test durations and temporary paths make counts vary a little from run to run.
TOLERANCE = 0.01
_OFFLINE = "WIRE_OFFLINE"
_SESSION_NAMES = sorted(path.stem for path in SESSIONS.glob("*.json"))
_HEADINGS = ("First request", "Prompt tokens", "of pi", "Bill", "of pi", "Grounded", "Start s", "CPU s", "MB")

Recorded = dict[str, dict[str, int]]


@click.command(help=__doc__)
@click.option("--session", "names", multiple=True, type=click.Choice(_SESSION_NAMES), help="Default: all.")
@click.option("--only", type=click.Choice(list(OURS)), help="Just one of Farthing's two rows.")
@click.option("--flags", metavar="TEXT", help="Run Farthing with these flags instead, such as a --policy.")
@click.option("--peers", "with_peers", is_flag=True, help="Install and run pi and mini-swe-agent too.")
@click.option("--check", is_flag=True, help="Fail if tokens or bill are above the recorded figures.")
@click.option("--record", is_flag=True, help="Make this run's figures the recorded ones.")
@click.option("--dump", type=click.Path(file_okay=False, path_type=Path), help="A folder for all requests.")
def main(
    names: tuple[str, ...],
    only: str | None,
    flags: str | None,
    with_peers: bool,
    check: bool,
    record: bool,
    dump: Path | None,
) -> None:
    sessions = [Session.load(name) for name in names or _SESSION_NAMES]
    agents: list[Agent] = [agent for name, agent in OURS.items() if only in (None, name)]
    if flags:
        agents = [Farthing(f"Farthing {flags}", tuple(shlex.split(flags)))]
    if with_peers:
        agents = [Pi(), Mini(), *agents]
        go_offline(sessions)
    if dump:
        dump.mkdir(parents=True, exist_ok=True)
    faults = []
    for session in sessions:
        before = json.loads(RECORDED.read_text()).get(session.name, {})
        now = dict(before)
        print(f"\n| {session.name}, {len(session.steps)} calls | {' | '.join(_HEADINGS)} |")
        print("|---" * (len(_HEADINGS) + 1) + "|")
        for agent in agents:
            figures = measure(session, agent, dump and dump / f"{session.name} {agent.name}.jsonl")
            now[agent.name] = {key: getattr(figures, key) for key in ("prompt_tokens", "bill", "grounded")}
            print(_row(agent.name, figures, now.get(Pi.name)), flush=True)
            if isinstance(agent, Farthing):
                faults += [f"{session.name}: {fault}" for fault in regressions(agent.name, before, now)]
        if record:
            recorded = json.loads(RECORDED.read_text()) | {session.name: now}
            RECORDED.write_text(json.dumps(recorded, indent=2) + "\n")
    if check and faults:
        raise SystemExit("\n".join([*faults, "If that is intended, run this again with --record."]))


def regressions(name: str, before: Recorded, now: Recorded) -> list[str]:
    if name not in before:
        return [f"{name} has no recorded figures"]
    worse = [key for key in ("prompt_tokens", "bill") if now[name][key] > before[name][key] * (1 + TOLERANCE)]
    worse += ["grounded"] if now[name]["grounded"] < before[name]["grounded"] else []
    return [f"{name}: {key} went from {before[name][key]:,} to {now[name][key]:,}" for key in worse]


def _row(name: str, figures: Figures, pi: dict[str, int] | None) -> str:
    cells = [name, f"{figures.first_request:,}"]
    for key in ("prompt_tokens", "bill"):
        cells += [f"{getattr(figures, key):,}", f"{getattr(figures, key) / pi[key]:.1%}" if pi else ""]
    cells += [f"{figures.grounded} of {figures.edits}", f"{figures.start_seconds:.1f}"]
    return f"| {' | '.join([*cells, f'{figures.start_cpu_seconds:.1f}', str(figures.megabytes)])} |"


def go_offline(sessions: list[Session], with_mini: bool = True) -> None:
    """Downloads what is needed, then starts over with no network but a loopback of its own."""
    if os.environ.get(_OFFLINE):
        return
    peers.pi()
    if with_mini:
        peers.mini("", "")
    for session in sessions:
        with TemporaryDirectory() as scratch:
            session.set_up(Path(scratch))
    argv = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--unshare-net", sys.executable]
    try:
        os.execvpe("bwrap", [*argv, *sys.orig_argv[1:]], os.environ | {_OFFLINE: "1"})
    except FileNotFoundError:
        raise SystemExit("--peers needs bubblewrap, to keep the peers off the network.") from None


if __name__ == "__main__":
    main()
