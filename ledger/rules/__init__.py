"""The rules, as pure functions: no database, network or clock."""
