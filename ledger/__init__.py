"""A ledger of fuzzing findings and clean nights that gates releases on proof."""

__version__ = "0.3.0"
