import unittest

from shop.catalog import Catalog


class ShopTest(unittest.TestCase):
    def test_price_is_looked_up_once(self):
        catalog = Catalog({"tea": 350})
        catalog.price("tea")
        catalog.database.clear()
        self.assertEqual(catalog.price("tea"), 350)

    def test_quote_after_price_change(self):
        catalog = Catalog({"tea": 350})
        catalog.price("tea")
        catalog.set_price("tea", 400)
        self.assertEqual(catalog.price("tea"), 400)
