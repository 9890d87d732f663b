import unittest

from orders.customer import Customer
from orders.invoice import invoice_line
from orders.label import shipping_label

CUSTOMER = Customer(full_name="Acme Ltd", city="Leeds")


class OrdersTest(unittest.TestCase):
    def test_customer(self):
        self.assertEqual(CUSTOMER.full_name, "Acme Ltd")

    def test_invoice(self):
        self.assertEqual(invoice_line(CUSTOMER, 1250), "Acme Ltd owes $12.50")

    def test_label(self):
        self.assertEqual(shipping_label(CUSTOMER), "ACME LTD, Leeds")
