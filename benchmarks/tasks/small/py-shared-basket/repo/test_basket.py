import unittest

from basket import Basket


class BasketTest(unittest.TestCase):
    def test_total(self):
        basket = Basket("first", [("tea", 350)])
        basket.add("milk", 120)
        self.assertEqual(basket.total(), 470)

    def test_new_basket_is_empty(self):
        Basket("first").add("tea", 350)
        self.assertEqual(Basket("second").items, [])
