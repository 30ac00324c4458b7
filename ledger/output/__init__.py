"""Presents the verdict. Nothing here decides anything."""
