"""Readers for records that a team already keeps."""
