import unittest

from updater.check import latest, update_available


class UpdaterTest(unittest.TestCase):
    def test_latest(self):
        self.assertEqual(latest(["1.2.0", "v1.4.1", "1.3.9"]), "v1.4.1")

    def test_up_to_date(self):
        self.assertFalse(update_available("1.4.1", ["1.2.0", "v1.4.1"]))

    def test_two_digit_minor(self):
        self.assertEqual(latest(["1.9.2", "1.10.0"]), "1.10.0")
        self.assertTrue(update_available("1.9.2", ["1.9.2", "1.10.0"]))
