import json
import random
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.bench.intervals import difference, ratio
from agent.bench.results import Run, Store, as_json_lines
from agent.cli.root import run as agent
from agent.ledger.database import Database


def runs(arm, fixes, tokens, batch="b", price=1e-6):
    """A task for each letter: y fixed, n not, u unfinished, b broken."""
    verdicts = {"y": "fixed", "n": "not_fixed", "u": "unfinished", "b": "broken"}
    return [
        Run(batch=batch, task=f"t{at}", arm=arm, repeat=1, verdict=verdicts[letter], requests=2).updated(
            prompt_tokens=tokens * (at + 1), cost=price and price * tokens * (at + 1)
        )
        for at, letter in enumerate(fixes)
    ]


@pytest.fixture
def compare(capsys):
    def compare(stored, *arguments):
        with Database() as database:
            for run in stored:
                Store(database).save(run)
        code = agent(["bench", "compare", *map(str, arguments)])
        captured = capsys.readouterr()
        return code, captured.out, captured.err

    return compare


def test_totals_and_pairs(compare):
    _, out, _ = compare(runs("baseline", "yyyynnb", 1000) + runs("default", "yyynnub", 400), "--json")
    data = json.loads(out)
    total, [contrast] = data["arms"]["baseline"]["total"], data["contrasts"]
    assert (total["runs"], total["fixed"], total["tokens"], total["tokens_per_request"]) == (
        6,
        4,
        21000,
        1750,
    )
    assert total["cost_per_fix"] == pytest.approx(0.021 / 4)
    assert (contrast["pairs"], contrast["unpaired"], contrast["fix_rate"]["value"]) == (5, 1, -0.2)
    assert contrast["ratios"]["tokens"]["value"] == 0.4


def test_repeats_of_a_few_tasks_are_too_few_to_tell(compare):
    once = runs("baseline", "yy", 1000) + runs("default", "nn", 400)
    _, out, _ = compare([run.updated(repeat=repeat) for run in once for repeat in range(10)], "--markdown")
    assert "too few runs to tell (2 paired tasks" in out
    assert "| default | baseline | 20 | -100 | 40% |" in out


def test_runs_that_the_clock_ended_are_pointed_out(compare):
    ended, cut = runs("default", "nn", 400)
    _, out, _ = compare([ended, cut.updated(status="timeout")], "--markdown")
    assert "1 run stopped at the time limit" in out and "(t1)" in out


def test_an_unknown_price_stays_unknown(compare):
    stored = runs("baseline", "yyyyy", 1000, price=None) + runs("default", "yyyyy", 2000, price=None)
    code, out, err = compare(stored, "--max-cost-rise", 50)
    assert "$" not in out
    assert "unknown" in out
    assert code == 1
    assert "100.0% above baseline in tokens" in err


@pytest.mark.parametrize(
    ("fixes", "tokens", "breach"),
    [
        ("yyyyn", 1100, ""),
        ("yyynn", 1000, "20.0 points fewer"),
        ("yyyyn", 1101, "10.1% above"),
        ("yyyyu", 1000, "a grade for only 4"),
        ("uuuuu", 1000, "a grade for only 0"),
    ],
)
def test_the_gate_holds_each_arm_to_its_namesake(compare, tmp_path, fixes, tokens, breach):
    (main := tmp_path / "main.jsonl").write_text(
        as_json_lines(runs("small", "yyyyy", 10) + runs("default", "yyyyn", 1000))
    )
    code, _, err = compare(
        runs("default", fixes, tokens), main, "b", "--max-fix-drop", 0, "--max-cost-rise", 10
    )
    assert code == bool(breach)
    assert breach in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--max-fix-drop", "0"], "two things to compare"),
        (["--max-fix-drop", "nan"], "not a finite number"),
        (["other"], "The latest batches: b"),
        (["--baseline", "x"], "none of these: default"),
    ],
)
def test_usage_errors(compare, arguments, message):
    code, _, err = compare(runs("default", "y", 1), *arguments)
    assert code == 2
    assert message in err


def test_names_stay_text(compare, tmp_path):
    name = "</script><script>x</script>[/b]\x1b[2J"
    _, out, _ = compare(runs(name, "yn", 1000) + runs("b", "yy", 10), "--chart", tmp_path / "chart.svg")
    assert "\x1b" not in out
    assert "[/b]" in out
    drawing = ElementTree.parse(tmp_path / "chart.svg")
    assert not [node for node in drawing.iter() if node.tag.endswith("script")]
    assert len([node for node in drawing.iter() if node.tag.endswith("circle")]) == 2


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    dice, trials = random.Random(1), 500

    def covers(estimate, truth):
        return not estimate.differs_from(truth)

    def costs():
        return [(size * dice.uniform(0.5, 1.5), size * dice.uniform(0.2, 0.8)) for size in range(1, 13)]

    def gains():
        return [(dice.random() < 0.5) - (dice.random() < 0.7) for _ in range(12)]

    assert 0.91 < sum(covers(ratio(costs()), 0.5) for _ in range(trials)) / trials < 0.99
    assert 0.91 < sum(covers(difference(gains()), -0.2) for _ in range(trials)) / trials < 0.99


@given(st.lists(st.sampled_from([-1, -0.5, 0, 0.5, 1]), min_size=5))
def test_no_difference_is_ever_certain(gains):
    estimate = difference(gains)
    low, high = estimate.interval
    assert -1 <= low <= estimate.value <= high <= 1
    assert low < high
