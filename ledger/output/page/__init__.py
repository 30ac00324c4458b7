"""The docs page: where our sections go and what they say."""
