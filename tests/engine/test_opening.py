import asyncio
import shlex
import sys

import pytest

from agent.engine import Launch, open_session
from agent.events import Observation
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.savings import estimate_savings
from agent.ledger.database import Database
from agent.settings.load import load_settings
from tests import shop_project
from tests.scripted import Provider, call

UNITTEST = f"{shlex.quote(sys.executable)} -m unittest"
ONE_REQUEST = ("--set", "max_handbacks=0")
LABELS = "address_label() should keep the town as it was typed."


@pytest.fixture
def shop(repo):
    shop_project.write(repo)
    return repo


def converse(repo, script, messages, kind="chat", **settings):
    """The events of one session."""
    events = []

    async def run(url):
        given = {"model": "openai/scripted", "api_base": url, "approve": "edits", **settings}
        loaded = load_settings(repo.root, given, False)
        launch = Launch(kind, repo.root, loaded.settings, None, loaded.given)
        with Database() as database:
            async with open_session(launch, database, events.append) as session:
                for message in messages:
                    await session.run(message)

    with Provider(script) as provider:
        asyncio.run(run(provider.url))
    return events


def shown(events):
    return [event.outcome.text for event in events if isinstance(event, Observation) and event.shown]


def write_table(repo, expected):
    """A project in which only a run shows that `look_up` leads to `zq` or `zr`."""
    repo.write("table.py", "import hidden\n\n\ndef look_up(key):\n    return vars(hidden)['z' + key]()\n")
    functions = [
        f"def {name}():\n    a = 1\n    b = a\n    return b + {n}\n" for name, n in (("zq", 40), ("zr", 70))
    ]
    repo.write("hidden.py", "\n\n".join(functions))
    repo.write(
        "test_table.py",
        "import unittest\n\nimport table\n\n\nclass T(unittest.TestCase):\n"
        f"    def test_quince(self):\n        self.assertEqual(table.look_up('q'), {expected})\n",
    )


@pytest.mark.parametrize("is_on", ["true", "false"])
def test_a_passing_test_that_resembles_the_report_leads_to_the_code(farthing, repo, is_on):
    write_table(repo, 41)
    flags = ("--set", f"opening_similar_tests={is_on}")
    run = farthing.fix(["No."], *flags, task="The quince is wrong.", test=UNITTEST)

    assert ("return b + 40" in run.text(0)) == (is_on == "true")


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    ("settings", "runs"),
    [
        ('approve = "all"', True),
        ('approve = "edits"', False),
        ('approve = "all"\nsandbox = "off"', False),
        ('approve = "all"\nsandbox_network = true', False),
        ('approve = "all"\ndeny = ["python *"]', False),
    ],
)
def test_a_reports_example_runs_only_where_anything_may_and_sealed_off(farthing, repo, settings, runs):
    write_table(repo, 41)
    farthing.configure(settings)
    task = "This is wrong:\n```python\nimport table\ntable.look_up('r')\n```"
    run = farthing.fix(["No."], task=task, test=UNITTEST)

    assert ("return b + 70" in run.text(0)) == runs


@pytest.mark.parametrize("seconds", [60, 0])
def test_coverage_finds_code_that_no_name_leads_to(farthing, repo, seconds):
    write_table(repo, 42)
    flags = (*ONE_REQUEST, "--set", f"opening_coverage_seconds={seconds}")
    run = farthing.fix(["No."], *flags, task="Fix it.", test=UNITTEST)

    assert "def look_up" in run.text(0)
    assert ("return b + 40" in run.text(0)) == bool(seconds)
    assert (run.result["tests"], run.result["changed_files"]) == ("failed", [])


@pytest.mark.parametrize("skips", [True, False])
def test_a_failure_about_something_else_does_not_choose_the_code(farthing, shop, skips):
    flags = ("--set", f"opening_skips_unrelated={str(skips).lower()}", "--known-failures")
    run = farthing.fix(["No."], *ONE_REQUEST, *flags, task=LABELS, test=UNITTEST)

    assert "150 != 105" in run.text(0)
    assert ("def gross_price" in run.text(0)) != skips
    assert "town.upper()" in run.text(0) or not skips


def test_the_listing_is_sent_once_in_a_session(shop):
    events = converse(shop, lambda _: "Done.", ["Tidy up.", "Once more."], kind="fix", test="true")

    assert ["shop/: __init__.py labels.py" in text for text in shown(events)] == [True, False]


def test_a_conversation_gets_code_only_for_what_it_names_and_cannot_see(shop):
    messages = [
        "How do street and town get on a label?",
        "Why does address_label() join them so?",
        "Thanks.",
        "And what about gross_price()?",
    ]
    first, second = shown(converse(shop, lambda _: "Well.", messages))

    assert "def address_label" in first
    assert "def gross_price" in second and "address_label" not in second


def test_code_that_the_model_wrote_is_not_sent_back_to_it(shop):
    write = call("write_file", path="gifts.py", content="def gift_wrap(box):\n    return [box]\n")
    events = converse(shop, [write, "Done.", "Yes."], ["Hello.", "Is gift_wrap() pure?"], test="true")

    assert shown(events) == []


def test_the_ledger_credits_a_spared_read_and_charges_code_that_went_unused(shop):
    edit = call("patch_file", path="shop/labels.py", old="town.upper()", new="town")

    def saving(script):
        events = converse(shop, script, [LABELS], test="true")
        return next(each for each in estimate_savings([Attribution(events)]) if each.mechanism == "opening")

    unused = saving(["No."])
    used = saving([edit, "Done."])

    assert unused.gross.tokens == 0 < unused.offset.tokens
    assert used.offset.tokens == 0 < used.gross.tokens
