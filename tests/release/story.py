"""The work that the release did to write its stored ledger, and the reports that are read from one."""

import json
import re

from tests.driver import FIX, TEST_CALC
from tests.release.surface import json_fields
from tests.scripted import call, fail, turn

BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
TASK = "Make add add."
PRICES = '[models."openai/scripted"]\nprices = { input = 1, cache_read = 0.1, output = 5 }\n'
# By name, so that no machine's path to Python is stored.
TEST = "python3 -B -S -m unittest"
FOLD_OFTEN = ("--set", "fold=periodic", "--set", "fold_every=3", "--set", "keep_steps=1")


def write_project(repo):
    repo.write("calc.py", BUGGY)
    repo.write("test_calc.py", TEST_CALC)
    repo.write("rates.txt", "".join(f"rate {number} is {number * 7}\n" for number in range(150)))
    repo.commit()


def ask(farthing):
    """A question, which a sub-agent answers."""
    script = [
        call("explore", question="Where is add?"),
        call("search_symbol", name="add"),
        "In calc.py.",
        "It is in calc.py.",
    ]
    return farthing.ask(script, "--tools", "read,explore", task="Where is add?")


def fix(farthing):
    """A fix with a failed request, an output too long to show, a fold, a plan, an edit and a new file."""
    new_file = {"tool": "write_file", "params": {"path": "NOTES.md", "content": "add adds.\n"}}
    script = [
        fail(429, retry_after=0),
        call("read_file_lines", path="rates.txt"),
        call("run_command", command="seq 1 3000"),
        turn(call("search_text", pattern="add"), call("read_file_lines", path="missing.py")),
        call("note", finding="add subtracts."),
        FIX,
        call("run_plan", steps=[new_file, {"tool": "run_test", "params": {}}]),
        "It adds now.",
    ]
    return farthing.fix(script, "--tools", "all", "--approve", "all", *FOLD_OFTEN, task=TASK, test=TEST)


def bench(farthing):
    """A batch of one shipped task under two policies. The scripted model fixes nothing."""
    policies = ("--policy", "default", "--policy", "baseline", "--set", "max_handbacks=0")
    words = ("bench", "run", "py-last-page", "--name", "first", *policies, "--json")
    return farthing.scripted(lambda _: "I give up.", *words)


def report_fields(farthing, ask_session, fix_session):
    """The fields of each command's JSON."""
    command_lines = {
        "list": ["ledger", "list"],
        "show": ["ledger", "show", fix_session],
        "show with a sub-agent": ["ledger", "show", ask_session],
        "top": ["ledger", "top", fix_session],
        "usage": ["ledger", "usage", *("--by", "day", "--by", "model", "--by", "policy")],
        "ledger doctor": ["ledger", "doctor", fix_session],
        "compare": ["ledger", "compare", ask_session, fix_session],
        "report": ["ledger", "report", fix_session],
        "metrics": ["ledger", "metrics"],
        "prune": ["ledger", "prune", "--dry-run"],
        "replay": ["replay", fix_session, "--policy", "baseline"],
        "bench compare": ["bench", "compare", str(farthing.home / "batch.jsonl")],
    }
    for name, words in command_lines.items():
        ran = farthing(*words, "--json")
        assert ran.code == 0, ran.err
        yield from json_fields(json.loads(ran.out), name)
    for row in farthing("ledger", "export", "--json").out.splitlines():
        yield from json_fields(json.loads(row), "export")
    for metric in re.findall(r"^# TYPE (.+)", farthing("ledger", "metrics").out, re.MULTILINE):
        yield f"metric {metric}"


def doctor_fields(farthing):
    report = json.loads(farthing("doctor", "--json").out)
    yield from json_fields(report["checks"], "checks")
    for key, setting in report["settings"].items():
        yield from (f"settings.{key}.{field}" for field in setting)
