"""What the tests and benchmarks share: a GitHub on loopback, histories to serve, and a user's repository."""
