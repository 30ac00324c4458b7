"""One file per use: gather, decide, save, present."""
