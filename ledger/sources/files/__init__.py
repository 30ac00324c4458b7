"""Readers of the records that teams keep already. They return typed records, and save nothing."""
