"""Runs the project's own fuzzers."""
