"""Failing providers, many writers of one ledger, and secrets."""

import json
import threading
import zlib
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.stress.harness import Place, require, results_in, tallied
from tests.scripted import Provider, call, cut, fail, garbage, stall, turn

_FAULTS = [fail(429, retry_after=0), fail(500), fail(503), cut(), stall(), garbage()]
_TURNS = 10
_AT_ONCE = 4


def _browse(body: dict[str, Any]) -> object:
    done = len(results_in(body))
    return call("search_text", pattern=f"p{done}") if done < _TURNS - 1 else "Done."


def faults(folder: Path, requests: int, random: Random) -> str:
    lock, injected, endings = threading.Lock(), Counter[int](), Counter[str]()

    def script(body: dict[str, Any]) -> object:
        with lock:
            if random.random() >= 0.3:
                return _browse(body)
            kind = random.randrange(len(_FAULTS))
            injected[kind] += 1
            return _FAULTS[kind]

    places = [Place(folder, f"r{n}", folder / "home", FARTHING_REQUEST_TIMEOUT="3") for n in range(_AT_ONCE)]
    with Provider(script) as provider:
        while len(provider.requests) < requests:
            running = [(place, place.start(provider, "ask", "Look.")) for place in places]
            endings.update(place.finish(process)["status"] for place, process in running)
    require(
        endings.keys() <= {"done", "provider_error"} and not provider.refusals, f"runs ended as {endings}"
    )
    require(places[0].billed() == tallied(provider), "the ledger differs from the provider's tally")
    failed = places[0].sql("SELECT count(*) FROM failed_requests")[0][0]
    reasons = places[0].sql("SELECT reason, count(*) FROM failed_requests GROUP BY reason")
    require(failed == injected.total(), f"faults by kind were {dict(injected)}, and the ledger has {reasons}")
    sent = len(provider.requests)
    return f"{sent} requests, {failed} failed and recorded; runs {dict(endings)}; ledger equals tally"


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
        files = [*place.home.glob("ledger.db*"), place.output, place.output.with_suffix(".err")]
        seen = [json.dumps(provider.requests).encode(), *(path.read_bytes() for path in files)]
        seen += (zlib.decompress(body) for (body,) in place.sql("SELECT body FROM outputs"))
        require(not any(s.encode() in data for s in (key, password) for data in seen), "a secret got out")
        require(password in (place.root / "notes.txt").read_text(), "a redaction mark was written back")
    return f"{2 * rounds} made-up secrets are in no request, output or database page"
