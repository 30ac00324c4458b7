"""Work on this machine: setting up, deciding, and running the project's fuzzers."""
