import pytest

from agent.engine.workflows.proposing.corrections import readings
from agent.engine.workflows.proposing.splicing import diagnosis
from tests.engine.proposing.test_splicing import whole

CART = """def total(items):
    amount = 0
    for item in items:
        amount -= item.price
    return amount


def count(items):
    return len(items)
"""


def reply(wrong, right):
    return f"Cause: It is wrong.\nWrong line:\n```py\n{wrong}\n```\nCorrected code:\n```py\n{right}\n```"


def meanings(wrong, right, text=CART, path="cart.py"):
    return [texts.get(path) for texts in readings(reply(wrong, right), [whole(path, text)])]


@pytest.mark.parametrize(
    "right",
    [
        "amount += item.price",
        "        amount += item.price",
        "for item in items:\n    amount += item.price",
        "    amount += item.price\nreturn amount",
        "amount = 0\n\nfor item in items:\n    amount += item.price\n\nreturn amount",
        CART.partition("\n\n")[0].replace("-=", "+="),
    ],
)
def test_a_correction_lands_on_the_quoted_line_however_much_it_repeats(right):
    first = meanings("amount -= item.price", right)[0]
    assert first.replace("\n\n    ", "\n    ") == CART.replace("-=", "+=")


def test_code_unlike_the_quoted_line_is_also_tried_before_it():
    replaced, inserted = meanings("return amount", "log.write('done')")
    assert replaced == CART.replace("return amount", "log.write('done')")
    assert inserted == CART.replace("    return amount", "    log.write('done')\n    return amount")


def test_a_line_that_occurs_twice_is_tried_in_both_places():
    text = "def f(a):\n    a += 1\n    print(a)\n    a += 1\n"
    assert meanings("a += 1", "a += 2", text) == [text.replace("1", "2", 1), text[:-2] + "2\n"]


def test_a_closing_brace_of_the_correction_is_not_taken_for_the_next_line():
    text = "function pay(bill) {\n  charge(bill);\n}\n"
    first = meanings("charge(bill);", "if (bill) {\n  charge(bill);\n}", text, "pay.js")[0]
    assert first == "function pay(bill) {\n  if (bill) {\n    charge(bill);\n  }\n}\n"


def test_a_new_block_around_a_line_stays_inside_the_old_one():
    first = meanings("amount -= item.price", "if item:\n    amount -= item.price")[0]
    assert first == CART.replace("amount -=", "if item:\n            amount -=")


def test_an_import_in_a_correction_goes_to_the_top():
    first = meanings("return amount", "import math\nreturn math.ceil(amount)")[0]
    assert first == "import math\n\n" + CART.replace("return amount", "return math.ceil(amount)")


def test_a_function_never_takes_the_place_of_another_that_was_quoted():
    found = meanings("def count(items):\n    return len(items)", "def total(items):\n    return 0")
    assert found == ["def total(items):\n    return 0\n\n\ndef count(items):\n    return len(items)\n"]


def test_a_misquoted_line_is_found_by_likeness():
    assert meanings("amount -= price", "amount += item.price") == [CART.replace("-=", "+=")]


def test_the_diagnosis_has_no_labels():
    assert diagnosis(reply("a", "b")) == "It is wrong."
