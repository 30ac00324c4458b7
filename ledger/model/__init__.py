"""The shapes of everything that is stored or printed as JSON."""
