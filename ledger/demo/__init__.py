"""A made-up history, played through the real sync code."""
