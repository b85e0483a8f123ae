"""Kinds of argument that several commands take."""

import argparse


def count(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a count. Write a whole number, such as 50.")
