"""The rules, as pure functions: no database, git, network or clock. Comments cite docs/rules.md by number."""
