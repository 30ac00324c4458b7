"""Benchmarks. Run them with: nox -s bench."""
