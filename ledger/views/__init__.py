"""What commands print. Builds text and JSON; writes nothing."""
