import unittest

from paging import page, page_count


class PagingTest(unittest.TestCase):
    def test_full_pages(self):
        self.assertEqual(page_count(20, 10), 2)
        self.assertEqual(page(list(range(20)), 2, 10), list(range(10, 20)))

    def test_no_items(self):
        self.assertEqual(page_count(0, 10), 0)

    def test_partly_filled_last_page(self):
        self.assertEqual(page_count(25, 10), 3)
        self.assertEqual(page(list(range(25)), 3, 10), [20, 21, 22, 23, 24])
