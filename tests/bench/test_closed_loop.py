"""The closed-loop benchmark's relay, counter, grading and report, on a tiny project and with no network."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from benchmarks.closed_loop import relay, transcript
from benchmarks.closed_loop.arms import Farthing
from benchmarks.closed_loop.counter import Bill, Counter, read_request
from benchmarks.closed_loop.grading import grade, patch_of, verify
from benchmarks.closed_loop.jobs import KINDS, load_job, select_jobs
from benchmarks.closed_loop.provider import CountingProvider, Endpoint
from benchmarks.closed_loop.report import as_table, compare
from benchmarks.closed_loop.runs import Run, load_runs, run_job
from benchmarks.closed_loop.seat_client import RefusedError, ReplyParser
from benchmarks.closed_loop.workspace import fresh_workspace, starting_tree
from benchmarks.wire.provider import AnyClientProvider
from tests.scripted import call, say, turn

TEXT = {"type": "string"}
EDIT = {
    "$defs": {"Edit": {"type": "object", "properties": {"old": TEXT, "all": {"type": "boolean"}}}},
    "properties": {
        "path": TEXT,
        "line": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "edits": {"type": "array", "items": {"$ref": "#/$defs/Edit"}},
    },
}
TOOLS = [{"type": "function", "function": {"name": "edit", "parameters": EDIT}}]
JOB = """
kind = "conversation"
test = "python test_calc.py"
test_files = "test_*.py"
check = "python hidden/check.py"
additions = [{ glob = "*.py", word = "double" }]
messages = [{ text = "What is ONE?", answer_matches = ['\\b1\\b'] }, { text = "Add double(n)." }]
reference = [{ path = "calc.py", new = "def double(n): return 2 * n" }]
"""
GOOD = "ONE = 1\ndef double(n): return n + n\n"


def parse(reply):
    return ReplyParser(reply, {"edit": EDIT}).parse()


def user(text):
    return {"role": "user", "content": text}


@pytest.fixture
def job(tmp_path):
    files = {
        "job.toml": JOB,
        "repo/calc.py": "ONE = 1\n",
        "repo/test_calc.py": "import calc\nassert calc.ONE == 1\n",
        "hidden/check.py": "import calc\nassert calc.double(4) == 8\n",
    }
    for name, text in files.items():
        file = tmp_path / "tiny" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return load_job(tmp_path / "tiny")


def test_a_reply_keeps_strings_exact_and_types_the_rest():
    code = '\n  if a < b: print("</arg> \\n &amp;")\n'
    reply = f"""Two calls.
        <call name="edit"><arg name="path">12</arg> <arg name="line">12</arg>
        <arg name="edits"><item><arg name="old">{code}</arg><arg name="all">true</arg></item></arg></call>
        <call name="edit"><arg name="edits">[{{"old": "a\\nb"}}]</arg></call>"""

    assert parse(reply) == {
        "text": "Two calls.",
        "calls": [
            {"name": "edit", "arguments": {"path": "12", "line": 12, "edits": [{"old": code, "all": True}]}},
            {"name": "edit", "arguments": {"edits": [{"old": "a\nb"}]}},
        ],
    }


@pytest.mark.parametrize(
    "reply",
    [
        " \n",
        '<call name="edit"><arg name="path">a</arg>',
        '<call name="edit"><arg name="path">a<arg name="line">1</arg></call>',
        '<call name="edit"><arg name="path">a</arg><arg name="path">b</arg></call>',
        '<call name="edit"><arg name="line">twelve</arg></call>',
        '<call name="edit">{"path": "a"}</call>',
        "<call name=edit></call>",
        '<invoke name="edit"></invoke>',
    ],
)
def test_a_malformed_reply_is_refused(reply):
    with pytest.raises(RefusedError):
        parse(reply)


def test_a_seat_pages_shows_only_what_is_new_and_announces_jobs(tmp_path):
    def seat(command, reply=""):
        argv = [tmp_path / "s/seat", command]
        done = subprocess.run(argv, input=reply, capture_output=True, text=True, timeout=60)
        return done.stdout + done.stderr

    lines = [f"line {number}" for number in range(4000)]
    first = [user("\n".join(lines))]

    def serve(model):
        with model:
            replies = [model.answer({"tools": TOOLS, "messages": first})]
            longer = [*first, {"role": "assistant", "content": "Hello."}, user("Go on.")]
            replies.append(model.answer({"tools": TOOLS, "messages": longer}))
            replies.append(model.answer({"tools": TOOLS, "messages": [user("Folded.")]}))
            model.begin_job()
            replies.append(model.answer({"messages": [user("Another.")]}))
        return replies

    with ThreadPoolExecutor() as pool:
        serving = pool.submit(serve, relay.Relay(tmp_path / "s"))
        while not (tmp_path / "s/request.json").exists() and not serving.done():
            time.sleep(0.01)
        pages = [seat("next")]
        early = seat("reply", "Too soon.")
        pages.append(seat("more"))
        malformed = seat("reply", '<call name="edit">')
        second = seat("reply", "Hello.")
        third = seat("reply", '<call name="edit"><arg name="line">3</arg></call>')
        fourth = seat("reply", "Done.")
        last = seat("reply", "Done too.")

    assert max(map(len, pages)) < 28_000 and "PAGE 1 OF 2" in pages[0]
    assert [line for line in "".join(pages).splitlines() if line.startswith("line ")] == lines
    assert early.startswith("REFUSED") and malformed.startswith("REFUSED")
    assert "Go on." in second and "line 1" not in second and "Hello." not in second
    assert "whole" in third and '"name":"edit"' in third
    assert fourth.startswith("NEW, UNRELATED JOB") and last.startswith("ALL JOBS ARE DONE")
    assert [reply.text for reply in serving.result()] == ["Hello.", "", "Done.", "Done too."]
    assert serving.result()[1].calls[0].arguments == '{"line":3}'


def test_a_seat_says_when_its_server_has_failed(tmp_path):
    with pytest.raises(RuntimeError), relay.Relay(tmp_path / "s"):
        raise RuntimeError

    assert b"HAS STOPPED" in subprocess.check_output([tmp_path / "s/seat", "next"], timeout=60)


def test_the_bill_charges_each_token_once_at_its_price():
    counter = Counter()
    first = [user("one two three")]
    second = [*first, {"role": "assistant", "content": "four"}, user("five six")]
    usages = [counter.count(read_request({"messages": sent}), say("four")) for sent in (first, second)]

    assert [(usage.prompt_tokens, usage.cached_tokens) for usage in usages] == [(7, 0), (18, 7)]
    assert Bill.of(usages) == Bill(written=10, new_input=13.75, cache_reads=7 * 0.1, first_request=8.75)


def test_an_endpoint_is_counted_by_our_counter(tmp_path):
    script = [turn(call("edit", path="a"), text="Editing.")]
    body = {"model": "m", "stream": True, "messages": [user("one two three")], "tools": TOOLS}
    upstream = AnyClientProvider(script, key="secret")
    with upstream, CountingProvider(Endpoint(upstream.url, "real", "secret"), tmp_path / "t") as provider:
        streamed = httpx.post(f"{provider.url}/chat/completions", json=body)
        failed = httpx.post(f"{provider.url}/chat/completions", json=body)

    (exchange,) = provider.exchanges
    assert (streamed.status_code, failed.status_code, upstream.requests[0]["model"]) == (200, 400, "real")
    assert json.loads(exchange.reply.calls[0].arguments) == {"path": "a"}
    assert exchange.usage.total_tokens == upstream.tally[0].total_tokens


@pytest.mark.parametrize(
    ("files", "answer", "problems"),
    [
        ({"calc.py": GOOD}, "It is 1.", []),
        ({"calc.py": GOOD}, "It is 10.", ["The answer"]),
        ({}, "1", ["No line wi", "The hidden"]),
        ({"calc.py": GOOD, "test_calc.py": "assert False"}, "1", ["The tests "]),
        ({"calc.py": GOOD + "ONE = 2", "test_calc.py": ""}, "1", ["The projec"]),
    ],
)
def test_grading(job, files, answer, problems):
    tree = starting_tree(job)
    with fresh_workspace(job, tree) as workspace:
        assert not (workspace.root / "hidden").exists()
        for name, text in files.items():
            (workspace.root / name).write_text(text)
        patch = patch_of(tree, workspace.root)

    assert [problem[:10] for problem in grade(job, tree, patch, [answer, ""])] == problems


def test_verify_refuses_checks_that_cannot_fail(job):
    tree = starting_tree(job)

    assert verify(job, tree) == []
    assert verify(job.model_copy(update={"check": "true"}), tree) == ["The checks pass at the start."]


class Scripted:
    def __init__(self, *replies):
        self.replies = list(replies)

    def begin_job(self):
        pass

    def answer(self, body):
        return self.replies.pop(0) if self.replies else say("Done.")


def test_a_conversation_runs_through_the_real_command(job, tmp_path):
    model = Scripted(say("It is 1."), turn(call("run_command", command=f"printf '{GOOD}' > calc.py")))
    arm = Farthing(Path(sys.executable).with_name("agent"))

    run = run_job(job, arm, model, tmp_path / "out", "ours")

    assert (run.problems, run.endings, run.requests) == ([], ["end_turn", "end_turn"], 3)
    assert load_runs(tmp_path / "out") == [run]
    shown = "\n".join(transcript.describe(tmp_path / "out/ours/tiny.1/transcript.jsonl"))
    assert "Request 2, for message 2" in shown and "    | def double(n)" in shown


def test_the_report_compares_only_jobs_that_both_arms_ran():
    def run(label, job, bill, problems=()):
        counts = {"requests": 2, "prompt_tokens": 10, "completion_tokens": 1, "bill": Bill(bill, 0, 0, 0)}
        about = {"kind": "feature", "set_aside": job == "c", "problems": list(problems), "endings": []}
        return Run(label=label, job=job, **counts, **about)

    runs = [run("pi", job, 100) for job in "abc"]
    runs += [run("ours", "a", 20), run("ours", "a", 40, ["wrong"]), run("ours", "b", 50)]
    runs += [run("ours", "c", 70), run("ours", "unpaired", 999)]

    rows = compare(runs, "pi")

    ours = {row.group: row for row in rows if row.label == "ours"}
    assert (ours["all"].bill_ratio, ours["all"].jobs, ours["all"].figures["passes"]) == (0.5, 3, 2.5)
    assert ours["all"].interval == pytest.approx((0.3, 0.7))
    assert (ours["set aside"].bill_ratio, ours["set aside"].interval) == (0.7, None)
    assert "30% to 70%" in as_table(rows, "pi")


def test_every_job_loads_and_each_kind_has_one_set_aside():
    assert {job.kind for job in select_jobs(("set-aside",))} == set(KINDS)
    assert not any(job.set_aside for job in select_jobs(("open", *KINDS)))
