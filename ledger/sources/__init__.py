"""The world in, evidence out."""
