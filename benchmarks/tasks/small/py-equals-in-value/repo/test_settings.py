import unittest

from settings import parse


class SettingsTest(unittest.TestCase):
    def test_plain_values(self):
        self.assertEqual(parse("HOST = db\nPORT=5432"), {"HOST": "db", "PORT": "5432"})

    def test_comments_and_blank_lines(self):
        self.assertEqual(parse("# note\n\nDEBUG=1"), {"DEBUG": "1"})

    def test_url_with_query(self):
        self.assertEqual(parse("URL=pg://db/app?ssl=on"), {"URL": "pg://db/app?ssl=on"})
