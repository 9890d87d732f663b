import unittest

from invoice import shipping, subtotal


class InvoiceTest(unittest.TestCase):
    def test_subtotal_counts_every_unit(self):
        self.assertEqual(subtotal([(250, 4), (1000, 1)]), 2000)

    def test_an_empty_invoice_is_free(self):
        self.assertEqual(subtotal([]), 0)

    def test_large_orders_ship_free(self):
        self.assertEqual(shipping(5000), 0)
        self.assertEqual(shipping(4999), 499)
