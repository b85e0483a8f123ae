"""Benchmarks. They measure; they are not part of `make test`."""
