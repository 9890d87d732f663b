import unittest
from datetime import datetime

from rental import charge, hours_billed


class RentalTest(unittest.TestCase):
    def test_hour_begun(self):
        self.assertEqual(charge(datetime(2024, 5, 1, 9), datetime(2024, 5, 1, 10, 5)), 600)

    def test_more_than_a_day(self):
        self.assertEqual(hours_billed(datetime(2024, 5, 1, 9), datetime(2024, 5, 2, 11)), 26)
