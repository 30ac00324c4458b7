"""Brings what is new on GitHub into the ledger."""
