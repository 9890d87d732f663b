import json
import tomllib

from agent.bench.faults import possible_faults
from tests.driver import FIX, TEST_CALC, model_flags
from tests.scripted import Provider

TEST = "python -S -m unittest"


def test_tasks_are_made_from_a_past_fix_and_a_seeded_fault_and_a_cascade_runs_one(farthing, repo, tmp_path):
    repo.write("calc.py", "def add(a, b):\n    return a - b\n\n\nUNTESTED = 1\n")
    repo.commit()
    repo.write("calc.py", repo.read("calc.py").replace("a - b", "a + b"))
    repo.write("test_calc.py", TEST_CALC)
    repo.commit()
    made = farthing("bench", "make", tmp_path / "tasks", "--test", TEST)
    assert made.code == 0
    assert "calc.py:5: left out" in made.err
    commit, fault = sorted((tmp_path / "tasks").iterdir())
    assert tomllib.loads((commit / "task.toml").read_text())["problem"] == "Work"
    assert "+    return a - b" in (fault / "fault.patch").read_text()
    assert farthing("bench", "run", "--verify", tmp_path / "tasks").code == 0

    def answer(body):
        return FIX if body["model"] == "strong" else "I cannot."

    flags = ["--escalate-to", "openai/strong", "--json"]
    for setting in ("max_handbacks=0", "stop_at_green=true", "opening_coverage_seconds=0"):
        flags += ["--set", setting]
    with Provider(answer) as provider:
        ran = farthing("bench", "run", fault, *model_flags(provider), *flags)
    assert {run["arm"]: run["verdict"] for run in map(json.loads, ran.out.splitlines())} == {
        "default": "not_fixed",
        "openai/strong default": "fixed",
        "default then openai/strong": "fixed",
    }


def test_a_repository_with_no_commit_is_refused(farthing, repo, tmp_path):
    ran = farthing("bench", "make", tmp_path / "tasks", "--test", TEST)
    assert ran.code == 2
    assert "with a commit" in ran.err


def test_faults_spare_strings_comments_and_type_arguments():
    source = b'fn f(v: Vec<u8>) -> bool { g(a, b) < 2 && true && h("1 + 1") } // a + b'
    assert {fault.new for fault in possible_faults("a.rs", source)} == {
        b"(b, a)",
        b"<=",
        b"3",
        b"||",
        b"false",
        b"a",
    }


def test_a_statement_can_be_lost_unless_it_is_alone_in_its_block():
    source = b"def f(a):\n    a.sort()\n    if a:\n        a.pop()\n"
    assert [fault.made_in(source) for fault in possible_faults("a.py", source)] == [
        b"def f(a):\n    if a:\n        a.pop()\n"
    ]
