"""A small project with source, tests, docs and a changelog. Its fault is `RATES["reduced"]`."""

FILES = {
    "shop/__init__.py": 'from shop.tax import gross_price\n\n__all__ = ["gross_price"]\n',
    "shop/tax.py": """\
RATES = {"standard": 20, "reduced": 50}


def gross_price(net, kind):
    return net + _share(net, RATES[kind])


def _share(amount, percent):
    return amount * percent // 100
""",
    "shop/labels.py": """\
def address_label(name, street, town):
    lines = [name.title(), street, town.upper()]
    return "/".join(lines)
""",
    "shop/rules.py": """\
class Rule:
    def describe(self):
        return type(self).__name__


class MinimumOrder(Rule):
    def __init__(self, least):
        self.least = least

    def allows(self, order):
        return order.total >= self.least
""",
    "tests/__init__.py": "",
    "tests/test_tax.py": """\
import unittest

from shop import gross_price


class TaxTest(unittest.TestCase):
    def test_standard(self):
        self.assertEqual(gross_price(100, "standard"), 120)

    def test_reduced(self):
        price = gross_price(100, "reduced")
        self.assertEqual(price, 105)


if __name__ == "__main__":
    unittest.main()
""",
    "tests/test_labels.py": """\
import unittest

from shop.labels import address_label


class LabelTest(unittest.TestCase):
    def test_address_label(self):
        self.assertEqual(address_label("a", "b", "c"), "A/b/C")
""",
    "README.md": "# Shop\n\nAn introduction.\n\n\n\n## Prices\n\nCall `gross_price` to add the tax.\n",
    "CHANGELOG.md": "# Changes\n\n## 1.1\n\n- Labels for parcels.\n\n## 1.0\n\n- The first release.\n",
}


def write(repo):
    for name, text in FILES.items():
        repo.write(name, text)
    repo.commit()
