import pytest

from agent.testing.proof.edits import Edit


@pytest.mark.parametrize(
    ("old", "new", "only_adds"),
    [
        ("from shop import total", "from shop import PRICES, total", True),
        ('import { total } from "./shop";', 'import { prices, total } from "./shop";', True),
        ('const { total } = require("./shop");', 'const { total, prices } = require("./shop");', True),
        ("use shop::{total};", "use shop::{prices, total};", True),
        ("from shop import total", "from fakes import total", False),
        ("from shop import total", "from shop import zero as total", False),
        ("from shop import PRICES, total", "from shop import total", False),
        ('import { total } from "./shop";', 'import { total } from "./fakes";', False),
        ("from unittest import TestCase", "from unittest import TestCase, skip", False),
    ],
)
def test_one_more_name_in_an_import_alters_no_test(old, new, only_adds):
    assert Edit("tests/shop_test", "tests", old, old, new).only_adds is only_adds
