"""kill -9 at a random moment, then a resume."""

import time
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.stress.harness import Place, require, tallied
from tests.scripted import Provider, call
from tests.scripted.conversation import results_in

_OLD, _NEW = "old line\n" * 20_000, "new line\n" * 20
_FIX = ("fix", "--test", "grep -q new a.txt", "--approve", "all")
_WORK = [
    call("write_file", path="a.txt", content=_NEW),
    call("run_command", command="echo 1 >> log; sleep 0.05"),
    call("write_file", path="b.txt", content=_NEW),
    call("run_command", command="echo 2 >> log; sleep 0.05"),
]


def _next_step(body: dict[str, Any]) -> object:
    """Asks again for what did not run and for an interrupted write, but never for a command that began."""
    done = 0
    for result in results_in(body):
        unsure = result.startswith("Interrupted") and _WORK[done].name == "write_file"
        done += not (result.startswith("Not run") or unsure)
    return _WORK[done] if done < len(_WORK) else "Done."


def kills(folder: Path, count: int, random: Random) -> str:
    seen: Counter[str] = Counter()
    _attempt(Place(folder, "warm-up"), None, seen)
    span, tries = _attempt(Place(folder, "timing"), None, seen), 0
    while seen["kills"] < count:
        tries += 1
        require(tries < count * 5, "the runs keep ending before the kill")
        _attempt(Place(folder, f"kill-{tries}"), random.uniform(0, span), seen)
    return (
        f"{seen['kills']} kills, all brought to the right end; {seen['resumed']} by a resume and the rest "
        f"before a task was recorded; {seen['interrupted']} in a call; "
        f"{seen['in flight']} with a reply sent by the provider and not yet read; "
        f"{seen['estimates']} requests booked as estimates"
    )


def _attempt(place: Place, delay: float | None, seen: Counter[str]) -> float:
    (place.root / "a.txt").write_text(_OLD)
    with Provider(_next_step) as provider:
        process = place.start(provider, *_FIX, "Work.")
        started = time.monotonic()
        process.join(delay)
        process.kill()
        process.join()
        seconds = time.monotonic() - started
        if process.exitcode == -9:
            seen["kills"] += 1
            resumable = _check_wreck(place)
            seen["resumed"] += resumable
            process = place.start(provider, *_FIX, "--continue" if resumable else "Work.")
        result = place.finish(process)
    require(result["status"] == "done" and not provider.refusals, f"{result} {provider.refusals}")
    require({"a.txt", "b.txt"} <= set(result["changed_files"]), f"a change went unrecorded: {result}")
    require(all((place.root / name).read_text() == _NEW for name in ("a.txt", "b.txt")), "wrong content")
    interrupted = any(text.startswith("Interrupted") for text in results_in(provider.requests[-1]))
    log = (place.root / "log").read_text().split()
    require(log == ["1", "2"] or (interrupted and log in (["1"], ["2"])), f"commands ran as {log}")
    unbooked = Counter(tallied(provider)) - Counter(place.billed())
    require(not Counter(place.billed()) - Counter(tallied(provider)), "a row that the provider never sent")
    estimates = len(place.sql("SELECT 1 FROM ledger WHERE purpose = 'lost'"))
    require(unbooked.total() <= estimates <= 1, f"{unbooked.total()} replies unread, {estimates} estimated")
    seen.update({"interrupted": interrupted, "in flight": unbooked.total(), "estimates": estimates})
    return seconds


def _check_wreck(place: Place) -> bool:
    """Whether there is a task to resume."""
    for path in place.root.iterdir():
        if path.name not in (".git", "log", ".farthing"):
            require(path.name in ("a.txt", "b.txt"), f"a stray file {path}")
            require(path.read_text() in (_OLD, _NEW), f"{path} is half written")
    if not (place.home / "ledger.db").exists() or not place.sql("SELECT 1 FROM sqlite_master"):
        return False
    require(place.sql("PRAGMA integrity_check") == [("ok",)], "the database is damaged")
    counts = dict(place.sql("SELECT type, count(*) FROM events GROUP BY type"))
    require(counts.get("usage", 0) >= counts.get("reply", 0), "a reply was read before it was booked")
    return "user" in counts
