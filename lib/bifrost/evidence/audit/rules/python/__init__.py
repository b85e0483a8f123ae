"""Reads Python with `ast`."""
