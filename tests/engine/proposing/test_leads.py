from dataclasses import replace

import pytest

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import File
from agent.code.ranking.suspects import Evidence
from agent.core.outcome import Failure, Location
from agent.engine.workflows.proposing.choices import Choices
from agent.engine.workflows.proposing.leads import Leads, after_change
from agent.engine.workflows.proposing.places import places_of
from agent.engine.workflows.proposing.statements import guard_of_error
from agent.workspace.paths import Paths

SHOP = """def price(item):
    if item.is_free:
        return 0
    label = "a \\\\ é"
    key = "hunter2"
    return round(
        item.cost - item.tax
    )


def name(item):
    return item.title.lower()
"""
TESTS = """def test_price():
    assert price(Item()) == 3


def test_name_keeps_the_case_of_every_letter():
    assert name(Item()) == "Tea"
"""
PRICE = Failure("test_shop.py::test_price", "1 != 3", (Location("test_shop.py", 2),))
NAME = Failure(
    "test_shop.py::test_name_keeps_the_case_of_every_letter", "'tea' != 'Tea'", (Location("test_shop.py", 6),)
)
EVIDENCE = Evidence(
    "The name is in lower case.",
    (NAME, PRICE),
    failing=[{"shop.py": {12}}, {"shop.py": {2, 4, 5, 6, 7}}],
    failing_names=[NAME.name, PRICE.name],
)


@pytest.fixture
def index(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "test_shop.py").write_text(TESTS)
    return Index(Paths(tmp_path), EVIDENCE.task, EVIDENCE.failures)


def offered(choices, leads, index):
    return choices.grammar(places_of(leads.suspects, index.paths, 200)[:1]).partition("wrong ::= ")[2]


def test_the_code_behind_the_shown_test_comes_first_whatever_else_fails(index):
    leads = Leads(index, EVIDENCE)
    assert (leads.case.failure, leads.suspects[0].piece.name) == (PRICE, "price")


def test_a_test_that_was_recorded_is_preferred_to_a_shorter_one(index):
    only_name = replace(EVIDENCE, failing=EVIDENCE.failing[:1], failing_names=[NAME.name])
    assert Leads(index, only_name).case.failure == NAME


def test_the_grammar_offers_whole_statements_that_ran_and_hold_no_secret(index):
    leads = Leads(index, EVIDENCE)
    choices = Choices(leads, lambda text: text.replace("hunter2", "***"))
    assert offered(choices, leads, index).strip().split(" | ") == [
        r'indent "def price(item):\n"',
        r'indent "if item.is_free:\n"',
        r'indent "label = \"a \\\\ é\"\n"',
        r'indent "return round(\n" indent "item.cost - item.tax\n" indent ")\n"',
    ]


def test_a_statement_that_was_corrected_in_vain_gives_way_to_the_others(index):
    leads = Leads(index, EVIDENCE)
    choices = Choices(leads, str)
    is_offered = []
    for _ in range(4):
        choices.note_miss("    if item.is_free:")
        is_offered.append("is_free" in offered(choices, leads, index))
    assert is_offered == [True, True, True, False]


def test_evidence_follows_a_change_and_forgets_the_tests_that_it_mended(index):
    changed = SHOP.replace("    return item.title.lower()", "    title = item.title\n    return title")
    files = {"shop.py": File("shop.py", f"import re\n{changed}")}
    after = after_change(EVIDENCE, (NAME,), files, index.file)
    assert (after.failing, after.failing_names) == ([{"shop.py": {13, 14}}], [NAME.name])


@pytest.mark.parametrize(
    ("code", "line", "expected"),
    [
        ("if (\n    a\n    or b\n):\n    note()\n\n    raise Error(\n        a\n    )\n", 8, [1, 2, 3, 4]),
        ("if (a) {\n  go();\n} else if (b) {\n  throw new Error();\n}\n", 4, [3]),
        ("if a {\n\tpanic(a)\n}\n", 2, [1]),
        ("if a:\n    return 1 / a\n", 2, []),
        ("if a:\n    go()\nraise Error\n", 3, []),
        ("try:\n    go()\nexcept OSError:\n    raise Error\n", 4, []),
        ("", 3, []),
    ],
)
def test_the_guard_of_an_error_is_the_condition_right_around_it(code, line, expected):
    assert list(guard_of_error(File("code", code), line)) == expected


def test_the_guard_of_an_error_is_as_likely_as_the_error_though_passing_tests_run_it(tmp_path):
    code = "def check(size):\n    size += 0\n    if size > 1:\n        raise ValueError(size)\n"
    (tmp_path / "sizes.py").write_text(code)
    failure = Failure("test_two", "ValueError: 2", (Location("sizes.py", 4),))
    evidence = Evidence("", (failure,), [{"sizes.py": {2, 3, 4}}], [{"sizes.py": {2, 3}}] * 20)
    index = Index(Paths(tmp_path), "", (failure,))
    leads = Leads(index, evidence)
    weights = leads.weights_of_lines(places_of(leads.suspects, index.paths, 200)[0])
    assert weights[3] == weights[4] > 10 * weights[2]
