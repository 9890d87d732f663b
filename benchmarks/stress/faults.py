"""Failing providers, many writers of one ledger, and secrets."""

import json
import os
import re
import threading
import zlib
from collections import Counter
from multiprocessing.connection import wait
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.stress.harness import PATIENCE_SECONDS, Place, require, tallied, uses_litellm
from tests.scripted import Provider, call, cut, fail, garbage, stall, turn
from tests.scripted.conversation import results_in

# Each with the words by which the ledger must tell it from the others.
_FAULTS = {
    "429": (fail(429, retry_after=0), "HTTP 429"),
    "500": (fail(500), "HTTP 500"),
    "503": (fail(503), "HTTP 503"),
    "cut": (cut(), "broke off: .*(Connection error|peer closed)"),
    "stall": (stall(), "sent nothing"),
    "garbage": (garbage(), "broke off: .*(Expecting value|not a JSON object)"),
}
# The limit also runs while litellm prepares a request. For a process's first that takes half a second of
# CPU, which a busy machine stretches to several seconds: a short limit would record stalls that nobody sent.
_STALL_SECONDS = "5"
_LITELLM_STALL_SECONDS = "20"
_TURNS = 10
_AT_ONCE = 4


def _browse(body: dict[str, Any]) -> object:
    done = len(results_in(body))
    return call("search_text", pattern=f"p{done}") if done < _TURNS - 1 else "Done."


def faults(folder: Path, requests: int, random: Random) -> str:
    lock, injected, endings = threading.Lock(), Counter[str](), Counter[str]()

    def script(body: dict[str, Any]) -> object:
        with lock:
            if random.random() >= 0.3:
                return _browse(body)
            kind = random.choice(list(_FAULTS))
            injected[kind] += 1
            return _FAULTS[kind][0]

    home = folder / "home"
    usual_seconds = _LITELLM_STALL_SECONDS if uses_litellm() else _STALL_SECONDS
    # A machine that is busy enough to hold a run up for that long needs a longer limit.
    seconds = os.environ.get("FARTHING_REQUEST_TIMEOUT", usual_seconds)
    places = [Place(folder, f"r{n}", home, FARTHING_REQUEST_TIMEOUT=seconds) for n in range(_AT_ONCE)]
    with Provider(script) as provider:
        running = {place: place.start(provider, "ask", "Look.") for place in places}
        while running:
            ended = wait([process.sentinel for process in running.values()], PATIENCE_SECONDS)
            require(ended, "the runs hang")
            for place in [place for place, process in running.items() if process.sentinel in ended]:
                endings[place.finish(running.pop(place))["status"]] += 1
                if len(provider.requests) < requests:
                    running[place] = place.start(provider, "ask", "Look.")
    require(
        endings.keys() <= {"done", "provider_error"} and not provider.refusals, f"runs ended as {endings}"
    )
    recorded = Counter(_kind(reason) for (reason,) in places[0].sql("SELECT reason FROM failed_requests"))
    require(recorded == injected, f"the faults were {dict(injected)}, and the ledger has {dict(recorded)}")
    require(places[0].billed() == tallied(provider), "the ledger differs from the provider's tally")
    broken = injected["cut"] + injected["stall"] + injected["garbage"]
    [(lost,)] = places[0].sql("SELECT count(*) FROM ledger WHERE purpose = 'lost' AND estimated")
    require(lost == broken, f"{broken} streams broke, and the ledger has {lost} lost requests")
    return (
        f"{len(provider.requests)} requests, {recorded.total()} failed and recorded {dict(recorded)}; "
        f"runs {dict(endings)}; ledger equals tally, and has an estimate for each of {lost} broken streams"
    )


def _kind(reason: str) -> str:
    return next((kind for kind, (_, words) in _FAULTS.items() if re.search(words, reason)), reason)


def writers(folder: Path, agents: int, random: Random) -> str:
    places = [Place(folder, f"r{n}", folder / "home") for n in range(agents)]
    with Provider(_browse) as provider:
        running = [(place, place.start(provider, "ask", f"Look {random.random()}.")) for place in places]
        require(all(place.finish(process)["status"] == "done" for place, process in running), "a run failed")
    rows = places[0].billed()
    require(rows == tallied(provider) and len(rows) == agents * _TURNS, "rows were lost")
    return f"{agents} agents created and wrote one ledger at once; all {len(rows)} rows are there"


def secrets(folder: Path, rounds: int, random: Random) -> str:
    pries = turn(
        call("read_file_lines", path=".env"),
        call("read_file_lines", path="notes.txt"),
        call("search_text", pattern="."),
        call("run_command", command="cat .env notes.txt; env; seq 5000; cat .env"),
        call("run_test"),
        call("patch_file", path="notes.txt", old="keep", new="kept"),
    )
    for number in range(rounds):
        key, password = (f"{random.getrandbits(120):030x}" for _ in range(2))
        place = Place(folder, f"r{number}", OPENAI_API_KEY=key)
        (place.root / ".env").write_text(f"DB_PASSWORD={password}\n")
        (place.root / "notes.txt").write_text(f"keep\n{key}\n{password}\n")
        test = f"echo 'FAILED test_a.py::test_b - '$(cat .env); grep -q kept notes.txt # {number}"
        with Provider([pries, "Done."]) as provider:
            result = place.finish(
                place.start(provider, "fix", f"Use {key}", "--test", test, "--approve", "all")
            )
        require(result["status"] == "done", f"{result}")
        ledger = [path for path in place.home.rglob("*") if "ledger.db" in str(path) and path.is_file()]
        files = [*ledger, place.output, place.output.with_suffix(".err")]
        seen = [json.dumps(provider.requests).encode(), *(path.read_bytes() for path in files)]
        seen += (zlib.decompress(body) for (body,) in place.sql("SELECT body FROM outputs"))
        require(not any(s.encode() in data for s in (key, password) for data in seen), "a secret got out")
        require(password in (place.root / "notes.txt").read_text(), "a redaction mark was written back")
    return f"{2 * rounds} made-up secrets are in no request, output or database page"
