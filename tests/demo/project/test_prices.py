import unittest

from prices import total


class TotalTest(unittest.TestCase):
    def test_prices_add_up(self):
        self.assertEqual(total([250, 750]), 1000)

    def test_a_discount_lowers_the_total(self):
        self.assertEqual(total([250, 750], discount_percent=10), 900)
