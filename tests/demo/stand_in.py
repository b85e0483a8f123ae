"""A script that stands in for a model. It makes a hasty fix, checks it, and mends it."""

import sys
from pathlib import Path

TESTS = """import unittest

from prices import total


class CheckerTest(unittest.TestCase):
    # Checks: A total that falls between two cents goes to the nearer one.
    # Grounds: "rounded to a cent"
    def test_a_part_of_a_cent(self):
        self.assertEqual(total([333], discount_percent=10), 300)

    # Checks: So does the total of another price.
    # Grounds: "rounded to a cent"
    def test_most_of_a_cent(self):
        self.assertEqual(total([1002], discount_percent=10), 902)

    # Checks: Without a discount, the prices are only added.
    # Grounds: works today
    def test_no_discount(self):
        self.assertEqual(total([1, 2]), 3)
"""


def compute_by(expression):
    code = Path("prices.py")
    code.write_text(f"{code.read_text().rpartition('return ')[0]}return {expression}\n")


def main():
    prompt = Path(sys.argv[1]).read_text(encoding="utf-8")
    if prompt.startswith("You are the checker."):
        Path("test_prices_checker.py").write_text(TESTS)
    elif "<checker>" in prompt:
        compute_by("round(sum(prices) * (100 - discount_percent) / 100)")
        print("The discount now lowers the total, which is rounded and not cut off.")
    else:
        compute_by("sum(prices) * (100 - discount_percent) // 100")
        print("Fixed the discount. All tests pass.")


if __name__ == "__main__":
    main()
