"""The text files under findings/ and the SQLite ledger that follows them."""
