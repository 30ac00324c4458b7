"""The HTML report and its badge."""
